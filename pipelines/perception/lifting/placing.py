"""Where each object is in depth, and where the floor is, inferred from where things stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting import anchoring
from pipelines.perception.lifting.bearing import Bearing, bearing_of, ledge_clearance, swings
from pipelines.perception.lifting.bumping import bumped
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.passing import passed
from pipelines.perception.lifting.relief import Relief
from pipelines.perception.lifting.routes import Held
from pipelines.perception.lifting.silhouette import Silhouette
from pipelines.scene import Framing, Scene, SceneObject
from pipelines.scene.fields import Support
from pipelines.scene.material import HARD

_EMPTY_FLOOR_ROW = 0.85  # of the height: the floor of a picture in which nothing is selected
_STANDING_DEPTHS = (0.3, 3.0)  # of the objects' distance; a thing that would stand outside them hangs instead
_EASED_OVERLAP = 0.1  # of the smaller body; the solver eases this much apart, and more puts one in front
_FARTHEST_AFLOAT = 10  # of the objects' distance
_DROP_RADII = 5
_CONTACT_PX = 3.0


@dataclass(frozen=True)
class Figure:
    """An object in its place."""

    item: SceneObject
    """Where the picture's edge holds it, this has one more part than the scene's object: the last, which is fixed."""
    cutout: Cutout
    relief: Relief
    standing: bool
    """It is at rest at the start; otherwise it falls."""
    route: Floats | None
    """(frames, 3) where its grip is in each frame, for as long as it is held."""
    carried: bool = False
    """Its path takes all of it along, even what is fixed, and does not just pull at a soft part."""


def stage(scene: Scene, framing: Framing, cutouts: Sequence[Cutout]) -> tuple[Camera, list[Figure]]:
    """The camera, and a figure for each of the scene's objects."""
    items, cutouts = scene.objects, list(cutouts)
    cuts = [anchoring.cuts_of(item, cutout, framing.size) for item, cutout in zip(items, cutouts, strict=True)]
    shown = cutouts.copy()

    def outlined(index: int, further: list[float]) -> Silhouette:
        if not cuts[index]:
            return Silhouette.of(cutouts[index])
        root = len(items[index].materials)
        cutouts[index] = anchoring.continued(shown[index], cuts[index], framing.size, root, further)
        return Silhouette.of(cutouts[index], root=root)

    silhouettes = [outlined(index, [0.0] * len(its_cuts)) for index, its_cuts in enumerate(cuts)]
    models = {index: cutout.model for index, cutout in enumerate(cutouts) if cutout.model}
    solids: dict[int, Relief] = {}
    # The camera is inferred from outlines, and the outline of a 3D object depends on the camera.
    for _ in range(2 if models else 1):
        lowest_row = max(float(silhouette.base[1]) for silhouette in silhouettes)
        bearings = [bearing_of(scene, framing, *own, lowest_row) for own in zip(items, silhouettes, cuts, strict=True)]
        camera = Camera.infer(scene, framing, _ground_row(scene, framing, silhouettes, bearings))
        for index, model in models.items():
            from pipelines.perception.splats.posing import posed

            cutouts[index], solids[index] = posed(scene, framing, items[index], model, camera)
            silhouettes[index] = solids[index].silhouette
    places: dict[int, tuple[Relief, bool]] = {}
    # What is in the photo comes first, and what is low before what may rest on it.
    for index in sorted(range(len(items)), key=lambda n: (items[n].inserted, -silhouettes[n].base[1], n)):
        relief = solids.get(index) or Relief(
            camera, silhouettes[index], scene.shape_of(items[index]), camera.distance_m
        )
        placed = [other for other, _ in places.values()]
        places[index] = _place(scene, framing, items[index], relief, bearings[index], placed)

    figures, held = [], {}
    for index, item in enumerate(items):
        relief, standing = places[index]
        sole, carried = relief.lowest, _is_carried(scene, framing, item, relief, rooted=bool(cuts[index]))
        if carried and cuts[index]:
            relief = replace(relief, silhouette=outlined(index, anchoring.drawn_in(scene, framing, item, cuts[index])))
        body = Held.of(scene, framing, item, relief, sole=sole)
        if body and carried:
            held[index] = body
        whole = anchoring.rooted(item) if cuts[index] else item
        figures.append(Figure(whole, cutouts[index], relief, standing, body.route if body else None, carried))
    if len(held) > 1:
        bodies, soft = list(held.values()), [any(m.kind not in HARD for m in items[n].materials) for n in held]
        routes = passed(bodies, scene.fps) if scene.crossing == "pass" else bumped(bodies, soft, scene.fps)
        for index, route in zip(held, routes, strict=True):
            figures[index] = replace(figures[index], route=route)
    return camera, figures


def _is_carried(scene: Scene, framing: Framing, item: SceneObject, relief: Relief, *, rooted: bool) -> bool:
    """Whether a path takes all of it along, and does not just pull at a soft part of something that stays."""
    path = scene.timed_path(item)
    if path is None:
        return False
    kinds = [material.kind for material in item.materials] + ["fixed"] * rooted
    grip = framing.to_result(path[:1, 1:])
    part = relief.sample(relief.camera.unproject(grip, np.mean(relief.surfaces(grip), 0)))[1][0]
    return "fixed" not in kinds or kinds[part] in HARD


def _place(
    scene: Scene, framing: Framing, item: SceneObject, relief: Relief, bearing: Bearing | None, placed: Sequence[Relief]
) -> tuple[Relief, bool]:
    """An object's place, and whether it is at rest there."""
    if bearing == "afloat" and relief.standing_depth() < _FARTHEST_AFLOAT * relief.camera.distance_m:
        relief, standing = _clear_of(relief.at_depth(relief.standing_depth()), placed), False
    elif bearing is not None:
        relief = relief.at_depth(min(_meeting_depth(relief, placed), relief.standing_depth()))
        standing = not swings(framing, item, relief.silhouette)
        if item.inserted:
            relief = _clear_of(relief, placed)
            standing = bearing == "ledge" and ledge_clearance(scene, framing, relief.silhouette) < _CONTACT_PX
    elif item.inserted:
        relief, standing = _insert(relief, placed, item.on, usual=scene.usual_support)
    else:
        relief, standing = _find(relief, placed, item), True
    return relief, standing and not (any(item.velocity) or item.spin)


def _ground_row(
    scene: Scene, framing: Framing, silhouettes: Sequence[Silhouette], bearings: Sequence[Bearing | None]
) -> float:
    """The base of the largest thing known to stand on the floor."""
    every = list(zip(scene.objects, silhouettes, bearings, strict=True))
    unborne = [(item, silhouette) for item, silhouette, bearing in every if bearing is None]
    in_photo = [silhouette for item, silhouette in unborne if not item.inserted and item.on != "air"]
    if standing := (
        [silhouette for silhouette in in_photo if silhouette.root is None]
        or in_photo
        or [silhouette for _, silhouette, bearing in every if bearing == "afloat"]
        or [silhouette for item, silhouette in unborne if scene.support_of(item) == "floor"]
    ):
        row = max(standing, key=lambda silhouette: silhouette.area)
        while beneath := [other for other in standing if other.base[1] > row.base[1] and _rests_on(row, other)]:
            row = beneath[0]
        return float(row.base[1])
    return max(_EMPTY_FLOOR_ROW * framing.size[1], *(float(silhouette.base[1]) for silhouette in silhouettes))


def _rests_on(upper: Silhouette, lower: Silhouette) -> bool:
    return bool(lower.inside_at(upper.base[None] + (0, _CONTACT_PX))[0] > 0)


def _standing(relief: Relief) -> Relief | None:
    depth = relief.standing_depth()
    return (
        relief.at_depth(depth) if _STANDING_DEPTHS[0] < depth / relief.camera.distance_m < _STANDING_DEPTHS[1] else None
    )


def _find(relief: Relief, placed: Sequence[Relief], item: SceneObject) -> Relief:
    """A thing in the photo rests on what is right beneath it, or stands on the floor, or else hangs."""
    base = relief.silhouette.base[None]
    if item.on is None and not relief.lies_flat:
        for other in placed:
            if _rests_on(relief.silhouette, other.silhouette):
                depth = relief.depth * np.mean(other.surfaces(base)) / np.mean(relief.surfaces(base))
                return relief.at_depth(min(float(depth), relief.standing_depth()))
    standing = None if item.on == "air" else _standing(relief)
    return standing or relief.at_depth(min(_meeting_depth(relief, placed), relief.standing_depth()))


def _meeting_depth(relief: Relief, placed: Sequence[Relief]) -> float:
    """The depth that puts it in line with its neighbour, so that the two can meet. Beneath it counts as near."""
    if not placed:
        return relief.depth

    def apart(other: Relief) -> Floats:
        across, down = (other.silhouette.pixels - relief.silhouette.centre).T
        return np.asarray(np.hypot(across, np.where(down > 0, 0.3, 1) * down))

    neighbour = min(placed, key=lambda other: apart(other).min())
    nearest = neighbour.silhouette.pixels[np.argsort(apart(neighbour))[: 1 + len(neighbour.silhouette.pixels) // 20]]
    depths = np.mean(neighbour.surfaces(nearest), 0)
    if relief.camera.pitch > np.pi / 4:
        return float(depths.mean())
    return relief.depth * float(relief.camera.unproject(nearest, depths)[:, 2].mean() / relief.centre[2])


def _insert(relief: Relief, placed: Sequence[Relief], on: Support | None, *, usual: Support) -> tuple[Relief, bool]:
    """An inserted object's place, and whether it stands there."""
    relief = relief.at_depth(_meeting_depth(relief, placed))
    standing = relief.standing_depth() < relief.depth + relief.leeway or (
        (on or usual) == "floor" and _standing(relief) is not None
    )
    if standing:
        relief = relief.at_depth(relief.standing_depth())
        if on == "air" and usual == "floor":  # seen from above, its place in the picture does not say how high it is
            height = min(_DROP_RADII * relief.silhouette.widest * relief.metres_per_pixel, relief.camera.height_m / 2)
            relief, standing = relief.at_depth(relief.depth * (1 - height / relief.camera.height_m)), False
    clear = _clear_of(relief, placed)
    return clear, standing and clear is relief


def _clear_of(relief: Relief, placed: Sequence[Relief]) -> Relief:
    """Brought in front of whatever it would be too deep inside."""
    for other in sorted(placed, key=lambda other: -other.depth):
        pixels = relief.silhouette.pixels
        shared = pixels[other.silhouette.inside_at(pixels) > 0]
        (front, back), (other_front, other_back) = relief.surfaces(shared), other.surfaces(shared)
        clash = (np.minimum(back, other_back) > np.maximum(front, other_front)).sum() / len(pixels)
        if clash * relief.silhouette.area > _EASED_OVERLAP * min(relief.silhouette.area, other.silhouette.area):
            relief = relief.at_depth(relief.depth * float((other_front / back).min()))
    return relief
