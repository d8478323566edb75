// Lays out the panels, the transport and the ranking, and keeps them in line with the component's value.
import { Clock } from "./clock.js";
import { make } from "./make.js";
import { Panel } from "./panel.js";
import { ranking } from "./ranking.js";
import { transport } from "./transport.js";

const INVITATION = "Add two to four videos, or send takes here from Animate. Any tool's videos will do.";

export function start({ element, props, watch, trigger }) {
  // Gradio empties the element whenever its value changes, but leaves a shadow root alone.
  const root = element.shadowRoot ?? element.attachShadow({ mode: "open" });
  const layers = { wanted: true, tracked: true };
  const clock = new Clock();
  let panels = [];
  const paint = () => {
    for (const panel of panels) panel.paint(clock, layers);
  };
  const row = make("div", { className: "panels" });
  const table = make("div", { className: "ranking" });
  const empty = make("p", { className: "empty", textContent: INVITATION });
  const body = make("div", {}, row, transport(clock, layers, paint), table, clock.video);
  const style = make("link", { rel: "stylesheet", href: new URL("players.css", import.meta.url) });
  root.replaceChildren(style, empty, body);
  clock.addEventListener("frame", paint);
  new ResizeObserver(paint).observe(row);

  function update() {
    const show = props.value ? JSON.parse(JSON.stringify(props.value)) : null; // Without Gradio's slow proxies.
    empty.hidden = Boolean(show);
    body.hidden = !show;
    panels = show?.panels.map((_, index) => new Panel(show, index, trigger)) ?? [];
    row.replaceChildren(...panels.map((panel) => panel.element));
    table.replaceChildren(...(show?.ranking.rows.length ? [ranking(show.ranking)] : []));
    clock.load(show);
    paint();
  }
  watch("value", update);
  update();
}
