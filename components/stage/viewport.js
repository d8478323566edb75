// Zoom and pan: between the pixels of the picture on the stage and those of the screen.

import { follow } from "./dom.js";
import { add, centreOf, clamp, distance, mix, rounded, sizeOf, subtract, transformed } from "./geometry.js";
import { redraw } from "./store.js";

const MARGIN = 28;
const ZOOMS = [0.2, 40];

let element = null;
let room = [1, 1];
let shown = { name: null, size: [1, 1] };
let zoom = 1;
let pan = [0, 0];
const fingers = new Map();

export function attach(stage) {
  element = stage;
  new ResizeObserver(([{ contentRect }]) => {
    room = [contentRect.width, contentRect.height];
    redraw();
  }).observe(stage);
  stage.addEventListener("wheel", wheel, { passive: false });
  stage.addEventListener("pointerdown", touch, { capture: true });
  window.addEventListener("pointermove", pinch);
  for (const type of ["pointerup", "pointercancel"]) {
    window.addEventListener(type, ({ pointerId }) => fingers.delete(pointerId));
  }
}

/** Says which picture is on the stage, and any box `beside` it that must be seen too. Another picture is fitted. */
export function show(name, size, beside = null) {
  const isNew = name !== shown.name || (beside && !shown.beside);
  shown = { name, size, beside };
  if (isNew) fitWith(beside);
}

const fitting = (size) => Math.min(...room.map((side, n) => Math.max(side - 2 * MARGIN, 40) / size[n]));

/** Screen pixels per pixel of the picture. */
export const scale = () => zoom * fitting(shown.size);

export function matrix() {
  return new DOMMatrix()
    .translate(...add(centreOf([0, 0, ...room]), pan))
    .scale(scale())
    .translate(-shown.size[0] / 2, -shown.size[1] / 2);
}

export const toScreen = (point) => transformed(matrix(), point);

/** The place in the picture of a pointer event. */
export const pointOf = (event) => rounded(transformed(matrix().inverse(), onStage(event)));

function onStage({ clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

export const fit = () => fitWith(shown.beside);

/** Fits the picture together with a box that may lie outside it. */
export function fitWith(beside) {
  const box = beside ?? [0, 0, 0, 0];
  const whole = [Math.min(0, box[0]), Math.min(0, box[1]), ...shown.size.map((side, n) => Math.max(side, box[2 + n]))];
  zoom = Math.max(ZOOMS[0], fitting(sizeOf(whole)) / fitting(shown.size));
  pan = subtract(centreOf([0, 0, ...shown.size]), centreOf(whole)).map((shift) => shift * scale());
  redraw();
}

export function zoomBy(factor, about = centreOf([0, 0, ...room])) {
  const held = transformed(matrix().inverse(), about);
  zoom = clamp(zoom * factor, ...ZOOMS);
  panBy(subtract(about, toScreen(held)));
}

function panBy(shift) {
  pan = add(pan, shift);
  redraw();
}

export function startPan(down) {
  let last = onStage(down);
  follow(down, {
    move(event) {
      panBy(subtract(onStage(event), last));
      last = onStage(event);
    },
  });
}

function wheel(event) {
  event.preventDefault();
  // A trackpad's pinch comes as a wheel with Ctrl, in far smaller steps.
  const steps = clamp(event.deltaY * (event.ctrlKey ? 5 : 1) * (event.deltaMode ? 30 : 1), -150, 150);
  zoomBy(Math.exp(-steps / 600), onStage(event));
  panBy([-event.deltaX, 0]);
}

function touch(event) {
  if (event.pointerType !== "touch") return;
  fingers.set(event.pointerId, onStage(event));
  if (fingers.size > 1) event.stopPropagation();
}

function pinch(event) {
  if (!fingers.has(event.pointerId)) return;
  const before = [...fingers.values()];
  fingers.set(event.pointerId, onStage(event));
  if (fingers.size !== 2) return;
  const after = [...fingers.values()];
  panBy(subtract(mix(...after, 0.5), mix(...before, 0.5)));
  zoomBy(distance(...after) / (distance(...before) || 1), mix(...after, 0.5));
}
