"""Casts rays through small square tiles of the picture, each against only the solids that can reach it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.datasets.drawing.camera import Camera
from pipelines.datasets.drawing.finishes import marked, shade
from pipelines.datasets.drawing.shapes import SHAPES, Shape

TILE = 4
"""Pixels along a tile's side."""
SUB = 3
"""Rays along a pixel's side. Odd, so that one goes through its centre."""
RAYS = (TILE * SUB) ** 2
CENTRES = np.arange(RAYS).reshape(TILE * SUB, -1)[SUB // 2 :: SUB, SUB // 2 :: SUB].ravel()
"""Which of a tile's rays go through the centres of its pixels."""

_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_SHADOW_GAP_M = 0.003


@dataclass(frozen=True)
class Solids:
    """n solids in each of some frames."""

    shape: Ints
    size: Floats
    """(n, 3) metres."""
    colour: Floats
    """(n, 3) sRGB, 0 to 255."""
    finish: Ints
    centre: Floats
    """(frames, n, 3) in the world."""
    rotation: Floats
    """(frames, n, 3, 3) from the solid's axes to the world's."""


@dataclass(frozen=True)
class Surface:
    """What each ray of some tiles sees."""

    depth: Floats
    """(tiles, RAYS) metres along the camera's axis."""
    colour: Pixels
    """(tiles, 3, RAYS)"""
    sun: Pixels
    """(tiles, RAYS) the share of the colour, out of 255, that a shadow would take away."""

    @classmethod
    def empty(cls, tiles: int) -> "Surface":
        far = np.full((tiles, RAYS), 1000, np.float32)
        return cls(far, np.zeros((tiles, 3, RAYS), np.uint8), np.zeros((tiles, RAYS), np.uint8))

    def __getitem__(self, tiles: Ints | slice) -> "Surface":
        return Surface(self.depth[tiles], self.colour[tiles], self.sun[tiles])


def tile_grid(camera: Camera) -> tuple[int, int]:
    """Rows and columns. The last of each may overhang the picture."""
    return -(-camera.size[1] // TILE), -(-camera.size[0] // TILE)


class Caster:
    """Draws these solids over a surface. `ground` is the height of the lowest thing that their shadows fall on."""

    def __init__(self, solids: Solids, camera: Camera, *, ground: float) -> None:
        self._camera, self._solids = camera, solids
        self._shapes = [(SHAPES[number], solids.shape == number) for number in np.unique(solids.shape).tolist()]
        self._size = solids.size.T.astype(np.float32)
        self.to_solid = (camera.axes @ solids.rotation).swapaxes(-1, -2).astype(np.float32)
        """(frames, n, 3, 3) from the camera's axes."""
        self.eye = np.einsum("fnji,fnj->fni", solids.rotation, camera.position - solids.centre).astype(np.float32)
        """(frames, n, 3) the camera in each solid's axes."""
        light = camera.light @ solids.rotation
        eye = self.eye / np.linalg.norm(self.eye, axis=-1, keepdims=True)
        halfway = (light + eye) / np.linalg.norm(light + eye, axis=-1, keepdims=True)
        constant = [np.broadcast_to(values, light.shape) for values in (solids.size, solids.colour)]
        self._looks = np.concatenate([light, eye, halfway, *constant], -1).swapaxes(1, 2).astype(np.float32, order="C")

        hulls = np.array([SHAPES[shape].hull(size) for shape, size in zip(solids.shape, solids.size, strict=True)])
        corners = solids.centre[:, :, None] + (_CORNERS * hulls[:, None, :3]) @ solids.rotation.swapaxes(-1, -2)
        fallen = corners - np.maximum(corners[..., 2:] - ground, 0) * camera.light / camera.light[2]
        self._windows = self._window(corners, hulls[:, 3])
        self.shadow_windows = self._window(np.concatenate([corners, fallen], 2), hulls[:, 3] / camera.light[2])
        """(frames, n, 4) the left, top, right and bottom edges of the tiles that a solid or its shadow touches."""

        steps = (np.arange(TILE * SUB) + 0.5) / SUB
        across, down = (np.stack(np.meshgrid(steps, steps)).reshape(2, -1).T - np.divide(camera.size, 2)).T
        self._first_rays = np.array([across / camera.focal_px, down / camera.focal_px, np.ones(RAYS)], np.float32)

    def _window(self, corners: Floats, radius: Floats) -> Ints:
        seen, radius = self._camera.from_world(corners), radius[:, None, None]
        behind = (seen[..., 2:] < radius + 0.01).any(2)
        seen[..., 2:] = np.maximum(seen[..., 2:], radius + 0.01)
        # Perspective stretches a sphere that is off the axis.
        reach = self._camera.focal_px * radius * np.hypot(1, seen[..., :2] / seen[..., 2:]) / (seen[..., 2:] - radius)
        pixels, limit = self._camera.to_pixels(seen), tile_grid(self._camera)[::-1]
        first = np.where(behind, 0, np.floor((pixels - reach).min(2) / TILE))
        last = np.where(behind, limit, np.ceil((pixels + reach).max(2) / TILE))
        return np.concatenate([first.clip(0, limit), last.clip(0, limit)], -1).astype(np.int32)

    def draw(self, frame: int, tiles: Ints, surface: Surface) -> tuple[NDArray[np.int16], Floats]:
        """Draw on the surface of these tiles. Gives the solid that each ray hit, or -1, and (tiles, 3, RAYS) where."""
        rows, columns = np.divmod(tiles, tile_grid(self._camera)[1])
        shift = np.column_stack([columns, rows, np.zeros(len(tiles))]) * (TILE / self._camera.focal_px)
        rays = self._first_rays + shift.astype(np.float32)[..., None]
        hit = np.full(surface.depth.shape, -1, np.int16)
        with np.errstate(invalid="ignore", divide="ignore"):
            for shape, solid, tile in self._pairs(self._windows[frame], rows, columns):
                self._paint(frame, shape, solid, tile, rays, surface, hit)
            points = rays * surface.depth[:, None]
            shadow = np.zeros(hit.shape, bool)
            for shape, solid, tile in self._pairs(self.shadow_windows[frame], rows, columns):
                origin = self.to_solid[frame, solid] @ points[tile] + self.eye[frame, solid, :, None]
                light, size = self._looks[frame, :3][:, solid, None], self._size[:, solid, None]
                blocked = shape.entry(origin.swapaxes(0, 1), light, size) > _SHADOW_GAP_M
                shadow.ravel()[_flat(tile, np.flatnonzero(blocked))[1]] = True
        taken = surface.sun * shadow
        surface.colour[...] -= ((surface.colour * taken[:, None].astype(np.uint16)) >> 8).astype(np.uint8)
        surface.sun[...] -= taken
        return hit, points

    def _pairs(self, windows: Ints, rows: Ints, columns: Ints) -> Iterator[tuple[Shape, Ints, Ints]]:
        """For each shape, the solids and tiles that may meet."""
        left, top, right, bottom = windows.T[..., None]
        meet: Mask = (columns >= left) & (columns < right) & (rows >= top) & (rows < bottom)
        for shape, members in self._shapes:
            solid, tile = np.nonzero(meet & members[:, None])
            if len(solid):
                yield shape, solid, tile

    def _paint(
        self, frame: int, shape: Shape, solid: Ints, tile: Ints, rays: Floats, surface: Surface, hit: Ints
    ) -> None:
        direction = (self.to_solid[frame, solid] @ rays[tile]).swapaxes(0, 1)
        eye = self.eye[frame, solid].T
        depths = shape.entry(eye[..., None], direction, self._size[:, solid, None])
        met = np.flatnonzero((depths > 0) & (depths < surface.depth[tile]))
        pair, ray = _flat(tile, met)
        depth = depths.ravel()[met]
        np.minimum.at(surface.depth.ravel(), ray, depth)
        nearest = depth == surface.depth.ravel()[ray]
        met, pair, ray, depth = met[nearest], pair[nearest], ray[nearest], depth[nearest]

        counts = np.bincount(pair, minlength=len(solid))
        looks = np.repeat(self._looks[frame][:, solid], counts, axis=1)
        light, towards_eye, halfway, size, colour = looks.reshape(5, 3, -1)
        point = np.repeat(eye, counts, axis=1) + depth * direction.reshape(3, -1).take(met, axis=1)
        finish = np.repeat(self._solids.finish[solid], counts)
        colour, normal = marked(colour, finish, point, size), shape.normal(point, size)
        colour, sun = shade(colour, finish, normal, light=light, eye=towards_eye, halfway=halfway)
        red = ray + np.repeat(tile * (2 * RAYS), counts)
        for channel, values in enumerate(colour.astype(np.uint8)):
            surface.colour.ravel()[red + channel * RAYS] = values
        surface.sun.ravel()[ray] = (sun * 255).astype(np.uint8)
        hit.ravel()[ray] = np.repeat(solid.astype(np.int16), counts)


def _flat(tile: Ints, places: Ints) -> tuple[Ints, Ints]:
    """For flat places in a (pairs, RAYS) array: their pair, and their flat place in a (tiles, RAYS) one."""
    pair = places // RAYS
    return pair, places + ((tile - np.arange(len(tile))) * RAYS)[pair]
