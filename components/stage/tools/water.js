// Water: where the picture shows it, and where its surface is.

import { button, note, percent, section, toggle } from "../controls.js";
import { boxBetween, centreOf, cornersOf, mix, sizeOf } from "../geometry.js";
import { caption, cornerHandles, dragBox, handle, line } from "../marks.js";
import { groupSlider } from "../panels/settings.js";
import { fullBox } from "../scene.js";
import { edit, state } from "../store.js";

const change = (changes, gesture) =>
  edit((scene) => Object.assign(scene, { water: { ...scene.water, ...changes } }), gesture);
const regionOf = () => state.scene.water.region ?? fullBox();
const hasLevel = () => typeof state.scene.water.y === "number";

export const water = {
  id: "water",
  label: "Water",
  key: "a",
  tabs: ["compose"],
  hint: () => "Draw a box round the water in the photo.",
  press: (event) => dragBox(event, (region) => change({ region })),

  marks(active) {
    if (!state.scene.water) return null;
    const region = regionOf();
    const surface = [region[0], region[2]].map((x) => [x, state.scene.water.y]);
    const resize = (fixed, point, gesture) =>
      Math.min(...sizeOf(boxBetween(fixed, point))) > 0 && change({ region: boxBetween(fixed, point) }, gesture);
    return [
      line(cornersOf(region), active ? "water washed" : "water thin", { closed: true }),
      active && cornerHandles(region, "Water's corner", resize),
      active &&
        hasLevel() && [
          line(surface, "water"),
          caption(surface[0], "Surface", [8, -8]),
          handle(
            mix(...surface, 0.5),
            "Water's surface",
            { move: ([, y], gesture) => change({ y }, gesture) },
            { symbol: "water" },
          ),
        ],
    ];
  },

  panel: () =>
    section(
      "Water",
      state.scene.water
        ? [
            toggle("Its surface is above the floor", hasLevel(), (raised) =>
              change({ y: raised ? centreOf(regionOf())[1] : undefined }),
            ),
            groupSlider("Waves", "water", "waves", 0.3, [0, 1], { format: percent, ends: ["Still", "Choppy"] }),
            groupSlider("Current", "water", "current", 0, [-1, 1, 0.02], {
              format: (speed) => `${speed} m/s`,
              ends: ["Left", "Right"],
            }),
            groupSlider("Clarity", "water", "clarity", 0.3, [0, 1], { format: percent, ends: ["Murky", "Clear"] }),
            button("Remove the water", () => edit((scene) => delete scene.water)),
          ]
        : [note("Light things float and bob in it, and heavy ones sink."), button("It is all water", () => change({}))],
    ),
};
