// Asking for a plan, overriding its decisions, and applying it. Until then it is only proposed on the stage.

import { add, sizeOf, subtract } from "./geometry.js";
import { run } from "./jobs.js";
import { spelledOut } from "./materials.js";
import { chosen } from "./scene.js";
import { post } from "./server.js";
import { accept, notify, propose, set, state } from "./store.js";
import { noteSuggestions, ownScene } from "./suggested.js";
import { fitWith } from "./viewport.js";

export const dropped = () => state.scene.objects.filter(({ image }) => image);
export const subject = () => (chosen()?.image ? chosen() : dropped().at(-1));
export const shownPlan = () => state.proposal && state.plan;

/** Consent to upload is given for some pictures, and lapses with any other. It is not kept over a reload. */
const picturesNow = () =>
  String([
    state.scene.background,
    ...new Set(
      dropped()
        .map(({ image }) => image)
        .sort(),
    ),
  ]);
export const usesHosted = () => state.hosted?.pictures === picturesNow();
export const hostedJudges = () => usesHosted() && state.hosted.judges;
export const chooseHosted = (on, judges = false) => set({ hosted: on ? { pictures: picturesNow(), judges } : null });

export function makePlan(sentence) {
  const { name } = subject();
  const given = { ...ownScene(subject()), prompt: sentence.trim() };
  if (!given.prompt) delete given.prompt;
  const hosted = usesHosted();
  return run("plan", () => post("jobs/plan", { scene: given, subject: name, hosted }), { given, picked: [] });
}

export function rehearse() {
  const { id, given, picked } = state.plan;
  return run("plan", () => post(`plans/${id}/rehearse`, { scene: given }), { given, picked });
}

export function receivePlan(plan, { context, aside }) {
  if (aside) return notify("The scene has changed meanwhile, so plan again.", "tip");
  set({ plan: { ...plan, ...context, base: state.proposal?.before ?? state.scene } });
  showPlan();
}

export function showPlan() {
  set({ tool: "plan", tab: state.tab === "compare" ? "compose" : state.tab, time: 0, playing: false });
  propose(state.plan.scene, () => {
    const { given, scene, inserted, picked, planner } = state.plan;
    noteSuggestions(given, scene, inserted, picked);
    // A planner that has just failed is not sent the frames too.
    if (usesHosted()) chooseHosted(true, planner.startsWith("hosted"));
  });
  if (!state.plan.given.objects[state.plan.inserted].at) fitWith(subjectBox());
}

/** Where the plan's subject starts. What falls may start above the picture. */
export function subjectBox() {
  const { foreground, subject: thing, scene, inserted } = state.plan;
  const { at, width } = scene.objects[inserted];
  const [across, down] = sizeOf(foreground.find(({ number }) => number === thing.proposal).box);
  const half = [width / 2, (width * down) / across / 2];
  return [...subtract(at, half), ...add(at, half)];
}

export function applyPlan() {
  const [name] = state.plan.names;
  accept();
  set({ tool: "select", chosen: name, part: null, point: null });
}

let waiting = null;
let revising = false;

/** `overrides` are decisions, as `revise` takes them. `change` sets keys of the scene that was planned for. */
export async function override(overrides, change) {
  if (state.job) return;
  const given = structuredClone(state.plan.given);
  change?.(given, given.objects[state.plan.inserted]);
  set({ plan: { ...state.plan, given } });
  waiting = { ...waiting, ...overrides, materials: { ...waiting?.materials, ...overrides.materials } };
  if (revising) return;
  revising = true;
  try {
    while (waiting) await revise();
  } catch (error) {
    notify(error.message);
  }
  [waiting, revising] = [null, false];
}

async function revise() {
  const [{ id, given }, overrides] = [state.plan, waiting];
  waiting = null;
  const revised = await post(`plans/${id}`, { scene: given, overrides });
  if (shownPlan()?.id !== id) return;
  set({ plan: { ...state.plan, ...revised } });
  showPlan();
}

/** The subject and the target, each as its `thing` in the plan, its `item` on the stage, and its `pieces`. */
export function cast() {
  const { subject: first, target, names, given, scene } = state.plan;
  return [first, target].filter(Boolean).map((thing, n) => {
    const index = scene.objects.findIndex(({ name }) => name === names[n]);
    const [item, own] = [scene.objects[index], given.objects[index]];
    return {
      thing,
      item,
      pieces: own?.material || own?.parts?.length ? ownPieces(item, index) : plannedPieces(thing, item),
    };
  });
}

function plannedPieces(thing, item) {
  const pick = (proposal) => (preset) => {
    set({ plan: { ...state.plan, picked: [...state.plan.picked, item.name] } });
    override({ materials: { [proposal]: preset } });
  };
  return [{ ...thing, name: item.name }, ...thing.parts].map(({ name, material, proposal }) => ({
    name,
    preset: material,
    pick: pick(proposal),
  }));
}

/** The planner leaves the visitor's own materials alone, so these are changed in their scene. */
function ownPieces(item, index) {
  return (item.parts?.length ? item.parts : [item]).map(({ name, material }, n) => ({
    name,
    preset: spelledOut(material ?? item.material).preset,
    pick: (preset) =>
      override({}, ({ objects }) => Object.assign(objects[index].parts?.[n] ?? objects[index], { material: preset })),
  }));
}
