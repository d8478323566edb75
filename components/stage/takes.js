// Takes: the videos that have been rendered.

import { frameNow, play, seek } from "./playback.js";
import { fps } from "./scene.js";
import { post } from "./server.js";
import { notify, replaceScene, set, state, waitFor } from "./store.js";

const scoring = new Set();
let trigger = null;

export function sendComparisonsTo(callback) {
  trigger = callback;
}

const replaceTake = (take) => set({ takes: state.takes.map((old) => (old.id === take.id ? take : old)) });

export function addTake(take, show) {
  set({ takes: [...state.takes.filter(({ id }) => id !== take.id), take] });
  if (show) showTake(take);
  else notify(`Take ${take.number} is ready, in the strip.`, "tip");
  score(take);
}

export function showTake(take) {
  set({ take: take.id, time: 0, offer: null });
  play();
  score(take);
}

async function score({ id, score: known }) {
  if (known || scoring.has(id)) return;
  scoring.add(id);
  const result = await post(`takes/${id}/score`).catch(({ message }) => ({ problem: message }));
  set({ takes: state.takes.map((take) => (take.id === id ? { ...take, score: result } : take)) });
}

export const showScene = () => set({ take: null, time: 0, playing: false });

export async function pickStill(take) {
  const frame = frameNow();
  seek(frame / fps(take.scene));
  await waitFor("Saving the still…", async () => replaceTake(await post(`takes/${take.id}/still`, { frame })));
}

export function restoreScene(take) {
  replaceScene(take.scene);
  showScene();
}

export async function deleteTake(take) {
  showScene();
  await waitFor("Deleting…", async () => {
    await post(`takes/${take.id}/delete`);
    set({ takes: state.takes.filter(({ id }) => id !== take.id) });
  });
}

export function compareTake(take) {
  seek(state.time);
  set({ tab: "compare" });
  trigger("select", { token: state.token, take: take.id });
}
