"""Drives the splat kernels: Gaussians and the deformation of their body in, a picture with depth out."""

from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.media.splats import Gaussians
from pipelines.perception.lifting.camera import Camera
from pipelines.render.splats.harmonics import harmonics
from pipelines.render.splats.kernels import splat_kernels
from pipelines.render.splats.kernels.splat_kernels import TILE, UNSEEN, Blot, Carrier, Splat
from pipelines.taichi_runtime import ON_GPU, ti, to_device
from pipelines.window import Window

_CARRIERS_ACROSS = 56  # the solver's grid is several times coarser
_RUNS = 512 if ON_GPU else 16
_NEAREST = 0.02  # of the objects' distance


@dataclass(frozen=True, eq=False)
class Drawing:
    """As in `Layer`."""

    window: Window
    colour: Floats
    depth: Floats
    motion: Floats


class Cloud:
    """Gaussians in small groups, each of which deforms as its carrier does."""

    def __init__(self, gaussians: Gaussians, parts: Ints) -> None:
        """`parts` has one for each Gaussian. No group spans two."""
        centres = gaussians.centres
        cells = (centres - centres.min(0)) * (_CARRIERS_ACROSS / max(np.ptp(centres, axis=0).max(), 1e-6))
        groups, self.parts = grouped(cells.astype(int), parts)
        sums = np.stack([np.bincount(groups, column) for column in centres.T], 1)
        self.carriers = sums / np.bincount(groups)[:, None]
        """(m, 3) at rest."""
        order = np.argsort(groups, kind="stable")  # so that the kernel reads each carrier once
        gaussians, groups = gaussians[order], groups[order]
        self._count, self._terms, self._to_file = len(gaussians), gaussians.harmonics.shape[1], gaussians.to_file
        self._owners = to_device(groups.astype(np.int32))
        self._splats = to_device(
            Splat.rows(
                self._count,
                offset=gaussians.centres - self.carriers[groups],
                axes=gaussians.axes.reshape(-1, 9),
                colour=gaussians.colours,
                opacity=gaussians.opacities,
            )
        )
        self._harmonics = ti.ndarray(ti.math.vec3, gaussians.harmonics.shape[:2] if self._terms else (1, 1))
        if self._terms:
            self._harmonics.from_numpy(np.ascontiguousarray(gaussians.harmonics, np.float32))
        self._blots = to_device(Blot.rows(self._count))

    def draw(
        self,
        camera: Camera,
        clip: Window,
        pose: tuple[Floats, Floats],
        *,
        before: tuple[Floats, Floats] | None = None,
        gains: Floats | float = 1.0,
    ) -> Drawing:
        """A pose is the carriers' (m, 3) places in the world, and their (m, 3, 3) deformation gradients.

        A Gaussian's covariance Σ becomes F Σ Fᵀ. `gains` act on sRGB, and a negative one hides a carrier's Gaussians.
        """
        (places, gradients), before = pose, before or pose
        rays, to_picture = (places - camera.position).astype(np.float32), camera.to_picture.astype(np.float32)
        carriers = Carrier.rows(
            len(places),
            place=rays @ to_picture.T,
            slope=gradients.reshape(-1, 9) @ np.kron(to_picture.T, np.eye(3, dtype=np.float32)),
            moved=places - before[0],
            moved_slope=(gradients - before[1]).reshape(-1, 9),
            gain=gains,
        )
        basis = np.zeros((1, 1), np.float32)
        if self._terms:
            basis = harmonics(_turned_back(rays, gradients) @ self._to_file.T, self._terms)
        boxes, keys = np.empty((self._count, 4), np.int32), np.empty(self._count, np.int64)
        splat_kernels.project(
            *(self._splats, self._owners, self._harmonics, carriers, basis, self._terms),
            *(ti.math.vec4(*clip.box), _NEAREST * camera.distance_m, self._blots, boxes, keys),
        )
        keys.sort()
        order = keys[: keys.searchsorted(UNSEEN << 32)].astype(np.int32)
        window, sides = Window(), boxes.take(order, 0)
        if len(order):
            window = Window(
                *(int(pick(side)) for pick, side in zip((np.min, np.min, np.max, np.max), sides.T.copy(), strict=True))
            )
        colour, depth, motion = (np.zeros((*window.size[::-1], *more), np.float32) for more in ((4,), (), (3,)))
        if window:
            corner = ti.math.ivec2(window.left, window.top)
            lists, starts = _by_tile(order, sides, window)
            splat_kernels.blend(self._blots, boxes, lists, starts, corner, colour, depth, motion)
        return Drawing(window, colour, depth, motion)

    def draw_still(
        self, camera: Camera, clip: Window, linear: Floats, shift: Floats, *, gains: Floats | float = 1.0
    ) -> Drawing:
        gradients = np.tile(linear.astype(np.float32), (len(self.carriers), 1, 1))
        return self.draw(camera, clip, (self.carriers @ linear.T + shift, gradients), gains=gains)


def grouped(cells: Ints, parts: Ints) -> tuple[Ints, Ints]:
    """A number from 0 for each distinct pair of an (n, k) row of cells and a part, and each number's part."""
    rows = np.column_stack([cells, parts])
    _, firsts, groups = np.unique(
        np.ravel_multi_index(tuple(rows.T), rows.max(0) + 1), return_index=True, return_inverse=True
    )
    return groups, parts[firsts]


def cofactors(matrices: Floats) -> Floats:
    """(n, 3, 3) matrices that carry a normal times its area."""
    (a, b, c), (d, e, f), (g, h, i) = np.ascontiguousarray(matrices.transpose(1, 2, 0))
    rows = [(e * i - f * h, f * g - d * i, d * h - e * g), (c * h - b * i, a * i - c * g, b * g - a * h)]
    return np.array([*rows, (b * f - c * e, c * d - a * f, a * e - b * d)]).transpose(2, 0, 1)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.einsum("ni,ni->n", vectors, vectors) + 1e-36)[:, None])


def _turned_back(rays: Floats, gradients: Floats) -> Floats:
    """Unit rays as the body at rest sees them. Stretch bends Fᵀ and F⁻¹ opposite ways, so their mean is its turn."""
    gradients = gradients / max(np.abs(gradients).max(), 1e-30)
    inverses = cofactors(gradients)
    mirrored = np.sign(np.einsum("ni,ni->n", gradients[:, 0], inverses[:, 0]))[:, None]
    by_transpose, by_inverse = (unit(np.einsum("nij,ni->nj", each, rays)) for each in (gradients, inverses))
    return unit(by_transpose + mirrored * by_inverse)


def _by_tile(order: Ints, boxes: Ints, window: Window) -> tuple[Ints, Ints]:
    """Each tile's Gaussians in this order, tile after tile, and where each list starts. `boxes` are in that order."""
    corner = ti.math.ivec2(window.left, window.top)
    counts = np.zeros((_RUNS, *(-(-side // TILE) for side in window.size[::-1])), np.int32)
    splat_kernels.enlist(order, boxes, corner, counts, np.empty(1, np.int32), 0)
    starts = np.r_[0, counts.sum(0).cumsum()].astype(np.int32)
    cursors = starts[:-1].reshape(counts.shape[1:]) + counts.cumsum(0, dtype=np.int32) - counts
    lists = np.empty(starts[-1], np.int32)
    splat_kernels.enlist(order, boxes, corner, cursors, lists, 1)
    return lists, starts
