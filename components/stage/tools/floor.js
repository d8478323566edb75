// The floor's perspective. The grid comes from the server, which asks the engine's own camera.

import { button, degrees, note, section } from "../controls.js";
import { mix, round } from "../geometry.js";
import { caption, drag, handle, line, outline } from "../marks.js";
import { sceneSlider, viewSlider } from "../panels/settings.js";
import { frameBox, pitch } from "../scene.js";
import { post } from "../server.js";
import { edit, redraw, state, waitFor } from "../store.js";

const EMPTY_FLOOR_ROW = 0.85; // Of the height, as in pipelines/perception/lifting/placing.py.
const HORIZON_GAP = 0.02; // Of the height.
const OVERHEAD = 80; // Degrees, from which the engine ignores a horizon.

let grid = null;
let askedFor = null;
let asking = false;

export const floor = {
  id: "floor",
  label: "Floor",
  key: "g",
  tabs: ["compose"],
  hint: () => "Make the grid lie on the photo's floor: drag the line where things stand, and the horizon.",
  press: (event) => grid && drag(event, { move: setRow("y"), tap: setRow("y") }),

  marks(active) {
    if (!active) return null;
    if (askedFor !== state.scene && !asking) askForGrid();
    if (!grid) return null;
    const [left, top, right, bottom] = frameBox();
    const rowMarks = (field, label, kind) => {
      const y = Math.max(state.scene.ground?.[field] ?? grid[field], top);
      const ends = [left, right].map((x) => [x, y]);
      const text = y === top ? `${label}, above the picture` : label;
      return [
        line(ends, kind),
        caption(ends[0], text, [8, 18]),
        handle(mix(...ends, 0.5), label, { move: setRow(field) }, { radius: 8 }),
      ];
    };
    const d = grid.lines.map(([x0, y0, x1, y1]) => `M${x0} ${y0}L${x1} ${y1}`).join("");
    return [
      ["grid under", "grid"].map((kind) => outline(d, kind, undefined, { "clip-path": "url(#frame)" })),
      pitch() < OVERHEAD && grid.horizon < bottom && [rowMarks("horizon", "Horizon", "dashed"), rowMarks("y", "Floor")],
    ];
  },

  panel: () =>
    section(
      "Floor",
      viewSlider(),
      sceneSlider("Lens", "fov", 35, [5, 100, 1], { format: degrees, ends: ["Telephoto", "Wide"] }),
      Object.keys(state.scene.ground ?? {}).length
        ? button("Let Jostle find the floor", () => edit((scene) => delete scene.ground))
        : note("Jostle finds the floor from where the selected things stand."),
    ),
};

/** One question at a time: the answer's redraw asks again if the scene has moved on. */
async function askForGrid() {
  [askedFor, asking] = [state.scene, true];
  const [, top, , bottom] = frameBox();
  // A scene must have an object, but with the floor's row given, none is looked at.
  const empty = { objects: [{}], ground: { y: top + EMPTY_FLOOR_ROW * (bottom - top), ...askedFor.ground } };
  const scene = askedFor.objects.length ? askedFor : { ...askedFor, ...empty };
  grid = await waitFor("Finding the floor…", () => post("floor", { scene }));
  asking = false;
  redraw();
}

function setRow(field) {
  return ([, row], gesture) => {
    const [, top, , bottom] = frameBox();
    const gap = HORIZON_GAP * (bottom - top);
    edit((scene) => {
      const { y = grid?.y ?? bottom, horizon } = scene.ground ?? {};
      const limit = field === "y" ? Math.max(row, (horizon ?? top) + gap) : Math.min(row, y - gap);
      scene.ground = { ...scene.ground, y: round(y), [field]: round(limit) };
    }, gesture);
  };
}
