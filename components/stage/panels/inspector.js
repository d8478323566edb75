// The panel at the side: of the take that is shown, else of the tool, the chosen object or the scene.

import { h } from "../dom.js";
import { shownTake } from "../playback.js";
import { chosen, engine } from "../scene.js";
import { currentTool } from "../tools/index.js";
import { engineSection, strangeWorld } from "./engine.js";
import { motionSection } from "./motion.js";
import { objectPanel, objectTitle } from "./object.js";
import { uploadWarning } from "./plan.js";
import { scenePanel } from "./scene.js";
import { takePanel } from "./take.js";
import { mapsSection, worldSection } from "./world.js";

export function inspector() {
  const [take, tool, item] = [shownTake(), currentTool(), chosen()];
  const panel = (key, content) => h("aside.inspector", { key, "aria-label": "Settings" }, content);
  if (take) return panel("take", takePanel(take));
  if (tool.panel) return panel(tool.id, tool.panel());
  if (engine() === "intragen") {
    const object = h("div", {}, item && [objectTitle(item), item.path && motionSection(item)]);
    return panel("intragen", [strangeWorld(), uploadWarning(), engineSection(), mapsSection(), worldSection(), object]);
  }
  return panel(item ? "object" : "scene", [strangeWorld(), uploadWarning(), item ? objectPanel(item) : scenePanel()]);
}
