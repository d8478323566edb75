"""Frames, masks and flow of moving solids before a still backdrop. Only tiles in which something moved are redrawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Ints, Pixels
from pipelines.datasets.drawing.camera import Camera
from pipelines.datasets.drawing.caster import CENTRES, SUB, TILE, Caster, Solids, Surface, tile_grid
from pipelines.datasets.store import Layers

_BATCH = 256
"""Tiles cast at once. It bounds the memory at any size."""
_SUM_RAYS = np.kron(*[np.eye(TILE, dtype=np.float32).repeat(SUB, 0)] * 2)
"""(RAYS, pixels of a tile) adds up each pixel's rays."""


@dataclass(frozen=True)
class Backdrop:
    camera: Camera
    surface: Surface
    pixels: Pixels
    """Padded to whole tiles."""

    @property
    def picture(self) -> Pixels:
        return _cropped(self.pixels, self.camera)


def draw_backdrop(scenery: Solids, camera: Camera) -> Backdrop:
    rows, columns = tile_grid(camera)
    surface, pixels = Surface.empty(rows * columns), np.empty((rows * TILE, columns * TILE, 3), np.uint8)
    caster = Caster(scenery, camera, ground=float(scenery.centre[..., 2].min()))
    for tiles in _batches(np.arange(rows * columns)):
        part = surface[tiles[0] : tiles[-1] + 1]
        caster.draw(0, tiles, part)
        _put(pixels, tiles, _averaged(part))
    return Backdrop(camera, surface, pixels)


def film(solids: Solids, owners: Ints, backdrop: Backdrop) -> Iterator[Layers]:
    """Each frame in turn, valid until the next is asked for. `owners` gives each solid's object."""
    camera = backdrop.camera
    caster = Caster(solids, camera, ground=0)
    labels = np.append(owners + 1, 0).astype(np.uint8)
    pixels, mask = backdrop.pixels.copy(), np.zeros(backdrop.pixels.shape[:2], np.uint8)
    moved = np.ones(solids.centre.shape[:2], bool)
    moved[1:] = np.diff(solids.centre, axis=0).any(-1) | np.diff(solids.rotation, axis=0).any((-1, -2))
    for frame, moving in enumerate(moved):
        flow = np.zeros((*mask.shape, 2), np.float16)
        stale = np.zeros(tile_grid(camera), bool)
        windows = caster.shadow_windows[max(frame - 1, 0) : frame + 1, moving]
        for left, top, right, bottom in windows.reshape(-1, 4).tolist():
            stale[top:bottom, left:right] = True
        for tiles in _batches(np.flatnonzero(stale)):
            surface = backdrop.surface[tiles]
            hit, points = caster.draw(frame, tiles, surface)
            hit, points = hit[:, CENTRES], points[..., CENTRES].swapaxes(1, 2)
            _put(pixels, tiles, _averaged(surface))
            _put(mask, tiles, labels[hit])
            if frame:
                shifts, flowing = np.zeros((*hit.shape, 2), np.float16), (hit >= 0) & moving[hit]
                before = _frame_before(caster, frame, hit[flowing], points[flowing])
                shifts[flowing] = camera.to_pixels(points[flowing]) - camera.to_pixels(before)
                _put(flow, tiles, shifts)
        yield Layers(*(_cropped(layer, camera) for layer in (pixels, mask, flow)))


def _frame_before(caster: Caster, frame: int, solid: Ints, points: Floats) -> Floats:
    """Where these points of solids were, in the camera's axes."""
    on_solid = np.einsum("nij,nj->ni", caster.to_solid[frame, solid], points) + caster.eye[frame, solid]
    return np.einsum("nji,nj->ni", caster.to_solid[frame - 1, solid], on_solid - caster.eye[frame - 1, solid])


def _batches(tiles: Ints) -> Iterator[Ints]:
    return (tiles[first : first + _BATCH] for first in range(0, len(tiles), _BATCH))


def _averaged(surface: Surface) -> Pixels:
    """(tiles, pixels of a tile, 3). The sums are whole numbers, so they are the same in any order."""
    sums = surface.colour.reshape(-1, len(_SUM_RAYS)).astype(np.float32) @ _SUM_RAYS
    return (sums / SUB**2 + 0.5).astype(np.uint8).reshape(-1, 3, TILE**2).swapaxes(1, 2)


def _put(picture: NDArray[Any], tiles: Ints, values: NDArray[Any]) -> None:
    tiled = picture.reshape(picture.shape[0] // TILE, TILE, picture.shape[1] // TILE, TILE, -1)
    rows, columns = np.divmod(tiles, tiled.shape[2])
    tiled[rows, :, columns] = values.reshape(len(tiles), TILE, TILE, -1)


def _cropped(picture: NDArray[Any], camera: Camera) -> NDArray[Any]:
    return picture[: camera.size[1], : camera.size[0]]
