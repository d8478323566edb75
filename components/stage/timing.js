// Paths are rows of [seconds, x, y], and keys rows of [seconds, value]. They play as in pipelines/scene/paths.py.

import { distance, mix, round } from "./geometry.js";

/** Seconds: the least step between two rows. */
export const INSTANT = 0.002;

export const EASES = {
  linear: (share) => share,
  in: (share) => share ** 2,
  out: (share) => share * (2 - share),
  "in-out": (share) => share ** 2 * (3 - 2 * share),
};

export const placeOf = (row) => row.slice(1);
export const pausesAfter = (path, n) => n + 1 < path.length && distance(placeOf(path[n]), placeOf(path[n + 1])) === 0;

/** Points without times are spread from `start` to `end` at even speed. */
export function evenly(points, start, end) {
  let travelled = 0;
  const rows = points
    .filter((point, n) => n === 0 || distance(point, points[n - 1]) > 0)
    .map((point, n, kept) => {
      travelled += n ? distance(point, kept[n - 1]) : 0;
      return [travelled, ...point];
    });
  return rows.map(([along, ...point]) => [start + (along / (travelled || 1)) * (end - start), ...point]);
}

/** The rest of the row at a time, between the rows on either side. */
export function sample(rows, time) {
  const next = rows.findIndex(([at]) => at > time);
  if (next <= 0) return rows.at(next).slice(1);
  const [before, after] = [rows[next - 1], rows[next]];
  return mix(before, after, (time - before[0]) / (after[0] - before[0])).slice(1);
}

/** The [first, last] rows of each stretch of movement between pauses. */
export function stretchesOf(path) {
  const ends = path.flatMap((_, n) => (pausesAfter(path, n) || n === path.length - 1 ? [n] : []));
  return ends.map((last, n) => [n ? ends[n - 1] + 1 : 0, last]);
}

/** The time in the drawn path that easing brings to this time. Each stretch is eased by itself. */
export function drawnTime(path, ease, time) {
  for (const [first, last] of stretchesOf(path)) {
    const [start, end] = [path[first][0], path[last][0]];
    if (time > start && time < end) return start + EASES[ease]((time - start) / (end - start)) * (end - start);
  }
  return time;
}

export function keyed(keys, time, atRest) {
  return sample(keys?.[0]?.[0] === 0 ? keys : [[0, atRest], ...(keys ?? [])], time)[0];
}

/** The rows with this one among them, in place of any at its time. */
export function withRow(rows, row) {
  return [...(rows ?? []).filter(([time]) => Math.abs(time - row[0]) >= INSTANT), row].sort((a, b) => a[0] - b[0]);
}

/** Short numbers, and times that rise from 0 or later. */
export function tidy(rows) {
  let previous = -INSTANT;
  return rows.map(([time, ...rest]) => {
    previous = round(Math.max(time, previous + INSTANT), 4);
    return [previous, ...rest.map((value) => round(value, 2))];
  });
}

/** Few rows, yet at no time farther than `tolerance` from the path (Douglas and Peucker's method). */
export function simplified(path, tolerance) {
  const ends = [path[0], path.at(-1)];
  if (path.length < 3) return path;
  const errors = path.map((row) => distance(placeOf(row), sample(ends, row[0])));
  const worst = errors.reduce((best, error, n) => (error > errors[best] ? n : best), 0);
  if (errors[worst] <= tolerance) return ends;
  return [...simplified(path.slice(0, worst + 1), tolerance), ...simplified(path.slice(worst), tolerance).slice(1)];
}

/** Each stretch at an even speed. Pauses stay as they are. */
export function evenedOut(path) {
  const stretch = ([first, last]) => evenly(path.slice(first, last + 1).map(placeOf), path[first][0], path[last][0]);
  return stretchesOf(path).flatMap(stretch);
}

/** The path standing still for some seconds from a time on, with the rest that much later. */
export function withPause(path, time, seconds) {
  const place = sample(path, time);
  const rows = withRow(path, [time, ...place]).map(([at, ...rest]) => [at > time ? at + seconds : at, ...rest]);
  return withRow(rows, [time + seconds, ...place]);
}
