"""From a figure to what the solver simulates: which parts are rigid cores and which flesh, and how finely."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints, Mask
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.relief import Relief
from pipelines.physics.model import FLOWING, GRAVITY, VOXELS_PER_CELL, Body, Volume, yield_stress
from pipelines.physics.stability import steppable
from pipelines.scene import Material
from pipelines.scene.material import HARD

_CORE_VOXELS = 72  # along its longest side
_FULL_CELLS = 350  # the cells that a bulky body's flesh fills
_DENTED_CELLS = 1000  # a dent is local, and needs more
_SHEET_CELLS = 700
_SILHOUETTE_CELLS = 260  # the cells that a thin body's flesh covers in the picture
_MOST_CELLS_ACROSS = 48
_LEAST_VOXEL_PX = 1.0
_JOINT_CELLS = 1.25  # how far flesh reaches into a core
_ROLLING_RESISTANCE = (0.2, 0.01)  # of anything else, and of a ball
_YIELD_STRAIN = 0.025  # what springs back of a dent
_CLOTH_STRETCH = 0.03  # under its own weight
RIGID_WAVE_SPEED = 100.0  # m/s; at the speeds that things have in a picture, anything stiffer gives less than a pixel

Shapes = dict[tuple[tuple[str, bool], ...], tuple[tuple[Volume, ...], Volume | None]]
"""One figure's cores and flesh, by each part's kind and whether it is present."""


def build_body(
    figure: Figure, wanted: Sequence[Material], present: Mask, *, shortest_substep: float, shapes: Shapes
) -> Body:
    """The `present` parts as a body. Its materials are the nearest to those wanted that `shortest_substep` can step.

    Its shape is taken from `shapes`, or added to them.
    """
    relief, size = figure.relief, size_of(figure)
    materials = [_as_solid(material, size) for material in wanted]
    key = tuple((material.kind, bool(here)) for material, here in zip(materials, present, strict=True))
    if key not in shapes:
        shapes[key] = _shape(relief, materials, present)
    cores, flesh = shapes[key]
    if flesh is not None:
        cell = flesh.voxel * VOXELS_PER_CELL
        materials = [m if m.kind in HARD else steppable(m, cell, shortest_substep) for m in materials]
    facing = {"round": relief.camera.forward, "flat": relief.normal}.get(relief.shape)
    return Body(
        tuple(materials),
        cores=cores,
        flesh=flesh,
        standing=figure.standing,
        flat_base=relief.shape == "round",
        facing=facing,
        rolling_resistance=_ROLLING_RESISTANCE[relief.shape == "ball"],
        keeps_depth=not figure.standing and relief.camera.pitch < math.pi / 4 and not _changes_depth(figure),
        size=size,
    )


def _shape(relief: Relief, materials: Sequence[Material], present: Mask) -> tuple[tuple[Volume, ...], Volume | None]:
    soft = np.array([material.kind not in HARD for material in materials]) & present
    pixels = np.concatenate([relief.silhouette.pixels, relief.silhouette.outline])
    pixels = pixels[present[relief.silhouette.part_at(pixels)]]
    in_flesh = soft[relief.silhouette.part_at(pixels)]
    cores: tuple[Volume, ...] = ()
    flesh = None
    if not in_flesh.all():
        lower, upper = bounds(relief, pixels[~in_flesh])
        voxel = max((upper - lower).max() / _CORE_VOXELS, _LEAST_VOXEL_PX * relief.metres_per_pixel)
        if relief.shape in {"flat", "sheet"}:
            voxel = min(voxel, max((upper - lower).min() / 3, voxel / 3))
        whole = Volume.sample(relief.sample, lower, upper, voxel)
        hard = present & ~soft
        cores = (
            _cores(whole, hard) if in_flesh.any() or not present.all() else (_trimmed(whole, hard[whole.part], None),)
        )
    if in_flesh.any():
        flesh = _flesh(relief, materials, soft, present, pixels[in_flesh], joined=bool(cores))
    return cores, flesh


def size_of(figure: Figure) -> float:
    """Its longer side in the picture, in metres."""
    return float(figure.relief.silhouette.extent.max()) * figure.relief.metres_per_pixel


def volume_of(relief: Relief, parts: Mask) -> float:
    """Of these parts, in m³."""
    pixels = relief.silhouette.pixels
    front, back = relief.surfaces(pixels)
    thickness = ((back - front) * parts[relief.silhouette.part_at(pixels)]).mean()
    return float(relief.silhouette.area * relief.metres_per_pixel**2 * thickness)


def _flesh(
    relief: Relief, materials: Sequence[Material], soft: Mask, present: Mask, pixels: Floats, *, joined: bool
) -> Volume:
    kinds = {material.kind for material, is_soft in zip(materials, soft, strict=True) if is_soft}
    cell = _cell(relief, soft, pixels, _DENTED_CELLS if "plastic" in kinds else _FULL_CELLS)
    reach = _JOINT_CELLS * cell if joined else 0
    lower, upper = bounds(relief, pixels)
    lower, upper, shape = lower - reach, upper + reach, relief.sample
    if relief.shape == "sheet":
        # One layer of cells, half filled: the thinnest thing that the grid can bend.
        across = np.abs(relief.normal).argmax()
        lower[across], upper[across] = relief.centre[across] + np.array([-0.5, 0.5]) * cell

        def shape(points: Floats) -> tuple[Floats, Ints]:
            off = (points - relief.centre) @ relief.normal
            where = relief.camera.project(points - off[..., None] * relief.normal)[0]
            edge = -relief.silhouette.inside_at(where) * relief.metres_per_pixel
            return np.maximum(edge, np.abs(off) - cell / 4), relief.silhouette.part_at(where)

    whole = Volume.sample(shape, lower, upper, cell / VOXELS_PER_CELL)
    if not present.all():
        whole = _trimmed(whole, present[whole.part], 0)
    return _trimmed(whole, soft[whole.part], reach or None)


def _changes_depth(figure: Figure) -> bool:
    return figure.route is not None and bool(np.ptp(figure.route[:, 2]) > figure.relief.metres_per_pixel)


def _as_solid(material: Material, size: float) -> Material:
    """Rigid if it would not give visibly, or is yet to flow; no stiffer than can be seen if it dents or drapes."""
    stiffness = material.youngs_modulus
    if material.kind in FLOWING or (material.kind == "elastic" and stiffness > material.density * RIGID_WAVE_SPEED**2):
        return material.model_copy(update={"preset": "rigid"})
    if material.kind == "plastic":
        stiffness = min(stiffness, max(yield_stress(material, size), 1) / _YIELD_STRAIN)
    elif material.kind == "cloth":
        stiffness = min(stiffness, material.density * GRAVITY * size / _CLOTH_STRETCH)
    return material.model_copy(update={"youngs_modulus": stiffness})


def bounds(relief: Relief, pixels: Floats) -> tuple[Floats, Floats]:
    points = np.concatenate([relief.camera.unproject(pixels, depths) for depths in relief.surfaces(pixels)])
    return points.min(0), points.max(0)


def _cell(relief: Relief, soft: Mask, flesh_pixels: Floats, full_cells: int) -> float:
    """The grid spacing in metres: coarse, since the picture's detail rides on the surface and not on the particles."""
    area_px = relief.silhouette.area * soft[relief.silhouette.part_at(relief.silhouette.pixels)].mean()
    volume_px = volume_of(relief, soft) / relief.metres_per_pixel**3
    cell_px = max(
        math.sqrt(area_px / _SHEET_CELLS) if relief.shape == "sheet" else (volume_px / full_cells) ** (1 / 3),
        min(math.sqrt(area_px / _SILHOUETTE_CELLS * _FULL_CELLS / full_cells), 2 * volume_px / max(area_px, 1)),
        np.ptp(flesh_pixels, axis=0).max() / _MOST_CELLS_ACROSS,
        _LEAST_VOXEL_PX * VOXELS_PER_CELL,
    )
    return float(cell_px * relief.metres_per_pixel)


def _cores(whole: Volume, hard: Mask) -> tuple[Volume, ...]:
    """Hard parts that touch are one core; flesh between them lets them move apart."""
    thinnest = whole.distance[hard[whole.part]].min(initial=np.inf)
    islands = ndimage.label(
        (whole.distance < max(0.5 * whole.voxel, 1.01 * thinnest)) & hard[whole.part], np.ones((3, 3, 3))
    )[0]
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
