// Pictures and projects, in and out: picked, dropped or pasted.

import { add, centreOf, contains, round, rounded, sizeOf } from "./geometry.js";
import { closePreview } from "./jobs.js";
import { addObject, choose, engine, frameBox, loadSprite, pitch } from "./scene.js";
import { download, pictures, post, upload } from "./server.js";
import { edit, notify, replaceScene, set, state, waitFor, withdraw } from "./store.js";
import { setOwn } from "./suggested.js";
import { importTracks } from "./tracks.js";
import { fit, pointOf } from "./viewport.js";

const PICTURES = "image/*,.heic,.heif,.avif,.tif,.tiff";
const TRACK_FILE = /\.(json|csv|txt|npy|pth)$/i;
const PROJECT_FILE = /\.(jostle|zip)$/i;

export function pick(accept, multiple, onfiles) {
  const input = Object.assign(document.createElement("input"), { type: "file", accept, multiple });
  input.addEventListener("change", () => onfiles([...input.files]));
  input.click();
}

export const pickPhoto = () => pick(`${PICTURES},.jostle`, true, (files) => take(files, { afresh: true }));
export const pickObjects = () => pick(`${PICTURES},.ply`, true, take);
export const pickProject = () => pick(".jostle,.zip", false, ([file]) => openProject(file));
export const pickCleanBackground = () => pick(PICTURES, false, ([file]) => setCleanBackground(file));

export function acceptDropsAndPastes() {
  const editing = () => state.tab !== "compare";
  window.addEventListener("dragover", (event) => editing() && event.preventDefault());
  window.addEventListener("drop", (event) => {
    if (!editing()) return;
    event.preventDefault();
    take([...event.dataTransfer.files], { at: state.scene && pointOf(event), afresh: state.dialog?.kind === "start" });
  });
  window.addEventListener("paste", ({ clipboardData }) => editing() && take([...clipboardData.files]));
}

/** The first picture is the background, and any other an object. */
async function take(files, { at = null, afresh = false } = {}) {
  const hasBackground = () => state.scene && !afresh;
  const found = [];
  for (const file of files) {
    if (PROJECT_FILE.test(file.name)) await openProject(file);
    else if (!TRACK_FILE.test(file.name)) found.push(await waitFor("Reading the picture…", () => addPicture(file)));
  }
  // A cut-out that comes together with a photo is not meant as the background.
  const added = found.filter(Boolean).sort((a, b) => a.transparent - b.transparent || b.size[0] - a.size[0]);
  if (added.length && !hasBackground()) await open({ background: added.shift().name, objects: [] });
  for (const [index, picture] of added.entries()) await waitFor("Cutting it out…", () => drop(picture, at, index));
  const trackFiles = files.filter(({ name }) => TRACK_FILE.test(name));
  if (trackFiles.length) await importTracks(trackFiles);
}

async function addPicture(file) {
  const name = await upload("pictures", file);
  return { name, title: file.name.replace(/\.[^.]*$/, "").slice(0, 60), ...(await pictures.load(name)) };
}

async function drop(picture, at, index) {
  const item = { name: picture.title || "Object", image: picture.name };
  const [cutout, room] = [sizeOf((await loadSprite(item)).box), sizeOf(frameBox())];
  const width = round((0.28 * Math.min(...room) * cutout[0]) / Math.max(...cutout));
  const usual = add(centreOf(frameBox()), [0, pitch() < 20 ? -0.2 * room[1] : 0]);
  const spot = at && contains(frameBox(), at) ? at : usual;
  const placed = { ...item, at: rounded(add(spot, [1.1 * width * index, 0])), width };
  addObject(placed);
  setOwn(placed, "at", spot === at);
  setOwn(placed, "width", false);
  set({ tool: state.tool === "plan" ? "plan" : "select", time: 0, playing: false });
}

/** Undo brings the scene before it back. */
export async function open(scene) {
  await pictures.load(scene.background);
  closePreview();
  withdraw();
  replaceScene(scene);
  set({ fit: null, chosen: null, part: null, colours: {}, tool: "select", time: 0, playing: false, dialog: null });
  if (state.tab === "compare") set({ tab: "animate" });
  fit();
  if (scene.objects.length || engine() === "intragen") return;
  waitFor("Reading the photo…", () => post(`pictures/${scene.background}/study`));
}

export function openExample(index) {
  return waitFor("Opening…", async () => {
    await open(await post(`examples/${index}`));
    choose(state.scene.objects[0].name);
  });
}

const openProject = (file) => waitFor("Opening…", async () => open(await upload("project/open", file)));

export function saveProject() {
  if (!state.scene?.objects.length) return notify("There is nothing to save until an object is selected.", "tip");
  return waitFor("Saving…", async () => download(`downloads/${await post("project/save", { scene: state.scene })}`));
}

function setCleanBackground(file) {
  return waitFor("Reading the picture…", async () => {
    const { name } = await addPicture(file);
    edit((scene) => Object.assign(scene, { clean_background: name }));
  });
}
