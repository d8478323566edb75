// The panel at the side: of the take that is shown, else of the tool, the chosen object or the scene.

import { h } from "../dom.js";
import { shownTake } from "../playback.js";
import { chosen } from "../scene.js";
import { currentTool } from "../tools/index.js";
import { objectPanel } from "./object.js";
import { scenePanel } from "./scene.js";
import { takePanel } from "./take.js";

export function inspector() {
  const [take, tool, item] = [shownTake(), currentTool(), chosen()];
  const panel = (key, content) => h("aside.inspector", { key, "aria-label": "Settings" }, content);
  if (take) return panel("take", takePanel(take));
  if (tool.panel) return panel(tool.id, tool.panel());
  return item ? panel("object", objectPanel(item)) : panel("scene", scenePanel());
}
