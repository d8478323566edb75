// The InTraGen engine's panel: the control maps, and the world.

import { button, note, row, section, textField } from "../controls.js";
import { h } from "../dom.js";
import { drawWorld, nextSeed } from "../engines.js";
import { frameNow } from "../playback.js";
import { frames } from "../scene.js";
import { offered, post } from "../server.js";
import { redraw, state } from "../store.js";

const NAMES = { pool: "Pool", dominoes: "Dominoes", football: "Football", movi: "Tossed objects" };

/** One of the kinds, or a prompt of the visitor's own. */
export function worldPicker({ afresh }) {
  const current = afresh ? "" : (state.scene.prompt ?? "");
  const disabled = state.waits.length > 0;
  const kind = ([name, prompt]) =>
    button([h("i", { class: name }), NAMES[name] ?? name], () => drawWorld(prompt, { afresh }), {
      class: "world",
      title: prompt,
      "aria-pressed": prompt === current,
      disabled,
    });
  const onsubmit = (event) => {
    event.preventDefault();
    drawWorld(event.target.querySelector("input").value, { afresh });
  };
  return h(
    "div.worlds",
    {},
    Object.entries(offered.worlds).map(kind),
    h(
      "form.row",
      { onsubmit },
      textField("Describe a world", current, null, { bare: true }),
      button("Draw it", null, { disabled }),
    ),
  );
}

export function worldSection() {
  const { prompt, seed = 0 } = state.scene;
  return section(
    "World",
    worldPicker({ afresh: false }),
    prompt &&
      row(
        h("span.note.grow", {}, `Seed ${seed}`),
        button("Another seed", () => drawWorld(prompt, { seed: nextSeed() }), { disabled: state.waits.length > 0 }),
      ),
  );
}

let maps = { scene: null, pictures: [], problem: null };
let asking = false;

/** One request at a time, so that the maps keep up with a drag as well as the server can. */
async function keepUp(scene) {
  if (asking || maps.scene === scene) return;
  asking = true;
  maps = await post("maps", { scene }).then(
    (pictures) => ({ scene, pictures }),
    ({ message }) => ({ scene, pictures: [], problem: message }),
  );
  asking = false;
  redraw();
}

export function mapsSection() {
  const { scene } = state;
  const dropped = scene.objects.find(({ image }) => image);
  const drawable = scene.objects.length > 0 && !dropped;
  if (drawable) keepUp(scene);
  const { pictures, problem } = drawable ? maps : { pictures: [] };
  const src = pictures[Math.round((frameNow() * (pictures.length - 1)) / Math.max(1, frames() - 1))];
  return section(
    "Control maps",
    h(
      "figure.maps",
      {},
      src ? h("img", { src, alt: "The control maps at the playhead" }) : h("div"),
      h("small", { title: "Each object's last step. Its hue is the direction, and white is still." }, "Sparse pose"),
      h("small", { title: "A disc for each object, moving or not." }, "Object IDs"),
    ),
    dropped && note(`InTraGen draws its own objects. Remove “${dropped.name}”, or use physics.`),
    problem && note(problem),
  );
}
