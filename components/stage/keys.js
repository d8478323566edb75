// Keyboard shortcuts.

import { pickProject, saveProject } from "./files.js";
import { add } from "./geometry.js";
import { cancelJob, render } from "./jobs.js";
import { seek, step, togglePlay } from "./playback.js";
import { choose, chosen, duplicateChosen, place, placementOf, removeChosen, reorderChosen } from "./scene.js";
import { redo, set, state, undo } from "./store.js";
import { showScene } from "./takes.js";
import { pickTool, tools } from "./tools/index.js";
import { removePoint } from "./tools/path.js";
import { fit, scale, zoomBy } from "./viewport.js";

const onScene = (action) => () => state.scene && action();
const onChosen = (action) => () => !state.take && chosen() && action();

/** [keys, what they do, the action]. "Ctrl" is also a Mac's Command. */
export const SHORTCUTS = [
  [["Ctrl+Enter"], "Render", render],
  [["Space"], "Play or pause", onScene(togglePlay)],
  [[","], "A frame back", onScene(() => step(-1))],
  [["."], "A frame on", onScene(() => step(1))],
  [["Home"], "To the start", onScene(() => seek(0))],
  [["Ctrl+z"], "Undo", undo],
  [["Ctrl+Shift+z", "Ctrl+y"], "Redo", redo],
  [["Delete", "Backspace"], "Delete the point or object", onChosen(remove)],
  [["Ctrl+d"], "Duplicate a dropped object", onChosen(duplicateChosen)],
  [["]"], "Bring forward", onChosen(() => reorderChosen(1))],
  [["["], "Send backward", onChosen(() => reorderChosen(-1))],
  [["+", "="], "Zoom in", onScene(() => zoomBy(1.25))],
  [["-"], "Zoom out", onScene(() => zoomBy(0.8))],
  [["0"], "Fit the picture", fit],
  [["Ctrl+s"], "Save the project", saveProject],
  [["Ctrl+o"], "Open a project", pickProject],
  [["Escape"], "Cancel, or step back", stepBack],
  [["?"], "These shortcuts", () => set({ dialog: { kind: "keys" } })],
];

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function listenToKeys() {
  window.addEventListener("keydown", (event) => {
    const action =
      !(state.dialog || state.job?.question || state.tab === "compare" || event.altKey) && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function actionFor(event) {
  const [target] = event.composedPath();
  const control = event.ctrlKey || event.metaKey;
  const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (target.matches("input[type=text], input[type=number], textarea")) return null;
  if (!control && target.matches("select")) return null;
  if (target.matches("input") && (key in ARROWS || key === "Home")) return null;
  if (key === "Space" && target.matches(":is(button, summary, input):focus-visible")) return null;
  const name = control ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${key}` : key;
  const tool = tools().find((each) => each.key === name);
  if (tool) return onScene(() => pickTool(tool));
  if (name in ARROWS) return onScene(() => nudge(ARROWS[name], event.shiftKey ? 10 : 1));
  return SHORTCUTS.find(([keys]) => keys.includes(name))?.[2];
}

function nudge(way, steps) {
  const item = chosen();
  if (state.take || !item?.image) return step(way[0] * steps);
  const shift = way.map((sign) => (sign * steps) / scale());
  return place(item.name, { at: add(placementOf(item).at, shift) }, `nudge ${item.name}`);
}

function remove() {
  if (state.point === null) removeChosen();
  else removePoint(state.point);
}

function stepBack() {
  if (state.job) cancelJob();
  else if (state.take) showScene();
  else if (state.tool !== "select") set({ tool: "select", point: null });
  else choose(null);
}
