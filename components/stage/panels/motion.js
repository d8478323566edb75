// How the chosen object follows its path.

import { button, degrees, iconButton, note, percent, row, seconds, section, segments, slider } from "../controls.js";
import { h } from "../dom.js";
import { round } from "../geometry.js";
import { editChosen, engine, makeRoom, pathOf, setPath } from "../scene.js";
import { set, state } from "../store.js";
import { evenedOut, keyed, withPause, withRow } from "../timing.js";
import { pickTool } from "../tools/index.js";
import { path as pathTool, removePoint } from "../tools/path.js";

const EASE_NAMES = { linear: "No ease", in: "In", out: "Out", "in-out": "Both" };
const ENDINGS = { hold: "Then hold it", release: "Then let go" };
const PAUSE_SECONDS = 0.4;

const repath = (change) =>
  editChosen((item, scene) => {
    setPath(item, change(pathOf(item)));
    if (item.path) makeRoom(scene, item.path);
  });

export function motionSection(item) {
  const path = pathOf(item);
  if (!path) {
    return section(
      "Path",
      note(item.image ? "Without a path, it falls from where you put it." : "Without one, it stays until it is hit."),
      button("Draw a path", () => pickTool(pathTool), { symbol: "path" }),
    );
  }
  const [start, end] = [path[0][0], path.at(-1)[0]];
  const pauseAt = path[state.point]?.[0] ?? (state.time > start && state.time < end ? state.time : (start + end) / 2);
  const simulated = engine() !== "intragen";
  const keyTime = round(state.time || end, 3);
  const keySlider = (label, field, atRest, range, format) => {
    const onpick = (value, gesture) => {
      editChosen((copy) => Object.assign(copy, { [field]: withRow(copy[field], [keyTime, value]) }), gesture);
      set({ time: keyTime, playing: false });
    };
    return slider(`${label} by ${seconds(keyTime)}`, keyed(item[field], keyTime, atRest), range, onpick, { format });
  };
  return section(
    "Path",
    segments("Easing", EASE_NAMES, item.ease ?? "linear", (ease) =>
      editChosen((copy) => Object.assign(copy, { ease })),
    ),
    simulated &&
      segments("At its end", ENDINGS, item.after ?? "hold", (after) =>
        editChosen((copy) => Object.assign(copy, { after })),
      ),
    row(
      button("Even out", () => repath(evenedOut), { title: "Make its speed even" }),
      button("Add a pause", () => repath((rows) => withPause(rows, pauseAt, PAUSE_SECONDS)), {
        title: `At ${seconds(pauseAt)}`,
      }),
      h("span.grow"),
      iconButton("trash", "Remove the path", () => repath(() => null)),
    ),
    state.point !== null && button(`Delete point ${state.point + 1}`, () => removePoint(state.point)),
    simulated && keySlider("Turned", "turn", 0, [-360, 360, 5], degrees),
    simulated && keySlider("Scaled", "scale", 1, [0.2, 3, 0.05], percent),
    (item.turn?.length > 0 || item.scale?.length > 0) &&
      button("Clear turning and scaling", () =>
        editChosen((copy) => Object.assign(copy, { turn: undefined, scale: undefined })),
      ),
  );
}
