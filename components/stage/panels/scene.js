// The scene's own settings.

import {
  button,
  dropdown,
  folded,
  iconButton,
  note,
  row,
  section,
  segments,
  significant,
  toggle,
} from "../controls.js";
import { h } from "../dom.js";
import { pickCleanBackground } from "../files.js";
import { engine, pitch } from "../scene.js";
import { edit, state } from "../store.js";
import { shapePicker } from "../tools/frame.js";
import { engineSection, motionEngineSection } from "./engine.js";
import { sceneSlider, viewSlider } from "./settings.js";

const metres = (length) => (length < 1 ? `${significant(length * 100)} cm` : `${significant(length)} m`);
const CROSSINGS = { bump: "Bump", pass: "Pass each other" };

/** The one thing that Jostle cannot tell from the photo, and that changes how a path is read. */
export function viewPicker(onpick = (view) => edit((scene) => Object.assign(scene, { view }))) {
  const current = pitch() < 20 ? 0 : pitch() < 60 ? 35 : 90;
  const views = { 0: "The side", 35: "An angle", 90: "Above" };
  return segments("Seen from", views, current, (view) => onpick(Number(view)));
}

export function scenePanel() {
  const { scene } = state;
  return [
    engineSection(),
    engine() === "motion" && motionEngineSection(),
    section("Scene", viewSlider()),
    section("Frame", shapePicker()),
    section(
      "World",
      sceneSlider("The picture's width", "width_m", 0.5, [0.05, 50], {
        format: metres,
        ends: ["A tabletop", "A street"],
      }),
      sceneSlider("Time runs at", "speed", 1, [0.05, 2], {
        format: (speed) => `${speed}×`,
        ends: ["Slow motion", "Fast"],
      }),
      sceneSlider("Gravity", "gravity", 9.81, [0, 25, 0.01], {
        format: (pull) => `${pull} m/s²`,
        ends: ["Weightless", "Jupiter"],
      }),
      dropdown("Two on paths", CROSSINGS, scene.crossing ?? "bump", (crossing) =>
        edit((copy) => Object.assign(copy, { crossing })),
      ),
    ),
    folded(
      "The still",
      toggle("Prefer a good likeness", (scene.still ?? (engine() === "motion" && "likeness")) === "likeness", (on) =>
        edit((copy) => Object.assign(copy, { still: on ? "likeness" : "action" })),
      ),
      note("Among the frames with the most action, DINOv2 finds where the objects look most like their photos."),
    ),
    folded(
      "Behind the objects",
      note("Jostle paints what the objects hid. If you have the same shot without them, it uses that."),
      scene.clean_background
        ? row(
            h("span.grow", {}, "Your clean background"),
            iconButton("trash", "Remove the clean background", () => edit((copy) => delete copy.clean_background)),
          )
        : button("Use a clean background…", pickCleanBackground),
    ),
  ];
}
