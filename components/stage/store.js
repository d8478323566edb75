// The one state, the scene's history, and their copy in the browser's storage.

const STORAGE = "jostle";
const UNDO_STEPS = 200;
const STORED_UNDO_STEPS = 30;

export const state = {
  /** The scene document, as in a scene file. It is replaced and never changed in place. */
  scene: null,
  past: [],
  future: [],
  /** While the scene is only proposed: the scene `before` it, the `tool` that shows it, and an `onaccept`. */
  proposal: null,
  /** The name of the object that edits apply to, and the indices of its chosen part and path point. */
  chosen: null,
  part: null,
  point: null,
  /** Each object's place in the palette, by its name. */
  colours: {},
  tab: "animate",
  tool: "select",
  options: { refine: "add", brush: 14, timing: "hand", target: "gif", blur: false },
  /** The playhead, in seconds. */
  time: 0,
  playing: false,
  takes: [],
  /** The id of the take that is shown in place of the scene. */
  take: null,
  /** The render, export, plan or fit that is under way. */
  job: null,
  preview: null,
  /** The latest plan, and the outcome of the latest fit. */
  plan: null,
  fit: null,
  /** See suggested.js. */
  suggested: [],
  /** The `pictures` that the hosted planner may be sent, and whether it `judges` their stills. */
  hosted: null,
  /** What a tool draws while the pointer is down. */
  gesture: null,
  /** Something that a path crosses, and that could be selected. */
  offer: null,
  /** What the server is being waited for, as messages. */
  waits: [],
  notice: null,
  dialog: null,
  theme: null,
  token: "",
};

let draw = () => {};
let drawing = false;
let saving = 0;
let lastGesture = null;
const sceneWatchers = [];

export function drawWith(callback) {
  draw = callback;
  redraw();
}

export function redraw() {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    draw();
  });
}

export function set(changes) {
  if (changes.tool && changes.tool !== state.proposal?.tool) withdraw();
  Object.assign(state, changes);
  redraw();
  saving ||= setTimeout(save, 500);
}

export function setOption(name, value) {
  set({ options: { ...state.options, [name]: value } });
}

export function watchScene(callback) {
  sceneWatchers.push(callback);
}

/** Changes a copy of the scene. Successive edits that give the same `gesture` undo as one. */
export function edit(change, gesture = null) {
  const scene = structuredClone(state.scene);
  change(scene);
  if (JSON.stringify(scene) !== JSON.stringify(state.scene)) replaceScene(scene, gesture);
}

export function replaceScene(scene, gesture = null) {
  accept();
  const past = gesture && gesture === lastGesture ? state.past : [...state.past, state.scene].slice(-UNDO_STEPS);
  travel({ scene, past, future: [] });
  lastGesture = gesture;
}

/** Shows a scene that is not in the history. An edit accepts it, and undoing or changing the tool withdraws it. */
export function propose(scene, onaccept) {
  travel({ scene, proposal: { before: state.scene, ...state.proposal, tool: state.tool, onaccept } });
}

export function accept() {
  const { proposal, past } = state;
  if (!proposal) return;
  set({ proposal: null, past: [...past, proposal.before].slice(-UNDO_STEPS), future: [] });
  proposal.onaccept();
}

export function withdraw() {
  if (state.proposal) travel({ scene: state.proposal.before, proposal: null });
}

export function endGesture() {
  lastGesture = null;
}

/** Takes back the edits of a gesture that was not finished. */
export function abandonGesture(gesture) {
  if (gesture === lastGesture) travel({ scene: state.past.at(-1), past: state.past.slice(0, -1) });
}

export function undo() {
  const { scene, past, future } = state;
  if (state.proposal) withdraw();
  else if (past.length)
    travel({ scene: past.at(-1), past: past.slice(0, -1), future: [scene, ...future], point: null });
}

export function redo() {
  withdraw();
  const { scene, past, future } = state;
  if (future.length) travel({ scene: future[0], past: [...past, scene], future: future.slice(1), point: null });
}

function travel(changes) {
  lastGesture = null;
  set({ ...changes, take: null, offer: null });
  const item = state.scene?.objects.find(({ name }) => name === state.chosen);
  if (!item) set({ chosen: null });
  if (!item?.parts?.[state.part]) set({ part: null });
  if (!item?.path?.[state.point]) set({ point: null });
  for (const watcher of sceneWatchers) watcher();
}

export function notify(text, kind = "error") {
  const notice = { text, kind };
  set({ notice });
  setTimeout(() => state.notice === notice && set({ notice: null }), kind === "error" ? 12000 : 4000);
}

/** Shows the message until the work is done. A failure is shown too, and gives undefined. */
export async function waitFor(message, work) {
  const wait = { message };
  set({ waits: [...state.waits, wait] });
  try {
    return await work();
  } catch (error) {
    notify(error.message);
  } finally {
    set({ waits: state.waits.filter((other) => other !== wait) });
  }
}

/** A tab reloads its own work, and a new tab starts from the latest of any. */
export function restore() {
  Object.assign(state, JSON.parse(sessionStorage.getItem(STORAGE) ?? localStorage.getItem(STORAGE)));
  window.addEventListener("pagehide", save);
}

function save() {
  clearTimeout(saving);
  saving = 0;
  const { chosen, colours, options, suggested, take, theme, token } = state;
  const scene = state.proposal?.before ?? state.scene;
  const job = state.job && { ...state.job, frame: null };
  const write = (steps) => {
    const [past, future] = [steps ? state.past.slice(-steps) : [], state.future.slice(0, steps)];
    const text = JSON.stringify({ scene, past, future, chosen, colours, options, suggested, take, job, theme, token });
    for (const storage of [sessionStorage, localStorage]) storage.setItem(STORAGE, text);
  };
  try {
    write(STORED_UNDO_STEPS);
  } catch {
    write(0); // The storage is full, and the scene matters more than its history.
  }
}
