// Paths: drawn freehand or point by point, and edited by their points.

import { segments } from "../controls.js";
import { lookAlong } from "../crossing.js";
import { h } from "../dom.js";
import { add, distance, mix, shareAlong, subtract } from "../geometry.js";
import { caption, drag, handle, line, pressable } from "../marks.js";
import { playOnce } from "../playback.js";
import {
  centreAtRest,
  choose,
  chosen,
  colourOf,
  editChosen,
  editObject,
  engine,
  fps,
  gripAt,
  longSide,
  makeRoom,
  objectAt,
  pathOf,
  setPath,
} from "../scene.js";
import { notify, set, setOption, state } from "../store.js";
import { evenly, INSTANT, pausesAfter, placeOf, simplified } from "../timing.js";
import { pointOf, scale, toScreen } from "../viewport.js";

const CLICKED_SPEED = 0.45; // Pictures a second.
const SHORTEST_MOVE = 0.3; // Seconds.
const MOST_DOTS = 300;
const OVERLAP = 7; // Screen pixels within which two points look like one.

export const path = {
  id: "path",
  label: "Path",
  key: "p",
  tabs: ["animate"],
  hint: () =>
    chosen() ? "Drag to draw its path, or click it point by point." : "Press on an object and drag to draw its path.",

  options: () =>
    segments(
      "Timing of a drawn path",
      { hand: "My hand's timing", even: "Even speed" },
      state.options.timing,
      (value) => setOption("timing", value),
    ),

  cursor: (point) => objectAt(point) && "grab",

  press(event) {
    const point = pointOf(event);
    const hit = objectAt(point);
    const item = hit?.item ?? chosen();
    if (!item)
      return notify(`First add an object, with the ${engine() === "intragen" ? "Draw" : "Select"} tool.`, "tip");
    const tap = () => {
      if (!hit || chosen()?.path) return extend(chosen(), point);
      choose(item.name);
      if (!item.path) editChosen((copy) => setPath(copy, [[0, ...hit.rest]]));
    };
    return drawFreehand(event, item, hit?.rest ?? centreAtRest(item), tap);
  },

  marks() {
    const editable = state.tab === "animate" && ["select", "path"].includes(state.tool) && !state.gesture;
    const withPaths = state.scene.objects.filter((item) => item.path);
    return withPaths
      .toSorted((a, b) => (a === chosen()) - (b === chosen()))
      .map((item) =>
        h(
          "g.route",
          { style: `--colour:${colourOf(item)}`, class: item !== chosen() && "other" },
          pathMarks(item, editable),
          editable && item === chosen() && pointHandles(item),
        ),
      );
  },
};

/** The pointer takes the object's `grip` along, and the object follows as it is drawn. `begin` may add it. */
export function drawFreehand(down, item, grip, tap, begin) {
  const offset = subtract(grip, pointOf(down));
  const rows = [[0, ...grip]];
  let began = null;
  const write = (drawn, gesture) => editObject(item.name, (copy) => setPath(copy, drawn), gesture);
  const note = (event) => {
    began ??= event.timeStamp - 30;
    const time = Math.max((event.timeStamp - began) / 1000, rows.at(-1)[0] + INSTANT);
    // A resting pointer sends no events.
    if (time - rows.at(-1)[0] > 0.25) rows.push([time - 0.03, ...placeOf(rows.at(-1))]);
    rows.push([time, ...add(pointOf(event), offset)]);
  };
  const timed = (end) =>
    state.options.timing === "even"
      ? evenly(rows.map(placeOf), 0, end)
      : rows.map(([time, ...place]) => [(time * end) / rows.at(-1)[0], ...place]);
  drag(down, {
    tap,
    move(_, gesture, event) {
      if (began === null) begin?.(gesture);
      // A busy page gets several movements as one event, which would look like a pause and a jump.
      const movements = event.getCoalescedEvents?.();
      for (const movement of movements?.length ? movements : [event]) note(movement);
      const [time] = rows.at(-1);
      write(timed(time), gesture);
      choose(item.name, state.chosen === item.name ? state.part : null);
      set({ time, playing: false, point: null, gesture: () => null });
    },
    end(_, gesture) {
      const end = Math.max(SHORTEST_MOVE, rows.at(-1)[0]);
      write(simplified(timed(end), 2.5 / scale()), gesture);
      editObject(item.name, (copy, scene) => makeRoom(scene, copy.path), gesture);
      playOnce(end);
      lookAlong(item.name);
    },
  });
}

function extend(item, point) {
  const rows = pathOf(item) ?? [[0, ...centreAtRest(item)]];
  const last = rows.at(-1);
  const time = last[0] + Math.max(SHORTEST_MOVE, distance(placeOf(last), point) / longSide() / CLICKED_SPEED);
  editObject(item.name, (copy, scene) => {
    setPath(copy, [...rows, [time, ...point]]);
    makeRoom(scene, copy.path);
  });
  set({ point: null });
  lookAlong(item.name);
}

export function removePoint(index) {
  editChosen((item) => setPath(item, pathOf(item).toSpliced(index, 1)));
  set({ point: null });
}

/** With the Select tool, a press on an object drags the object, even where its path lies over it. */
const meansObject = (item, point) => state.tool === "select" && objectAt(point)?.item === item;

/** A dot for each frame, so that their spacing shows the speed. */
function pathMarks(item, editable) {
  const rows = pathOf(item);
  const [first, last] = [rows[0][0] * fps(), rows.at(-1)[0] * fps()].map(Math.ceil);
  const step = Math.ceil((last - first + 1) / MOST_DOTS);
  const dots = Array.from({ length: (last - first) / step + 1 }, (_, n) => gripAt(item, (first + n * step) / fps()));
  const { onpointerdown } = pressable((event) => (item === chosen() ? insertPoint(event, item) : choose(item.name)));
  const press = (event) => meansObject(item, pointOf(event)) || onpointerdown(event);
  return [
    line(rows.map(placeOf), "path", editable ? { onpointerdown: press, class: "path grabs" } : {}),
    handle(placeOf(rows[0]), "Grip", null, { radius: 4.5 }),
    h("path.dots", { d: dots.map((dot) => `M${toScreen(dot)}h0`).join("") }),
  ];
}

function insertPoint(event, item) {
  const [rows, point] = [pathOf(item), pointOf(event)];
  const nearest = rows.slice(1).map((row, n) => mix(rows[n], row, shareAlong(placeOf(rows[n]), placeOf(row), point)));
  const gaps = nearest.map((row) => distance(placeOf(row), point));
  const before = gaps.indexOf(Math.min(...gaps));
  const put = (place, gesture) => {
    editChosen((copy) => setPath(copy, rows.toSpliced(before + 1, 0, [nearest[before][0], ...place])), gesture);
    set({ point: before + 1 });
  };
  drag(event, { move: put, tap: () => put(placeOf(nearest[before])) });
}

function pointHandles(item) {
  const rows = pathOf(item);
  const label = (n) => `Point ${n + 1}, frame ${Math.round(rows[n][0] * fps()) + 1}`;
  const isLast = (n) => n > 0 && n === rows.length - 1;
  const look = (n) => ({
    radius: n === 0 || isLast(n) || n === state.point ? 6 : 3.5,
    class: n === state.point && "picked",
  });
  const handles = rows.map(
    (row, n) =>
      (isLast(n) || !meansObject(item, placeOf(row))) &&
      handle(placeOf(row), label(n), () => grabPoint(rows, n), look(n)),
  );
  return [handles, rows[state.point] && caption(placeOf(rows[state.point]), label(state.point), [12, -12])];
}

/** Of points that lie on each other, a drag takes the one that is picked, and each click picks the next. */
function grabPoint(rows, pressed) {
  const near = (row) => distance(placeOf(row), placeOf(rows[pressed])) * scale() < OVERLAP;
  const stacked = rows.flatMap((row, n) => (near(row) ? [n] : []));
  const picked = stacked.indexOf(state.point);
  const index = picked < 0 ? pressed : state.point;
  let [first, last] = [index, index]; // The two ends of a pause move as one.
  while (first > 0 && pausesAfter(rows, first - 1)) first--;
  while (pausesAfter(rows, last)) last++;
  return {
    tap: () => set({ point: picked < 0 ? pressed : stacked[(picked + 1) % stacked.length] }),
    move(point, gesture) {
      const moved = rows.map((row, n) => (n >= first && n <= last ? [row[0], ...point] : row));
      editChosen((item) => setPath(item, moved), gesture);
      set({ point: index });
    },
    end: () => lookAlong(state.chosen),
  };
}
