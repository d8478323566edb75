// The objects on the stage at the playhead's time: a sketch that follows their paths, without physics.

import { h } from "../dom.js";
import { sizeOf } from "../geometry.js";
import { outline } from "../marks.js";
import { backToFront, chosen, colourOf, matrixAt, motionMatrix, spriteOf } from "../scene.js";
import { state } from "../store.js";
import { frontSprites } from "../tools/front.js";
import { matrix } from "../viewport.js";

/** An element that fills a box of a picture, which `placing` puts on the stage. */
export function placed(selector, box, props, placing = new DOMMatrix()) {
  const whole = matrix().multiply(placing).translate(box[0], box[1]);
  // Laid out at its size on the screen: a browser draws a layer at the size that it has before its transform.
  const scale = Math.hypot(whole.a, whole.b);
  const [width, height] = sizeOf(box).map((side) => side * scale);
  const style = `width:${width}px;height:${height}px;transform:${whole.scale(1 / scale)}`;
  return h(selector, { alt: "", ...props, style, draggable: "false" });
}

const picture = ({ box, image }, placing) => placed("img", box, { src: image }, placing);

export function cutouts() {
  const ready = backToFront().filter(spriteOf);
  const moved = (item) => !motionMatrix(item, state.time).isIdentity;
  const hidden = (item, image) => ({ src: image, hidden: !(item.image || item.generated || moved(item)) });
  return [
    ready.map((item) => {
      const { patch } = spriteOf(item);
      return patch && !item.image && placed("img", patch.box, hidden(item, patch.image));
    }),
    ready.map((item) =>
      placed("img", spriteOf(item).box, hidden(item, spriteOf(item).image), matrixAt(item, state.time)),
    ),
    frontSprites().map((sprite) => sprite && picture(sprite)),
  ];
}

/** Of every object, or of one `alone` in its own picture. */
export function outlines(alone) {
  return (alone ? [alone] : backToFront()).filter(spriteOf).map((item) => {
    const [sprite, isChosen] = [spriteOf(item), item === chosen()];
    const placing = alone ? undefined : matrixAt(item, state.time);
    const washed = alone && state.part === null;
    return h(
      "g",
      { style: `--colour:${colourOf(item)}` },
      outline(sprite.outline, `object ${isChosen ? "chosen" : ""} ${washed ? "washed" : ""}`, placing),
      isChosen &&
        (alone || state.tool === "select") &&
        sprite.parts.map((part, n) => outline(part, n === state.part ? "part washed" : "part", placing)),
    );
  });
}
