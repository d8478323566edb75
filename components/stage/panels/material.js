// What the chosen object or part is made of. The presets and their ranges are those of assets/materials.json.

import {
  button,
  capitalised,
  dropdown,
  iconButton,
  note,
  percent,
  seconds,
  section,
  slider,
  toggle,
} from "../controls.js";
import { h } from "../dom.js";
import { canBeFitted } from "../fitting.js";
import { round } from "../geometry.js";
import { icon } from "../icons.js";
import { openPreview } from "../jobs.js";
import { spelledOut, VALUES } from "../materials.js";
import { choose, editChosen, lastTime } from "../scene.js";
import { offered } from "../server.js";
import { set, setOption, state } from "../store.js";
import { removePart } from "../tools/refine.js";

const MELTING = ["wax", "snow"];

const ownerIn = (item) => item.parts?.[state.part] ?? item;

function change(changes, gesture) {
  editChosen((item) => Object.assign(ownerIn(item), changes), gesture);
  openPreview();
}

export function materialSection(item) {
  const material = spelledOut(ownerIn(item).material ?? item.material);
  const { about, values, ranges } = offered.presets[material.preset];
  const setValue = (field) => (value, gesture) => change({ material: { ...material, [field]: value } }, gesture);
  const preset = (name) => {
    const props = { "aria-pressed": name === material.preset, title: offered.presets[name].about };
    return h(
      "button.preset",
      { ...props, onclick: () => change({ material: name }) },
      h("i", { class: name }),
      capitalised(name),
    );
  };
  const valueSlider = ([field, range]) => {
    const { label = capitalised(field), ...look } = VALUES[field] ?? {};
    return slider(label, material[field] ?? values[field], range, setValue(field), look);
  };
  const melts = typeof material.melt_time === "number";
  const overridden = state.part === null && item.parts?.filter((part) => part.material).map(({ name }) => name);
  return section(
    "Material",
    partPicker(item),
    h("div.presets", { role: "group", "aria-label": "Presets" }, Object.keys(offered.presets).map(preset)),
    note(overridden?.length ? `${about} Not for ${overridden.join(", ")}: a part's own material wins.` : about),
    Object.entries(ranges).map(valueSlider),
    canBeFitted(item) &&
      button("Fit…", () => set({ dialog: { kind: "fit" } }), {
        symbol: "chart",
        title: "Tune these values to a video of the real thing, or by a video model",
        disabled: Boolean(state.job),
      }),
    MELTING.includes(material.preset) && [
      toggle("Melts by itself", melts, (on) => setValue("melt_time")(on ? round(lastTime() / 5, 2) : undefined)),
      melts &&
        slider("Melts from", material.melt_time, [0, lastTime(), 0.05], setValue("melt_time"), { format: seconds }),
    ],
  );
}

function partPicker(item) {
  const split = () => {
    setOption("refine", "part");
    set({ tool: "refine", time: 0, playing: false });
  };
  const tag = (label, part) =>
    h("button.tag", { "aria-pressed": state.part === part, onclick: () => choose(item.name, part) }, label);
  return h(
    "div.row.wraps",
    { role: "group", "aria-label": "Parts" },
    tag("Whole", null),
    item.parts?.map(({ name }, index) => tag(name, index)),
    h("button.tag.adds", { onclick: split }, icon("plus"), "Split off a part"),
    state.part !== null &&
      item.parts.length > 1 &&
      iconButton("trash", "Remove this part", () => removePart(state.part)),
  );
}

/** What it turns into, and how it shrinks. */
export function changeControls(item) {
  const { becomes, shrink } = ownerIn(item);
  const names = Object.fromEntries([
    ["", "Nothing"],
    ...Object.keys(offered.presets).map((name) => [name, capitalised(name)]),
  ]);
  const timed = typeof becomes?.at === "number";
  const setMoment = (at, gesture) => change({ becomes: { ...becomes, at } }, gesture);
  return [
    dropdown("Turns into", names, becomes ? spelledOut(becomes.material).preset : "", (material) =>
      change({ becomes: material ? { ...becomes, material } : undefined }),
    ),
    becomes &&
      toggle("When it is touched", !timed, (touched) => setMoment(touched ? "contact" : round(lastTime() / 2, 2))),
    timed && slider("Changes at", becomes.at, [0, lastTime(), 0.05], setMoment, { format: seconds }),
    slider(
      "Size once touched",
      shrink ?? item.shrink ?? 1,
      [0.05, 1, 0.05],
      (share, gesture) => change({ shrink: share }, gesture),
      { format: percent },
    ),
  ];
}
