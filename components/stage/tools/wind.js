// Wind: an arrow from the middle of the frame, as long as the wind is strong.

import { button, degrees, note, percent, seconds, section } from "../controls.js";
import { add, centreOf, clamp, degreesOf, distance, polar, round, sizeOf, subtract } from "../geometry.js";
import { arrow, caption, drag, handle } from "../marks.js";
import { groupSlider } from "../panels/settings.js";
import { frameBox, lastTime } from "../scene.js";
import { edit, state } from "../store.js";
import { pointOf, scale } from "../viewport.js";

const GALE = 20; // m/s
const pixelsPerSpeed = () => (0.6 * Math.min(...sizeOf(frameBox()))) / GALE;

export const wind = {
  id: "wind",
  label: "Wind",
  key: "w",
  tabs: ["compose"],
  hint: () => "Drag the way the wind blows. Longer is stronger.",
  press: (event) => drag(event, { move: blowFrom(pointOf(event)) }),

  marks(active) {
    if (!state.scene.wind) return null;
    const { speed = 4, direction = 0 } = state.scene.wind;
    if (!active) {
      const corner = add(frameBox(), polar(56 / scale(), 45));
      return [
        arrow(corner, add(corner, polar(34 / scale(), -direction))),
        handle(corner, "Wind", null, { symbol: "wind", radius: 11 }),
      ];
    }
    const from = centreOf(frameBox());
    const tip = add(from, polar(speed * pixelsPerSpeed(), -direction));
    return [
      arrow(from, tip),
      handle(from, "Wind", null, { symbol: "wind" }),
      handle(tip, "Wind's speed and direction", { move: blowFrom(from) }),
      caption(tip, `${speed} m/s`, [12, -12]),
    ];
  },

  panel: () =>
    section(
      "Wind",
      state.scene.wind
        ? [
            groupSlider("Speed", "wind", "speed", 4, [0, GALE, 0.1], {
              format: (speed) => `${speed} m/s`,
              ends: ["Calm", "Gale"],
            }),
            groupSlider("Direction", "wind", "direction", 0, [-180, 180, 1], { format: degrees }),
            groupSlider("Gusts", "wind", "gusts", 0.5, [0, 1], { format: percent, ends: ["Steady", "Gusty"] }),
            groupSlider("Starts at", "wind", "start", 0, [0, lastTime(), 0.05], { format: seconds }),
            button("Remove the wind", () => edit((scene) => delete scene.wind)),
          ]
        : [
            note("Wind sways foliage and cloth, and carries light things off."),
            button("Add a breeze", () => edit((scene) => Object.assign(scene, { wind: {} }))),
          ],
    ),
};

function blowFrom(start) {
  return (point, gesture) => {
    const speed = round(clamp(distance(point, start) / pixelsPerSpeed(), 0, GALE));
    const direction = Math.round(-degreesOf(subtract(point, start)));
    edit((scene) => Object.assign(scene, { wind: { ...scene.wind, speed, direction } }), gesture);
  };
}
