// The strip of takes, newest first.

import { h } from "../dom.js";
import { state } from "../store.js";
import { showScene, showTake } from "../takes.js";

export function strip() {
  const card = (take) =>
    h(
      "button.take",
      {
        "aria-pressed": take.id === state.take,
        onclick: () => (take.id === state.take ? showScene() : showTake(take)),
      },
      h("img", { src: take.thumbnail, alt: "" }),
      h("span", {}, `Take ${take.number}`),
      take.score?.drawn &&
        h("small", { title: "How far it strays from the drawn paths" }, `${take.score.strict_percent.toFixed(1)}%`),
    );
  return h("nav.strip", { "aria-label": "Takes", hidden: !state.takes.length }, state.takes.toReversed().map(card));
}
