// A series of numbers as a line that fills its element.

import { h } from "../dom.js";

/** `range` is the values at the bottom and the top. */
export function curve(values, [least, most], props) {
  const height = (value) => 100 - (100 * (value - least)) / (most - least || 1);
  const points = values.map((value, n) => `${n} ${height(value).toFixed(1)}`).join("L");
  const viewBox = `0 0 ${Math.max(1, values.length - 1)} 100`;
  return h(
    "svg.curve",
    { viewBox, preserveAspectRatio: "none", role: "img", ...props },
    h("path.area", { d: `M0 100L${points}V100Z` }),
    h("path", { d: `M${points}h0` }),
  );
}
