// A fit: the dialog that starts it, and the card that shows its loss and its values as they come.

import { button, dropdown, iconButton, note, row, significant } from "../controls.js";
import { h } from "../dom.js";
import { pick } from "../files.js";
import { startFit } from "../fitting.js";
import { cancelJob } from "../jobs.js";
import { VALUES } from "../materials.js";
import { backbonePicker } from "../panels/engine.js";
import { set, state } from "../store.js";
import { curve } from "./curve.js";

const SPEEDS = { "": "Real time, or the scene's", 0.5: "2× slower", 0.25: "4× slower", 0.125: "8× slower" };
const SPOKEN = { youngs_modulus: "stiffness", poisson_ratio: "Poisson's ratio" };
const VIDEOS = "video/*,.mov,.mkv,.gif";

export function fitDialog({ speed = "", backbone = state.scene.motion?.backbone ?? "" }) {
  const give = (field) => (value) => set({ dialog: { ...state.dialog, [field]: value } });
  const toVideo = () => pick(VIDEOS, false, ([file]) => startFit({ file, speed: Number(speed) || null }));
  return [
    note(`Tunes the stiffness, Poisson's ratio and viscosity of each soft part of “${state.chosen}”.`),
    h("h3", {}, "To a video"),
    note("Film the real thing doing what this scene does, from where the photo was taken. It takes a few minutes."),
    dropdown("The video's speed", SPEEDS, speed, give("speed")),
    row(button("Choose a video…", toVideo, { class: "primary" })),
    h("h3", {}, "Or by distillation"),
    note("Without a video, the values move towards what a video model expects to see. That is no measurement."),
    backbonePicker(backbone, give("backbone")),
    row(button("Distil", () => startFit({ backbone: backbone || null }))),
  ];
}

export function fitCard() {
  const running = state.job?.kind === "fit" && state.job;
  const fit = running ? { name: running.context.item.name, ...running.live } : state.fit;
  if (!fit) return null;
  const { name, losses = [], values = [], notes = [] } = fit;
  return h(
    "section.fit-card.stack.flush",
    { "aria-label": "Fit", onpointerdown: (event) => event.stopPropagation() },
    row(
      h("h3.grow", {}, running ? `Fitting ${name}` : `The fit of ${name}`),
      running
        ? button("Cancel", cancelJob, { disabled: running.cancelled })
        : iconButton("close", "Close the fit", () => set({ fit: null })),
    ),
    lossPlot(losses),
    values.map(numbers),
    notes.map((text) => note(text.replace(/\w+_\w+/g, (key) => SPOKEN[key] ?? key))),
  );
}

/** Each stage looks at other frames, so each has a line of its own. */
function lossPlot(losses) {
  const most = Math.max(0, ...losses.map(([, loss]) => loss));
  const stage = ([name, steps]) => {
    const heights = steps.map(([, loss]) => loss);
    const props = { "aria-label": `Loss: ${name}`, style: `flex:${Math.max(1, steps.length - 1)}` };
    return curve(heights.length > 1 ? heights : [...heights, ...heights], [0, most], props);
  };
  const [name, loss] = losses.at(-1) ?? [];
  return [
    h("div.losses", {}, [...Map.groupBy(losses, ([each]) => each)].map(stage)),
    row(
      h("span.note.grow", {}, name ?? "Simulating the first values…"),
      name && h("span.value", {}, `loss ${significant(loss)}`),
    ),
  ];
}

function numbers({ part, becomes, numbers: now, before = {} }) {
  const entry = ([key, value]) => {
    const { label, format = significant } = VALUES[key];
    const text = key in before ? `${format(before[key])} → ${format(value)}` : format(value);
    return row(h("span.grow", {}, label), h("span.value", { class: key in before && "changed" }, text));
  };
  const title = [part, becomes && "once changed"].filter(Boolean).join(", ");
  return h("div", {}, title && h("b", {}, title), Object.entries(now).map(entry));
}
