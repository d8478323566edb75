// The table of scores, best first.
import { make } from "./make.js";

export function ranking({ headings, rows }) {
  const head = make("tr", {}, ...headings.map(([textContent, title]) => make("th", { textContent, title })));
  const lines = rows.map((cells) => make("tr", {}, ...cells.map((textContent) => make("td", { textContent }))));
  return make("table", {}, make("thead", {}, head), make("tbody", {}, ...lines));
}
