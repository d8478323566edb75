// The preview's card: the real simulation, small, playing as its frames arrive.

import { iconButton } from "../controls.js";
import { h } from "../dom.js";
import { sizeOf } from "../geometry.js";
import { closePreview } from "../jobs.js";
import { fps, frameBox } from "../scene.js";
import { set, state } from "../store.js";

export function previewCard() {
  const { preview } = state;
  if (!preview) return null;
  const [width, height] = sizeOf(frameBox());
  const resize = () => set({ preview: { ...preview, large: !preview.large } });
  return h(
    "div.preview",
    {
      class: preview.large && "large",
      style: `--shape:${width / height}`,
      onpointerdown: (event) => event.stopPropagation(),
    },
    h("img", { alt: "Preview of the simulation", class: preview.stale && "stale", mounted: play, onclick: resize }),
    preview.error && h("p.problem", {}, preview.error),
    h(
      "div.row",
      {},
      !(preview.error || (preview.whole && !preview.stale)) && h("i.spinner"),
      h("span.grow", {}, preview.stale && !preview.error ? (preview.stage ?? "Preview") : "Preview"),
      iconButton("fit", "Larger or smaller", resize),
      iconButton("close", "Close the preview", closePreview),
    ),
  );
}

/** At the video's pace, but never ahead of the frames that have come. */
function play(image) {
  let [showing, position, before] = [null, 0, performance.now()];
  const tick = (now) => {
    if (!(image.isConnected && state.preview)) return;
    const { frames, whole } = state.preview;
    position = frames === showing ? position + (Math.max(0, now - before) / 1000) * fps() : 0;
    position = whole ? position % frames.length : Math.min(position, Math.max(0, frames.length - 1));
    [showing, before] = [frames, now];
    const frame = frames[Math.floor(position)];
    if (frame && image.src !== frame) image.src = frame;
    requestAnimationFrame(tick);
  };
  requestAnimationFrame(tick);
}
