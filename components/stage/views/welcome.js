// Where a scene starts: a photo of the visitor's, or an example.

import { button, capitalised } from "../controls.js";
import { h } from "../dom.js";
import { openExample, pickPhoto } from "../files.js";
import { icon } from "../icons.js";
import { worldPicker } from "../panels/world.js";
import { offered, shared } from "../server.js";
import { state } from "../store.js";

export function welcome() {
  const example = ({ name, about }, index) =>
    h(
      "button.example",
      { onclick: () => openExample(index), title: about },
      h("img", { src: shared(`examples/${index}`), alt: "" }),
      h("b", {}, capitalised(name)),
      h("span", {}, about),
    );
  const wait = state.waits.at(-1);
  return h(
    "div.welcome",
    {},
    h(
      "div.drop-zone",
      {},
      icon("picture"),
      h("h2", {}, "Make the things in a photo move"),
      h(
        "p",
        { role: "status" },
        wait ? [h("i.spinner"), wait.message] : "Drop or paste a photo here. Click a thing, drag it, and render.",
      ),
      button("Choose a photo", pickPhoto, { class: "primary main" }),
    ),
    h("h3", {}, "Or start from an example"),
    h("div.examples", {}, offered.examples.map(example)),
    h("h3", {}, "Or draw paths in one of the InTraGen model's worlds"),
    worldPicker({ afresh: true }),
  );
}
