"""Where each object is in depth, and where the floor is, inferred from where things stand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.relief import Relief
from pipelines.perception.lifting.silhouette import Silhouette
from pipelines.scene import Framing, Scene, SceneObject
from pipelines.scene.fields import Support

_EMPTY_FLOOR_ROW = 0.85  # of the height: the floor of a picture in which nothing is selected
_STANDING_DEPTHS = (0.3, 3.0)  # of the objects' distance; a thing that would stand outside them hangs instead
_EASED_OVERLAP = 0.1  # of the smaller body; the solver eases this much apart, and more puts one in front
_PATH_DEPTHS = (0.25, 8.0)  # of the depth at which the path starts
_DROP_RADII = 5
_CONTACT_PX = 3.0


@dataclass(frozen=True)
class Figure:
    """An object in its place."""

    item: SceneObject
    cutout: Cutout
    relief: Relief
    standing: bool
    """It is at rest at the start; otherwise it falls."""
    route: Floats | None
    """(frames, 3) where its grip is in each frame, for as long as it is held."""


def stage(scene: Scene, framing: Framing, cutouts: Sequence[Cutout]) -> tuple[Camera, list[Figure]]:
    """The camera, and a figure for each of the scene's objects."""
    silhouettes = [Silhouette.of(cutout) for cutout in cutouts]
    camera = Camera.infer(scene, framing, _ground_row(scene, framing, silhouettes))
    figures: dict[int, Figure] = {}
    # What is in the photo comes first, and what is low before what may rest on it.
    order = sorted(range(len(cutouts)), key=lambda n: (scene.objects[n].inserted, -silhouettes[n].base[1], n))
    for index in order:
        item, placed = scene.objects[index], [figure.relief for figure in figures.values()]
        relief = Relief(camera, silhouettes[index], scene.shape_of(item), camera.distance_m)
        if item.inserted:
            relief, standing = _insert(relief, placed, item.on, usual=scene.usual_support)
        else:
            relief, standing = _find(relief, placed, item), True
        figures[index] = Figure(item, cutouts[index], relief, standing, _route(scene, framing, item, relief))
    return camera, [figures[index] for index in range(len(cutouts))]


def _ground_row(scene: Scene, framing: Framing, silhouettes: Sequence[Silhouette]) -> float:
    """The base of the largest thing known to stand on the floor."""
    pairs = list(zip(scene.objects, silhouettes, strict=True))
    in_photo = [silhouette for item, silhouette in pairs if not item.inserted and item.on != "air"]
    if standing := in_photo or [silhouette for item, silhouette in pairs if scene.support_of(item) == "floor"]:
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
    # A base that is nearly on the floor was meant to be on it.
    leeway = 0.5 * relief.silhouette.widest * relief.metres_per_pixel
    standing = relief.standing_depth() < relief.depth + leeway or (
        (on or usual) == "floor" and _standing(relief) is not None
    )
    if standing:
        relief = relief.at_depth(relief.standing_depth())
        if on == "air" and usual == "floor":  # seen from above, its place in the picture does not say how high it is
            height = min(_DROP_RADII * relief.silhouette.widest * relief.metres_per_pixel, relief.camera.height_m / 2)
            relief, standing = relief.at_depth(relief.depth * (1 - height / relief.camera.height_m)), False
    for other in sorted(placed, key=lambda other: -other.depth):
        pixels = relief.silhouette.pixels
        shared = pixels[other.silhouette.inside_at(pixels) > 0]
        (front, back), (other_front, other_back) = relief.surfaces(shared), other.surfaces(shared)
        clash = (np.minimum(back, other_back) > np.maximum(front, other_front)).sum() / len(pixels)
        if clash * relief.silhouette.area > _EASED_OVERLAP * min(relief.silhouette.area, other.silhouette.area):
            relief, standing = relief.at_depth(relief.depth * float((other_front / back).min())), False
    return relief, standing


def _route(scene: Scene, framing: Framing, item: SceneObject, relief: Relief) -> Floats | None:
    """The path in 3D. In the picture it is followed exactly; only its depth is inferred."""
    path = scene.timed_path(item)
    if path is None:
        return None
    frames = scene.frames
    if item.after == "release":
        frames = min(frames, math.ceil(path[-1, 0] * scene.fps - 1e-6) + 1)
        if len(path) > 1:  # the grip goes on to the next whole frame, so that it lets go at the path's last speed
            path = np.vstack([path, path[-1] + (path[-1] - path[-2]) / (path[-1, 0] - path[-2, 0]) / scene.fps])
    times = np.arange(frames) / scene.fps
    pixels = framing.to_result(np.stack([np.interp(times, path[:, 0], path[:, axis]) for axis in (1, 2)], 1))
    camera = relief.camera
    depth = float(np.mean(relief.surfaces(pixels[:1])))
    grip = camera.unproject(pixels[0], depth)
    # `lowest` is the grip's height with the body on the floor. Seen from below that, a level path has no depth.
    lowest = grip[1] - relief.lowest
    if scene.support_of(item) == "floor" and grip[1] < 0.9 * camera.height_m:
        depths = camera.level_depth(pixels, grip[1])
    else:
        upright = np.array([0.0, 0.0, 1.0]) if camera.pitch < np.pi / 4 else camera.forward
        depths = camera.plane_depth(pixels, grip, upright)
        if lowest < camera.height_m:
            depths = np.minimum(depths, camera.level_depth(pixels, lowest))
    return camera.unproject(pixels, np.clip(depths, _PATH_DEPTHS[0] * depth, _PATH_DEPTHS[1] * depth))
