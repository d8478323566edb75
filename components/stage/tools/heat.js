// Sources of heat, each with its reach.

import { iconButton, note, row, seconds, section, slider } from "../controls.js";
import { h } from "../dom.js";
import { add, distance, round } from "../geometry.js";
import { drag, handle } from "../marks.js";
import { lastTime, longSide } from "../scene.js";
import { edit, state } from "../store.js";
import { pointOf, scale, toScreen } from "../viewport.js";

const change = (index, changes, gesture) =>
  edit((scene) => {
    scene.heat ??= [];
    scene.heat[index] = { ...scene.heat[index], ...changes };
  }, gesture);

const reachFrom = (index, at) => (point, gesture) =>
  change(index, { at, radius: round(Math.max(distance(point, at), 1)) }, gesture);

export const heat = {
  id: "heat",
  label: "Heat",
  key: "h",
  tabs: ["compose"],
  hint: () => "Click where the heat is, or drag out its reach.",

  press(event) {
    const [index, at] = [state.scene.heat?.length ?? 0, pointOf(event)];
    drag(event, { move: reachFrom(index, at), tap: () => change(index, { at, radius: round(longSide() / 8) }) });
  },

  marks: (active) =>
    state.scene.heat?.map(({ at, radius = 100 }, index) => {
      const [cx, cy] = toScreen(at);
      const move = (point, gesture) => change(index, { at: point }, gesture);
      return [
        active && h("circle.glow", { cx, cy, r: radius * scale() }),
        handle(at, "Heat", active && { move }, { symbol: "heat", radius: active ? 13 : 10, class: "flame" }),
        active && handle(add(at, [radius, 0]), "Heat's reach", { move: reachFrom(index, at) }),
      ];
    }),

  panel: () =>
    section(
      "Heat",
      note("Heat melts wax and snow, soonest what is nearest."),
      state.scene.heat?.map(({ start = 0 }, index) =>
        row(
          slider(
            `Heat ${index + 1} starts at`,
            start,
            [0, lastTime(), 0.05],
            (time, gesture) => change(index, { start: time }, gesture),
            { format: seconds },
          ),
          iconButton("trash", "Remove this heat", () => edit((scene) => scene.heat.splice(index, 1))),
        ),
      ),
    ),
};
