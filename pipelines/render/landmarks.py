"""Points all over a figure's surface, followed through the video."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from pipelines.arrays import Floats, Ints, Pixels
from pipelines.render.actor import Actor
from pipelines.render.layer import Layer
from pipelines.render.mesh import Mesh
from pipelines.window import Window

_FRONT, _BACK = 40, 24
_MARGIN = 0.25  # of the body's radius there; nearer the outline, a point would come and go
_CARRIERS = 5000


class Landmarks:
    def __init__(self, index: int, actor: Actor, mesh: Mesh) -> None:
        self._index, self._actor = index, actor
        relief, half = actor.figure.relief, len(mesh.points) // 2
        self._camera = relief.camera
        pixels = self._camera.project(mesh.points[:half])[0]
        inside = relief.silhouette.inside_at(pixels)
        solid = np.flatnonzero(inside >= np.minimum(_MARGIN * relief.silhouette.radius_at(pixels) + 1, inside.max()))
        spread = solid[_far_apart(pixels[solid], _FRONT)]
        self._vertices = np.r_[spread, half + spread[:_BACK]]
        self._points = mesh.points[self._vertices].astype(float)
        self._slack = (3 + 0.15 * relief.silhouette.widest) * relief.metres_per_pixel

    def follow(self, layers: Sequence[Layer], window: Window, ids: Pixels, depth: Floats) -> Floats:
        """(n, 2) their pixels in the next frame, NaN where they are hidden, given that frame's ids and depth."""
        points, normals = (values[self._vertices] for values in self._actor.posed)
        flowing = self._actor.replaced[self._vertices]
        self._points[~flowing] = points[~flowing]
        if flowing.any():
            self._points[flowing] += self._flow(layers, self._points[flowing])
        pixels, depths = self._camera.project(self._points)
        cells = np.floor(pixels - window.box[:2])
        within = (depths > 0) & ((cells >= 0) & (cells < window.size)).all(1)
        columns, rows = np.where(within[:, None], cells, 0).astype(int).T
        facing = flowing | (((self._camera.position - points) * normals).sum(1) > 0)
        seen = within & facing & (ids[rows, columns] == self._index + 1) & (depths < depth[rows, columns] + self._slack)
        settled = seen & flowing  # so that errors do not add up and bury it
        self._points[settled] = self._camera.unproject(pixels[settled], depth[rows, columns][settled])
        return np.where(seen[:, None], pixels, np.nan)

    def _flow(self, layers: Sequence[Layer], points: Floats) -> Floats:
        """Each point moves as what is seen now, and was nearest to it, has moved."""
        places: list[Floats] = [np.empty((0, 3))]
        motions = places.copy()
        for layer in layers:
            shown = np.argwhere((layer.colour[..., 3] > 0.5) & (layer.figures == self._index))
            shown = shown[:: 1 + len(shown) // _CARRIERS]
            pixels = shown[:, ::-1] + layer.window.box[:2] + 0.5
            places.append(self._camera.unproject(pixels, layer.depth[tuple(shown.T)]))
            motions.append(layer.motion[tuple(shown.T)])
        motion = np.concatenate(motions)
        if not len(motion):
            return np.zeros_like(points)
        return np.asarray(motion[KDTree(np.concatenate(places) - motion).query(points)[1]])


def _far_apart(places: Floats, count: int) -> Ints:
    """From the middle one on, each the farthest from those before it."""
    chosen = [np.linalg.norm(places - places.mean(0), axis=1).argmin()]
    apart = np.full(len(places), np.inf)
    for _ in range(count - 1):
        apart = np.minimum(apart, np.linalg.norm(places - places[chosen[-1]], axis=1))
        chosen.append(apart.argmax())
    return np.array(chosen)
