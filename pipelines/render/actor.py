"""A figure as it is drawn: its vertices' places and light, and how far it has left its photographed pose."""

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.colour import GAMMA
from pipelines.perception.lifting.placing import Figure
from pipelines.render.backdrop import fixed_parts
from pipelines.render.light import Light, shading_slope
from pipelines.render.mesh import Mesh
from pipelines.render.raster_kernels import Vertex
from pipelines.render.shadows import Clusters, Discs, spreading
from pipelines.window import Window

_STILL_PX = 0.25  # a figure that has moved less than this still shows as the photo's own pixels
_UNCOVERED_PX = 1.5
# In its widest radii: lifted, or turned and bent, this much, a figure no longer fits its photographed shadow.
_LIFTED, _UNLIKE = 0.25, 0.8
_RELIGHTING = 0.6  # how far an inserted object's shading is moved from its own picture's light to the scene's
GAINS = (0.3, 1.8)  # limits of the change in linear light from turning
_UNSEEN_GAIN = 0.002
_MOST_UNSHADING = 1.2  # how much brighter a surface may get when a neighbour that shaded it in the photo leaves
_RAKING = 0.9  # cloth shows its folds as if part of the light came from the side


def inserted_light(figure: Figure, mesh: Mesh, light: Light, normals: Floats) -> Floats:
    """The light that an inserted figure's colours are taken to have at these normals, so that it is partly relit."""
    front, own = mesh.normals[: len(mesh.points) // 2], light.on(normals)
    had = np.exp((normals - front.mean(0)) @ shading_slope(figure, mesh))
    return np.asarray(own / (own / light.on(front).mean() / had) ** _RELIGHTING, np.float32)


class Actor:
    def __init__(self, figure: Figure, mesh: Mesh, rows: Floats, light: Light) -> None:
        self.figure = figure
        self._mesh, self._rows, self._light = mesh, rows, light
        self._clusters = Clusters(mesh)
        self._fixed = fixed_parts(figure)[mesh.parts] & (not figure.item.inserted)
        self.anchored = bool(self._fixed.any())
        """Part of it is fixed in the photo, so it keeps the shadow that it has there."""
        self.moved = float(figure.item.inserted)
        """From 0 while it is as in the photo to 1 once it has left; it never goes back."""
        self._rest_discs = self._clusters.discs(mesh.points, mesh.normals)[0]
        self.photographed_light: Floats = np.ones(len(self._rest_discs.centres))
        """The share of light that its neighbours in the photo left on each disc."""
        front = slice(0, len(mesh.points) // 2)
        self._own_light = self._light_on(mesh.normals)
        if figure.relief.shape == "sheet":  # its back shows its front's colours, which were lit as the front was
            self._own_light = np.tile(self._own_light[front], 2)
        elif figure.item.inserted:
            self._own_light = inserted_light(figure, mesh, light, mesh.normals)
        self._unmoved = np.zeros(len(mesh.points))
        self.replaced = np.zeros(len(mesh.points), bool)
        """The vertices for which a layer stands."""
        self._kept_discs = np.ones(len(self._rest_discs.centres), bool)
        self._growth = 1.0
        self._given: Floats = np.empty((0, 3))
        self.pose(mesh.points, mesh.normals)

    def replace(self, parts: Mask | None) -> None:
        """Leave these parts to a layer, from the next pose on."""
        if parts is None and not self.replaced.any():
            return
        replaced = np.zeros_like(self.replaced) if parts is None else parts[self._mesh.parts]
        if not np.array_equal(replaced, self.replaced):
            self.replaced, self._kept_discs = replaced, ~self._clusters.mostly(replaced)
            self.cut_loose()

    def pose(self, points: Floats, normals: Floats) -> bool:
        """Returns whether that changed anything."""
        if points is self._given or np.array_equal(points, self._given):
            return False
        relief, camera = self.figure.relief, self.figure.relief.camera
        self._given, whole = points, not self.replaced.any()
        if not whole:
            points = np.where(self.replaced[:, None], self._mesh.points, points)
            normals = np.where(self.replaced[:, None], 0, normals)
        self._points, self._normals = points, normals
        self._shade: Floats | None = None
        discs, growth = self._clusters.discs(points, normals)
        self.discs = Discs(discs.centres[self._kept_discs], discs.normals[self._kept_discs])
        self._turning = np.clip(self._light_on(normals) / self._own_light, *GAINS)
        if self.moved < 1:
            travel_px = float(np.abs(points - self._mesh.points).max()) / relief.metres_per_pixel - _STILL_PX
            self.moved = max(self.moved, min(travel_px / _UNCOVERED_PX, 1))
            self._unmoved = np.where(self._fixed, 1, 1 - self.moved)
        self._pixels, depths = camera.project(points)
        self.extent = Window.spanning(self._pixels if whole else self._pixels[~self.replaced], camera.size)
        rows = self._rows
        rows[:, Vertex.pixel], rows[:, Vertex.position] = self._pixels, points
        rows[:, Vertex.nearness] = ((depths > 0.02 * camera.distance_m) & ~self.replaced) / np.maximum(depths, 1e-6)
        rows[:, Vertex.unmoved] = self._unmoved
        if abs(growth - self._growth) > 0.02 * self._growth:  # so that the fringe of an enlarged body is not torn
            self._growth, rows[:, Vertex.rest] = growth, self._mesh.points * max(growth, 1) ** 0.5
        return True

    def shade(self, light_on_discs: Floats) -> None:
        """Light it, and find `window`: the part of it that no longer looks as the photo does."""
        if self._shade is not None and np.array_equal(light_on_discs, self._shade):
            return
        self._shade = light_on_discs
        light = np.ones(len(self._kept_discs))
        light[self._kept_discs] = np.minimum(
            light_on_discs / self.photographed_light[self._kept_discs], _MOST_UNSHADING
        )
        gain = (self._turning * self._clusters.to_vertices(light)) ** np.float32(1 / GAMMA)
        self._rows[:, Vertex.gain] = gain
        changed = ((self._unmoved < 1) | (np.abs(gain - 1) > _UNSEEN_GAIN)) & ~self.replaced
        self.window = Window.spanning(self._pixels.compress(changed, 0), self.figure.relief.camera.size)

    def cut_loose(self) -> None:
        """Draw it from its cut-out from now on, even where it has not moved."""
        self.moved, self._unmoved = 1.0, self._fixed.astype(float)
        self._given = np.empty((0, 3))

    @property
    def posed(self) -> tuple[Floats, Floats]:
        return self._points, self._normals

    def surface(self) -> Discs:
        return Discs(self._points, self._normals * (self._growth * self._clusters.vertex_areas))

    def photographed_light_at(self, points: Floats) -> Floats:
        return np.asarray(spreading(self._rest_discs.centres, points) @ self.photographed_light)

    def _light_on(self, normals: Floats) -> Floats:
        if self.figure.relief.shape != "sheet":
            return self._light.on(normals)
        camera = self.figure.relief.camera
        side = np.array([1 if self._light.direction[0] > 0 else -1, 0, 0]) - 0.5 * camera.forward
        return np.asarray(self._light.on(normals) * np.exp(normals @ (_RAKING * side).astype(normals.dtype)))

    def slide(self) -> tuple[float, Floats, float]:
        """Its motion along the floor as a scale and a shift in the picture, and from 0 to 1 how well that fits it."""
        relief, camera = self.figure.relief, self.figure.relief.camera
        moves = self.discs.centres - self._rest_discs.centres
        along_floor = moves.mean(0) * (1, 0, 1)
        misfit_px = np.sqrt(((moves - along_floor) ** 2).sum(1).mean()) / relief.metres_per_pixel
        lift_px = float(self._points[:, 1].min() - self._mesh.points[:, 1].min()) / relief.metres_per_pixel
        fit = float(np.clip(1 - max(lift_px / _LIFTED, misfit_px / _UNLIKE) / relief.silhouette.widest, 0, 1))
        foot = relief.centre * (1, 0, 1)
        (before, after), (depth_before, depth_after) = camera.project(np.stack([foot, foot + along_floor]))
        scale = float(depth_before / max(depth_after, 0.1 * depth_before))
        return scale, after - scale * before, fit * fit * (3 - 2 * fit)


class StandIn(Actor):
    """For a figure that a layer always draws. Its mesh is neither seen nor casts, and only carries its landmarks."""

    def __init__(self, figure: Figure, mesh: Mesh, rows: Floats, light: Light) -> None:
        super().__init__(figure, mesh, rows, light)
        self.discs, self.window, self.extent = Discs(np.empty((0, 3)), np.empty((0, 3))), Window(), Window()

    def pose(self, points: Floats, normals: Floats) -> bool:
        self._points, self._normals = points, normals
        return False

    def shade(self, light_on_discs: Floats) -> None:
        pass

    def surface(self) -> Discs:
        return self.discs

    def slide(self) -> tuple[float, Floats, float]:
        return 1.0, np.zeros(2), 0.0
