// Looks along a path for something in the photo that is not selected, and offers it.

import { contains, rounded } from "./geometry.js";
import { covers, engine, fullBox, objectAt, pathOf } from "./scene.js";
import { post, sprites } from "./server.js";
import { set, state } from "./store.js";
import { evenly, placeOf, sample } from "./timing.js";
import { frontSprites } from "./tools/front.js";

const LOOKS = 5;
const DELAY_MS = 400;

const declined = [];
let timer = 0;

export function lookAlong(name) {
  clearTimeout(timer);
  if (engine() === "intragen") return;
  timer = setTimeout(() => look(name).catch(() => {}), DELAY_MS); // Nobody asked, so a failure is not worth a message.
}

async function look(name) {
  const { scene } = state;
  const route = evenly(pathOf(scene.objects.find((item) => item.name === name)).map(placeOf), 0, 1);
  const known = [...frontSprites(), ...declined.filter(({ background }) => background === scene.background)];
  const isNew = (point) => !(objectAt(point, 0) || known.some((sprite) => covers(sprite?.shape, point)));
  const along = Array.from({ length: 4 * LOOKS }, (_, n) => rounded(sample(route, (n + 1) / (4 * LOOKS))));
  const open = along.filter((point) => contains(fullBox(), point) && isNew(point));
  const points = open.filter((_, n) => (open.length - 1 - n) % Math.ceil(open.length / LOOKS) === 0);
  const point = points.length && (await post(`pictures/${scene.background}/crossed`, { points }));
  if (!point) return;
  const sprite = await sprites.load(scene.background, [{ point }]);
  if (state.scene === scene) set({ offer: { point, sprite } });
}

export function declineOffer() {
  declined.push({ background: state.scene.background, shape: state.offer.sprite.shape });
  set({ offer: null });
}
