// The frame: what is cut from the full-resolution photo, and the video's size.

import { note, numberField, section, segments } from "../controls.js";
import { add, centreOf, clamp, sizeOf, subtract, within } from "../geometry.js";
import { cornerHandles, drag } from "../marks.js";
import { frameBox, fullBox } from "../scene.js";
import { edit, state } from "../store.js";
import { pointOf } from "../viewport.js";

const SHAPES = { "16:9": [1920, 1080], "9:16": [1080, 1920], "1:1": [1080, 1080], "4:5": [1080, 1350] };
const SIDES = [16, 8192, 1];
const LONG_SIDE = 1920; // As in pipelines/scene/framing.py.

export const frame = {
  id: "frame",
  label: "Frame",
  key: "f",
  tabs: ["compose"],
  hint: () => "Pick a shape, then drag the frame or its corners.",
  options: shapePicker,

  press(event) {
    const box = frameBox();
    const offset = subtract(centreOf(box), pointOf(event));
    drag(event, { move: (point, gesture) => cropTo(add(point, offset), sizeOf(box), gesture) });
  },

  marks: (active) => active && cornerHandles(frameBox(), "Frame's corner", resize),

  panel() {
    const size = resultSize();
    const field = (label, axis) =>
      numberField(label, size[axis], SIDES, (side) => setSize(size.with(axis, Math.round(side))));
    const cut = sizeOf(frameBox()).map(Math.round);
    return section(
      "Frame",
      field("Width in pixels", 0),
      field("Height in pixels", 1),
      note(`Cut from ${cut.join(" × ")} pixels of the photo${cut[0] < size[0] ? ", and enlarged" : ""}.`),
    );
  },
};

export function shapePicker() {
  const { size, crop } = state.scene;
  const matches = ([width, height]) => size && Math.abs((size[0] * height) / (size[1] * width) - 1) < 0.02;
  const current = size || crop ? Object.keys(SHAPES).find((name) => matches(SHAPES[name])) : "Photo";
  const names = Object.fromEntries(["Photo", ...Object.keys(SHAPES)].map((name) => [name, name]));
  return segments("Frame's shape", names, current, (name) => setSize(SHAPES[name] && unenlarged(SHAPES[name])));
}

/** A small photo gives a smaller video of the same shape. */
function unenlarged(size) {
  const shrink = Math.min(1, ...sizeOf(fullBox()).map((side, axis) => side / size[axis]));
  return size.map((side) => Math.max(SIDES[0], 2 * Math.floor((side * shrink) / 2 + 1e-6)));
}

export function resultSize() {
  const size = sizeOf(frameBox());
  return state.scene.size ?? size.map((side) => Math.round(side * Math.min(1, LONG_SIDE / Math.max(...size))));
}

/** The crop becomes the largest of that shape. Without a size, the frame is the whole photo again. */
function setSize(size) {
  const [gesture, centre] = [Symbol("size"), centreOf(frameBox())];
  edit((scene) => Object.assign(scene, { size, crop: undefined }), gesture);
  if (size) cropTo(centre, sizeOf(frameBox()), gesture);
}

function cropTo(centre, size, gesture) {
  const sides = size.map(Math.round);
  const corner = within(
    [0, 0, ...subtract(sizeOf(fullBox()), sides)],
    subtract(
      centre,
      sides.map((side) => side / 2),
    ),
  );
  const start = corner.map(Math.round);
  edit((scene) => Object.assign(scene, { crop: [...start, ...add(start, sides)] }), gesture);
}

/** With a size, the crop keeps its shape. */
function resize(fixed, point, gesture) {
  const [reach, full] = [subtract(within(fullBox(), point), fixed), sizeOf(fullBox())];
  let size = reach.map((side, axis) => clamp(Math.abs(side), SIDES[0], full[axis]));
  const shape = state.scene.size;
  if (shape) size = shape.map((side) => Math.max(1, side * Math.min(size[0] / shape[0], size[1] / shape[1])));
  cropTo(
    add(
      fixed,
      size.map((side, axis) => (Math.sign(reach[axis]) * side) / 2),
    ),
    size,
    gesture,
  );
}
