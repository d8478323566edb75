// The dialogs, one at a time.

import { button, dropdown, iconButton, note, numberField, row } from "../controls.js";
import { h } from "../dom.js";
import { pick } from "../files.js";
import { SHORTCUTS } from "../keys.js";
import { offered } from "../server.js";
import { set, state } from "../store.js";
import { TOOLS } from "../tools/index.js";
import { exportTracks, importTracks } from "../tracks.js";
import { welcome } from "./welcome.js";

const close = () => set({ dialog: null });

const DIALOGS = {
  start: ["New scene", welcome],
  keys: ["Keyboard shortcuts", keys],
  tracks: ["Track files", tracks],
  import: ["About this track file", askAboutTracks],
};

export function dialog() {
  if (!state.dialog) return null;
  const { kind } = state.dialog;
  const [title, body] = DIALOGS[kind];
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
    h("div.sheet", {}, row(h("h2.grow", {}, title), iconButton("close", "Close", close)), body(state.dialog)),
  );
}

function keys() {
  const shown = (name) => name.replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
  const entry = (name, meaning) => h("div.field", {}, h("span", {}, meaning), h("kbd", {}, shown(name)));
  return h(
    "div.columns",
    {},
    TOOLS.map(({ key, label }) => entry(key, label)),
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
