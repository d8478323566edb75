// With the InTraGen engine, this takes Select's place: each stroke is a new object, which the model will draw.

import { world } from "../engines.js";
import { contains } from "../geometry.js";
import { caption } from "../marks.js";
import { centreAtRest, choose, freeName, fullBox, gripAt, objectAt, setPath } from "../scene.js";
import { edit, state } from "../store.js";
import { pointOf } from "../viewport.js";
import { drawFreehand } from "./path.js";

const FOOTBALL = ["ball", "player", "keeper"];

/** The model tells them apart by their places in the list. */
const roles = () => (world() === "football" ? FOOTBALL : []);

export const draw = {
  id: "select",
  symbol: "plus",
  label: "Draw",
  key: "v",
  tabs: ["animate", "compose"],

  hint() {
    const count = state.scene.objects.length;
    const next = roles()[count];
    if (next) return `The first three paths are the ball, the player and the keeper. Now draw the ${next}'s.`;
    return count
      ? "Press Render, or draw more. Dragging an object draws its path anew."
      : "Each stroke is an object and its path. A click is one that stands still.";
  },

  cursor: (point) => objectAt(point) && "grab",

  press(event) {
    const start = pointOf(event);
    const hit = objectAt(start)?.item;
    if (hit) return drawFreehand(event, hit, centreAtRest(hit), () => choose(hit.name));
    if (!contains(fullBox(), start)) return choose(null);
    const item = { name: freeName("Object 1"), generated: true };
    setPath(item, [[0, ...start]]);
    const add = (gesture) => {
      edit(({ objects }) => objects.some(({ name }) => name === item.name) || objects.push(item), gesture);
      choose(item.name);
    };
    return drawFreehand(event, item, start, () => add(), add);
  },

  marks: () =>
    roles().map((role, n) => {
      const item = state.scene.objects[n];
      return item?.path && caption(gripAt(item, state.time), role, [-14, -22]);
    }),
};
