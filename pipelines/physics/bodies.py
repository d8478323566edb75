"""From a figure to what the solver simulates: which parts are rigid cores and which flesh, and how finely."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Mask
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.relief import Relief
from pipelines.physics.model import VOXELS_PER_CELL, Body, Volume
from pipelines.physics.stability import steppable
from pipelines.scene import Material

_CORE_VOXELS = 72  # along its longest side
_FULL_CELLS = 350  # the cells that a bulky body's flesh fills
_SILHOUETTE_CELLS = 260  # the cells that a thin body's flesh covers in the picture
_MOST_CELLS_ACROSS = 48
_LEAST_VOXEL_PX = 1.0
_JOINT_CELLS = 1.25  # how far flesh reaches into a core
_ROLLING_RESISTANCE = {"round": 0.2, "flat": 0.2, "sheet": 0.2, "ball": 0.01}
_RIGID_WAVE_SPEED = 100.0  # m/s; at the speeds that things have in a picture, anything stiffer gives less than a pixel


def build_body(figure: Figure, *, shortest_substep: float) -> tuple[Body, list[str]]:
    """The body, and a sentence for each material that had to be changed to be stable with `shortest_substep`."""
    relief, item = figure.relief, figure.item
    materials = [_rigid_if_stiff(material) for material in item.materials]
    soft = np.array([material.kind == "elastic" for material in materials])
    pixels = np.concatenate([relief.silhouette.pixels, relief.silhouette.outline])
    in_flesh = soft[relief.silhouette.part_at(pixels)]
    cores: tuple[Volume, ...] = ()
    flesh = None
    if not in_flesh.all():
        lower, upper = _bounds(relief, pixels[~in_flesh])
        voxel = max((upper - lower).max() / _CORE_VOXELS, _LEAST_VOXEL_PX * relief.metres_per_pixel)
        if relief.shape == "flat":
            voxel = min(voxel, max((upper - lower).min() / 3, voxel / 3))
        whole = Volume.sample(relief.sample, lower, upper, voxel)
        cores = _cores(whole, soft) if in_flesh.any() else (_trimmed(whole, ~soft[whole.part], None),)
    if in_flesh.any():
        cell = _cell(relief, soft, pixels[in_flesh])
        reach = _JOINT_CELLS * cell if cores else 0
        lower, upper = _bounds(relief, pixels[in_flesh])
        whole = Volume.sample(relief.sample, lower - reach, upper + reach, cell / VOXELS_PER_CELL)
        flesh = _trimmed(whole, soft[whole.part], reach or None)
        materials = [steppable(m, cell, shortest_substep) if m.kind == "elastic" else m for m in materials]
    facing = {"round": relief.camera.forward, "flat": relief.normal, "sheet": None, "ball": None}[relief.shape]
    body = Body(
        tuple(materials),
        cores=cores,
        flesh=flesh,
        grip=None if figure.route is None else figure.route[0],
        standing=figure.standing,
        flat_base=relief.shape == "round",
        facing=facing,
        rolling_resistance=_ROLLING_RESISTANCE[relief.shape],
        keeps_depth=not figure.standing and relief.camera.pitch < math.pi / 4 and not _changes_depth(figure),
    )
    names = [f"{item.name}, {part.name}" for part in item.parts] or [item.name]
    return body, [
        _change(name, *pair) for name, *pair in zip(names, item.materials, materials, strict=True) if pair[0] != pair[1]
    ]


def _changes_depth(figure: Figure) -> bool:
    return figure.route is not None and bool(np.ptp(figure.route[:, 2]) > figure.relief.metres_per_pixel)


def _rigid_if_stiff(material: Material) -> Material:
    if material.kind == "elastic" and math.sqrt(material.youngs_modulus / material.density) > _RIGID_WAVE_SPEED:
        return material.model_copy(update={"preset": "rigid"})
    return material


def _change(name: str, wanted: Material, used: Material) -> str:
    if used.kind != wanted.kind:
        return f"{name}: too stiff to deform visibly, so it was simulated as rigid"
    return (
        f"{name}: too stiff for its size, so it was simulated with E = {used.youngs_modulus:.3g} Pa "
        f"and ν = {used.poisson_ratio:.3f}"
    )


def _bounds(relief: Relief, pixels: Floats) -> tuple[Floats, Floats]:
    points = np.concatenate([relief.camera.unproject(pixels, depths) for depths in relief.surfaces(pixels)])
    return points.min(0), points.max(0)


def _cell(relief: Relief, soft: Mask, flesh_pixels: Floats) -> float:
    """The grid spacing in metres: coarse, since the picture's detail rides on the surface and not on the particles."""
    pixels = relief.silhouette.pixels
    front, back = relief.surfaces(pixels)
    in_flesh = soft[relief.silhouette.part_at(pixels)]
    area_px = relief.silhouette.area * in_flesh.mean()
    volume_px = relief.silhouette.area * ((back - front) * in_flesh).mean() / relief.metres_per_pixel
    cell_px = max(
        (volume_px / _FULL_CELLS) ** (1 / 3),
        min(math.sqrt(area_px / _SILHOUETTE_CELLS), 2 * volume_px / max(area_px, 1)),
        np.ptp(flesh_pixels, axis=0).max() / _MOST_CELLS_ACROSS,
        _LEAST_VOXEL_PX * VOXELS_PER_CELL,
    )
    return float(cell_px * relief.metres_per_pixel)


def _cores(whole: Volume, soft: Mask) -> tuple[Volume, ...]:
    """Hard parts that touch are one core; flesh between them lets them move apart."""
    islands = ndimage.label((whole.distance < 0.5 * whole.voxel) & ~soft[whole.part], np.ones((3, 3, 3)))[0]
    sizes = np.bincount(islands.ravel())[1:]
    return tuple(
        _trimmed(whole, islands == 1 + n, 0.5 * whole.voxel) for n in np.flatnonzero(sizes > 0.01 * sizes.sum())
    )


def _trimmed(whole: Volume, keep: Mask, reach: float | None) -> Volume:
    """Only what is kept and what lies within `reach` of it, which is then made of the nearest kept part."""
    # Something thinner than a voxel is thickened until the lattice can hold it.
    distance = whole.distance - max(0.0, float(whole.distance[keep].min()) + 0.25 * whole.voxel)
    if keep.all():
        return replace(whole, distance=distance)
    seeds = keep & (distance < 0.5 * whole.voxel)
    apart, nearest = ndimage.distance_transform_edt(~seeds, whole.voxel, return_indices=True)
    if reach is not None:
        distance = np.maximum(distance, apart - reach - 0.5 * whole.voxel).astype(np.float32)
    return replace(whole, distance=distance, part=whole.part[tuple(nearest)])
