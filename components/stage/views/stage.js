// The middle of the page: the picture, what is drawn over it, and the bar that says what to do.

import { button, iconButton, percent } from "../controls.js";
import { declineOffer } from "../crossing.js";
import { h } from "../dom.js";
import { centreOf } from "../geometry.js";
import { outline } from "../marks.js";
import { shownPlan, subjectBox } from "../planning.js";
import { attachVideo, interrupt, shownTake, togglePlay } from "../playback.js";
import { frameBox, fullBox, pictureOf } from "../scene.js";
import { link, pictures } from "../server.js";
import { set, state } from "../store.js";
import { showScene } from "../takes.js";
import { resultSize } from "../tools/frame.js";
import { keepInFront } from "../tools/front.js";
import { currentTool, tools } from "../tools/index.js";
import { refined } from "../tools/refine.js";
import { selectNew } from "../tools/select.js";
import { attach, fit, pointOf, scale, show, startPan, toScreen, zoomBy } from "../viewport.js";
import { cutouts, outlines, placed } from "./cutouts.js";
import { fitCard } from "./fit.js";
import { previewCard } from "./preview.js";

const keepToItself = { onpointerdown: (event) => event.stopPropagation() };

/** A render's frames take the stage as they arrive, unless the visitor goes on working. */
const watching = () => state.job?.kind === "render" && state.job.frame && !state.job.aside;

export function stage() {
  const take = shownTake();
  const props = { mounted: attach, onpointerdown: press, onpointermove: hover, oncontextmenu: () => false };
  const content = take ? player(take) : watching() ? latestFrame() : sketch();
  return h(
    "div.middle",
    {},
    bar(take),
    h(
      "div.stage",
      { ...props, role: "application", "aria-label": "Stage" },
      content,
      status(),
      zoom(),
      !take && previewCard(),
      !take && fitCard(),
    ),
  );
}

function press(event) {
  event.target.getRootNode().activeElement?.blur();
  if (event.button !== 0) return startPan(event);
  if (state.take) return togglePlay();
  if (watching()) return set({ job: { ...state.job, aside: true } });
  interrupt();
  set({ offer: null });
  return pictures.peek(state.scene.background) && currentTool().press(event);
}

function hover(event) {
  const cursor = state.take ? "pointer" : currentTool().cursor?.(pointOf(event));
  event.currentTarget.style.cursor = cursor || "";
}

function bar(take) {
  const tool = currentTool();
  if (!take && watching())
    return h("div.bar", {}, h("p", {}, "Rendering. Click the picture to go on working meanwhile."));
  return h(
    "div.bar",
    {},
    h("p.grow", {}, take ? `Take ${take.number}. Pause on any frame to make it the still.` : tool.hint()),
    take ? button("Back to the scene", showScene) : h("div.row", { key: tool.id }, tool.options?.()),
  );
}

function player(take) {
  show(`take ${take.size}`, take.size);
  const video = {
    key: take.id,
    src: link(`takes/${take.id}/video.mp4`),
    loop: true,
    playsinline: true,
    mounted: attachVideo,
  };
  return h("div.layers", { key: "take" }, placed("video.photo", [0, 0, ...take.size], video));
}

function latestFrame() {
  const size = resultSize();
  show(`take ${size}`, size);
  const frame = placed("img.live", [0, 0, ...size], { src: state.job.frame, alt: "The latest frame" });
  return h("div.layers", { key: "live" }, frame);
}

function sketch() {
  const alone = refined();
  const name = alone ? pictureOf(alone) : state.scene.background;
  const picture = pictures.peek(name);
  if (!picture) return null;
  show(name, picture.size, shownPlan() && subjectBox());
  const marking = alone ? [currentTool()] : tools();
  return h(
    "div.layers",
    { key: "scene" },
    placed("img.photo", [0, 0, ...picture.size], { src: picture.url, alt: "The photo", key: name }),
    h("div", {}, !alone && cutouts()),
    h(
      "svg.marks",
      {},
      h("g", {}, !alone && surround()),
      h("g", {}, outlines(alone)),
      marking.map((tool) => h("g", { key: tool.id }, tool.marks(tool.id === state.tool))),
      h("g", {}, state.offer && outline(state.offer.sprite.outline, state.offer.sprite.doubt ? "ants" : "ants washed")),
      h("g", {}, state.gesture?.()),
    ),
    state.offer && offer(state.offer),
  );
}

/** Dims what the frame leaves out. */
function surround() {
  const ring = ([x0, y0, x1, y1]) => `M${x0} ${y0}H${x1}V${y1}H${x0}Z`;
  const { crop, size } = state.scene;
  return [
    h("clipPath", { id: "frame" }, h("path", { d: ring(frameBox()) })),
    (crop || size) && [outline(ring(fullBox()) + ring(frameBox()), "surround"), outline(ring(frameBox()), "border")],
  ];
}

function offer({ point, sprite: { box, doubt } }) {
  const [x, y] = toScreen(doubt ? point : [centreOf(box)[0], box[1]]);
  const accept = (action) => () => {
    set({ offer: null });
    action({ point }, { anyway: true });
  };
  return h(
    "div.chip.offer",
    { ...keepToItself, style: `left:clamp(200px, ${x}px, 100% - 200px);top:clamp(52px, ${y}px, 100%)` },
    doubt ?? "The path crosses this.",
    doubt
      ? button("Select it anyway", accept(selectNew))
      : [button("Select it", accept(selectNew), { class: "primary" }), button("Pass behind", accept(keepInFront))],
    iconButton("close", "Leave it", declineOffer),
  );
}

function status() {
  const { job, waits } = state;
  if (job) {
    const share = job.total > 1 ? job.done / job.total : 0;
    const count = job.total > 1 && h("span.value", {}, `${job.done} / ${job.total}`);
    const meter = h("div.meter", {
      role: "progressbar",
      "aria-label": job.stage,
      "aria-valuenow": Math.round(100 * share),
      style: `--share:${percent(share)}`,
    });
    return h(
      "div.chip.status",
      { key: "job", role: "status" },
      h("i.spinner"),
      job.cancelled ? "Cancelling" : job.stage,
      count,
      !job.place && meter,
    );
  }
  const message = waits[0]?.message;
  return message && h("div.chip.status.waiting", { role: "status" }, h("i.spinner"), message);
}

function zoom() {
  return h(
    "div.chip.zoom",
    keepToItself,
    iconButton("minus", "Zoom out", () => zoomBy(0.8)),
    h("span.value", {}, percent(scale())),
    iconButton("plus", "Zoom in", () => zoomBy(1.25)),
    iconButton("fit", "Fit the picture", fit),
  );
}
