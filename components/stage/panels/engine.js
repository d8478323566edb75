// Which engine renders the scene, and the motion engine's settings.

import { button, dropdown, note, numberField, percent, section, segments, slider, textField } from "../controls.js";
import { h } from "../dom.js";
import { backbone, ENGINES, pickEngine, usesInTraGen, usualBackbone, world } from "../engines.js";
import { engine } from "../scene.js";
import { offered } from "../server.js";
import { edit, state } from "../store.js";

const ABOUT = {
  physics: "Simulates the things in any photo, in seconds.",
  motion: "A video model adds what physics cannot. Wan and SVD have not been run with real weights.",
  intragen: "A small video model draws objects that follow your paths.",
};
const METHODS = { interact: "InteractMotion", refine: "Refine" };
const ABOUT_METHODS = {
  interact: "The model decides what happens around the objects. It does not read paths or materials.",
  refine: "Physics decides what happens, and the model adds splashes, light and detail.",
};

export const engineSection = () =>
  section("Engine", segments("Engine", ENGINES, engine(), pickEngine), note(ABOUT[engine()]));

/** Shown whatever else the panel shows, since a render would only give smears. */
export function strangeWorld() {
  if (!(usesInTraGen() && world() === null)) return null;
  return h(
    "div.section.stack.flush.warning",
    { role: "status" },
    h("p", {}, "This model knows only its four worlds: pool, dominoes, football and tossed objects."),
    note("This picture is none of them, so expect smears. Physics moves things in any photo."),
    button("Use physics", () => pickEngine("physics"), { class: "primary" }),
  );
}

const setMotion = (field) => (value, gesture) =>
  edit((scene) => {
    scene.motion = { ...scene.motion, [field]: value === "" ? undefined : value };
  }, gesture);

export function backbonePicker(value, onpick) {
  const titles = Object.entries(offered.backbones).map(([name, { title }]) => [name, title]);
  const traits = offered.backbones[value || usualBackbone()];
  const size = offered.public
    ? ""
    : traits?.download && ` It is a download of ${(traits.download / 1e9).toFixed(1)} GB; you are asked first.`;
  const barred = Object.keys(offered.backbones).filter((name) => !offered.allowedBackbones.includes(name));
  return [
    dropdown("Backbone", { "": "Best for this computer", ...Object.fromEntries(titles) }, value, onpick, { barred }),
    traits &&
      note(
        traits.general
          ? `${traits.title} has not been run with real weights.${size}`
          : `${traits.title} runs on any computer, and knows four worlds.`,
      ),
  ];
}

export function motionEngineSection() {
  const { motion = {}, objects, prompt = "" } = state.scene;
  // As `Scene.motion_method` has it.
  const directed = objects.some((item) => item.path || item.velocity?.some(Boolean) || item.spin || item.pokes?.length);
  const usual = directed ? "refine" : "interact";
  const method = motion.method ?? usual;
  const seeds = motion.seeds ?? (method === "refine" ? 1 : (offered.backbones[backbone()]?.seeds ?? 1));
  return section(
    "Video model",
    dropdown("Method", { "": `Automatic: ${METHODS[usual]}`, ...METHODS }, motion.method ?? "", setMotion("method")),
    note(ABOUT_METHODS[method]),
    backbonePicker(motion.backbone ?? "", setMotion("backbone")),
    textField("What happens", prompt, (text) => edit((scene) => Object.assign(scene, { prompt: text }))),
    numberField("Seeds to try", seeds, [1, 16, 1], (count) => setMotion("seeds")(Math.round(count))),
    method === "refine" &&
      slider("Freedom", motion.freedom ?? 0.5, [0, 1, 0.05], setMotion("freedom"), {
        format: percent,
        ends: ["Keeps to physics", "Invents"],
      }),
  );
}
