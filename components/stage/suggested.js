// Which of a scene's values Jostle put there, and not the visitor. A plan may replace those, and keeps the rest.
// Each is noted with its value, so one that the visitor changes becomes theirs.

import { set, state } from "./store.js";

const REMEMBERED = 300;
const FASTENINGS = ["path", "pins", "hinges", "strings", "pokes"];

/** A value belongs to the plans for one dropped `subject`. Its `owner` is an object's name, or null for the scene. */
function signature(subject, owner, key, value) {
  return JSON.stringify([state.scene.background, subject.image, owner, key, value]);
}

const ofSubject = (subject, key) => signature(subject, "", key, subject[key]);
const note = (signatures) => set({ suggested: [...state.suggested, ...signatures].slice(-REMEMBERED) });

export const isOwn = (subject, key) => key in subject && !state.suggested.includes(ofSubject(subject, key));

/** Whether the visitor has fastened something to it, which a new place or size would leave behind. */
export const isFastened = (subject) => FASTENINGS.some((key) => subject[key]?.length && isOwn(subject, key));

export function setOwn(subject, key, own) {
  set({ suggested: state.suggested.filter((other) => other !== ofSubject(subject, key)) });
  if (!own) note([ofSubject(subject, key)]);
}

/** The scene without what was suggested for this subject. */
export function ownScene(subject) {
  const suggested = (...entry) => state.suggested.includes(signature(subject, ...entry));
  const own = (owner, values) =>
    Object.fromEntries(Object.entries(values).filter(([key, value]) => !suggested(owner, key, value)));
  const { at, width } = subject;
  const held = isFastened(subject) && { at, width };
  const objects = state.scene.objects
    .filter((item) => !suggested(null, "object", item))
    .map((item) => (item === subject ? { ...own("", item), ...held } : own(item.name, item)));
  return { ...own(null, state.scene), objects };
}

/** Notes what the `planned` scene has beyond the `given` one, but not the materials of the objects named in `picked`. */
export function noteSuggestions(given, planned, inserted, picked) {
  const subject = planned.objects[inserted];
  const added = (owner, before, after, others) =>
    Object.keys(after)
      .filter((key) => !(key in before || others.includes(key)))
      .map((key) => signature(subject, owner, key, after[key]));
  const ofObject = (item, n) => {
    const [before, own] = [given.objects[n], picked.includes(item.name)];
    if (!before) return own ? [] : [signature(subject, null, "object", item)];
    // Parts that have taken a selection's place hold that selection.
    const others = own ? ["material", "parts"] : before.select ? ["parts"] : [];
    return added(n === inserted ? "" : item.name, before, item, others);
  };
  note([...added(null, given, planned, []), ...planned.objects.flatMap(ofObject)]);
}
