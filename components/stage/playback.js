// The playhead. It runs over the scene's sketch, or over the take that is shown.

import { clamp } from "./geometry.js";
import { fps, frames, lastTime } from "./scene.js";
import { set, state } from "./store.js";

const LINGER_SECONDS = 0.35;

let video = null;
let run = null;

export const shownTake = () => state.takes.find(({ id }) => id === state.take);
/** The scene whose time the playhead is in. */
export const timedScene = () => shownTake()?.scene ?? state.scene;

export function frameNow() {
  const scene = timedScene();
  return clamp(Math.floor(state.time * fps(scene) + 1e-3), 0, frames(scene) - 1);
}

export function attachVideo(element) {
  video = element;
  video.muted = true;
  if (state.playing) play();
}

export function seek(time) {
  const scene = timedScene();
  set({ playing: false, time: Math.round(clamp(time, 0, lastTime(scene)) * fps(scene)) / fps(scene) });
  if (!(state.take && video)) return;
  video.pause();
  video.currentTime = state.time + 0.5 / fps(scene); // Its middle, since a frame's edge may round either way.
}

export const step = (count) => seek((frameNow() + count) / fps(timedScene()));

export function togglePlay() {
  if (state.playing) seek(frameNow() / fps(timedScene()));
  else play();
}

/** Shows the sketch up to a time, and goes back to the start. */
export function playOnce(until) {
  set({ time: 0 });
  play(until + LINGER_SECONDS);
}

export function play(until = null) {
  const origin = performance.now() / 1000 - state.time;
  const tick = () => {
    if (!(state.playing && state.scene) || run !== tick) return;
    const elapsed = performance.now() / 1000 - origin;
    if (state.take) set({ time: video?.currentTime ?? 0 });
    else if (until !== null && elapsed > until) set({ time: 0, playing: false });
    else set({ time: elapsed % (frames() / fps()) });
    requestAnimationFrame(tick);
  };
  run = Object.assign(tick, { once: until !== null });
  set({ playing: true });
  requestAnimationFrame(tick);
  if (state.take) video?.play().catch(() => {}); // Refused if it is paused or replaced before it starts.
}

/** Stops for an edit. A replay that the visitor did not ask for leaves no trace. */
export function interrupt() {
  if (state.playing) seek(run?.once ? 0 : state.time);
}
