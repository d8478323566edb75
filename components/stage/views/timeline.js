// The timeline: the transport, a ruler, and a row for each object, frontmost first.

import { button, dropdown, iconButton, numberField } from "../controls.js";
import { follow, h } from "../dom.js";
import { round } from "../geometry.js";
import { closePreview, openPreview } from "../jobs.js";
import { frameNow, seek, shownTake, timedScene, togglePlay } from "../playback.js";
import { backToFront, choose, colourOf, engine, fps, frames, spriteOf } from "../scene.js";
import { edit, set, state } from "../store.js";
import { curve } from "./curve.js";
import { lane, leftOf } from "./lane.js";

const RATES = [12, 15, 16, 24, 25, 30, 50, 60];
const TICKS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 3600];

export function timeline() {
  const take = shownTake();
  const rows = take ? [takeRow(take)] : backToFront().reverse().map(objectRow);
  return h(
    "section.timeline",
    { "aria-label": "Timeline" },
    transport(take),
    h(
      "div.tracks",
      {},
      h(
        "div.track.ruler",
        {},
        h("span.name"),
        h("div.lane", { onpointerdown: scrub, "aria-label": "Ruler" }, ticks(), playhead()),
      ),
      rows.length ? rows : h("p.note", {}, "Each object gets a row here."),
    ),
  );
}

function transport(take) {
  const scene = timedScene();
  const retime = (seconds, rate) =>
    edit((copy) => Object.assign(copy, { fps: rate, frames: Math.max(2, Math.round(seconds * rate)) }));
  const length = frames(scene) / fps(scene);
  const rates = Object.fromEntries([...RATES, fps(scene)].map((rate) => [rate, `${rate} fps`]));
  return h(
    "div.transport",
    {},
    iconButton(state.playing ? "pause" : "play", state.playing ? "Pause" : "Play", togglePlay, { class: "round" }),
    h("span.clock", {}, h("b", {}, `${state.time.toFixed(2)} s`), `frame ${frameNow() + 1} of ${frames(scene)}`),
    h("span.grow"),
    !take && [
      button("Preview", state.preview ? closePreview : openPreview, {
        symbol: "eye",
        class: "quiet",
        "aria-pressed": Boolean(state.preview),
        disabled: !scene.objects.length || Boolean(state.job) || engine() === "intragen",
      }),
      button("Tracks", () => set({ dialog: { kind: "tracks" } }), { symbol: "path", class: "quiet" }),
      numberField("Seconds", round(length, 2), [0.1, 600, "any"], (seconds) => retime(seconds, fps())),
      dropdown("Rate", rates, fps(), (rate) => retime(length, Number(rate))),
    ],
  );
}

function ticks() {
  const length = frames(timedScene()) / fps(timedScene());
  const step = TICKS.find((seconds) => length / seconds < 9) ?? length;
  const times = Array.from({ length: Math.ceil(length / step - 0.3) }, (_, n) => round(n * step, 2));
  return times.map((time) => h("span.tick", { style: leftOf(time) }, `${time} s`));
}

const playhead = () => h("i.playhead", { style: leftOf(state.time) });

function scrub(down) {
  const { left, width } = down.currentTarget.getBoundingClientRect();
  const scene = timedScene();
  const move = ({ clientX }) => seek(((clientX - left) / width) * (frames(scene) / fps(scene)));
  move(down);
  follow(down, { move });
}

const reveal = (node) => requestAnimationFrame(() => node.parentNode?.scrollIntoView({ block: "nearest" }));

function objectRow(item) {
  const isChosen = item.name === state.chosen;
  const picture = spriteOf(item) ? h("img", { src: spriteOf(item).image, alt: "" }) : h("i.spinner");
  return h(
    "div.track",
    { class: isChosen && "chosen", style: `--colour:${colourOf(item)}` },
    h(
      "button.name",
      { "aria-pressed": isChosen, onclick: () => choose(isChosen ? null : item.name) },
      picture,
      h("span", {}, item.name),
    ),
    h("div.lane", { onpointerdown: scrub }, lane(item), playhead()),
    isChosen && h("i", { hidden: true, mounted: reveal }),
  );
}

function takeRow(take) {
  const time = take.still / fps(take.scene);
  const still = h(
    "button.still",
    { style: leftOf(time), onclick: () => seek(time), onpointerdown: (event) => event.stopPropagation() },
    "Still",
  );
  const { scores } = take;
  const range = scores && [scores.reduce((a, b) => Math.min(a, b)), scores.reduce((a, b) => Math.max(a, b))];
  const label = { "aria-label": "Each frame's score as a still", style: `width:${100 - 100 / frames(take.scene)}%` };
  return h(
    "div.track.scored",
    { style: "--colour:var(--accent)" },
    h("span.name", {}, h("img", { src: take.thumbnail, alt: "" }), h("span", {}, `Take ${take.number}`)),
    h("div.lane", { onpointerdown: scrub }, h("i.film"), scores && curve(scores, range, label), still, playhead()),
  );
}
