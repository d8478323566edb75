// One video: its caption, and a canvas with its part of the clock's picture.
import { make } from "./make.js";
import { drawLine, drawPaths } from "./overlay.js";

export class Panel {
  #show;
  #data;
  #canvas = make("canvas");

  constructor(show, index, trigger) {
    this.#show = show;
    this.#data = show.panels[index];
    const { name, note, tile } = this.#data;
    const pick = (x, y) => trigger("select", { panel: index, x, y });
    this.#canvas.onclick = (event) => {
      pick(event.offsetX / this.#canvas.clientWidth, event.offsetY / this.#canvas.clientHeight);
    };
    const title = make("button", {
      className: "name",
      textContent: name,
      title: name,
      onclick: () => pick(null, null),
    });
    const close = make("button", { className: "close", textContent: "×", ariaLabel: `Remove ${name}` });
    close.onclick = () => trigger("delete", { panel: index });
    const caption = make("figcaption", {}, title, make("span", { textContent: note, title: note }), close);
    this.element = make("figure", { className: index === show.chosen ? "chosen" : "" }, caption, this.#canvas);
    this.element.style.setProperty("--aspect", tile[1] / tile[2]);
  }

  paint(clock, layers) {
    const canvas = this.#canvas;
    const size = [canvas.clientWidth, canvas.clientHeight];
    if (!clock.ready || !size[0]) return;
    [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    const pen = canvas.getContext("2d");
    const [left, width, height] = this.#data.tile;
    pen.drawImage(clock.video, left, 0, width, height, 0, 0, canvas.width, canvas.height);
    pen.scale(devicePixelRatio, devicePixelRatio);
    drawLine(pen, size, this.#show);
    if (layers.wanted) drawPaths(pen, size, this.#data.wanted, clock.frame, { wanted: true });
    if (layers.tracked) drawPaths(pen, size, this.#data.tracked, clock.frame, { wanted: false });
  }
}
