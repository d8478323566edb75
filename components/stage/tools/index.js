// Each tool has an `id` (also its icon, unless it has a `symbol`), a `label`, a `key`, the `tabs` that offer it and a `hint()`. It may have
// `press(event)` for the stage, `marks(active)` to draw there, a `cursor(point)`, `options()` for the bar, and a
// `panel()`. One that is `inHeader` has its button there.

import { engine } from "../scene.js";
import { set, state, watchScene } from "../store.js";
import { camera } from "./camera.js";
import { draw } from "./draw.js";
import { floor } from "./floor.js";
import { frame } from "./frame.js";
import { front } from "./front.js";
import { heat } from "./heat.js";
import { ledge } from "./ledge.js";
import { light } from "./light.js";
import { path } from "./path.js";
import { plan } from "./plan.js";
import { refine } from "./refine.js";
import { hinge, pin, poke, string } from "./rigging.js";
import { select } from "./select.js";
import { water } from "./water.js";
import { wind } from "./wind.js";

const TOOLS = [
  ...[select, path, refine, pin, hinge, string, poke, camera],
  ...[front, floor, light, ledge, wind, heat, water, frame, plan],
];

/** InTraGen reads nothing but paths. */
export const tools = () => (engine() === "intragen" ? [draw, path] : TOOLS);
export const currentTool = () => tools().find(({ id }) => id === state.tool);

watchScene(() => currentTool() || set({ tool: "select" }));

export function pickTool(tool) {
  const tab = tool.tabs.includes(state.tab) ? state.tab : tool.tabs[0];
  set({ tool: tool.id, tab, take: null, playing: false, time: state.take ? 0 : state.time });
}

export function pickTab(tab) {
  const keepsTool = currentTool().tabs.includes(tab);
  set({ tab, tool: keepsTool ? state.tool : "select", playing: false });
  if (tab === "compose") set({ take: null, time: 0 });
}
