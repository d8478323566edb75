// The scene's engine, and the worlds that the InTraGen model draws.

import { open } from "./files.js";
import { engine } from "./scene.js";
import { get, pictures, post, remembered } from "./server.js";
import { edit, notify, state, waitFor } from "./store.js";

export const ENGINES = { physics: "Physics", motion: "Motion", intragen: "InTraGen" };

const CLIP = { frames: 32, fps: 16 };

const usualBackbones = remembered(() => get("backbone"));
const foundWorlds = remembered((view) => post("worlds/find", { view }));

/** These are undefined until the server has answered, which first loads its models. */
export const usualBackbone = () => usualBackbones.peek();
export const backbone = () => state.scene.motion?.backbone ?? usualBackbone();

/** Which of the model's worlds the frame shows: its kind, null for none, or undefined while that is not known. */
export function world() {
  const { background, crop, size } = state.scene;
  return foundWorlds.peek({ background, crop, size })?.kind;
}

export const usesInTraGen = () => engine() === "intragen" || (engine() === "motion" && backbone() === "intragen");

export function pickEngine(name) {
  const kept = state.scene.objects.filter(({ generated }) => name === "intragen" || !generated);
  if (kept.length < state.scene.objects.length) {
    notify("Only InTraGen can draw objects, so its objects were removed. Undo brings them back.", "tip");
  }
  edit((scene) => Object.assign(scene, { engine: name, objects: kept }));
}

/** As a new scene, or under the paths that are drawn on the present one. */
export function drawWorld(prompt, { seed = 0, afresh = false } = {}) {
  if (!prompt.trim()) return notify("First say what the world is, such as “a blue pool table”.", "tip");
  const before = state.scene?.background;
  return waitFor("Drawing the world…", async () => {
    const background = await post("worlds/draw", { prompt, seed });
    const { size } = await pictures.load(background);
    if (state.scene?.background !== before) return;
    const drawn = { background, prompt, seed };
    const onlyPaths = !afresh && state.scene.objects.every(({ generated }) => generated);
    const fits = onlyPaths && String((await pictures.load(before)).size) === String(size);
    if (fits) edit((scene) => Object.assign(scene, drawn));
    else await open({ ...drawn, ...CLIP, engine: "intragen", objects: [] });
  });
}

/** A scene file's seed may be too long for a number. */
export const nextSeed = () => (Number(state.scene.seed ?? 0) + 1) % 2 ** 32;
