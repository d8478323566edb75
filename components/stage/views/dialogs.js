// The dialogs, one at a time.

import { button, dropdown, iconButton, note, numberField, row } from "../controls.js";
import { h } from "../dom.js";
import { pick } from "../files.js";
import { agreeToJob, cancelJob } from "../jobs.js";
import { SHORTCUTS } from "../keys.js";
import { shownTake } from "../playback.js";
import { link, offered } from "../server.js";
import { set, state } from "../store.js";
import { tools } from "../tools/index.js";
import { exportTracks, importTracks } from "../tracks.js";
import { fitDialog } from "./fit.js";
import { welcome } from "./welcome.js";

/** [title, body, what closing it does if that is more than closing]. */
const DIALOGS = {
  start: ["New scene", welcome],
  keys: ["Keyboard shortcuts", keys],
  tracks: ["Track files", tracks],
  import: ["About this track file", askAboutTracks],
  fit: ["Fit the material", fitDialog],
  scores: ["How the still was chosen", scores],
  download: ["Download a video model?", askToGoOn, cancelJob],
  time: ["Start a long run?", askToGoOn, cancelJob],
};

const CHOSEN_BY = {
  action: "The frame with the best score was chosen.",
  likeness:
    "Of the frames with the best scores, the one where the objects also look most like their photos was chosen.",
  judge: "The hosted model chose among the frames with the best scores.",
};

export function dialog() {
  const shown = (!state.job?.cancelled && state.job?.question) || state.dialog;
  if (!shown) return null;
  const { kind } = shown;
  const [title, body, close = () => set({ dialog: null })] = DIALOGS[kind];
  const onclick = (event) => event.target === event.currentTarget && close();
  return h(
    "dialog.dialog",
    {
      key: kind,
      class: kind,
      "aria-label": title,
      mounted: (node) => node.showModal(),
      oncancel: close,
      onclose: close,
      onclick,
    },
    h("div.sheet", {}, row(h("h2.grow", {}, title), iconButton("close", "Close", close)), body(shown)),
  );
}

function askToGoOn({ kind, text }) {
  // A second question may take this one's place between the two halves of a double click.
  const agree = ({ detail }) => detail < 2 && agreeToJob(kind);
  return [
    h("p", {}, `${text}.`),
    row(
      h("span.grow"),
      button("Not now", cancelJob),
      button(kind === "download" ? "Download it" : "Start it", agree, { class: "primary" }),
    ),
  ];
}

function scores() {
  const take = shownTake();
  return (
    take && [
      h("iframe.chart", { src: link(`takes/${take.id}/scores`), title: "Each frame's score" }),
      note(`${CHOSEN_BY[take.chosen_by]} Pause on any other to use that.`),
    ]
  );
}

function keys() {
  const shown = (name) => name.replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
  const entry = (name, meaning) => h("div.field", {}, h("span", {}, meaning), h("kbd", {}, shown(name)));
  return h(
    "div.columns",
    {},
    tools().map(({ key, label }) => entry(key, label)),
    SHORTCUTS.map(([[name], meaning]) => entry(name, meaning)),
    entry("Arrows", "Nudge a dropped object"),
    entry("Wheel, pinch", "Zoom"),
    entry("Right drag", "Pan"),
  );
}

function tracks() {
  const hasPaths = state.scene.objects.some(({ path }) => path);
  const format = ([kind, about]) =>
    h(
      "button.choice",
      { onclick: () => exportTracks(kind), disabled: !hasPaths },
      h("b", {}, kind),
      h("span", {}, about),
    );
  return [
    note("Each imported track becomes the path of the thing that it starts on."),
    row(button("Import tracks…", () => pick("", true, importTracks), { symbol: "plus" })),
    h("h3", {}, hasPaths ? "Export the drawn paths as" : "Draw a path to export it as"),
    h("div.choices", {}, Object.entries(offered.trackFormats).map(format)),
  ];
}

function askAboutTracks({ files, problem, given }) {
  const give = (field) => (value) =>
    set({ dialog: { ...state.dialog, given: { ...state.dialog.given, [field]: value } } });
  const giveSide = (axis) => (side) => give("size")(state.dialog.given.size.with(axis, Math.round(side)));
  const kinds = Object.fromEntries([
    ["", "Work it out"],
    ...Object.keys(offered.trackFormats).map((kind) => [kind, kind]),
  ]);
  return [
    note(problem),
    dropdown("Format", kinds, given.kind ?? "", give("kind")),
    numberField("Width of the picture that it was drawn on", given.size[0], [1, 100000, 1], giveSide(0)),
    numberField("Height of that picture", given.size[1], [1, 100000, 1], giveSide(1)),
    row(button("Import", () => importTracks(files, state.dialog.given), { class: "primary" })),
  ];
}
