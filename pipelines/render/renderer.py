"""One frame: the backdrop, the shadows on it, and the bodies over both."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.render import raster_kernels
from pipelines.render.actor import Actor
from pipelines.render.backdrop import Backdrop
from pipelines.render.light import Light
from pipelines.render.mesh import Mesh
from pipelines.render.raster_kernels import SAMPLES, Canvas, Vertex
from pipelines.render.shadows import Floor, MutualShade
from pipelines.taichi_runtime import start, ti, to_device
from pipelines.window import Window

_MOST_UNSHADING = 1.2  # how much brighter a surface may get when a neighbour that shaded it in the photo leaves


class Renderer:
    def __init__(self, photo: Pixels, camera: Camera, figures: Sequence[Figure], backdrop: Backdrop) -> None:
        start()
        self.meshes = [Mesh.of(figure) for figure in figures]
        self._backdrop, self._floor = backdrop, Floor(camera, photo)
        pairs = list(zip(figures, self.meshes, strict=True))
        seen = [(f, mesh, backdrop.old_shadows.get(n)) for n, (f, mesh) in enumerate(pairs) if not f.item.inserted]
        self._light = Light.estimate(camera, seen)

        rows = [Vertex.rows(len(mesh.points), rest=mesh.points, texel=mesh.texels) for mesh in self.meshes]
        firsts = np.cumsum([0, *map(len, rows)])
        self._vertices = np.concatenate(rows)
        self._actors = [
            Actor(*pair, self._vertices[firsts[n] : firsts[n + 1]], self._light) for n, pair in enumerate(pairs)
        ]
        photographed = [actor for actor in self._actors if not actor.figure.item.inserted]
        self._mutual_shade = MutualShade(self._light)
        lights = self._mutual_shade.light_on([actor.discs for actor in photographed])
        self._photographed_light = dict(zip(photographed, lights, strict=True))
        self._shadows: dict[int, list[tuple[Window, Pixels]]] = {}

        triangles = [
            np.column_stack([mesh.triangles + firsts[n], np.full(len(mesh.opaque), n), mesh.opaque])
            for n, mesh in enumerate(self.meshes)
        ]
        heights, widths = np.transpose([figure.cutout.alpha.shape for figure in figures])
        sheets = np.column_stack([np.cumsum(widths * heights) - widths * heights, widths, heights])
        texture = [np.dstack([figure.cutout.colour, figure.cutout.alpha]).reshape(-1, 4) for figure in figures]
        self._photo = ti.ndarray(ti.types.vector(3, ti.u8), photo.shape[:2])
        self._photo.from_numpy(photo)
        self._device_vertices = to_device(self._vertices)
        self._canvas = Canvas(
            vertices=self._device_vertices,
            triangles=to_device(np.concatenate(triangles, dtype=np.int32)),
            sheets=to_device(sheets.astype(np.int32)),
            texture=to_device(np.concatenate(texture, dtype=np.float32)),
            samples=ti.ndarray(ti.types.vector(SAMPLES + 1, ti.i64), photo.shape[:2]),
            touched=ti.ndarray(ti.u8, photo.shape[:2]),
        )

    def draw(self, poses: Sequence[tuple[Floats, Floats]]) -> tuple[Window, Pixels, Mask]:
        """For each mesh's present points and normals: the window in which the frame differs from the photo, the pixels
        there, and which figures can be seen."""
        windows = []
        for index, (actor, pose) in enumerate(zip(self._actors, poses, strict=True)):
            if actor.pose(*pose) or index not in self._shadows:
                self._shadows[index] = self._floor_shadows(index, actor)
            windows.append(self._backdrop.uncover(index, actor.moved))
        lights = self._mutual_shade.light_on([actor.discs for actor in self._actors])
        for actor, light in zip(self._actors, lights, strict=True):
            actor.shade(np.minimum(light / self._photographed_light.get(actor, 1), _MOST_UNSHADING))
            windows.append(actor.window)
        shadows = [shadow for own in self._shadows.values() for shadow in own if shadow[0]]
        window = reduce(or_, [*windows, *(place for place, _ in shadows)]) or Window(0, 0, 1, 1)

        pixels = self._backdrop.picture(window)
        for place, taken in shadows:
            ground = pixels[place.within(window).index]
            ground[:] = cv2.multiply(ground, ~taken, scale=1 / 255)
        # Beyond the window a figure is as it was in the photo, and so in view.
        seen = np.array([(window | actor.extent) != window for actor in self._actors], np.int32)
        self._device_vertices.from_numpy(self._vertices)
        raster_kernels.rasterise(self._canvas, ti.math.vec4(*window.box))
        raster_kernels.paint(self._canvas, self._photo, pixels, window.left, window.top, seen)
        return window, pixels, seen > 0

    def _floor_shadows(self, index: int, actor: Actor) -> list[tuple[Window, Pixels]]:
        """A figure takes its photographed shadow along while it only slides. Otherwise a computed one takes over."""
        if actor.anchored or not actor.moved:
            return []
        shadows, fit = [], 0.0
        if index in self._backdrop.old_shadows:
            scale, shift, fit = actor.slide()
            if fit:
                shadows.append(self._backdrop.carried_shadow(index, scale, shift, actor.moved * fit))
        if fit < 1:
            computed = self._floor.shadow(actor.discs, actor.surface(), self._light)
            shadows.append(self._floor.enlarge(actor.moved * (1 - fit**3) * computed))
        return shadows
