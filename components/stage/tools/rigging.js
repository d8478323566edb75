// What is fastened to an object, or happens to it: pins, hinges, strings and pokes.

import { add, round, rounded, subtract } from "../geometry.js";
import { arrow, caption, drag, handle, line } from "../marks.js";
import { choose, editObject, fps, objectAt } from "../scene.js";
import { notify, set, state } from "../store.js";
import { pointOf } from "../viewport.js";

const POKE_SECONDS = 0.25; // A poke's arrow is as long as the way that its push would go in this time.

/**
 * A tool that adds to the list `field` of an object. `tapped(at)` and `dragged(at, to)` make an entry; `ends(entry)`
 * gives its one or two points back; `draw(entry)` adds more marks.
 */
function fittingTool({ field, tapped, dragged, ends, draw, hint, ...tool }) {
  const put = (name, index, entry, gesture) =>
    editObject(
      name,
      (item) => Object.assign(item, { [field]: (item[field] ?? []).toSpliced(index, 1, ...entry) }),
      gesture,
    );

  const marksOf = (item, entry, index, active) => {
    const points = ends(entry);
    const callbacks = (end) => ({
      tap: () => put(item.name, index, []),
      move(point, gesture) {
        const [at, to] = points.with(end, point);
        put(item.name, index, [to ? dragged(at, to, entry) : tapped(at)], gesture);
      },
    });
    const look = (end) => (end ? {} : { symbol: tool.id, radius: active ? 11 : 8 });
    const label = `${tool.label}: drag to move, click to remove`;
    return [draw?.(entry), points.map((point, end) => handle(point, label, active && callbacks(end), look(end)))];
  };

  return {
    ...tool,
    tabs: ["animate"],
    hint: () => hint,
    marks: (active) =>
      state.scene.objects.map((item) => item[field]?.map((entry, n) => marksOf(item, entry, n, active))),
    press(event) {
      const hit = objectAt(pointOf(event));
      if (!hit) return notify("Start on a selected object.", "tip");
      const { item, rest } = hit;
      const [index, at, time] = [item[field]?.length ?? 0, rounded(rest), round(state.time, 3)];
      const offset = subtract(at, pointOf(event));
      choose(item.name);
      set({ playing: false });
      return drag(event, {
        tap: () => (tapped ? put(item.name, index, [tapped(at)]) : notify(hint, "tip")),
        move(point, gesture) {
          const to = rounded(add(point, offset));
          put(item.name, index, [dragged ? dragged(at, to, field === "pokes" && { time }) : tapped(to)], gesture);
        },
      });
    },
  };
}

export const pin = fittingTool({
  id: "pin",
  label: "Pin",
  key: "n",
  hint: "Click a spot of an object to hold it still. Click a pin to pull it out.",
  field: "pins",
  tapped: (at) => at,
  ends: (at) => [at],
});

export const hinge = fittingTool({
  id: "hinge",
  label: "Hinge",
  key: "j",
  hint: "Click an object to let it swing about that spot, or drag along a hinge's axis.",
  field: "hinges",
  tapped: (at) => [at],
  dragged: (at, to) => [at, to],
  ends: (points) => points,
  draw: (points) => line(points, "dashed"),
});

export const string = fittingTool({
  id: "string",
  label: "String",
  key: "s",
  hint: "Drag from an object to the place that it hangs from.",
  field: "strings",
  dragged: (at, to, old) => ({ ...old, at, to }),
  ends: ({ at, to }) => [at, to],
  draw: ({ at, to }) => line([at, to], "thin"),
});

const tipOf = ({ at, push }) =>
  add(
    at,
    push.map((speed) => speed * POKE_SECONDS),
  );

export const poke = fittingTool({
  id: "poke",
  label: "Poke",
  key: "k",
  hint: "Drag from an object to push it that way, at the playhead's time. Longer is harder.",
  field: "pokes",
  dragged: (at, to, old) => ({ ...old, at, push: rounded(subtract(to, at).map((way) => way / POKE_SECONDS)) }),
  ends: (entry) => [entry.at, tipOf(entry)],
  draw: (entry) => [
    arrow(entry.at, tipOf(entry)),
    state.tool === "poke" && caption(entry.at, `frame ${Math.round(entry.time * fps()) + 1}`, [14, -14]),
  ],
});
