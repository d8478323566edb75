"""One frame: the backdrop, the shadows on it, and the bodies over both."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.camera import Camera
from pipelines.perception.staging import Figure
from pipelines.render import raster_kernels
from pipelines.render.backdrop import Backdrop, fixed_parts
from pipelines.render.light import GAMMA, Light, shading_slope
from pipelines.render.mesh import Mesh
from pipelines.render.raster_kernels import SAMPLES, Canvas, Vertex
from pipelines.render.shadows import Clusters, Discs, Floor, light_on
from pipelines.taichi_runtime import start, ti, to_device

_STILL_PX = 0.25  # a figure that has moved less than this still shows as the photo's own pixels
_UNCOVERED_PX = 1.5
_DEPARTED = 0.15  # of its widest radius: by then its own shadow has replaced the photographed one
_RELIGHTING = 0.6  # how far an inserted object's shading is moved from its own picture's light to the scene's
_GAINS = (0.3, 1.8)  # limits of the change in linear light from turning

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Window:
    """The part of a frame that differs from the photo."""

    left: int
    top: int
    pixels: Pixels


class _Actor:
    """A figure as it is drawn. Its rows of the vertex table change only when it or its shade does."""

    def __init__(self, figure: Figure, mesh: Mesh, rows: Floats, light: Light) -> None:
        self.figure, self.mesh, self.rows = figure, mesh, rows
        self.clusters = Clusters(mesh)
        self.fixed = fixed_parts(figure)[mesh.parts] & (not figure.item.inserted)
        self.discs = self.clusters.discs(mesh.points, mesh.normals)
        self.rest_light: Floats | float = 1.0
        self.shadow: Floats | None = None
        self.moved = self.departed = float(figure.item.inserted)
        self.points = self.normals = np.empty((0, 3), np.float32)
        self.box: Box | None = None
        self._light = light
        self._first_light = light.on(mesh.normals)
        if figure.item.inserted:
            wanted = self._first_light / self._first_light[: len(mesh.points) // 2].mean()
            had = np.exp((mesh.normals - mesh.normals[: len(mesh.points) // 2].mean(0)) @ shading_slope(figure, mesh))
            self._first_light = (self._first_light / (wanted / had) ** _RELIGHTING).astype(np.float32)
        self.turning = np.ones(len(mesh.points), np.float32)

    def pose(self, camera: Camera, points: Floats, normals: Floats) -> None:
        if np.array_equal(points, self.points):
            return
        self.points, self.normals = points, normals
        self.discs, self.shadow = self.clusters.discs(points, normals), None
        self.turning = np.clip(self._light.on(normals) / self._first_light, *_GAINS)
        relief = self.figure.relief
        travel_px = float(np.abs(points - self.mesh.points).max()) / relief.metres_per_pixel - _STILL_PX
        self.moved = max(self.moved, min(travel_px / _UNCOVERED_PX, 1))
        self.departed = max(self.departed, min(travel_px / (_UNCOVERED_PX + _DEPARTED * relief.silhouette.widest), 1))
        pixels, depths = camera.project(points)
        in_front = depths > 0.02 * camera.distance_m
        self.rows[:, Vertex.pixel], self.rows[:, Vertex.position] = pixels, points
        self.rows[:, Vertex.nearness] = in_front / np.maximum(depths, 1e-6)
        self.rows[:, Vertex.unmoved] = np.where(self.fixed, 1, 1 - self.moved)
        x, y = np.ascontiguousarray(pixels.T)
        box = np.clip([x.min(), y.min(), x.max() + 1, y.max() + 1], 0, np.tile(camera.size, 2)).astype(int)
        self.box = (box[0], box[1], box[2], box[3]) if (box[2:] > box[:2]).all() else None


class Renderer:
    def __init__(self, photo: Pixels, camera: Camera, figures: Sequence[Figure], backdrop: Backdrop) -> None:
        start()
        self.meshes = [Mesh.of(figure) for figure in figures]
        self._camera, self._backdrop, self._floor = camera, backdrop, Floor(camera)
        self._photo = ti.ndarray(ti.types.vector(3, ti.u8), photo.shape[:2])
        self._photo.from_numpy(photo)
        pairs = list(zip(figures, self.meshes, strict=True))
        seen = [(f, mesh, backdrop.old_shadows.get(n)) for n, (f, mesh) in enumerate(pairs) if not f.item.inserted]
        self.light = Light.estimate(camera, seen)

        firsts = np.cumsum([0, *(len(mesh.points) for mesh in self.meshes)])
        self._vertices = np.concatenate(
            [Vertex.rows(len(m.points), rest=m.points, texel=m.texels) for m in self.meshes]
        )
        self._actors = [
            _Actor(figure, mesh, self._vertices[firsts[n] : firsts[n + 1]], self.light)
            for n, (figure, mesh) in enumerate(pairs)
        ]
        photographed = [actor for actor in self._actors if not actor.figure.item.inserted]
        for actor in photographed:
            actor.rest_light = light_on(actor.discs, [o.discs for o in photographed if o is not actor], self.light)

        triangles = [
            np.column_stack([mesh.triangles + firsts[n], np.full(len(mesh.opaque), n), mesh.opaque])
            for n, mesh in enumerate(self.meshes)
        ]
        heights, widths = np.transpose([figure.cutout.alpha.shape for figure in figures])
        texture = [np.dstack([figure.cutout.colour, figure.cutout.alpha]).reshape(-1, 4) for figure in figures]
        self._device_vertices = to_device(self._vertices)
        self._canvas = Canvas(
            vertices=self._device_vertices,
            triangles=to_device(np.concatenate(triangles, dtype=np.int32)),
            sheets=to_device(np.int32([np.cumsum(widths * heights) - widths * heights, widths, heights]).T.copy()),
            texture=to_device(np.concatenate(texture, dtype=np.float32)),
            samples=ti.ndarray(ti.types.vector(SAMPLES + 1, ti.i64), photo.shape[:2]),
            touched=ti.ndarray(ti.u8, photo.shape[:2]),
        )

    def draw(self, poses: Sequence[tuple[Floats, Floats]]) -> tuple[Window, Mask]:
        """The frame for each mesh's present points and normals, and which figures can be seen in it."""
        actors = self._actors
        for actor, pose in zip(actors, poses, strict=True):
            actor.pose(self._camera, *pose)
        for actor in actors:
            shade = light_on(actor.discs, [other.discs for other in actors if other is not actor], self.light)
            light = actor.turning * actor.clusters.to_vertices(np.minimum(shade / actor.rest_light, 1.2))
            actor.rows[:, Vertex.gain] = light ** np.float32(1 / GAMMA)
        floor_light = self._floor_light()
        shadow_box = self._floor.box_of(1 - floor_light)
        boxes = [box for box in (shadow_box, self._backdrop.box, *(actor.box for actor in actors)) if box]
        x0, y0 = np.min(boxes or [(0, 0)], 0)[:2].tolist()
        x1, y1 = np.max(boxes or [(1, 1)], 0)[-2:].tolist()

        moved, departed = np.transpose([(actor.moved, actor.departed) for actor in actors])
        window = self._backdrop.picture(moved, departed)[y0:y1, x0:x1].copy()
        if shadow_box:
            shaded = window[shadow_box[1] - y0 : shadow_box[3] - y0, shadow_box[0] - x0 : shadow_box[2] - x0]
            gain = self._floor.enlarge(floor_light ** np.float32(1 / GAMMA), shadow_box)
            shaded[:] = cv2.multiply(shaded, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
        seen = np.zeros(len(actors), np.int32)
        self._device_vertices.from_numpy(self._vertices)
        raster_kernels.rasterise(self._canvas)
        raster_kernels.paint(self._canvas, self._photo, window, x0, y0, seen)
        return Window(x0, y0, window), seen > 0

    def _floor_light(self) -> Floats:
        """A figure that is fixed in the photo keeps the shadow that it has there, and casts no other."""
        light = np.ones(self._floor.shape, np.float32)
        for actor in self._actors:
            if actor.departed and not actor.fixed.any():
                if actor.shadow is None:
                    surface = Discs(actor.points, actor.normals * actor.clusters.vertex_areas)
                    actor.shadow = self._floor.shadow(actor.discs, surface, self.light)
                light *= 1 - np.float32(actor.departed) * actor.shadow
        return light
