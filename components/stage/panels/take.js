// A take: its files, its score and its exports.

import { button, dropdown, iconButton, note, row, section, toggle } from "../controls.js";
import { h } from "../dom.js";
import { ENGINES } from "../engines.js";
import { exportTake } from "../jobs.js";
import { frameNow } from "../playback.js";
import { engine, fps, frames } from "../scene.js";
import { download, offered } from "../server.js";
import { set, setOption, state } from "../store.js";
import { compareTake, deleteTake, pickStill, restoreScene } from "../takes.js";

const TARGET_NAMES = {
  mp4: "MP4",
  gif: "GIF",
  png: "PNG frames",
  layers: "ProRes 4444 layers",
  "wan-move": "Wan-Move guide",
  ttm: "Time-to-Move guide",
  vace: "VACE guide",
};

export function takePanel(take) {
  const save = (file) => () => download(`takes/${take.id}/${file}`, `take-${take.number}-${file}`);
  const remove = () => window.confirm(`Delete take ${take.number}? That cannot be undone.`) && deleteTake(take);
  const length = `${(frames(take.scene) / fps(take.scene)).toFixed(1)} s`;
  return [
    h(
      "div.row.title",
      { style: "--colour:var(--accent)" },
      h("h2.grow", {}, `Take ${take.number}`),
      iconButton("trash", "Delete this take", remove),
    ),
    section(
      "Video",
      note(`${take.size.join(" × ")} · ${length} · made in ${take.seconds.toFixed(0)} s`),
      take.notes?.map(note),
      button("Download the video", save("video.mp4"), { symbol: "download", class: "primary" }),
      JSON.stringify(take.scene) !== JSON.stringify(state.scene) &&
        button("Edit this take's scene", () => restoreScene(take)),
    ),
    section(
      `Still: frame ${take.still + 1}`,
      row(
        button("Use this frame", () => pickStill(take), {
          class: "grow",
          disabled: frameNow() === take.still && !state.playing,
        }),
        button("PNG", save("still.png"), { symbol: "download", "aria-label": "Download the still" }),
        take.scores && iconButton("chart", "How the still was chosen", () => set({ dialog: { kind: "scores" } })),
      ),
    ),
    section(
      "Score",
      score(take),
      button("Send to Compare", () => compareTake(take), { symbol: "compare" }),
    ),
    exportSection(take),
  ];
}

function score({ score: result }) {
  if (!result) return note("Tracking the objects in the video…");
  if (result.problem) return note(result.problem);
  if (!result.drawn) return note("No path was drawn, so there is nothing to score it against.");
  const missed = result.missed ? ` ${result.missed} of them could not be followed.` : "";
  return [
    h("p.figure", {}, h("b", {}, `${result.strict_percent.toFixed(2)}%`), "MTEM"),
    note(`How far it strays from the drawn paths, tracked from its pixels.${missed}`),
  ];
}

function exportSection(take) {
  // What takes no blur is made of layers, and blur is made of flow. Only physics has either.
  const flat = engine(take.scene) !== "physics";
  const barred = Object.keys(offered.targets).filter((name) => flat && !offered.targets[name].blurs);
  const target = barred.includes(state.options.target) ? "mp4" : state.options.target;
  const blur = state.options.blur && !flat;
  const names = Object.fromEntries(Object.keys(offered.targets).map((name) => [name, TARGET_NAMES[name] ?? name]));
  const { about, blurs } = offered.targets[target] ?? {};
  return section(
    "Export",
    dropdown("As", names, target, (value) => setOption("target", value), { barred }),
    note(about),
    blurs && toggle("Motion blur", blur, (value) => setOption("blur", value), { disabled: flat }),
    flat &&
      note(
        `${ENGINES[engine(take.scene)]} paints whole frames. Layers, guides and motion blur need the physics engine.`,
      ),
    button("Export", () => exportTake(take, target, Boolean(blurs && blur)), {
      symbol: "download",
      disabled: Boolean(state.job),
    }),
  );
}
