"""What the scene says holds and moves a body, from pixels into metres."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats
from pipelines.perception.lifting.camera import UP
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Setting, beside, point_on, slung
from pipelines.physics.model import VOXELS_PER_CELL, Body, Link
from pipelines.scene import Material, Scene

_ROOT_HEIGHT = 0.12  # of a plant
_HULL_DENSITY = 0.15  # of the water's
_RUMPLE = 0.02  # rad/s; a perfectly flat sheet would never buckle


def rig(body: Body, figure: Figure, scene: Scene, setting: Setting, *, held: bool) -> Body:
    item, camera = figure.item, setting.camera
    spin = np.radians(item.spin) / scene.speed * view_axis(figure)
    if figure.relief.shape == "sheet":
        spin = spin + _RUMPLE * np.array([1, 0.5, 0])
    facing = camera.forward if item.face_camera and body.facing is None else body.facing
    body = replace(
        body,
        grip=figure.route[0] if held and figure.route is not None else None,
        velocity=tuple(velocity_in_metres(figure, scene, setting, item.velocity)),
        spin=tuple(spin * (not figure.standing)),
        links=tuple(_links(body, figure, setting)),
        faces=camera.position if item.face_camera else None,
        # A door must be free to turn away from the camera.
        facing=None if any(len(hinge) == 2 for hinge in item.hinges) else facing,
    )
    body = replace(body, keeps_depth=body.keeps_depth and not body.links)
    if scene.wind and body.standing and not (body.cores or body.links or held):
        body = _rooted_if_plant(body)
    return body


def as_hull(material: Material, figure: Figure, setting: Setting) -> Material:
    """What stands on the water in the picture is taken to be hollow, unless it was given a density."""
    pool, relief = setting.pool, figure.relief
    if pool is None or material.density != Material.of(material.preset).density or not pool.covers(relief.centre):
        return material
    if abs(relief.lowest - pool.level) > 0.25 * (relief.centre[1] - relief.lowest):
        return material
    return material.model_copy(update={"density": min(material.density, _HULL_DENSITY * pool.water.density)})


def view_axis(figure: Figure) -> Floats:
    """A turn about this looks clockwise."""
    return -UP if figure.relief.lies_flat else figure.relief.camera.forward


def turn_of(figure: Figure, degrees: float) -> Rotation:
    return Rotation.from_rotvec(np.radians(degrees) * view_axis(figure))


def velocity_in_metres(
    figure: Figure, scene: Scene, setting: Setting, pixels_per_second: tuple[float, float]
) -> Floats:
    camera, centre = setting.camera, figure.relief.centre
    moment = 1e-2 / (np.hypot(*pixels_per_second) + 1)
    pixels = figure.relief.silhouette.centre + np.outer([0, moment * setting.framing.scale], pixels_per_second)
    ends = beside(figure, pixels)
    if scene.support_of(figure.item) == "floor" and centre[1] < 0.9 * camera.height_m:
        ends = camera.unproject(pixels, camera.level_depth(pixels, centre[1]))
    return np.asarray((ends[1] - ends[0]) / moment / scene.speed)


def _links(body: Body, figure: Figure, setting: Setting) -> list[Link]:
    item, to_result = figure.item, setting.framing.to_result
    pins = [point_on(figure, to_result(pin)) for pin in item.pins]
    for hinge in item.hinges:
        if len(hinge) == 1:
            middle, axis = point_on(figure, to_result(hinge[0])), view_axis(figure)
            half = 0.5 * body.size if body.flesh is None else 0.5 * float(-body.flesh.distance_at(middle[None])[0])
            pins += [middle - half * axis, middle + half * axis]
        elif body.flesh is None:
            pins += list(beside(figure, to_result(hinge)))
        else:  # flesh would sag between two pins
            ends = to_result(hinge)
            cell_px = body.flesh.voxel * VOXELS_PER_CELL / figure.relief.metres_per_pixel
            count = int(np.clip(np.linalg.norm(ends[1] - ends[0]) / cell_px / 1.5 + 2, 2, 40))
            pins += [point_on(figure, pixel) for pixel in np.linspace(ends[0], ends[1], count)]
    return [*(Link(pin, pin) for pin in pins), *(Link(*slung(figure, setting.framing, s)) for s in item.strings)]


def _rooted_if_plant(body: Body) -> Body:
    """A plant that nothing else holds grows from its lowest part, or the wind would roll it away."""
    flesh = body.flesh
    if flesh is None or any(material.preset != "foliage" for material in body.materials):
        return body
    heights = flesh.origin[1] + flesh.voxel * np.arange(flesh.distance.shape[1], dtype=np.float32)
    lowest, highest = heights[(flesh.distance < 0.5 * flesh.voxel).any((0, 2))][[0, -1]]
    above = (heights - lowest - max(_ROOT_HEIGHT * (highest - lowest), 3 * flesh.voxel))[:, None].astype(np.float32)
    root = replace(
        flesh, distance=np.maximum(flesh.distance, above), part=np.full_like(flesh.part, len(body.materials))
    )
    return replace(body, materials=(*body.materials, Material.of("fixed")), cores=(root,))
