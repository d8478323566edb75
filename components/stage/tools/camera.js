// Camera moves: each key is a box that the view has reached by its time.

import { iconButton, note, row, seconds, section } from "../controls.js";
import { h } from "../dom.js";
import { centreOf, clamp, cornersOf, round, rounded, sizeOf } from "../geometry.js";
import { caption, dragBox, line } from "../marks.js";
import { frameBox, lastTime } from "../scene.js";
import { edit, state } from "../store.js";
import { INSTANT } from "../timing.js";

const STILL = { time: 0, zoom: 1 };

export const camera = {
  id: "camera",
  label: "Camera",
  key: "m",
  tabs: ["animate"],
  hint: () => `Draw a box for the camera to reach by ${state.time ? "the playhead" : "the end"}.`,
  press: (event) => dragBox(event, addKey),

  marks: (active) =>
    active &&
    state.scene.camera?.map((key) => {
      const box = boxOf(key);
      return [line(cornersOf(box), "dashed", { closed: true }), caption(box.slice(0, 2), seconds(key.time), [8, 18])];
    }),

  panel: () =>
    section(
      "Camera",
      note("The camera stays still unless you give it keys. Move the playhead and draw a box to add one."),
      state.scene.camera?.map(({ time, zoom = 1 }, index) =>
        row(
          h("span.grow", {}, `${seconds(time)} · ${zoom.toFixed(1)}×`),
          iconButton("trash", "Remove this key", () => edit((scene) => scene.camera.splice(index, 1))),
        ),
      ),
    ),
};

function boxOf({ centre, zoom = 1 }) {
  const size = sizeOf(frameBox());
  return [-0.5, 0.5].flatMap((half) => (centre ?? centreOf(frameBox())).map((at, n) => at + (half * size[n]) / zoom));
}

function addKey(box) {
  const zoom = clamp(Math.min(...sizeOf(frameBox()).map((side, n) => side / sizeOf(box)[n])), 1, 8);
  const key = { time: round(state.time || lastTime(), 3), centre: rounded(centreOf(box)), zoom: round(zoom, 2) };
  edit((scene) => {
    const others = (scene.camera?.length ? scene.camera : [STILL]).filter(
      ({ time }) => Math.abs(time - key.time) > INSTANT,
    );
    scene.camera = [...others, key].sort((a, b) => a.time - b.time);
  });
}
