"""Trying placements in a coarse simulation, with the proposals' outlines for cut-outs and nothing drawn."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from pipelines import worker
from pipelines.arrays import Pixels
from pipelines.events import Progress
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.cutouts.cutting import BORDER
from pipelines.perception.cutouts.parts import label
from pipelines.planner.layout import Layout
from pipelines.planner.plan import Plan, Trial
from pipelines.planner.scenes import to_scene
from pipelines.scene import Material
from pipelines.window import Window

MOST_TRIALS = 4
_MOST_SECONDS = 4  # of video
_MOST_FPS = 30
_MARGIN = 0.06  # of the picture. The real simulation is finer, and will not end in quite the same place.
_SHORTEST = 2.0  # in times to the first touch: how far a clip may be cut short by slowing it
_EARLY = 0.8  # of the time at which the subject would leave


@dataclass(frozen=True)
class Outcome:
    touched: float | None
    """The share of the clip at which the subject first met its target."""
    margins: list[float]
    """In each frame, how far its centre is inside the picture, as a share of that."""


def rehearsed(layout: Layout, plans: Iterable[Plan], on_progress: Callable[[Progress], object]) -> Plan:
    """The first of the plans in which the subject meets its target and stays well in view, or else the nearest."""
    tried: list[tuple[tuple[bool, bool, float], Plan, Trial]] = []
    for number, plan in enumerate(islice(plans, MOST_TRIALS)):
        on_progress(Progress("Rehearsing", number, MOST_TRIALS))
        outcome = _run(layout, plan)
        touches, margin = outcome.touched is not None, outcome.margins[-1]
        kept = plan
        if margin < _MARGIN and outcome.touched and (share := _in_view_until(layout, outcome)):
            kept, margin = _slowed(plan, share), outcome.margins[int(share * (len(outcome.margins) - 1))]
        trial = Trial(placement=kept.placement, speed=kept.forces.speed, touches=touches, in_view=margin > 0)
        tried.append(((touches, margin > 0, margin), kept, trial))
        if (touches or _untouching(plan)) and margin >= _MARGIN:
            break
    _, best, trial = max(tried, key=lambda each: each[0])
    notes = list(best.notes)
    if not (trial.touches or _untouching(best)):
        notes.append("In rehearsal the subject did not meet its target. Move it, or choose another target.")
    if not trial.in_view:
        notes.append("In rehearsal the subject left the picture. Move it, or choose another region.")
    return best.model_copy(update={"trials": tuple(trial for *_, trial in tried), "notes": tuple(notes)})


def _untouching(plan: Plan) -> bool:
    """Whether it is held in the air."""
    return bool(plan.placement.hinges) or (
        plan.placement.path is not None and (plan.action == "fly" or not plan.target)
    )


def _in_view_until(layout: Layout, outcome: Outcome) -> float | None:
    """The share of the clip to keep, if slow motion can end it after the touch and before the subject leaves."""
    if {"velocity", "spin", "path"} & layout.item.model_fields_set or "speed" in layout.scene.model_fields_set:
        return None
    inside = np.flatnonzero(np.array(outcome.margins) >= _MARGIN)
    share = _EARLY * inside[-1] / len(outcome.margins) if len(inside) else 0
    return share if share > max(_SHORTEST * (outcome.touched or 0), 0.3) else None


def _slowed(plan: Plan, share: float) -> Plan:
    start = plan.placement
    changes = {"velocity": tuple(round(v * share, 1) for v in start.velocity), "spin": round(start.spin * share, 1)}
    forces = plan.forces.model_copy(update={"speed": round(plan.forces.speed * share, 4)})
    return plan.model_copy(update={"placement": start.model_copy(update=changes), "forces": forces})


def _run(layout: Layout, plan: Plan) -> Outcome:
    scene = to_scene(layout.scene, plan)
    cutouts, target = {}, None
    wholes = {each.given: each for each in plan.background if each.given and each.kind == "thing"}
    for index, item in enumerate(scene.objects):
        own = layout.scene.objects[index] if index < len(layout.scene.objects) else None
        body = next((body for body in plan.objects if body.name == item.name), None)
        if body is None and not (own and own.name in wholes):
            continue  # It is out of the picture.
        number = body.proposal if body else wholes[item.name].number
        parts = layout.given_parts(number, item)
        if body and body.parts:
            parts = [number, *(part.proposal for part in body.parts)]
        if index == plan.inserted:
            labels = layout.subject_labels(parts)
            corner = layout.framing.to_result(plan.placement.at) - np.divide(labels.shape[::-1], 2)
            cutouts[index] = _cutout(labels, *np.rint(corner).astype(int).tolist())
        elif (labels := layout.labels(number, parts, layout.frame, layout.framing.size)).any():
            cutouts[index], target = _cutout(labels, 0, 0), len(cutouts) if body else target
    fps = min(scene.fps, _MOST_FPS)
    frames = max(round(min(scene.frames / scene.fps, _MOST_SECONDS) * fps), 2)
    objects = tuple(_solid(scene.objects[index]) for index in cutouts)
    coarse = scene.model_copy(update={"objects": objects, "fps": fps, "frames": frames})
    job = coarse, layout.framing, list(cutouts.values()), list(cutouts).index(plan.inserted), target
    with closing(worker.stream("pipelines.planner.dry_run:perform", *job)) as results:
        (outcome,) = results
    return outcome


def _cutout(labels: Pixels, left: int, top: int) -> Cutout:
    bounds = Window.around(labels > 0)
    labels = np.pad(labels[bounds.index], BORDER)
    parts = label([labels == 1 + index for index in range(int(labels.max()))])
    colour, alpha = np.zeros((*labels.shape, 3), np.float32), (labels > 0).astype(np.float32)
    return Cutout(left + bounds.left - BORDER, top + bounds.top - BORDER, colour, alpha, parts)


def _solid(item: Any) -> Any:
    """What would flow is dear to simulate, and stays about where a dead weight does. So that stands in for it."""
    changes: dict[str, object] = {"becomes": None}
    ending = item.becomes.material if item.becomes else item.material
    if ending and ending.kind in {"grains", "fluid", "plastic"}:
        changes["material"] = Material.of("rigid", bounce=0, friction=2, density=ending.density)
    if parts := getattr(item, "parts", ()):
        changes["parts"] = tuple(map(_solid, parts))
    return item.model_copy(update=changes)
