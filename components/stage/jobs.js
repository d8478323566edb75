// Work on the server that takes a while: renders, exports, plans and fits, which can be cancelled, and previews.

import { receiveFit } from "./fitting.js";
import { hostedJudges, receivePlan } from "./planning.js";
import { engine } from "./scene.js";
import { download, get, post, postLast } from "./server.js";
import { accept, notify, set, state, watchScene } from "./store.js";
import { addTake } from "./takes.js";

const POLL_MS = 120;
/** Each status is drawn, on the cores that the job needs. So a long job is asked after less often. */
const SLOW_POLL_MS = 400;
const SLOWING = 0.1; // of the time so far
const PREVIEW_DELAY_MS = 120;
const RETRY_MS = 1500;
const RETRIES = 4;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Gives each status of a job to `onstatus`, and returns the last. It stops early once that returns false. */
async function watch(id, slowestMs, onstatus) {
  const began = performance.now();
  for (let seen = 0; ; ) {
    const status = await statusOf(id, seen);
    seen = status.count;
    if (status.place) status.stage = `In the queue: ${status.place} ahead of you`;
    if (onstatus(status) === false || !["waiting", "running"].includes(status.state)) return status;
    const wait = Math.min(POLL_MS + SLOWING * (performance.now() - began), slowestMs);
    await pause(status.place > 1 ? 5 * POLL_MS : wait);
  }
}

/** A job outlasts a moment without a connection. */
async function statusOf(id, seen, retries = RETRIES) {
  try {
    return await get(`jobs/${id}?seen=${seen}`);
  } catch (error) {
    if (!(error.passing && retries)) throw error;
    await pause(RETRY_MS);
    return statusOf(id, seen, retries - 1);
  }
}

/** What becomes of each kind's result. `job.aside` says that the scene has changed since it began. */
function finish(result, job) {
  const endings = {
    render: () => addTake(result, !job.aside),
    export: () => download(`downloads/${result}`),
    plan: () => receivePlan(result, job),
    fit: () => receiveFit(result, job),
  };
  endings[job.kind]();
}

/** `begin` promises the job's id. `context` is what its ending needs to know, and survives a reload. */
export async function run(kind, begin, context, aside = false) {
  if (state.job) return;
  closePreview();
  set({ job: { kind, context, aside, stage: "Starting", done: 0, total: 1, count: 0 }, offer: null });
  try {
    const id = await begin();
    set({ job: { ...state.job, id } });
    if (state.job.cancelled) cancelJob();
    const ending = await watch(id, SLOW_POLL_MS, ({ stage, place, done, total, count, frames, question, live }) => {
      const frame = frames.at(-1) ?? state.job.frame;
      set({ job: { ...state.job, question, live, stage, place, done, total, count, frame } });
    });
    if (ending.state === "failed") notify(ending.error);
    else if (ending.state === "cancelled") notify("Cancelled.", "tip");
    else finish(ending.result, state.job);
  } catch (error) {
    notify(error.message);
  }
  set({ job: null });
}

export function render() {
  const { scene } = state;
  if (!scene?.objects.length) {
    const first = engine() === "intragen" ? "draw a path" : "click a thing in the photo, or drop an object in";
    return notify(`First ${first}.`, "tip");
  }
  if (state.job) return undefined;
  accept();
  set({ take: null, time: 0, playing: false, tool: "select", tab: state.tab === "compare" ? "animate" : state.tab });
  return run("render", () => post("jobs/render", { scene, hosted: Boolean(hostedJudges()) }));
}

export const exportTake = (take, target, blur) =>
  run("export", () => post("jobs/export", { take: take.id, target, blur }));

/** Picks up the job that was under way when the page was reloaded. */
export function resumeJob() {
  const { job } = state;
  set({ job: null });
  if (job?.id) run(job.kind, () => job.id, job.context, job.kind === "plan" && job.aside);
}

export function cancelJob() {
  set({ job: { ...state.job, cancelled: true } });
  if (state.job.id) post(`jobs/${state.job.id}/cancel`).catch((error) => notify(error.message));
}

/** Answers yes to the job's question about a download or a long run. */
export function agreeToJob(kind) {
  post(`jobs/${state.job.id}/agree`, { kind }).catch((error) => notify(error.message));
}

let previewTimer = 0;

/** Opens the preview, which then follows the scene until it is closed. */
export function openPreview() {
  if (state.job || !state.scene?.objects.length || engine() === "intragen") return closePreview();
  set({ preview: { frames: [], ...state.preview, stale: true } });
  clearTimeout(previewTimer);
  previewTimer = setTimeout(preview, PREVIEW_DELAY_MS);
}

export function closePreview() {
  clearTimeout(previewTimer);
  if (state.preview?.id) post(`jobs/${state.preview.id}/cancel`).catch(() => {}); // It may be long over.
  set({ preview: null });
}

async function preview() {
  const { scene } = state;
  const frames = [];
  const update = (changes) =>
    Boolean(state.preview) && state.scene === scene && set({ preview: { ...state.preview, ...changes } });
  if (state.gesture) return openPreview();
  try {
    const id = await post("jobs/preview", { scene });
    const ending = await watch(id, POLL_MS, ({ stage, state: phase, frames: arrived }) => {
      frames.push(...arrived);
      return update({
        id,
        stage,
        error: null,
        ...(frames.length && { frames, stale: false, whole: phase === "done" }),
      });
    });
    if (ending.state === "failed") update({ error: ending.error });
    if (!state.preview) await post(`jobs/${id}/cancel`);
  } catch (error) {
    update({ error: error.message });
  }
}

// The server then ends them, unless this was a reload and the page asks after its job again.
window.addEventListener("pagehide", () => {
  for (const job of [state.job, state.preview]) if (job?.id) postLast(`jobs/${job.id}/leave`);
});

watchScene(() => {
  if (state.preview) openPreview();
  if (state.job) set({ job: { ...state.job, aside: true } });
});
