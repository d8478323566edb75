"""Planning for a scene, and changing a plan afterwards."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pipelines import motion, worker
from pipelines.errors import InputError, JostleError
from pipelines.events import Progress
from pipelines.physics.warming import warming_for
from pipelines.planner import arranging
from pipelines.planner.brief import Brief, Planner
from pipelines.planner.briefing import brief_for
from pipelines.planner.layout import Layout
from pipelines.planner.local import LocalPlanner
from pipelines.planner.local.senses import Senses
from pipelines.planner.plan import Action, Decisions, Method, Plan, Proposal, Region, Thing, told
from pipelines.planner.regions import region_at, split
from pipelines.planner.rehearsal import rehearsed
from pipelines.scene import Scene
from pipelines.scene.parsing import checked

OnProgress = Callable[[Progress], object]

_NEAREST = {
    "float": "water",
    "fly": "a path through the air",
    "blow": "wind",
    "melt": "melting wax",
    "pour": "a liquid",
}


def planner_named(kind: str = "local", model: str | None = None, base_url: str | None = None) -> Planner:
    """The `hosted` planner, which uploads pictures, or else the local one with its usual model or a larger."""
    if kind == "hosted":
        from pipelines.planner.hosted import HostedPlanner

        return HostedPlanner(model or "", base_url)
    return LocalPlanner(Senses(model or None))


def plan_scene(
    scene: Scene,
    planner: Planner | None = None,
    *,
    subject: str | None = None,
    on_progress: OnProgress = lambda _: None,
) -> Plan:
    """A rehearsed plan for one inserted object. `scenes.to_scene` applies it.

    The scene's `prompt` is the user's sentence, and every key that the scene sets is kept, so leave out those that the
    user has not touched. `subject` names the object; by default it is the last without a place, or else the last.
    If a planner other than the local one fails, the plan's notes get its message, and the local one takes over.
    An exception from `on_progress` cancels.
    """
    index = _subject_index(scene, subject)
    worker.start()  # Taichi starts up while the models work.
    with warming_for(scene):
        brief = brief_for(scene, index, on_progress)
        on_progress(Progress("Planning"))
        decisions, planner, notes = _decided(brief, planner or LocalPlanner())
    front, back = brief.foreground, brief.background
    decisions = _with_whole_objects(decisions, (*front.proposals, *back.proposals))
    layout = Layout(scene, index, decisions, back.frame, front.proposals, back.proposals)
    return rehearsed(layout, _plans(layout, planner.name, notes), on_progress)


def _decided(brief: Brief, planner: Planner) -> tuple[Decisions, Planner, list[str]]:
    """With the planner that made the decisions, and notes on one that could not."""
    try:
        decisions = planner.decide(brief)
        brief.check(decisions)
    except JostleError as error:
        if isinstance(planner, LocalPlanner):
            raise
        note, local = f"The {planner.name} planner failed, so the local one was used: {error}", LocalPlanner()
        try:
            return local.decide(brief), local, [note]
        except JostleError as second:
            raise JostleError(f"{error}\nThe local planner could not take over: {second}") from second
    return decisions, planner, []


def revise(
    scene: Scene,
    plan: Plan,
    *,
    region: int | None = None,
    method: Method | None = None,
    action: Action | None = None,
    subject: int | None = None,
    target: int | None = None,
    materials: Mapping[int, str] | None = None,
    rehearse: bool = False,
    on_progress: OnProgress = lambda _: None,
) -> Plan:
    """The plan with other decisions, in milliseconds: no model runs and no picture is read.

    `scene` is the one that was planned for. `subject`, `target` and the keys of `materials` are proposals' numbers,
    and a `target` of 0 is none. A material for a part of the subject or the target makes that a part of its own.
    A region that the target is not in lets go of it. With `rehearse`, the new placement is tried in the simulator.
    """
    data: dict[str, Any] = plan.model_dump(include=set(Decisions.model_fields))
    judged = {thing.proposal: thing for thing in (*plan.others, plan.subject, plan.target) if thing}
    data["others"] = [thing.model_dump() for thing in judged.values()]
    boxes = [each.box for each in plan.regions]
    data |= {key: value for key, value in (("method", method), ("action", action)) if value is not None}
    if subject is not None:
        _require(subject, [each.number for each in plan.foreground], "subject", "foreground")
        data["subject"] = _thing(plan, subject, judged)
    if region is not None:
        data["region"] = region
        if plan.target and region_at(boxes, *plan.proposal(plan.target.proposal).point) != region:
            data["target"] = None
    if target == 0:
        data["target"] = None
    elif target is not None:
        _require(target, [each.number for each in plan.background], "target", "background")
        data |= {"target": _thing(plan, target, judged), "region": region_at(boxes, *plan.proposal(target).point)}
        if action is None and plan.action in {"float", "fly", "blow"}:
            data["action"] = "drop"
    for number, material in (materials or {}).items():
        _set_material(plan, [data[role] for role in ("subject", "target") if data[role]], number, material)
    decisions = checked(Decisions, data, source="plan")
    decisions = _with_whole_objects(decisions, (*plan.foreground, *plan.background))
    story = [(d.action, d.subject.proposal, d.target and d.target.proposal) for d in (plan, decisions)]
    if story[0] != story[1]:
        other = decisions.target.name if decisions.target else "water" if decisions.water else "ground"
        decisions = decisions.model_copy(update={"interaction": told(decisions.action, decisions.subject.name, other)})
    layout = Layout(scene, plan.inserted, decisions, plan.frame, plan.foreground, plan.background)
    plans = _plans(layout, plan.planner, [note for note in plan.notes if " planner failed, " in note])
    return rehearsed(layout, plans, on_progress) if rehearse else next(plans)


def _subject_index(scene: Scene, name: str | None) -> int:
    inserted = [n for n, item in enumerate(scene.objects) if item.inserted and name in {None, item.name}]
    if not inserted:
        which = "has no inserted picture" if name is None else f"has no inserted picture named {name!r}"
        raise InputError(f"the scene {which} to plan for; add a foreground picture")
    return max(inserted, key=lambda n: (scene.objects[n].at is None, n))


def _with_whole_objects(decisions: Decisions, proposals: Sequence[Proposal]) -> Decisions:
    """What is already an object of the scene moves as one, so a part of it stands for all of it."""
    given = {each.number for each in proposals if each.given}
    wholes = {each.number: each.parent for each in proposals if each.parent in given}
    changes = {
        role: thing.model_copy(update={"proposal": wholes[thing.proposal]})
        for role, thing in (("subject", decisions.subject), ("target", decisions.target))
        if thing and thing.proposal in wholes
    }
    return decisions.model_copy(update=changes)


def _plans(layout: Layout, planner: str, notes: list[str]) -> Iterator[Plan]:
    """One for each placement that is worth trying."""
    scene, decisions, engine = layout.scene, layout.decisions, layout.decisions.method
    if "engine" in scene.model_fields_set:
        engine = "physics" if scene.engine == "physics" else "motion"
    elif engine == "motion" and not motion.can_run():
        engine = "physics"
        nearest = _NEAREST.get(decisions.action, "weight and contact")
        notes = [*notes, f"A video model would do this better, and none can run here. It is simulated with {nearest}."]
    boxes, objects = split(decisions.split_ratio, layout.frame), arranging.bodies(layout)
    for placement, forces in arranging.candidates(layout, arranging.forces(layout)):
        yield Plan(
            **dict(decisions),
            planner=planner,
            sentence=scene.prompt,
            engine=engine,
            inserted=layout.inserted,
            frame=layout.frame,
            regions=tuple(Region(box=box, caption=text) for box, text in zip(boxes, decisions.captions, strict=True)),
            objects=objects,
            placement=placement,
            forces=forces,
            notes=tuple(notes),
            foreground=layout.foreground,
            background=layout.background,
        )


def _require(number: int, known: list[int], role: str, where: str) -> None:
    if number not in known:
        raise InputError(f"{role}: {number} is no proposal in the {where}; choose from {', '.join(map(str, known))}")


def _thing(plan: Plan, number: int, judged: Mapping[int, Thing]) -> dict[str, Any]:
    """One that the planner has not looked at is rigid, and as large as the plan's width makes it."""
    if number in judged:
        return judged[number].model_dump()
    proposal = plan.proposal(number)
    size_m = plan.subject.size_m
    if proposal in plan.background:
        x0, y0, x1, y1 = proposal.box
        size_m = min(max(plan.width_m * max(x1 - x0, y1 - y0) / (plan.frame[2] - plan.frame[0]), 0.001), 10_000)
    name = proposal.given or f"thing {number}"
    return {"proposal": number, "name": name, "material": "rigid", "size_m": size_m, "parts": ()}


def _set_material(plan: Plan, things: list[dict[str, Any]], number: int, material: str) -> None:
    owners = {
        each.number: thing
        for thing in things
        for each in (*plan.foreground, *plan.background)
        if each.parent == thing["proposal"]
    }
    owners |= {piece["proposal"]: thing for thing in things for piece in (*thing["parts"], thing)}
    _require(number, sorted(owners), "materials", "subject or the target")
    thing = owners[number]
    if number == thing["proposal"]:
        thing["material"] = material
    else:
        parts = {part["proposal"]: part for part in thing["parts"]}
        parts[number] = parts.get(number, {"proposal": number, "name": f"part {number}"}) | {"material": material}
        thing["parts"] = list(parts.values())
