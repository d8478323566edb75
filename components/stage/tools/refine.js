// Correcting the chosen object's selection, and splitting it into parts. A dropped object is shown in its own picture.

import { button, segments, slider } from "../controls.js";
import { contains, round } from "../geometry.js";
import { drag, dragBox, handle, outline } from "../marks.js";
import { choose, chosen, editObject, freeName, loadSprite, objectAt, pictureOf, selectionsOf } from "../scene.js";
import { pictures, post, routeOf } from "../server.js";
import { set, setOption, state } from "../store.js";
import { pointOf, scale } from "../viewport.js";
import { inTurn } from "./select.js";

const MODES = { add: "Add", subtract: "Subtract", brush: "Brush", erase: "Erase", part: "Part", redo: "Reselect" };
const HINTS = {
  add: "Click what is missing.",
  subtract: "Click what does not belong.",
  brush: "Paint what is missing.",
  erase: "Paint out what does not belong.",
  part: "Click or box a part, to give it its own material.",
  redo: "Click or box the thing afresh.",
};

const painting = () => ["brush", "erase"].includes(state.options.refine);

export const refine = {
  id: "refine",
  label: "Refine",
  key: "r",
  tabs: ["animate", "compose"],
  hint: () => (chosen() ? HINTS[state.options.refine] : "Click the object whose outline needs correcting."),

  options() {
    const { refine: mode, brush } = state.options;
    return [
      chosen() && segments("Correction", MODES, mode, (value) => setOption("refine", value)),
      painting() && slider("Size", brush, [2, 60, 1], (value) => setOption("brush", value)),
      button("Done", () => set({ tool: "select" })),
    ];
  },

  cursor() {
    const [radius, middle] = [state.options.brush, state.options.brush + 2];
    const ring = (colour, width) =>
      `<circle cx="${middle}" cy="${middle}" r="${radius}" fill="none" stroke="${colour}" stroke-width="${width}"/>`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${2 * middle}" height="${2 * middle}">${ring("black", 3)}${ring("white", 1.5)}</svg>`;
    return painting() && `url("data:image/svg+xml,${encodeURIComponent(svg)}") ${middle} ${middle}, crosshair`;
  },

  press(event) {
    const item = chosen();
    if (!item) return choose(objectAt(pointOf(event))?.item.name ?? null);
    const mode = event.altKey && state.options.refine === "add" ? "subtract" : state.options.refine;
    if (painting()) return paint(event, mode === "erase");
    const whole = mode === "part" ? addPart : (selection) => correct(() => selection);
    const onPoint = (point) => {
      if (!contains([0, 0, ...pictures.peek(pictureOf(item)).size], point)) return;
      if (mode === "add" || mode === "subtract") correct((old) => ({ ...old, [mode]: [...(old[mode] ?? []), point] }));
      else whole({ point });
    };
    return dragBox(event, (box) => whole({ box }), onPoint);
  },

  marks(active) {
    const selection = active && chosen() && selectionsOf(chosen())[state.part ?? 0];
    const mark = (symbol) => (point) => handle(point, "Correction", null, { symbol, radius: 8 });
    return selection && [selection.add?.map(mark("plus")), selection.subtract?.map(mark("minus"))];
  },
};

/** The object that is shown alone in its own picture, if any. */
export const refined = () => (state.tool === "refine" ? chosen() : undefined);

function paint(down, erase) {
  const [points, radius] = [[pointOf(down)], round(state.options.brush / scale(), 2)];
  const stroke = () =>
    outline(`M${points.join("L")}h0`, erase ? "stroke erase" : "stroke", undefined, { "stroke-width": 2 * radius });
  const finish = async () => {
    set({ gesture: stroke });
    await correct((old) => ({ ...old, brush: [...(old.brush ?? []), { points, radius, erase }] }));
    if (state.gesture === stroke) set({ gesture: null });
  };
  const move = (point) => {
    points.push(point);
    set({ gesture: stroke });
  };
  drag(down, { move, end: finish, tap: finish });
}

/** Changes the selection of the chosen part, or of the whole. */
function correct(change) {
  const part = state.part ?? 0;
  return revise((item) => {
    const owner = item.parts?.[part] ?? item;
    owner.select = change(owner.select);
  });
}

async function addPart(select) {
  const revised = await revise((item) => {
    if (!item.parts?.length) item.parts = [{ name: "Body", select: item.select }];
    delete item.select;
    item.parts.push({ name: freeName("Part 1", item.parts), select });
  });
  if (revised) choose(revised.name, revised.parts.length - 1);
}

/** The change reaches the scene only once the server has cut it out. */
function revise(change) {
  const name = state.chosen;
  return inTurn(async () => {
    const item = structuredClone(state.scene.objects.find((other) => other.name === name));
    if (!item) return null;
    if (!selectionsOf(item)[0]) item.select = { mask: await post(routeOf(pictureOf(item), "/subject")) };
    change(item);
    await loadSprite(item);
    editObject(name, (copy) => Object.assign(copy, { select: item.select, parts: item.parts }));
    return item;
  });
}

export function removePart(index) {
  editObject(state.chosen, (item) => {
    item.parts.splice(index, 1);
    if (item.parts.length > 1) return;
    const [{ name: _, ...last }] = item.parts;
    Object.assign(item, Object.fromEntries(Object.entries(last).filter(([, value]) => value !== null)));
    delete item.parts;
  });
}
