// The chosen object's settings.

import { button, degrees, dropdown, folded, iconButton, percent, row, section, slider, toggle } from "../controls.js";
import { h } from "../dom.js";
import { round, sizeOf } from "../geometry.js";
import {
  choose,
  colourOf,
  duplicateChosen,
  editChosen,
  frameBox,
  place,
  placementOf,
  removeChosen,
  rename,
  reorderChosen,
} from "../scene.js";
import { state } from "../store.js";
import { changeControls, materialSection } from "./material.js";
import { motionSection } from "./motion.js";

const SHAPES = { "": "Automatic", round: "Plump", ball: "A ball", flat: "A slab", sheet: "A sheet" };
const SUPPORTS = { "": "Automatic", floor: "On the floor", air: "In the air" };

const setField = (field) => (value, gesture) =>
  editChosen((item) => Object.assign(item, { [field]: value === "" ? undefined : value }), gesture);

export function objectTitle(item) {
  return h(
    "div.row.title",
    { style: `--colour:${colourOf(item)}` },
    h("input.grow", {
      type: "text",
      "aria-label": "Name",
      maxlength: 190,
      value: item.name,
      onchange: ({ target }) => rename(item, target.value),
    }),
    iconButton("trash", "Remove this object", removeChosen),
    iconButton("close", "Back to the scene's settings", () => choose(null)),
  );
}

export function objectPanel(item) {
  return [
    objectTitle(item),
    materialSection(item),
    state.tab === "animate" && motionSection(item),
    placeSection(item),
    folded("Body", bodyControls(item)),
    folded("Change on the way", changeControls(item)),
  ];
}

function placeSection(item) {
  const order = [
    iconButton("forward", "Bring forward", () => reorderChosen(1)),
    iconButton("backward", "Send backward", () => reorderChosen(-1)),
  ];
  if (!item.image) return folded("Order", row(order));
  const [across] = sizeOf(frameBox());
  const resize = (share, gesture) => place(item.name, { width: round(share * across) }, gesture);
  const rotate = (rotation, gesture) => place(item.name, { rotation }, gesture);
  return section(
    "Placing",
    row(
      button("Flip", () => place(item.name, { flip: !item.flip }), { symbol: "flip" }),
      h("span.grow"),
      iconButton("copy", "Duplicate", duplicateChosen),
      order,
    ),
    slider("Width", placementOf(item).width / across, [0.02, 1, 0.01], resize, { format: percent }),
    slider("Rotation", item.rotation ?? 0, [-180, 180, 1], rotate, { format: degrees }),
  );
}

function bodyControls(item) {
  const [across] = sizeOf(frameBox());
  const velocity = item.velocity ?? [0, 0];
  const thrown = (label, axis, ends) => {
    const onpick = (speed, gesture) => setField("velocity")(velocity.with(axis, round(speed * across)), gesture);
    return slider(label, velocity[axis] / across, [-3, 3, 0.05], onpick, {
      format: () => `${Math.round(velocity[axis])} px/s`,
      ends,
    });
  };
  return [
    dropdown("Shape", SHAPES, item.shape ?? "", setField("shape")),
    dropdown("It is", SUPPORTS, item.on ?? "", setField("on")),
    toggle("Keeps facing the camera", item.face_camera ?? false, setField("face_camera")),
    toggle("Held at the picture's edge", item.anchored ?? true, setField("anchored")),
    thrown("Thrown sideways", 0, ["Left", "Right"]),
    thrown("Thrown up or down", 1, ["Up", "Down"]),
    slider("Spin at the start", item.spin ?? 0, [-1440, 1440, 30], setField("spin"), {
      format: (spin) => `${spin}°/s`,
    }),
  ];
}
