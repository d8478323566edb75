// Things in the photo that stay in front of whatever passes them.

import { button, note, section } from "../controls.js";
import { contains } from "../geometry.js";
import { dragBox, outline } from "../marks.js";
import { covers, fullBox } from "../scene.js";
import { sprites } from "../server.js";
import { edit, state } from "../store.js";
import { inTurn } from "./select.js";

export const frontSprites = () => (state.scene.in_front ?? []).map((it) => sprites.peek(state.scene.background, [it]));

export const front = {
  id: "front",
  label: "In front",
  key: "o",
  tabs: ["compose"],
  hint: () => "Click or box a thing that should hide what passes it. Click it again to undo that.",

  press(event) {
    const onPoint = (point) => {
      const index = frontSprites().findIndex((sprite) => covers(sprite?.shape, point));
      if (index >= 0) edit((scene) => scene.in_front.splice(index, 1));
      else if (contains(fullBox(), point)) keepInFront({ point });
    };
    dragBox(event, (box) => keepInFront({ box }), onPoint);
  },

  marks: (active) => frontSprites().map((sprite) => sprite && outline(sprite.outline, active ? "ants washed" : "ants")),

  panel: () =>
    section(
      "In front",
      note("A railing, a leaf or a table's edge can stay in front, so that objects pass behind it."),
      state.scene.in_front?.length > 0 && button("Clear all", () => edit((scene) => delete scene.in_front)),
    ),
};

export function keepInFront(selection) {
  return inTurn(async () => {
    await sprites.load(state.scene.background, [selection]);
    edit((scene) => Object.assign(scene, { in_front: [...(scene.in_front ?? []), selection] }));
  });
}
