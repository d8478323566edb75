// Reading and editing the scene document. The defaults are those of pipelines/scene/document.py.

import { centreOf, clamp, sizeOf, subtract, transformed } from "./geometry.js";
import { circle } from "./icons.js";
import { pictures, sprites } from "./server.js";
import { edit, set, state } from "./store.js";
import { drawnTime, evenly, keyed, sample, tidy } from "./timing.js";

const PALETTE = [
  "#1cc8ee",
  "#ff6b4a",
  "#fcc419",
  "#b07cff",
  "#51cf66",
  "#ff6fb5",
  "#5c9dff",
  "#c0d83a",
  "#20c997",
  "#ff922b",
  "#e64980",
  "#d0bfff",
];
const DEFAULT_WIDTH = 0.25;
const DISC = 0.035; // Of the long side, as in the object ID map.
const LONGEST_CLIP = 60;
const SETTLING_SECONDS = 0.5;
const hitTester = new OffscreenCanvas(1, 1).getContext("2d");

export const engine = (scene = state.scene) => scene?.engine ?? "physics";
export const fps = (scene = state.scene) => scene.fps ?? 30;
export const frames = (scene = state.scene) => scene.frames ?? 80;
/** The time of the last frame. */
export const lastTime = (scene = state.scene) => (frames(scene) - 1) / fps(scene);
export const pitch = () => ({ side: 0, top: 90 })[state.scene.view ?? "side"] ?? state.scene.view;

export const fullBox = () => [0, 0, ...(pictures.peek(state.scene.background)?.size ?? [1, 1])];
export const longSide = () => Math.max(...fullBox());

/** The part of the background that the result shows. */
export function frameBox() {
  const crop = state.scene.crop ?? fullBox();
  const size = state.scene.size ?? sizeOf(crop);
  const scale = Math.max(...size.map((side, axis) => side / sizeOf(crop)[axis]));
  return [-0.5, 0.5].flatMap((half) => centreOf(crop).map((middle, axis) => middle + (half * size[axis]) / scale));
}

export const chosen = (scene = state.scene) => scene?.objects.find(({ name }) => name === state.chosen);

export function choose(name, part = null) {
  set({ chosen: name, part, point: name === state.chosen ? state.point : null });
}

export function editObject(name, change, gesture) {
  edit((scene) => {
    const item = scene.objects.find((other) => other.name === name);
    if (item) change(item, scene);
    scene.objects = scene.objects.filter(({ generated, path }) => path || !generated); // It is nothing but its path.
  }, gesture);
}

export const editChosen = (change, gesture) => editObject(state.chosen, change, gesture);

export function freeName(wanted, among = state.scene.objects) {
  const taken = new Set(among.map(({ name }) => name));
  const stem = wanted.replace(/ \d+$/, "");
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${stem} ${number}`;
  return name;
}

export function addObject(item) {
  const name = freeName(item.name);
  edit((scene) => scene.objects.push({ ...item, name }));
  choose(name);
}

export function colourOf({ name }) {
  const place = (other) => state.colours[`:${other}`]; // The prefix keeps a name such as "constructor" harmless.
  if (place(name) === undefined) {
    const used = new Set(state.scene.objects.map((item) => place(item.name)));
    const free = PALETTE.findIndex((_, n) => !used.has(n));
    state.colours[`:${name}`] = free < 0 ? Object.keys(state.colours).length % PALETTE.length : free;
  }
  return PALETTE[place(name)];
}

export function rename(item, wanted) {
  if (!wanted.trim() || wanted === item.name) return;
  const name = freeName(wanted.trim());
  state.colours[`:${name}`] = state.colours[`:${item.name}`];
  editObject(item.name, (copy) => Object.assign(copy, { name }));
  choose(name);
}

export function pictureOf({ image, orientation }) {
  if (orientation) return `${image}?${new URLSearchParams({ orientation: JSON.stringify(orientation) })}`;
  return image ?? state.scene.background;
}

export const selectionsOf = (item) => (item.parts?.length ? item.parts : [item]).map(({ select }) => select ?? null);
export const spriteOf = (item) => (item.generated ? disc(item) : sprites.peek(pictureOf(item), selectionsOf(item)));
export const loadSprite = (item) => sprites.load(pictureOf(item), selectionsOf(item));

/** The sprite that stands in for an object which the model has yet to draw. */
function disc(item) {
  const [[x, y], r] = [item.path[0].slice(-2), DISC * longSide()];
  const outline = circle(x, y, r);
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -1 2 2"><circle r="1" fill="${colourOf(item)}aa"/></svg>`;
  const image = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  return { box: [x - r, y - r, x + r, y + r], image, outline, shape: new Path2D(outline), parts: [], partShapes: [] };
}

/** A dropped object's centre and width. */
export function placementOf(item) {
  return { at: item.at ?? centreOf(frameBox()), width: item.width ?? DEFAULT_WIDTH * sizeOf(frameBox())[0] };
}

/** From the pixels of the object's own picture to where it starts in the background. */
export function restMatrix(item) {
  const box = spriteOf(item)?.box;
  if (!(item.image && box)) return new DOMMatrix();
  const { at, width } = placementOf(item);
  const scale = width / sizeOf(box)[0];
  return new DOMMatrix()
    .translate(...at)
    .rotate(item.rotation ?? 0)
    .scale(item.flip ? -scale : scale, scale)
    .translate(...subtract([0, 0], centreOf(box)));
}

export const centreAtRest = (item) => transformed(restMatrix(item), centreOf(spriteOf(item)?.box ?? fullBox()));

/** Rows of [seconds, x, y], or undefined. */
export function pathOf(item, scene = state.scene) {
  return item.path?.[0].length === 2 ? evenly(item.path, 0, lastTime(scene)) : (item.path ?? undefined);
}

export function gripAt(item, time) {
  const path = pathOf(item);
  return sample(path, drawnTime(path, item.ease ?? "linear", time));
}

/** From where the object starts to where its path has taken it. */
export function motionMatrix(item, time) {
  if (!item.path) return new DOMMatrix();
  return new DOMMatrix()
    .translate(...gripAt(item, time))
    .rotate(keyed(item.turn, time, 0))
    .scale(keyed(item.scale, time, 1))
    .translate(...subtract([0, 0], gripAt(item, 0)));
}

export const matrixAt = (item, time) => motionMatrix(item, time).multiply(restMatrix(item));

/** Gives an object of the scene this path, or with none takes its path away. */
export function setPath(item, path) {
  if (path?.length) item.path = tidy(path);
  else for (const key of ["path", "turn", "scale"]) delete item[key];
}

/** Lengthens the clip, if need be, so that the path ends within it. */
export function makeRoom(scene, path) {
  const end = path.at(-1)[0];
  if (end > lastTime(scene)) {
    scene.frames = Math.round(clamp((end + SETTLING_SECONDS) * fps(scene), frames(scene), LONGEST_CLIP * fps(scene)));
  }
}

/** What is in the photo lies behind what was dropped on it. */
export const backToFront = () => state.scene.objects.toSorted((a, b) => Boolean(a.image) - Boolean(b.image));

export const covers = (shape, point) => Boolean(shape) && hitTester.isPointInPath(shape, ...point, "evenodd");

/** The frontmost `item` at a point, the `part` there, and where that spot of it is at `rest`. */
export function objectAt(point, time = state.time) {
  for (const item of backToFront().reverse()) {
    const sprite = spriteOf(item);
    const own = transformed(matrixAt(item, time).inverse(), point);
    if (covers(sprite?.shape, own)) {
      const part = sprite.partShapes.findLastIndex((shape) => covers(shape, own));
      return { item, part: part < 0 ? null : part, rest: transformed(restMatrix(item), own) };
    }
  }
  return null;
}

/** Moves a dropped object's start. Its path and what is fastened to it go along. */
function carry(item, matrix) {
  const moved = (point) => transformed(matrix, point).map((value) => Math.round(value * 100) / 100);
  if (item.pins) item.pins = item.pins.map(moved);
  if (item.hinges) item.hinges = item.hinges.map((hinge) => hinge.map(moved));
  for (const fitting of [...(item.strings ?? []), ...(item.pokes ?? [])]) fitting.at = moved(fitting.at);
  if (item.path) {
    const grip = item.path[0].slice(-2);
    const [dx, dy] = subtract(moved(grip), grip);
    item.path = item.path.map((row) => [...row.slice(0, -2), row.at(-2) + dx, row.at(-1) + dy]);
  }
}

/** Changes a dropped object's `at`, `width`, `rotation` or `flip`. */
export function place(name, changes, gesture) {
  editObject(
    name,
    (item) => {
      const before = restMatrix(item);
      Object.assign(item, changes);
      carry(item, restMatrix(item).multiply(before.inverse()));
    },
    gesture,
  );
}

export function removeChosen() {
  edit((scene) => Object.assign(scene, { objects: scene.objects.filter(({ name }) => name !== state.chosen) }));
}

/** One step towards the front for 1, and towards the back for -1. */
export function reorderChosen(step) {
  editChosen((item, { objects }) => {
    const peers = objects.filter((other) => Boolean(other.image) === Boolean(item.image));
    const neighbour = peers[peers.indexOf(item) + step];
    if (!neighbour) return;
    const [from, to] = [objects.indexOf(item), objects.indexOf(neighbour)];
    [objects[from], objects[to]] = [neighbour, item];
  });
}

export function duplicateChosen() {
  const item = chosen();
  if (!item?.image) return;
  const { at, width } = placementOf(item);
  const copy = { ...structuredClone(item), at: [at[0] + 1.1 * width, at[1]] };
  carry(copy, new DOMMatrix().translate(1.1 * width, 0));
  addObject(copy);
}
