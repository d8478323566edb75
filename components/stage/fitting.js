// Fitting an object's materials to a video, or to what a video model expects.

import { run } from "./jobs.js";
import { spelledOut } from "./materials.js";
import { chosen } from "./scene.js";
import { get, post, remembered, upload } from "./server.js";
import { edit, set, state } from "./store.js";

const fittable = remembered(() => get("fittable"));

/** Whether any of its materials, before or after a change, is soft or fluid. */
export function canBeFitted(item) {
  const parts = item.parts?.length ? item.parts : [item];
  const materials = parts.flatMap((part) => [part.material ?? item.material, (part.becomes ?? item.becomes)?.material]);
  return materials.some((material) => material && fittable.peek()?.includes(spelledOut(material).preset));
}

/** To a `file` that plays at some `speed`, or else by distilling a `backbone`. */
export function startFit({ file, speed, backbone }) {
  const [{ scene }, item] = [state, chosen()];
  set({ dialog: null, fit: null });
  const begin = async () => {
    const video = file && (await upload("imports", file));
    return post("jobs/fit", { scene, name: item.name, video, speed, backbone });
  };
  return run("fit", begin, { item });
}

/** The `owner` of the material that some values are for, that `material`, and the change that it is the end of. */
function find(item, { part, becomes }) {
  const owner = part === null ? item : item?.parts?.find(({ name }) => name === part);
  const change = becomes && (owner?.becomes ?? item?.becomes);
  if (!owner || (becomes && !change)) return {};
  return { owner, change, material: spelledOut(change ? change.material : (owner.material ?? item.material)) };
}

/** In one step. A material that the visitor has changed meanwhile stays as they made it. */
export function receiveFit({ values, notes }, { context: { item }, live }) {
  const passedOver = [];
  edit((scene) => {
    const now = scene.objects.find(({ name, image }) => name === item.name && image === item.image);
    for (const each of values.filter(({ before }) => Object.keys(before).length)) {
      const { owner, change, material } = find(now, each);
      if (JSON.stringify(material) !== JSON.stringify(find(item, each).material)) {
        passedOver.push(`“${each.part ?? item.name}” has changed meanwhile, so it was left as it is.`);
        continue;
      }
      const tuned = {
        ...material,
        ...Object.fromEntries(Object.keys(each.before).map((key) => [key, each.numbers[key]])),
      };
      Object.assign(owner, change ? { becomes: { ...change, material: tuned } } : { material: tuned });
    }
  });
  set({ fit: { name: item.name, losses: live?.losses, values, notes: [...notes, ...passedOver] } });
}
