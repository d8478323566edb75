// The bar along the top, and the tools down the side.

import { button, iconButton } from "../controls.js";
import { h } from "../dom.js";
import { ENGINES } from "../engines.js";
import { pickObjects, pickProject, saveProject } from "../files.js";
import { icon } from "../icons.js";
import { cancelJob, render } from "../jobs.js";
import { choose, engine } from "../scene.js";
import { redo, set, state, undo } from "../store.js";
import { pickTab, pickTool, tools } from "../tools/index.js";

const TABS = { animate: "Animate", compose: "Compose", compare: "Compare" };

const logo = () =>
  h(
    "svg.logo",
    { viewBox: "0 0 30 20", "aria-hidden": true },
    h("ellipse", { cx: 8, cy: 11, rx: 7, ry: 8, fill: "var(--accent)", transform: "rotate(14 8 11)" }),
    h("ellipse", { cx: 21.5, cy: 9, rx: 5.6, ry: 6.6, fill: "#ff6b4a", transform: "rotate(14 21.5 9)" }),
  );

const toolButton = (tool) =>
  button(tool.label, () => pickTool(tool), { symbol: tool.id, "aria-pressed": !state.take && state.tool === tool.id });

function showEngines() {
  pickTool(tools()[0]);
  choose(null);
}

export function header() {
  const tab = ([id, label]) =>
    h("button", { role: "tab", "aria-selected": state.tab === id, onclick: () => pickTab(id) }, label);
  const toggleTheme = () => set({ theme: document.body.classList.contains("dark") ? "light" : "dark" });
  const quiet = { class: "quiet" };
  return h(
    "header.header",
    {},
    h(
      "div.row",
      {},
      h("h1", {}, logo(), "Jostle"),
      button("New", () => set({ dialog: { kind: "start" } }), quiet),
      button("Open", pickProject, quiet),
      button("Save", saveProject, { ...quiet, disabled: !state.scene }),
      iconButton("undo", "Undo", undo, { disabled: !(state.past.length || state.proposal) }),
      iconButton("redo", "Redo", redo, { disabled: !state.future.length }),
    ),
    h("div.segments.tabs", { role: "tablist" }, Object.entries(TABS).map(tab)),
    h(
      "div.row.end",
      {},
      iconButton("keys", "Keyboard shortcuts", () => set({ dialog: { kind: "keys" } })),
      iconButton("theme", "Light or dark", toggleTheme),
      state.scene &&
        button(ENGINES[engine()], showEngines, {
          symbol: "engine",
          title: "Choose the engine",
          "aria-label": `Engine: ${ENGINES[engine()]}`,
        }),
      state.scene &&
        tools()
          .filter(({ inHeader }) => inHeader)
          .map(toolButton),
      state.job
        ? button("Cancel", cancelJob, { key: "cancel", class: "main", symbol: "close", disabled: state.job.cancelled })
        : button("Render", render, { class: "main primary", symbol: "play", disabled: !state.scene }),
    ),
  );
}

export function rail() {
  const tab = state.tab === "compose" ? "compose" : "animate";
  const entry = (tool) => {
    const props = {
      "aria-pressed": !state.take && state.tool === tool.id,
      title: `${tool.label} (${tool.key.toUpperCase()})`,
    };
    return h("button.tool", { ...props, onclick: () => pickTool(tool) }, icon(tool.symbol ?? tool.id), tool.label);
  };
  return h(
    "nav.rail",
    { "aria-label": "Tools" },
    h(
      "button.tool.adds",
      { onclick: pickObjects, title: "Drop in objects from other pictures", disabled: engine() === "intragen" },
      icon("picture"),
      "Drop in",
    ),
    tools()
      .filter(({ tabs, inHeader }) => tabs.includes(tab) && !inHeader)
      .map(entry),
  );
}
