"""From decisions to the values of a scene: bodies, forces, and placements to try, the best first."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from pipelines.arrays import Floats
from pipelines.planner.layout import Layout
from pipelines.planner.plan import Body, Forces, Placement, Proposal, Thing
from pipelines.planner.scenes import set_in
from pipelines.scene import PRESETS, Ground, SceneObject, Selection
from pipelines.scene.document import Stroke
from pipelines.scene.material import HARD
from pipelines.scene.surroundings import Water, Wind
from pipelines.window import Window

_TOY_M = 0.15  # The soft presets deform visibly in things of about this size.
_BOUNCING_M = 0.06  # A larger one that lands on something hard is squashed past knowing.
_CLOTH_M = 1.0
_OVERHEAD = 60  # degrees from which things fall away from the camera
_SPEEDS = {"drop": 0.3, "throw": 0.3, "shrink": 0.3, "crumble": 0.25, "pour": 0.25, "rest": 0.4}
_USUAL_SPEED = 0.5
_BECOMES = {"melt": "wax", "crumble": "sand", "pour": "liquid"}
_FALL = 1.1  # in the subject's long sides
_LEAST_FALL = 0.55


def bodies(layout: Layout) -> tuple[Body, ...]:
    """The subject and the target. What the user has set for either is kept."""
    subject, target, scene = layout.decisions.subject, layout.decisions.target, layout.scene
    taken = {item.name for item in scene.objects}
    made = [_body(layout, subject, layout.item, taken)]
    if target:
        given = layout.proposal(target.proposal).given
        item = next((item for item in scene.objects if item.name == given), None)
        made.append(_body(layout, target, item, taken | {made[0].name}))
    return tuple(made)


def _body(layout: Layout, thing: Thing, item: SceneObject | None, taken: set[str]) -> Body:
    proposal, name = layout.proposal(thing.proposal), _free(thing.name, taken)
    if item and not re.fullmatch(r"object \d+", item.name):
        name = item.name
    select = None if proposal.given and proposal.kind == "thing" else _boxed(proposal)
    if item and (item.parts or "material" in item.model_fields_set):
        return Body(name=name, proposal=proposal.number, select=select, material=item.material.preset)
    parts: list[Body] = []
    # A sheet or a 3D object is simulated whole, and an inserted target's parts were not found in its own picture.
    if thing.material != "cloth" and not (item and item.inserted and (item.splats or item is not layout.item)):
        for piece in thing.parts:
            if piece.material not in {thing.material, "cloth"} and piece.proposal != thing.proposal:
                own = _free(piece.name, {name, *(part.name for part in parts)})
                box = _boxed(layout.proposal(piece.proposal))
                parts.append(Body(name=own, proposal=piece.proposal, select=box, material=piece.material))
    if parts and select is None and item:
        # A stroke over all of a transparent picture selects just what it shows.
        everything = Stroke(points=(proposal.point,), radius=2 * math.dist(proposal.box[:2], proposal.box[2:]))
        select = item.select or Selection(box=proposal.box, brush=(everything,) * item.inserted)
    return Body(name=name, proposal=proposal.number, select=select, material=thing.material, parts=tuple(parts))


def _boxed(proposal: Proposal) -> Selection:
    return Selection(box=proposal.box)


def _free(name: str, taken: set[str]) -> str:
    name = name[:190]
    return next(each for each in (name, *(f"{name} {n}" for n in range(2, len(taken) + 3))) if each not in taken)


def forces(layout: Layout) -> Forces:
    """All but the floor, which goes with the placement."""
    decisions, scene = layout.decisions, layout.scene
    action, given = decisions.action, scene.model_fields_set
    longest = max(layout.extent.max(), 0 if layout.target is None else max(Window.around(layout.target).size))
    cloth = _material(layout) == "cloth" and action in {"blow", "fly"}
    # A slender thing bends far more easily, under the wind and under its own weight.
    stoutness = float(np.clip(1.25 * layout.extent[0] / layout.extent[1], 0.25, 1)) if action == "blow" else 1
    size_m = _CLOTH_M if cloth else _TOY_M * stoutness
    hard_landing = layout.falls and not decisions.water and (not decisions.target or decisions.target.material in HARD)
    if hard_landing and PRESETS[_material(layout)]["kind"] == "elastic" and not _change(layout):
        size_m, longest = _BOUNCING_M, layout.extent.max()
    toy = size_m * layout.framing.size[0] / longest
    width_m = scene.width_m if "width_m" in given else round(toy, 3)
    pace = math.sqrt(
        width_m / toy * min(size_m / _TOY_M, 1)
    )  # A larger thing falls, and sways, more slowly for its size.
    wind = water = None
    if action == "blow" or (action == "fly" and cloth):
        wind = Wind(speed=round(min((7 if cloth else 3.5 * stoutness) * pace, 100), 2), gusts=0.6)
    if decisions.water:
        x0, y0, x1, y1 = layout.frame if decisions.support is None else layout.proposal(decisions.support).box
        # Water that nearly reaches the picture's edge goes on beyond it.
        near = 0.05 * (layout.frame[2] - layout.frame[0])
        edges = [(x0, 0), (y0, 1), (x1, 2), (y1, 3)]
        region = [layout.frame[n] if abs(edge - layout.frame[n]) < near else edge for edge, n in edges]
        water = Water.model_validate({"region": region, "waves": 0.45, "current": round(0.03 * pace, 3)})
    return Forces(
        view=scene.pitch_degrees if "view" in given else decisions.view,
        width_m=width_m,
        speed=scene.speed if "speed" in given else round(min(_SPEEDS.get(action, _USUAL_SPEED) * pace, 100), 3),
        wind=wind,
        water=water,
    )


def candidates(layout: Layout, around: Forces) -> Iterator[tuple[Placement, Forces]]:
    """Each way to start, with the forces that go with it."""
    item, scale = layout.item, layout.framing.scale
    seen: list[Placement] = []
    for start in _starts(layout, around):
        at, floor = start.pop("at"), start.pop("floor", None)
        values: dict[str, Any] = {"at": layout.to_background(at).tolist(), "width": round(layout.width / scale, 1)}
        values |= start | _change(layout)
        values |= {key: value for key, value in set_in(item).items() if key in Placement.model_fields}
        ground = Ground() if floor is None else Ground(y=float(layout.to_background((0, floor))[1]))
        if (placement := Placement.model_validate(values)) not in seen:
            seen.append(placement)
            yield placement, around.model_copy(update={"ground": ground})


def _material(layout: Layout) -> str:
    item = layout.item
    return (
        item.materials[0].preset
        if item.parts or "material" in item.model_fields_set
        else layout.decisions.subject.material
    )


def _change(layout: Layout) -> dict[str, Any]:
    action = layout.decisions.action
    if action == "shrink":
        return {"shrink": 0.45}
    if action not in _BECOMES or PRESETS[_material(layout)]["kind"] == PRESETS[_BECOMES[action]]["kind"]:
        return {}
    return {"becomes": {"material": _BECOMES[action], "at": 0.2 if action == "melt" else "contact"}}


def _starts(layout: Layout, around: Forces) -> Iterator[dict[str, Any]]:
    """`at` and `floor` are in the layout's pixels, and the other keys are ready for the scene."""
    action, item = layout.decisions.action, layout.item
    placed = None if item.at is None else layout.framing.to_result(item.at)
    half = np.array([0, layout.extent[1] / 2])
    if item.path is not None:
        yield {"at": layout.framing.to_result(item.path[0][-2:]) if placed is None else placed}
    elif action == "fly" or (action == "blow" and _material(layout) == "cloth"):
        yield _aloft(layout, placed)
    elif layout.target is None and not layout.falls:
        at = layout.landing - half if placed is None else placed
        # With the floor right at its base, it stands there, or floats.
        yield {"at": at, "floor": at[1] + half[1], "on": None if around.water else "floor"}
    elif around.view >= _OVERHEAD:
        aim = layout.landing if layout.target is None else np.argwhere(layout.target).mean(0)[::-1]
        yield {"at": aim if placed is None else placed, "on": "air"}
    elif placed is not None:
        yield from _from_given(layout, around, placed)
    elif action == "throw":
        yield from _throws(layout, around)
        yield from _drops(layout, around)
    else:
        yield from _drops(layout, around)
        if layout.target is not None:
            yield from _throws(layout, around)


def _aloft(layout: Layout, placed: Floats | None) -> dict[str, Any]:
    size, extent, region = np.array(layout.framing.size), layout.extent, layout.region
    travel = np.array([0.12, -0.03]) * size * (layout.decisions.action == "fly")
    room = np.minimum(extent / 2 + np.abs(travel) + 0.03 * size, size / 2)
    at = np.clip((region.box[:2] + region.box[2:]) / 2, room, size - room) - travel if placed is None else placed
    start: dict[str, Any] = {"at": at, "on": "air", "floor": max(size[1], at[1] + 1.5 * extent.max())}
    if layout.decisions.action == "blow":
        edge = np.argwhere(layout.subject_labels([])[:, : 2 + int(0.05 * extent[0])])[:, 0]
        top, bottom = (edge.min(), edge.max()) if len(edge) else (0, 0)
        if bottom - top > 0.7 * extent[1]:  # a flag, with a straight edge to fly from
            ends = [np.array([1, top + 1]), np.array([1, bottom - 1])]
        else:  # washing, on a line
            line = np.argwhere(layout.subject_labels([])[: 2 + int(0.12 * extent[1])])
            ends = [line[line[:, 1].argmin()][::-1], line[line[:, 1].argmax()][::-1]] if len(line) else [extent / 2]
        return start | {"hinges": [layout.to_background(at - extent / 2 + np.array(ends)).tolist()]}
    shares = np.linspace(0, 1, 17)
    bob = np.outer(np.sin(3 * np.pi * shares), (0, 0.012 * size[1]))
    return start | {"path": layout.to_background(at + 2 * np.outer(shares, travel) + bob).tolist()}


def _drops(layout: Layout, around: Forces) -> Iterator[dict[str, Any]]:
    extent = layout.extent
    for aim in _aims(layout):
        fall = 0.06 * extent[1]
        if layout.falls:
            # From inside the picture if there is room, so that the first frame shows it whole.
            room = aim[1] - extent[1] - 0.02 * layout.framing.size[1]
            fall = np.clip(room, _LEAST_FALL * extent.max(), _FALL * extent.max())
        at = aim - (0, fall + extent[1] / 2)
        # A fall from rest is too short to matter unless it has begun higher up.
        lacking = max(0.8 * _FALL * extent.max() - fall, 0) * (layout.target is not None and layout.falls)
        lacking = max(lacking, 0.1 * (_material(layout) == "cloth"))  # A sheet that is not moving hangs where it is.
        velocity = (0, math.sqrt(2 * _gravity(layout, around) * lacking))
        yield _falling(layout, around, at, aim, velocity)


def _aims(layout: Layout) -> Iterator[Floats]:
    """Places for the subject's base: on top of the target, or on the support."""
    size, across = layout.framing.size, layout.extent[0]
    if layout.target is None:
        yield layout.landing
        yield np.array([(layout.landing[0] + size[0] / 2) / 2, layout.landing[1]])
        return
    bounds = Window.around(layout.target)
    middle = float(np.argwhere(layout.target)[:, 1].mean())
    inwards = math.copysign(bounds.size[0], size[0] / 2 - middle)
    tops = np.where(layout.target.any(0), layout.target.argmax(0), size[1])
    for shift in (0.04, 0.17, -0.1):
        x = np.clip(middle + shift * inwards, bounds.left, bounds.right - 1)
        yield np.array([x, tops[max(int(x - across / 2), 0) : int(x + across / 2) + 1].min()])


def _throws(layout: Layout, around: Forces) -> Iterator[dict[str, Any]]:
    size, extent = layout.framing.size, layout.extent
    if layout.target is None:
        ends = [(layout.landing - (0, extent[1] / 2), side, 0.8, 1.2) for side in (-1, 1)]
    else:
        bounds = Window.around(layout.target)
        roomier = -1 if bounds.left > size[0] - bounds.right else 1
        ends = []
        for side, down, reach, fall in ((roomier, 0.3, 1.6, 0.5), (roomier, 0.15, 1, 0.7), (-roomier, 0.3, 1.2, 0.5)):
            row = int(bounds.top + down * bounds.size[1])
            columns = np.flatnonzero(layout.target[: row + 1].any(0))
            edge = (columns[0] if side < 0 else columns[-1]) + side * 0.35 * extent[0]
            ends.append((np.array([edge, min(row, bounds.bottom - 0.6 * extent[1])]), side, reach, fall))
    for end, side, reach, fall in ends:
        at = end + np.array([side * reach, -fall]) * extent.max()
        at = np.clip(at, (0.2 * extent[0], 0), (size[0] - 0.2 * extent[0], size[1]))
        seconds = math.sqrt(2 * fall * extent.max() / _gravity(layout, around))
        start = _falling(
            layout, around, at, np.add(end, (0, extent[1] / 2)), _velocity(layout, around, at, end, seconds)
        )
        yield start | {"spin": round(-side * 20 / seconds, 1)}


def _from_given(layout: Layout, around: Forces, at: Floats) -> Iterator[dict[str, Any]]:
    """From the user's place it falls, or is tossed at a target that it would miss."""
    base = np.add(at, (0, layout.extent[1] / 2))
    if layout.target is None:
        floor = max(base[1], layout.landing[1])
        yield _falling(layout, around, at, np.array([at[0], floor]), (0, 0)) | {
            "on": "air" if floor > base[1] else None
        }
        return
    bounds, gravity = Window.around(layout.target), _gravity(layout, around)
    if bounds.left < at[0] < bounds.right and at[1] < bounds.bottom:
        yield _falling(layout, around, at, base, (0, 0))
    end = np.array([(bounds.left + bounds.right) / 2, bounds.top + 0.2 * bounds.size[1]])
    for lob in (1, 1.4, 0.7):
        seconds = lob * math.sqrt(max(2 * (end[1] - at[1]), abs(end[0] - at[0]), 1) / gravity)
        yield _falling(layout, around, at, end, _velocity(layout, around, at, end, seconds))


def _falling(layout: Layout, around: Forces, at: Floats, aim: Floats, velocity: Any) -> dict[str, Any]:
    """`aim` is where its base comes down. A target's own base says where the floor is."""
    start = {"at": at, "on": "air", "velocity": np.round(np.divide(velocity, layout.framing.scale), 1).tolist()}
    if layout.target is not None:
        return start
    # Seen from above, what falls also moves away from the camera, and so lands short of the floor at its distance.
    base = at[1] + layout.extent[1] / 2
    return start | {"floor": base + (aim[1] - base) / math.cos(math.radians(around.view)) ** 2}


def _velocity(layout: Layout, around: Forces, start: Floats, end: Floats, seconds: float) -> Floats:
    return (end - start) / seconds - (0, _gravity(layout, around) * seconds / 2)


def _gravity(layout: Layout, around: Forces) -> float:
    """In the layout's pixels and seconds of video."""
    metres = max(layout.scene.gravity, 0.1) * math.cos(math.radians(min(around.view, _OVERHEAD)))
    return metres * around.speed**2 * layout.framing.size[0] / around.width_m
