// What tools draw over the picture, and how they take drags. Places are in the picture's pixels; sizes in the screen's.

import { follow, h } from "./dom.js";
import { add, boxBetween, cornersOf, degreesOf, polar, sizeOf, subtract } from "./geometry.js";
import { ICONS } from "./icons.js";
import { abandonGesture, set } from "./store.js";
import { matrix, pointOf, toScreen } from "./viewport.js";

const onScreen = (points) => points.map((point) => toScreen(point).join(" ")).join("L");

/** Follows a press. `move`, `end` and `tap` get the place in the picture, a gesture for `edit`, and the event. */
export function drag(down, { move, end, tap }) {
  const gesture = Symbol("drag");
  const finish = (callback) => (event) => {
    set({ gesture: null });
    callback?.(pointOf(event), gesture, event);
  };
  follow(down, {
    move: (event) => move?.(pointOf(event), gesture, event),
    end: finish(end),
    tap: finish(tap),
    abandon: finish(() => abandonGesture(gesture)),
  });
}

/** A drag shows a box and gives it to `onbox`, with the gesture. A tap gives its place to `ontap`. */
export function dragBox(down, onbox, ontap) {
  const start = pointOf(down);
  drag(down, {
    move: (point) => set({ gesture: () => line(cornersOf(boxBetween(start, point)), "dashed", { closed: true }) }),
    end: (point, gesture) =>
      Math.min(...sizeOf(boxBetween(start, point))) > 0 && onbox(boxBetween(start, point), gesture),
    tap: () => ontap?.(start),
  });
}

/** Makes a mark take presses for itself. */
export function pressable(onpress) {
  const onpointerdown = (event) => {
    if (event.button !== 0) return;
    event.stopPropagation();
    onpress(event);
  };
  return { onpointerdown };
}

/** A line with a dark edge, so that it shows on any photo. */
export function line(points, kind = "", { closed = false, ...props } = {}) {
  const d = `M${onScreen(points)}${closed ? "Z" : ""}`;
  return h("g.line", { class: kind, ...props }, h("path.edge", { d }), h("path.core", { d }));
}

export function arrow(from, to, kind) {
  const heading = degreesOf(subtract(to, from));
  const barb = (turn) => add(to, polar(16 / matrix().a, heading + turn));
  return [line([from, to], kind), line([barb(150), to, barb(-150)], kind)];
}

/** An SVG path in the pixels of a picture that `placing` puts on the stage. */
export function outline(d, kind, placing = new DOMMatrix(), props = {}) {
  return h("path.outline", { d, class: kind, transform: matrix().multiply(placing).toString(), ...props });
}

/** A point to drag: `callbacks` are those of `drag`, or a function of the press that gives them. */
export function handle(point, label, callbacks, { symbol, radius = symbol ? 13 : 5.5, ...props } = {}) {
  const press = (event) => drag(event, typeof callbacks === "function" ? callbacks(event) : callbacks);
  return h(
    "g.handle",
    { transform: `translate(${toScreen(point)})`, "aria-label": label, ...(callbacks && pressable(press)), ...props },
    h("title", {}, label),
    callbacks && h("circle.reach", { r: radius + 5 }),
    h("circle.knob", { r: radius }),
    symbol && h("path.symbol", { d: ICONS[symbol], transform: `scale(${radius / 18}) translate(-12 -12)` }),
  );
}

export function caption(point, text, [dx, dy] = [0, 0]) {
  const [x, y] = toScreen(point);
  return h("text.caption", { x: x + dx, y: y + dy }, text);
}

/** A handle on each corner. `onresize` gets the corner that stays, the one that is dragged, and the gesture. */
export function cornerHandles(box, label, onresize) {
  const corners = cornersOf(box);
  return corners.map((corner, n) =>
    handle(corner, label, { move: (point, gesture) => onresize(corners[(n + 2) % 4], point, gesture) }),
  );
}
