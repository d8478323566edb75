// Requests to the studio's server, and a memory of the answers that never change.

import { notify, redraw, set, state } from "./store.js";

/** What the server offers: `presets`, `examples`, `trackFormats`, export `targets`, `worlds`, `backbones` and more. */
export const offered = {};

let root = null;

export const shared = (path) => new URL(path, root).href;
/** The address of one of the visitor's files. It does not hold their token, so it may be copied or logged. */
export const link = (path) => shared(`links/${offered.home}/${path}`);
const mine = (path) => shared(`mine/${path}`);

export async function connect(address) {
  root = address;
  const { token, takes, ...rest } = await request(shared("visit"), { token: state.token });
  Object.assign(offered, rest);
  if (token !== state.token && state.scene) notify("The last scene's pictures are no longer kept. Open its project.");
  if (token !== state.token) set({ scene: null, past: [], future: [], chosen: null, job: null });
  set({ token, takes, take: takes.find(({ id }) => id === state.take)?.id ?? null });
}

export const warmUp = () => request(shared("warm"), {});
export const get = (path) => request(mine(path));
export const post = (path, body = {}) => request(mine(path), body);

/** Arrives even if the page is being closed. */
export const postLast = (path) => request(mine(path), {}, { keepalive: true }).catch(() => {});

export function upload(path, file) {
  return request(mine(`${path}?${new URLSearchParams({ name: file.name })}`), file);
}

async function request(url, body, options = {}) {
  const isJson = body && !(body instanceof Blob);
  const headers = { "X-Visitor": state.token, ...(isJson && { "Content-Type": "application/json" }) };
  const sent = body && { method: "POST", body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(url, { headers, ...sent, ...options }).catch(() => {
    const remedy = offered.public ? "Try again in a while" : "Start it again";
    throw Object.assign(new Error(`The studio is not answering. ${remedy}; your work is kept.`), { passing: true });
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  // An answer without our words comes from a proxy on the way.
  const error = new Error(answer?.error ?? `The studio could not do that (${response.status}).`);
  throw Object.assign(error, { passing: !answer?.error });
}

export function download(path, name = "") {
  Object.assign(document.createElement("a"), { href: link(path), download: name }).click();
}

/** `load` promises the answer. `peek` is for views: it gives the answer if it is there, and else asks for it. */
export function remembered(ask) {
  const entries = new Map();
  const entryFor = (question, again) => {
    const key = JSON.stringify(question);
    if (!entries.has(key) || (again && entries.get(key).failed)) {
      const entry = { promise: ask(...question) };
      entries.set(key, entry);
      entry.promise
        .then((answer) => Object.assign(entry, { answer }))
        .catch((error) => {
          entry.failed = true;
          if (!again) notify(error.message);
        })
        .then(redraw);
    }
    return entries.get(key);
  };
  return {
    load: (...question) => entryFor(question, true).promise,
    peek: (...question) => entryFor(question, false).answer,
  };
}

/** A `picture` is a file's name, and then the query for its portrait if it is a 3D object with an orientation. */
export function routeOf(picture, action = "") {
  const [name, query] = picture.split("?");
  return `pictures/${name}${action}${query ? `?${query}` : ""}`;
}

export const pictures = remembered(async (picture) => ({
  ...(await get(routeOf(picture))),
  url: link(routeOf(picture, "/shown")),
}));

export const sprites = remembered(async (picture, selections) => {
  const sprite = await post(routeOf(picture, "/sprite"), { selections });
  return { ...sprite, shape: new Path2D(sprite.outline), partShapes: sprite.parts.map((part) => new Path2D(part)) };
});
