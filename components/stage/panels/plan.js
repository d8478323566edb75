// The plan's panel: first what to plan, and then the plan's decisions, each of which can be overridden.

import {
  button,
  capitalised,
  dropdown,
  iconButton,
  note,
  percent,
  row,
  section,
  segments,
  slider,
  textField,
  toggle,
} from "../controls.js";
import { h } from "../dom.js";
import { pickObjects } from "../files.js";
import { round, sizeOf } from "../geometry.js";
import {
  applyPlan,
  cast,
  chooseHosted,
  dropped,
  hostedJudges,
  makePlan,
  override,
  rehearse,
  shownPlan,
  showPlan,
  subject,
  usesHosted,
} from "../planning.js";
import { choose, frameBox, pictureOf, placementOf } from "../scene.js";
import { offered, pictures } from "../server.js";
import { set, state, withdraw } from "../store.js";
import { isFastened, isOwn, ownScene, setOwn } from "../suggested.js";
import { viewPicker } from "./scene.js";

const TINTS = {
  fixed: "#8c92a1",
  rigid: "#20e0c0",
  rubber: "#ff4d4d",
  jelly: "#ff5fb0",
  plush: "#b07cff",
  foliage: "#40e060",
  cloth: "#5c7cfa",
  clay: "#c4674a",
  metal: "#c5f6fa",
  sand: "#ffe066",
  snow: "#ffffff",
  slime: "#b5f02a",
  liquid: "#1cc8ee",
  wax: "#ffd8a8",
};
const CRITERIA = { complexity: "Complexity", materials: "Materials", shape: "Shape", environment: "Environment" };
const KEPT = { at: "Keep its place", width: "Keep its size", material: "Keep its material" };

export const tintOf = (preset) => TINTS[preset] ?? TINTS.fixed;

export function planPanel() {
  const plan = shownPlan();
  const close = plan ? withdraw : () => set({ tool: "select" });
  return [
    h(
      "div.row.title",
      { style: "--colour:var(--accent)" },
      h("h2.grow", {}, "Plan"),
      plan && button("Apply", applyPlan, { class: "primary", disabled: Boolean(state.job) }),
      iconButton("close", plan ? "Discard the plan" : "Close the planner", close),
    ),
    h("fieldset", { key: Boolean(plan), disabled: Boolean(state.job) }, plan ? decisions(plan) : request()),
  ];
}

function request() {
  const item = subject();
  if (!item) {
    return section(
      "Two photos in, a composite out",
      note("Add a picture of the thing that should go into this photo. It need not be cut out."),
      button("Drop in a picture…", pickObjects, { symbol: "picture", class: "primary" }),
    );
  }
  const onsubmit = (event) => {
    event.preventDefault();
    makePlan(event.target.querySelector("input").value);
  };
  const names = Object.fromEntries(dropped().map(({ name }) => [name, name]));
  const kept = ([key, label]) =>
    key in item &&
    (key === "material" || !isFastened(item)) &&
    toggle(label, isOwn(item, key), (own) => setOwn(item, key, own));
  const last = state.plan?.base === state.scene && state.plan;
  return h(
    "form.section.stack.flush",
    { onsubmit },
    textField("What should happen, if you like", (last ? last.given : ownScene(item)).prompt ?? "", null, {
      placeholder: "it melts; throw it at the vase",
    }),
    dropped().length > 1 && dropdown("Plan for", names, item.name, (name) => choose(name)),
    Object.entries(KEPT).map(kept),
    note("Whatever else you have set is kept too."),
    plannerPicker(),
    button(usesHosted() ? "Upload the photos and plan" : "Make a plan", null, { symbol: "plan", class: "primary" }),
    last && button("Back to the last plan", showPlan, { type: "button" }),
  );
}

function plannerPicker() {
  const { hosted } = offered;
  const local = note(
    offered.public
      ? "The plan is made on this studio's server, and no picture goes further."
      : "No picture leaves this computer. The first plan downloads its models, about 2 GB.",
  );
  if (!hosted) return local;
  const planners = { false: offered.public ? "On this server" : "On this computer", true: "Hosted" };
  return [
    segments("Planner", planners, usesHosted(), (on) => chooseHosted(on === "true")),
    usesHosted()
      ? h(
          "p.warning.boxed",
          {},
          `Both photos are uploaded to ${hosted.host}, for ${hosted.model}. So are a few frames of each render, from which it picks the still.`,
        )
      : local,
  ];
}

/** Shown whatever else the panel shows, for as long as a render would upload frames. */
export function uploadWarning() {
  if (!hostedJudges()) return null;
  return h(
    "div.section.stack.flush.warning",
    {},
    h("p", {}, `A few frames of each render are uploaded to ${offered.hosted.host}, which picks the still.`),
    button("Pick it on this computer", () => chooseHosted(false)),
  );
}

function decisions(plan) {
  const [{ item }] = cast();
  const [across] = sizeOf(frameBox());
  const resize = (share) => override({}, (_, own) => Object.assign(own, { width: round(share * across) }));
  const actions = Object.fromEntries(plan.actions.map((name) => [name, capitalised(name)]));
  const regions = Object.fromEntries(plan.regions.map(({ caption }, n) => [n, `${n + 1}. ${caption}`]));
  const pickMethod = (method) =>
    override({ method }, (given) => given.engine && Object.assign(given, { engine: method }));
  const force = (key) =>
    plan.forces[key] &&
    !plan.given[key] &&
    toggle(capitalised(key), plan.given[key] !== null, (on) =>
      override({}, (given) => (on ? delete given[key] : Object.assign(given, { [key]: null }))),
    );
  return [
    h(
      "div.section.stack.flush",
      {},
      h("b", {}, plan.interaction),
      plan.notes.map((text) => h("p.warning.boxed", {}, text)),
      h(
        "dl.reasons",
        {},
        Object.entries(CRITERIA).map(([key, name]) => [h("dt", {}, name), h("dd", {}, plan.reasons[key])]),
      ),
      !plan.rehearsed &&
        button("Rehearse this change", rehearse, {
          title: "Try a few placements, and keep one where they really meet",
        }),
    ),
    section(
      "What happens",
      segments("Method", { physics: "Physics", motion: "Video model" }, plan.method, pickMethod),
      dropdown("Action", actions, plan.action, (action) => override({ action })),
      thingPicker("Subject", plan.foreground, pictureOf(item), plan.subject, (number) => override({ subject: number })),
      thingPicker("Target", plan.background, plan.scene.background, plan.target, (target) => override({ target })),
      dropdown("Region", regions, plan.region, (region) => override({ region: Number(region) })),
    ),
    section(
      "Materials",
      cast().map(({ pieces }) => pieces.map(materialPicker)),
    ),
    section(
      "Size and surroundings",
      slider("Width", placementOf(item).width / across, [0.02, 1, 0.01], resize, { format: percent }),
      viewPicker((view) => override({}, (given) => Object.assign(given, { view }))),
      ["wind", "water"].map(force),
      note(`Planner: ${plan.planner}`),
    ),
  ];
}

/** Each thing that was found in a picture, as a thumbnail. Only a target can be nothing. */
function thingPicker(role, proposals, picture, current, onpick) {
  const things = proposals.filter(({ kind, number }) => kind === "thing" || number === current?.proposal);
  const { url, size } = pictures.peek(picture) ?? {};
  const judged = [state.plan.subject, state.plan.target, ...state.plan.others];
  const thumbnail = ({ number, box, given }) => {
    const name = given ?? judged.find((thing) => thing?.proposal === number)?.name ?? `thing ${number}`;
    const viewBox = [...box.slice(0, 2), ...sizeOf(box)].join(" ");
    const props = { title: name, "aria-label": `${role}: ${name}`, "aria-pressed": number === current?.proposal };
    const image = url && h("image", { href: url, width: size[0], height: size[1] });
    return h("button.thing", { ...props, onclick: () => onpick(number) }, h("svg", { viewBox }, image));
  };
  const none =
    role === "Target" &&
    h("button.thing", { "aria-label": "No target", "aria-pressed": !current, onclick: () => onpick(0) }, "None");
  return (
    (none || things.length > 1) &&
    h("div.field", {}, h("span", {}, role), h("div.row.wraps.things", {}, things.map(thumbnail), none))
  );
}

function materialPicker({ name, preset, pick }) {
  const presets = Object.fromEntries(Object.keys(offered.presets).map((each) => [each, capitalised(each)]));
  return row(h("i.tint", { style: `--colour:${tintOf(preset)}` }), dropdown(name, presets, preset, pick));
}
