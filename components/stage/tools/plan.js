// A plan on the stage: its regions, its parts tinted by material, and things that could be the target instead.

import { h } from "../dom.js";
import { add, centreOf, contains, cornersOf, rounded, sizeOf, subtract, transformed } from "../geometry.js";
import { arrow, drag, line, outline } from "../marks.js";
import { spelledOut } from "../materials.js";
import { planPanel, tintOf } from "../panels/plan.js";
import { cast, dropped, override, shownPlan } from "../planning.js";
import { covers, matrixAt, objectAt, placementOf, spriteOf } from "../scene.js";
import { state } from "../store.js";
import { pointOf, scale, toScreen } from "../viewport.js";

const THROW_SECONDS = 0.25; // An arrow reaches as far as the subject would get in this time.

const ringsOf = (proposal) => proposal.outline.map((ring) => `M${ring.join("L")}Z`).join("");
const things = () => shownPlan().background.filter(({ kind }) => kind === "thing");
const thingAt = (point) => things().findLast((thing) => covers(new Path2D(ringsOf(thing)), point));
const onSubject = (point) => objectAt(point)?.item === cast()[0].item;

export const plan = {
  id: "plan",
  label: "Plan",
  key: "i",
  tabs: ["animate", "compose"],
  inHeader: true,

  hint() {
    if (shownPlan())
      return "Click a region or an outlined thing to aim there, or drag the subject. Then apply the plan.";
    return dropped().length
      ? "Jostle works out where it goes, what it is made of and what happens."
      : "Drop in a picture of a thing to plan for.";
  },

  panel: planPanel,

  cursor: (point) => (shownPlan() ? (onSubject(point) ? "grab" : "pointer") : "default"),

  press(event) {
    if (!shownPlan()) return;
    const point = pointOf(event);
    if (onSubject(point)) {
      const offset = subtract(placementOf(cast()[0].item).at, point);
      drag(event, { move: (to) => override({}, (_, item) => Object.assign(item, { at: rounded(add(to, offset)) })) });
      return;
    }
    const [thing, region] = [thingAt(point), shownPlan().regions.findIndex(({ box }) => contains(box, point))];
    if (thing) override({ target: thing.number });
    else if (region >= 0) override({ region, target: 0 });
  },

  marks() {
    if (!shownPlan()) return null;
    const { regions, region, target } = shownPlan();
    const others = things().filter(({ number }) => number !== target?.proposal);
    return [
      regions.map((each, n) => regionMarks(each, n === region)),
      others.map((thing) => outline(ringsOf(thing), "ants")),
      cast().map(({ item }) => tinted(item)),
    ];
  },
};

function regionMarks({ box, caption }, isChosen) {
  const [[x, y], [width, height]] = [toScreen(box), sizeOf(box).map((side) => side * scale())];
  return h(
    "g.region",
    { class: isChosen && "chosen" },
    line(cornersOf(box), isChosen ? "" : "thin", { closed: true }),
    h("foreignObject", { x, y, width, height }, h("p", {}, caption)),
  );
}

function tinted(item) {
  const sprite = spriteOf(item);
  if (!sprite) return null;
  const placing = matrixAt(item, state.time);
  const tint = (d, n) => {
    const style = `--colour:${tintOf(spelledOut(item.parts?.[n]?.material ?? item.material).preset)}`;
    return outline(d, "tinted", placing, { style });
  };
  const centre = transformed(placing, centreOf(sprite.box));
  const way = (item.velocity ?? [0, 0]).map((speed) => speed * THROW_SECONDS);
  return [
    h("g.tints", {}, (sprite.parts.length ? sprite.parts : [sprite.outline]).map(tint)),
    Math.hypot(...way) * scale() > 20 && arrow(centre, add(centre, way)),
  ];
}
