// Starts the editor: restores the visitor's work, and draws the page from the state whenever that changes.

import { h, patch } from "./dom.js";
import { acceptDropsAndPastes } from "./files.js";
import { resumeJob } from "./jobs.js";
import { listenToKeys } from "./keys.js";
import { inspector } from "./panels/inspector.js";
import { connect, shared, warmUp } from "./server.js";
import { drawWith, restore, state } from "./store.js";
import { sendComparisonsTo } from "./takes.js";
import { dialog } from "./views/dialogs.js";
import { header, rail } from "./views/header.js";
import { stage } from "./views/stage.js";
import { strip } from "./views/strip.js";
import { timeline } from "./views/timeline.js";
import { welcome } from "./views/welcome.js";

const STYLES = ["base", "layout", "inspector", "stage", "timeline"];

export async function start(api, trigger) {
  restore();
  // On the body and in a shadow root, so that Gradio's layout and styles do not reach it.
  const root = document.body.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
  const [connection] = await Promise.allSettled([connect(api), ...STYLES.map((name) => addStyle(root, name))]);
  const page = root.appendChild(document.createElement("div"));
  if (connection.reason) {
    patch(page, [h("div.studio", {}, noticeOf({ kind: "error", text: connection.reason.message }))]);
    return;
  }
  drawWith(() => {
    document.body.dataset.tab = state.tab;
    if (state.theme) document.body.classList.toggle("dark", state.theme === "dark");
    patch(page, [view()]);
  });
  sendComparisonsTo(trigger);
  listenToKeys();
  acceptDropsAndPastes();
  resumeJob();
  // Importing the model's libraries holds the server up, so the first pictures go first.
  setTimeout(warmUp, 1000);
}

function addStyle(root, name) {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet" });
  link.href = shared(`scripts/styles/${name}.css`);
  return new Promise((resolve) => root.appendChild(link).addEventListener("load", resolve));
}

function view() {
  const { scene, notice, tab } = state;
  const editor = () => h("main.editor", { key: "editor" }, rail(), stage(), strip(), inspector(), timeline());
  return h(
    "div.studio",
    { class: tab },
    header(),
    scene ? editor() : h("main.start", { key: "start" }, welcome()),
    dialog(),
    notice && noticeOf(notice),
  );
}

/** A popover, so that it lies above a dialog too. */
function noticeOf(notice) {
  const props = { key: notice, class: notice.kind, role: "alert", popover: "manual" };
  return h("div.notice", { ...props, mounted: (node) => node.showPopover() }, notice.text);
}
