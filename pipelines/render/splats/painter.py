"""A 3D object as a layer of the picture."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pipelines.arrays import Floats, Ints, Mask
from pipelines.colour import GAMMA
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.masked import spread
from pipelines.perception.masks import size_of
from pipelines.perception.splats.relief import SplatRelief
from pipelines.physics.simulation import Simulation
from pipelines.physics.tables import Motion
from pipelines.render.actor import GAINS, inserted_light
from pipelines.render.layer import Layer
from pipelines.render.light import Light
from pipelines.render.mesh import Mesh
from pipelines.render.shadows import DISCS, Discs
from pipelines.render.splats.cloud import Cloud, cofactors, grouped, unit
from pipelines.render.splats.stills import filled_out
from pipelines.window import Window

_MOST_STRETCH = 2.5  # times the body's own growth; beyond it a Gaussian would be a needle
_FINE_DISCS = 4000


class SplatPainter:
    def __init__(self, index: int, figure: Figure, mesh: Mesh, simulation: Simulation, light: Light) -> None:
        """`figure` is the simulation's own, or that made smaller for a preview."""
        relief = figure.relief
        assert isinstance(relief, SplatRelief)
        self._index, self._figure, self._relief, self._simulation, self._light = (
            index,
            figure,
            relief,
            simulation,
            light,
        )
        sculpture = relief.sculpture
        self._cloud = cloud = Cloud(sculpture.gaussians, sculpture.part_at(sculpture.gaussians.centres))
        self._surface = _Surface(relief)
        carriers = relief.to_world(cloud.carriers)
        self._normals = relief.normals(carriers).astype(np.float32)
        self._own_light = inserted_light(self._coloured(1.0), mesh, light, self._normals)
        points = np.concatenate([carriers, self._surface.centres])
        self._skin = simulation.follow(index, points, points, np.r_[cloud.parts, self._surface.parts])
        self._pose: tuple[Floats, Floats] | None = None
        self._layer: Layer | None = None

    def layers(self, *, moved: bool) -> list[Layer]:
        """What has not begun to flow, as it is now. Its motion is that since the last call."""
        if self._layer and not moved:
            self._layer = replace(self._layer, motion=np.zeros_like(self._layer.motion))
        elif (motions := self._skin.motions()) is None:
            self._layer = None
        else:
            self._layer = self._drawn(motions)
        return [self._layer] if self._layer else []

    def pictured(self) -> Figure:
        """The figure with its colours at rest as its cut-out's, which is what flows out of it."""
        return self._coloured(self._gains(self._normals))

    def _gains(self, normals: Floats) -> Floats:
        return np.asarray(np.clip(self._light.on(normals) / self._own_light, *GAINS) ** (1 / GAMMA))

    def _coloured(self, gains: Floats | float) -> Figure:
        relief, cutout = self._relief, self._figure.cutout
        corner = np.array([cutout.left, cutout.top])
        window = Window.covering(np.r_[corner, corner + size_of(cutout.alpha)])
        drawing = self._cloud.draw_still(
            relief.camera, window, relief.linear, relief.to_world(np.zeros(3)), gains=gains
        )
        pixels = filled_out(drawing, window)
        colour = spread(pixels[..., :3], pixels[..., 3] > 0.5 * pixels[..., 3].max())
        return replace(self._figure, cutout=replace(cutout, colour=colour))

    def _drawn(self, motions: Floats) -> Layer:
        solid = np.ones(len(self._figure.item.materials), bool)
        for index, pour in self._simulation.pours:
            solid &= ~pour.parts if index == self._index else True
        camera, count = self._relief.camera, len(self._cloud.carriers)
        places, gradients = motions[:, Motion.position], bounded(motions[:, Motion.gradient].reshape(-1, 3, 3))
        areas = cofactors(gradients)
        gains = self._gains(unit(np.einsum("nij,nj->ni", areas[:count], self._normals)))
        to_rest = self._relief.linear.astype(np.float32)
        before, self._pose = (
            self._pose,
            (places[:count], (gradients[:count].reshape(-1, 3) @ to_rest).reshape(-1, 3, 3)),
        )
        drawing = self._cloud.draw(
            camera,
            Window(0, 0, *camera.size),
            self._pose,
            before=before,
            gains=np.where(solid[self._cloud.parts], gains, -1),
        )
        figures = np.full(drawing.depth.shape, self._index, np.uint8)
        discs = self._surface.discs(places[count:], areas[count:], solid)
        return Layer(drawing.window, drawing.colour, drawing.depth, figures, drawing.motion, *discs, replaces={})


def bounded(gradients: Floats) -> Floats:
    """(n, 3, 3) deformation gradients, with no stretch far beyond the usual one."""
    squares = np.einsum("nij,nij->n", gradients, gradients)
    most = _MOST_STRETCH * max(float(np.sqrt(np.median(squares) / 3)), 1)
    extreme = squares > most**2
    left, stretches, right = np.linalg.svd(gradients[extreme])
    gradients = gradients.copy()
    gradients[extreme] = left * np.minimum(stretches, most)[:, None] @ right
    return gradients


class _Surface:
    """The solid's surface as some thousands of discs, which gather into a few hundred."""

    def __init__(self, relief: SplatRelief) -> None:
        points, normals = relief.sculpture.filling.surface
        parts = relief.sculpture.part_at(points)
        points, normals = relief.to_world(points), normals @ relief.linear.T * (relief.depth * relief.pose.scale)
        gather, self.parts = _gathering(points, relief.normals(points), np.abs(normals).sum(), parts, _FINE_DISCS)
        self.centres, self._normals = gather @ points / gather.sum(1)[:, None], gather @ normals
        self._gather, self._coarse_parts = _gathering(
            self.centres, self._normals, np.abs(normals).sum(), self.parts, DISCS
        )

    def discs(self, centres: Floats, cofactors: Floats, solid: Mask) -> tuple[Discs, Discs]:
        """The coarse and the fine ones, of the `solid` parts."""
        normals, gather = np.einsum("nij,nj->ni", cofactors, self._normals), self._gather
        coarse, fine = solid[self._coarse_parts], solid[self.parts]
        middles = gather @ centres / gather.sum(1)[:, None]
        return Discs(middles[coarse], (gather @ normals)[coarse] + 1e-15), Discs(centres[fine], normals[fine])


def _gathering(points: Floats, normals: Floats, area: float, parts: Ints, count: int) -> tuple[sparse.csr_array, Ints]:
    """The matrix that sums points into about `count` patches, and each patch's part."""
    # The two sides of something thin stay apart, or their normals would cancel.
    axis = np.abs(normals).argmax(1)
    side = 2 * axis + (normals[np.arange(len(axis)), axis] > 0)
    cells = ((points - points.min(0)) // np.sqrt(2 * area / count)).astype(int)
    groups, parts = grouped(np.column_stack([cells, side]), parts)
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))), parts
