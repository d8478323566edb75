// Ledges: unseen surfaces along lines in the picture.

import { dropdown, iconButton, note, row, section } from "../controls.js";
import { distance } from "../geometry.js";
import { drag, handle, line } from "../marks.js";
import { edit, notify, state } from "../store.js";
import { placeOf, simplified } from "../timing.js";
import { pointOf, scale } from "../viewport.js";

const KINDS = { "": "Automatic", air: "Shelf or slope", floor: "Wall on the floor" };

export const ledge = {
  id: "ledge",
  label: "Ledge",
  key: "e",
  tabs: ["compose"],
  hint: () => "Drag along a shelf, a step, a slope or a wall that things should land on or hit.",

  press(event) {
    const [index, rows] = [state.scene.ledges?.length ?? 0, [[0, ...pointOf(event)]]];
    drag(event, {
      tap: () => notify(ledge.hint(), "tip"),
      move(point, gesture) {
        rows.push([rows.at(-1)[0] + distance(point, placeOf(rows.at(-1))) + 1e-6, ...point]);
        const points = simplified(rows, 6 / scale()).map(placeOf);
        edit(
          (scene) => Object.assign(scene, { ledges: (scene.ledges ?? []).toSpliced(index, 1, { points }) }),
          gesture,
        );
      },
    });
  },

  marks: (active) =>
    state.scene.ledges?.map(({ points }, index) => {
      const move = (n) => (point, gesture) => edit((scene) => scene.ledges[index].points.splice(n, 1, point), gesture);
      return [
        line(points, "ledge"),
        active && points.map((point, n) => handle(point, "Ledge point", { move: move(n) })),
      ];
    }),

  panel: () =>
    section(
      "Ledges",
      note("Only the floor and selected things are solid. A ledge makes any other surface in the photo solid too."),
      state.scene.ledges?.map(({ on }, index) =>
        row(
          dropdown(`Ledge ${index + 1}`, KINDS, on ?? "", (kind) =>
            edit((scene) => Object.assign(scene.ledges[index], { on: kind || undefined })),
          ),
          iconButton("trash", "Remove this ledge", () => edit((scene) => scene.ledges.splice(index, 1))),
        ),
      ),
    ),
};
