"""Drives the raster kernels: meshes and layers in, pixels out."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.lifting.placing import Figure
from pipelines.render import raster_kernels
from pipelines.render.mesh import Mesh
from pipelines.render.raster_kernels import SAMPLES, Canvas, Fragment, Sight, Vertex
from pipelines.taichi_runtime import ti, to_device, write
from pipelines.window import Window

Pane = tuple[Window, Floats]
"""A window, and a row of `Fragment` for each of its pixels."""


def pane(window: Window, colour: Floats, depth: Floats, figures: Pixels | int) -> Pane:
    """From (h, w, 4) sRGB and straight alpha, from 0 to 1. Figure -1 is nobody."""
    shown = (colour[..., 3] > 0) & (depth > 0)
    rows = np.zeros((*shown.shape, Fragment.width), np.float32)
    # Channel by channel, since NumPy is slow over a short last axis.
    for channel, scale in enumerate((255, 255, 255, 1)):
        np.multiply(colour[..., channel], scale, out=rows[..., Fragment.colour][..., channel], where=shown)
    np.divide(1, depth, out=rows[..., Fragment.nearness], where=shown)
    np.copyto(rows[..., Fragment.figure], figures, where=shown)
    return window, rows.reshape(-1, Fragment.width)


class Raster:
    def __init__(self, photo: Pixels, in_front: Pixels, figures: Sequence[Figure], meshes: Sequence[Mesh]) -> None:
        """`in_front` is the (h, w) alpha of what hides the figures."""
        rows = [Vertex.rows(len(mesh.points), rest=mesh.points, texel=mesh.texels) for mesh in meshes]
        firsts = np.cumsum([0, *map(len, rows)])
        self.vertices = np.concatenate(rows)
        self.rows = np.split(self.vertices, firsts[1:-1])
        """Each mesh's share of `vertices`, for its actor to fill in."""
        triangles = [
            np.column_stack([mesh.triangles + firsts[n], np.full(len(mesh.opaque), n), mesh.opaque])
            for n, mesh in enumerate(meshes)
        ]
        heights, widths = np.transpose([figure.cutout.alpha.shape for figure in figures])
        sheets = np.column_stack([np.cumsum(widths * heights) - widths * heights, widths, heights])
        texture = [np.dstack([figure.cutout.colour, figure.cutout.alpha]).reshape(-1, 4) for figure in figures]
        device_photo = ti.ndarray(ti.types.vector(4, ti.u8), photo.shape[:2])
        device_photo.from_numpy(cv2.merge([*cv2.split(photo), in_front]))
        self._device_vertices = to_device(self.vertices)
        self._canvas = Canvas(
            vertices=self._device_vertices,
            triangles=to_device(np.concatenate(triangles, dtype=np.int32)),
            sheets=to_device(sheets.astype(np.int32)),
            texture=to_device(np.concatenate(texture, dtype=np.float32)),
            samples=ti.ndarray(ti.types.vector(SAMPLES + 1, ti.i64), photo.shape[:2]),
            touched=ti.ndarray(ti.u8, photo.shape[:2]),
            photo=device_photo,
        )

    def paint(self, window: Window, pixels: Pixels, panes: Sequence[Pane], *, sighted: bool) -> tuple[Mask, Floats]:
        """Draw over the window's pixels. Returns which figures show, and if `sighted` a `Sight` for each pixel."""
        seen = np.zeros(len(self.rows), np.int32)
        sights = np.zeros((*(pixels.shape[:2] if sighted else (1, 1)), Sight.width), np.float32)
        fragments, places = Fragment.rows(1), np.zeros((1, 5), np.int32)
        if panes:
            fragments = np.concatenate([rows for _, rows in panes])
            firsts = np.cumsum([0, *(len(rows) for _, rows in panes[:-1])])
            places = np.column_stack([[place.box for place, _ in panes], firsts]).astype(np.int32)
        write(self._device_vertices, self.vertices)
        raster_kernels.rasterise(self._canvas, ti.math.vec4(*window.box))
        corner = ti.math.ivec2(window.left, window.top)
        raster_kernels.paint(self._canvas, pixels, corner, seen, fragments, places, sights, bool(panes), sighted)
        return seen > 0, sights

    def flow(self, window: Window, sights: Floats, moves: Floats) -> Floats:
        """(h, w, 2) the vertices' moves at the pixels that show a mesh."""
        flow = np.zeros((*sights.shape[:2], 2), np.float32)
        raster_kernels.trace(self._canvas, ti.math.ivec2(window.left, window.top), sights, moves, flow)
        return flow
