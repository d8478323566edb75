// Points are [x, y], and boxes [x0, y0, x1, y1].

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const round = (value, digits = 1) => Number(value.toFixed(digits));
export const add = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const mix = (a, b, share) => a.map((value, axis) => value + (b[axis] - value) * share);
export const polar = (length, degrees) => [Math.cos, Math.sin].map((wave) => length * wave((degrees * Math.PI) / 180));
export const degreesOf = ([x, y]) => (Math.atan2(y, x) * 180) / Math.PI;
export const rounded = (point) => point.map((value) => round(value, 2));

export const centreOf = (box) => mix(box.slice(0, 2), box.slice(2), 0.5);
export const sizeOf = (box) => subtract(box.slice(2), box.slice(0, 2));
export const contains = ([x0, y0, x1, y1], [x, y]) => x >= x0 && x < x1 && y >= y0 && y < y1;
export const within = ([x0, y0, x1, y1], [x, y]) => [clamp(x, x0, x1), clamp(y, y0, y1)];

export function boxBetween(a, b) {
  return [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
}

/** Clockwise from the top left. */
export function cornersOf([x0, y0, x1, y1]) {
  return [
    [x0, y0],
    [x1, y0],
    [x1, y1],
    [x0, y1],
  ];
}

export function transformed(matrix, [x, y]) {
  const point = matrix.transformPoint({ x, y });
  return [point.x, point.y];
}

/** How far along the segment from `a` to `b` its nearest place to the point is, from 0 to 1. */
export function shareAlong(a, b, point) {
  const [along, to] = [subtract(b, a), subtract(point, a)];
  return clamp((along[0] * to[0] + along[1] * to[1]) / (along[0] ** 2 + along[1] ** 2 || 1), 0, 1);
}
