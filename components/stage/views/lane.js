// An object's lane of the timeline: when it moves, pauses and is let go.

import { follow, h } from "../dom.js";
import { clamp } from "../geometry.js";
import { pressable } from "../marks.js";
import { seek, timedScene } from "../playback.js";
import { choose, editObject, engine, fps, frames, pathOf, setPath } from "../scene.js";
import { abandonGesture, set } from "../store.js";
import { EASES, sample, stretchesOf, tidy } from "../timing.js";

const clipSeconds = () => frames(timedScene()) / fps(timedScene());
/** What lies beyond the clip is shown at its end, where it can be dragged back. */
const share = (seconds) => 100 * Math.min(1, seconds / clipSeconds());
export const leftOf = (time) => `left:${share(time)}%`;
const spanning = (start, end) => `${leftOf(start)};width:${share(end) - share(start)}%`;

export function lane(item) {
  const keys = [...(item.turn ?? []), ...(item.scale ?? []), ...(item.pokes ?? []).map(({ time }) => [time])];
  const diamond = ([time]) => h("i.key", { style: leftOf(time), title: "Key", ...pressable(() => seek(time)) });
  return [
    item.path
      ? movement(item)
      : h(
          "span.free",
          {},
          engine() === "intragen" ? "No path: it stays where it is" : "No path: physics alone moves it",
        ),
    keys.map(diamond),
  ];
}

function movement(item) {
  const path = pathOf(item);
  const spans = stretchesOf(path).map((ends) => ends.map((n) => path[n][0]));
  const edges = [...new Set(spans.flat())];
  const [start, end] = [edges[0], edges.at(-1)];
  const released = item.after === "release";
  const toggleEnding = () =>
    editObject(item.name, (copy) => Object.assign(copy, { after: released ? "hold" : "release" }));
  const shift = pressable((event) =>
    retime(event, item, edges, 0, (delay) => edges.map((time) => time + Math.max(delay, -start))),
  );
  const edge = (time, n) => {
    const label = `${item.name}: ${n === 0 ? "start" : n === edges.length - 1 ? "end" : "pause"}`;
    return h("i.edge", {
      style: leftOf(time),
      title: label,
      ...pressable((event) => retime(event, item, edges, n, edgeMover(edges, n))),
    });
  };
  return [
    h("i.pause", { style: spanning(start, end), title: "Pause", ...shift }),
    spans.map(
      ([from, to]) =>
        to > from && h("i.move", { style: spanning(from, to), title: `${item.name}: move`, ...shift }, easeCurve(item)),
    ),
    h(
      "span.tail",
      { style: leftOf(end), class: released && "released" },
      engine() !== "intragen" &&
        h(
          "button",
          { ...pressable(() => {}), onclick: toggleEnding, title: "Hold it there, or let it go" },
          released ? "let go" : "held",
        ),
    ),
    edges.map(edge),
  ];
}

function easeCurve({ ease = "linear" }) {
  const points = Array.from({ length: 17 }, (_, n) => `${n} ${15 - 14 * EASES[ease](n / 16)}`);
  return h("svg", { viewBox: "0 0 16 16", preserveAspectRatio: "none" }, h("path", { d: `M${points.join("L")}` }));
}

/** The start and the end stretch everything. An edge of a pause pushes what comes after it. */
function edgeMover(edges, index) {
  const [start, end, frame] = [edges[0], edges.at(-1), 1 / fps()];
  const stretched = (from, to) => edges.map((time) => from + ((time - start) / (end - start || 1)) * (to - from));
  return (delay) => {
    if (index === 0) {
      const from = clamp(start + delay, 0, edges.length > 1 ? Math.max(0, end - frame) : Number.POSITIVE_INFINITY);
      return stretched(from, end);
    }
    if (index === edges.length - 1)
      return stretched(start, Math.max(Math.min(end, clipSeconds()) + delay, start + frame));
    const shift = Math.max(delay, edges[index - 1] + frame - edges[index]);
    return edges.map((time, n) => (n < index ? time : time + shift));
  };
}

/** Follows a drag along the lane. `moved(delay)` says where the edges go, and all between goes with them. */
function retime(down, item, edges, index, moved) {
  const secondsPerPixel = clipSeconds() / down.currentTarget.closest(".lane").clientWidth;
  const gesture = Symbol("retime");
  choose(item.name);
  follow(down, {
    move({ clientX }) {
      const now = moved(Math.round((clientX - down.clientX) * secondsPerPixel * fps()) / fps());
      const delays = edges.map((time, n) => [time, now[n] - time]);
      const warped = (rows) => rows.map(([time, ...rest]) => [time + sample(delays, time)[0], ...rest]);
      const change = (copy) => {
        setPath(copy, warped(pathOf(item)));
        for (const field of ["turn", "scale"]) if (item[field]) copy[field] = tidy(warped(item[field]));
      };
      editObject(item.name, change, gesture);
      set({ playing: false });
    },
    tap: () => seek(edges[index]),
    abandon: () => abandonGesture(gesture),
  });
}
