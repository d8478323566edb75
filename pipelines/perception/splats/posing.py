"""Stands a 3D object upright in the world, where the scene's camera sees it at the size and place that were asked."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.perception.cutouts.cast import placement
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.silhouette import Silhouette
from pipelines.perception.splats.model import Model
from pipelines.perception.splats.relief import DepthMaps, Pose, SplatRelief, slopes_of
from pipelines.perception.splats.sculpture import Sculpture, sculpture_of
from pipelines.scene import Framing, Scene, SceneObject
from pipelines.window import Window

_ROUNDS = 12
_NEAREST = 0.3  # of its centre's depth
_BORDER = 4


def posed(
    scene: Scene, framing: Framing, item: SceneObject, model: Model, camera: Camera
) -> tuple[Cutout, SplatRelief]:
    """What the camera sees of its solid, in one colour, and that solid at the objects' distance."""
    sculpture = sculpture_of(model)
    pose = _fitted(sculpture, item, camera, *placement(item, framing))
    maps = DepthMaps.of(sculpture, pose, camera)
    seen = camera.project(camera.position + pose.of(sculpture.filling.surface[0]))[0]
    border = _BORDER + 2 * maps.step * camera.focal_px
    window = Window.covering(np.r_[seen.min(0) - border, seen.max(0) + border])
    pixels = np.stack(np.meshgrid(*map(np.arange, window.size)), -1) + window.box[:2] + 0.5
    alpha = maps.coverage_at(slopes_of(pixels, camera), pixel=1 / camera.focal_px)
    parts = np.zeros(alpha.shape, np.uint8)
    if model.parts is not None:
        # A ray may pass through several parts. Each pixel names one of them by chance, so that sums over pixels
        # give every part its volume and its bounds, even a part that is hidden.
        depths = np.random.default_rng(0).uniform(*np.sort(maps.depths_at(slopes_of(pixels, camera)), 0))
        parts[:] = sculpture.part_at(
            (camera.rays(pixels) * depths[..., None] - pose.shift) @ np.linalg.inv(pose.linear).T
        )
    colour = np.broadcast_to(sculpture.own.colours.mean(0).clip(0, 1), (*alpha.shape, 3)).astype(np.float32)
    cutout = Cutout(window.left, window.top, colour, alpha, parts, model)
    return cutout, SplatRelief(
        camera, Silhouette.of(cutout), scene.shape_of(item), camera.distance_m, sculpture, pose, maps
    )


def _fitted(sculpture: Sculpture, item: SceneObject, camera: Camera, at: Floats, width: float) -> Pose:
    centre = sculpture.filling.centre
    mirror = np.diag([-1.0 if item.flip else 1.0, 1, 1])
    offsets = (sculpture.filling.surface[0] - centre) @ mirror
    largest = (1 - _NEAREST) / float(np.max(-offsets @ camera.forward))
    scale, aim, spans = min(width / camera.focal_px / float(np.ptp(offsets[:, 0])), largest), at, np.zeros(2)
    for _ in range(_ROUNDS):
        pixels = camera.project(camera.unproject(aim, 1) + scale * offsets)[0]
        spans = np.ptp(pixels, axis=0)
        aim = aim + 0.7 * (at - pixels.min(0) - spans / 2)
        scale = min(scale * float(width / spans[0]) ** 0.7, largest)
    if spans[0] < 0.9 * width:
        raise InputError(
            f"{item.name!r}: at this width it would reach the camera; give less, or turn it with orientation.yaw"
        )
    turn, pivot = Rotation.from_rotvec(np.radians(item.rotation) * camera.forward).as_matrix(), camera.rays(at)
    pose = Pose(scale * turn @ mirror, np.zeros(3))
    return replace(pose, shift=pivot + turn @ (camera.rays(aim) - pivot) - pose.of(centre))
