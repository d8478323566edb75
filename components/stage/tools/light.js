// The key light, placed on a dome seen from above: its middle is overhead, and its bottom is the viewer's side.

import { button, degrees, note, percent, section } from "../controls.js";
import { add, centreOf, clamp, degreesOf, distance, polar, sizeOf, subtract } from "../geometry.js";
import { arrow, caption, drag, handle, line } from "../marks.js";
import { groupSlider } from "../panels/settings.js";
import { frameBox } from "../scene.js";
import { edit, state } from "../store.js";

const LOWEST = 10;
const centre = () => centreOf(frameBox());
const radius = () => 0.38 * Math.min(...sizeOf(frameBox()));
const placeOf = ({ azimuth, elevation }) =>
  add(centre(), polar((radius() * (90 - elevation)) / (90 - LOWEST), 90 - azimuth));

export const light = {
  id: "light",
  label: "Light",
  key: "l",
  tabs: ["compose"],
  hint: () => "Drag the sun to where the light comes from. The middle is overhead.",
  press: (event) => drag(event, { move: aim, tap: aim }),

  marks(active) {
    if (!active) return null;
    const ring = (elevation) => Array.from({ length: 72 }, (_, n) => placeOf({ azimuth: 5 * n, elevation }));
    const sun = state.scene.light && placeOf(state.scene.light);
    return [
      [LOWEST, 50].map((elevation) => line(ring(elevation), "dashed", { closed: true })),
      caption(placeOf({ azimuth: 180, elevation: LOWEST }), "Behind", [-20, -8]),
      caption(placeOf({ azimuth: 0, elevation: LOWEST }), "Your side", [-26, 18]),
      sun && arrow(sun, centre()),
      handle(sun ?? centre(), "Light", { move: aim }, { symbol: "light", radius: 17, class: "sun" }),
    ];
  },

  panel: () =>
    section(
      "Light",
      state.scene.light
        ? [
            groupSlider("Direction", "light", "azimuth", 0, [-180, 180, 1], { format: degrees }),
            groupSlider("Height", "light", "elevation", 45, [LOWEST, 90, 1], {
              format: degrees,
              ends: ["Low", "Overhead"],
            }),
            groupSlider("Softness", "light", "softness", 0.6, [0, 1], { format: percent, ends: ["Sun", "Overcast"] }),
            button("Let Jostle find the light", () => edit((scene) => delete scene.light)),
          ]
        : note("Jostle reads the light from the photo's shadows. Drag the sun to set it yourself."),
    ),
};

function aim(point, gesture) {
  const [x, y] = subtract(point, centre());
  const elevation = Math.round(90 - (90 - LOWEST) * clamp(distance(point, centre()) / radius(), 0, 1));
  const azimuth = Math.round(degreesOf([y, x]));
  edit((scene) => Object.assign(scene, { light: { ...scene.light, azimuth, elevation } }), gesture);
}
