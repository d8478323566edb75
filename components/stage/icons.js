// Line icons on a grid of 24.

import { h } from "./dom.js";

export const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

export const ICONS = {
  select: "M5 3.5l14 7-6 2.2L10.7 19z",
  path: `${circle(5, 18, 2)}M7 17.5C15 16 7 7.5 19.5 6M16.5 3l3.5 3-3 3.5`,
  refine: "M20 4l-9 8.5 1.5 1.5L21 5zM9.5 14C6 14 7.5 18.5 3.5 19.5c5 1.5 8-1 7.5-4z",
  pin: "M9 3.5h6M10 3.5V10l-3 4h10l-3-4V3.5M12 14v7",
  hinge: `${circle(7, 7, 3)}M9.2 9.2L19 19M20 9a13 13 0 0 1-1.2 4M9 20a13 13 0 0 0 4-1.2`,
  string: `M6 3.5h12M12 3.5l2.5 10.5${circle(15.3, 17.3, 3.3)}`,
  poke: `M3 12h9M9 8.5l3.5 3.5L9 15.5${circle(18, 12, 3)}`,
  camera: "M3 7h12v10H3zM15 11l6-3.5v9L15 13",
  front: "M4 9h11v11H4zM9 6V4h11v11h-2",
  floor: "M8 7h8l6 12H2zM12 7v12M5.5 12h13",
  light: `${circle(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4`,
  ledge: "M3 9h9v9h9M3 13l3-4M6 15l6-6M14 21l2-3M18 21l2-3",
  wind: "M3 9h11a2.7 2.7 0 1 0-2.5-3.7M3 13h15.5a2.7 2.7 0 1 1-2.5 3.7M3 17h7",
  heat: "M12 3c1 4.5 6 6.5 6 12a6 6 0 0 1-12 0c0-2 1-3.5 2.2-4.7C9 12 10 12.5 10.5 12.5 10 9 10 6 12 3z",
  water: "M3 7q3-3 6 0t6 0 6 0M3 12.5q3-3 6 0t6 0 6 0M3 18q3-3 6 0t6 0 6 0",
  frame: "M7 2.5V17h14.5M2.5 7H17v14.5",
  picture: `M3.5 5h17v14h-17zM3.5 17l5-5 4 4 3-2.5 5 4${circle(15.5, 9.3, 1.2)}`,
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  undo: "M8.5 5L4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H10",
  redo: "M15.5 5L20 9.5 15.5 14M20 9.5H9.5a5 5 0 0 0 0 10H14",
  play: "M8 5v14l11-7z",
  pause: "M8.5 5.5v13M15.5 5.5v13",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 13h9l1-13",
  flip: "M12 3v18M9 7l-6 10h6zM15 7l6 10h-6z",
  forward: "M12 19V6M6.5 11.5L12 6l5.5 5.5",
  backward: "M12 5v13M6.5 12.5L12 18l5.5-5.5",
  copy: "M9 9h11v11H9zM5.5 15H4V4h11v1.5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4.5 19.5h15",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  keys: "M2.5 6.5h19v11h-19zM6.5 10.5h.01M10.2 10.5h.01M13.8 10.5h.01M17.5 10.5h.01M8 14h8",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  eye: `M2.5 12C6.5 4 17.5 4 21.5 12c-4 8-15 8-19 0z${circle(12, 12, 2.6)}`,
  engine: "M13 3L5 13.5h6L10 21l9-11h-6z",
  plan: "M10 5l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM18.5 3v5M16 5.5h5",
  chart: "M4 4v16h16M7 15l4-6 3 4 5-7",
  compare: "M3.5 5h7v14h-7zM13.5 5h7v14h-7z",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: ICONS[name] }));
}
