// The first tool: a click selects a thing, and a drag does what is most wanted of it.

import { note } from "../controls.js";
import {
  add,
  clamp,
  contains,
  cornersOf,
  degreesOf,
  distance,
  mix,
  polar,
  round,
  rounded,
  subtract,
  transformed,
} from "../geometry.js";
import { drag, dragBox, handle, line } from "../marks.js";
import { viewPicker } from "../panels/scene.js";
import {
  addObject,
  choose,
  chosen,
  fullBox,
  loadSprite,
  longSide,
  objectAt,
  place,
  placementOf,
  restMatrix,
  spriteOf,
} from "../scene.js";
import { set, state, waitFor } from "../store.js";
import { pointOf, scale } from "../viewport.js";
import { drawFreehand } from "./path.js";

export const select = {
  id: "select",
  label: "Select",
  key: "v",
  tabs: ["animate", "compose"],

  hint() {
    const [item, { objects }] = [chosen(), state.scene];
    if (!objects.length) return "Click the thing that should move, or draw a box round it.";
    if (item?.image && !item.path) return "Drag it into place. It falls from there, unless you give it a path.";
    if (item && !item.path) return "Now drag it where it should go. Click other things for it to hit.";
    return "Press Render, or click more things to bring them in.";
  },

  options: () => [note("Seen from"), viewPicker()],

  cursor: (point) => objectAt(point) && "grab",

  press(event) {
    const hit = objectAt(pointOf(event));
    if (!hit) {
      const onPoint = (point) => (contains(fullBox(), point) ? selectNew({ point }) : choose(null));
      return dragBox(event, (box) => selectNew({ box }), onPoint);
    }
    choose(hit.item.name, hit.part);
    set({ point: null });
    return hit.item.image ? move(event, hit.item) : drawFreehand(event, hit.item, hit.rest);
  },

  marks(active) {
    const item = chosen();
    return active && item?.image && spriteOf(item) && state.time === 0 && placingMarks(item);
  },
};

let queue = Promise.resolve();

/** Selections are made in the order of the clicks, each on the scene that the one before left. */
export function inTurn(work) {
  const [earlier, { background }] = [queue, state.scene];
  queue = waitFor("Selecting…", () => earlier.then(() => state.scene?.background === background && work()));
  return queue;
}

/** A click beside the objects is mostly meant to let go of them, so a table or a speck of it is only offered. */
export function selectNew(selection, { anyway = false } = {}) {
  return inTurn(async () => {
    if (selection.point && objectAt(selection.point, 0)) return; // It was clicked twice.
    const [item, { background }] = [{ name: "Object 1", select: selection }, state.scene];
    const sprite = await loadSprite(item);
    if (state.scene?.background !== background) return;
    if (anyway || selection.box || !sprite.doubt) return addObject(item);
    choose(null);
    set({ offer: { point: selection.point, sprite } });
  });
}

function move(event, item) {
  const offset = subtract(placementOf(item).at, pointOf(event));
  drag(event, { move: (point, gesture) => place(item.name, { at: rounded(add(point, offset)) }, gesture) });
}

function placingMarks(item) {
  const { at, width } = placementOf(item);
  const corners = cornersOf(spriteOf(item).box).map((corner) => transformed(restMatrix(item), corner));
  const resize = (corner) => ({
    move(point, gesture) {
      const wanted = (width * distance(point, at)) / distance(corner, at);
      place(item.name, { width: round(clamp(wanted, longSide() / 100, 1.5 * longSide())) }, gesture);
    },
  });
  const rotate = {
    move(point, gesture, { shiftKey }) {
      const [x, y] = subtract(point, at);
      const [angle, step] = [degreesOf([-y, x]), shiftKey ? 15 : 1];
      place(item.name, { rotation: Math.abs(angle) < 3 ? 0 : Math.round(angle / step) * step }, gesture);
    },
  };
  const top = mix(corners[0], corners[1], 0.5);
  const knob = add(top, polar(22 / scale(), (item.rotation ?? 0) - 90));
  return [
    line(corners, "thin", { closed: true }),
    line([top, knob], "thin"),
    corners.map((corner) => handle(corner, "Resize", resize(corner), { radius: 4.5, class: "resize" })),
    handle(knob, "Rotate", rotate),
  ];
}
