// Other tools' track files: their tracks become paths, and paths become their tracks.

import { contains, sizeOf } from "./geometry.js";
import { engine, freeName, fullBox, longSide, makeRoom, objectAt, setPath } from "./scene.js";
import { download, post, sprites, upload } from "./server.js";
import { edit, notify, set, state, waitFor } from "./store.js";
import { placeOf, simplified } from "./timing.js";

const FIDELITY = 0.0005; // Of the picture's long side: how far a path may stray from its track.

/** A file that does not say enough about itself opens a dialog that asks for the rest. */
export function importTracks(files, given = {}) {
  if (!state.scene) return notify("Open a photo first, and then its tracks.", "tip");
  return waitFor("Reading the tracks…", async () => {
    const names = await Promise.all(files.map((file) => upload("imports", file)));
    const { problem, documents } = await post("tracks/import", { names, ...given });
    set({ dialog: problem ? { kind: "import", files, problem, given: { size: sizeOf(fullBox()), ...given } } : null });
    if (documents) await follow(documents.flatMap(timedRows));
  });
}

/** The tracks of a file, stretched over the photo. */
function timedRows({ width, height, fps, tracks }) {
  const [across, down] = sizeOf(fullBox()).map((side, axis) => side / [width, height][axis]);
  const row = (point, frame) => (point ? [[frame / fps, point[0] * across, point[1] * down]] : []);
  return tracks.map(({ id, points }) => ({ id, rows: points.flatMap(row) }));
}

/** A track that starts on an object leads it. Any other selects what it starts on, or is a new object for InTraGen. */
async function follow(tracks) {
  const [gesture, led] = [Symbol("import"), new Set()];
  for (const { id, rows } of tracks) {
    const start = rows.length ? placeOf(rows[0]) : [-1, -1];
    let item = objectAt(start, 0)?.item;
    const name = freeName(/^\d+$/.test(id) ? `Track ${id}` : id);
    if (engine() === "intragen" && rows.length && (!item || led.has(item.name))) item = { name, generated: true };
    if (!item && contains(fullBox(), start)) {
      const found = await sprites.load(state.scene.background, [{ point: start }]).catch(() => null);
      item = found && { name, select: { point: start } };
    }
    if (!item || led.has(item.name)) continue;
    led.add(item.name);
    edit((scene) => {
      if (!scene.objects.some((other) => other.name === item.name)) scene.objects.push(item);
      const copy = scene.objects.find((other) => other.name === item.name);
      setPath(copy, simplified(rows, FIDELITY * longSide()));
      delete copy.ease;
      makeRoom(scene, copy.path);
    }, gesture);
  }
  const rest =
    led.size < tracks.length ? " The others start on nothing, or on an object that has a track already." : "";
  notify(`${led.size} of ${tracks.length} tracks became paths.${rest}`, "tip");
}

export function exportTracks(kind) {
  set({ dialog: null });
  return waitFor("Writing the tracks…", async () =>
    download(`downloads/${await post("tracks/export", { scene: state.scene, kind })}`),
  );
}
