"""A 3D object ready for use: its Gaussians, the solid within them, and its parts. It is 1 long, around the origin."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.cache import fingerprint
from pipelines.errors import InputError
from pipelines.media.splats import Gaussians
from pipelines.perception.cutouts.colour_match import Light, match
from pipelines.perception.masks import grown
from pipelines.perception.splats.cleaning import upright
from pipelines.perception.splats.filling import Filling
from pipelines.perception.splats.model import Model
from pipelines.perception.splats.portrait import SIDE, portrait_view

_SELECTION_SLACK_PX = 4  # an outline runs through the Gaussians at the rim
_LINING_VOXELS = 0.75  # a lining Gaussian's standard deviation
_LINING_DEPTH = 1.3  # voxels beneath the file's own Gaussians, so that it does not show through them
_COLOUR_SOURCES = 20_000
_COLOUR_NEIGHBOURS = 24


@dataclass(frozen=True, eq=False)
class Sculpture:
    model: Model
    own: Gaussians
    """The file's."""
    extent: Floats
    """(3,) of the whole file, which its portrait shows."""
    filling: Filling

    def part_at(self, points: Floats) -> Ints:
        """At (..., 3) points. A part goes right through, as the portrait is seen."""
        if self.model.parts is None:
            return np.zeros(points.shape[:-1], np.uint8)
        return _in_portrait(self.model.parts, points, self.extent).astype(np.uint8)

    @cached_property
    def gaussians(self) -> Gaussians:
        """What is drawn: its own and a lining, in the colours of the photo's light."""
        gaussians = self.own + self._lining()
        before = gaussians.colours.clip(0, 1)
        after = match(before[None], Light(), self.model.light)[0]
        # What changes with the view is a small difference of colours, so a linear fit carries it over.
        some = slice(None, None, 1 + len(before) // _COLOUR_SOURCES)
        samples, change = before[some] - before.mean(0), (after - before)[some]
        tint = np.eye(3) + np.linalg.solve(samples.T @ samples + 1e-4 * len(samples) * np.eye(3), samples.T @ change)
        tint = tint.astype(np.float32)
        colours = after + (gaussians.colours - before) @ tint
        return replace(gaussians, colours=colours, harmonics=gaussians.harmonics @ tint)

    def _lining(self) -> Gaussians:
        """For where the hollow would show: an underside that was never seen, and the faces between parts."""
        filling, grid = self.filling, self.filling.grid
        depths = -filling.distance / grid.voxel
        inner = depths > _LINING_DEPTH
        underside = inner & ~np.roll(inner, 2, 1) & filling.hollow
        parts = np.zeros(grid.shape, np.int16)
        parts[inner] = self.part_at(grid.centres(np.argwhere(inner))).astype(np.int16) + 1
        lowest = ndimage.minimum_filter(np.where(inner, parts, 256), 3)
        between = inner & (ndimage.maximum_filter(parts, 3) != lowest)
        centres = grid.centres(np.argwhere(underside | between))
        sources = self.own[np.arange(0, len(self.own), 1 + len(self.own) // _COLOUR_SOURCES)]
        count = min(_COLOUR_NEIGHBOURS, len(sources))
        apart, nearest = KDTree(sources.centres).query(centres, list(range(1, count + 1)), eps=0.2)
        weights = sources.opacities[nearest]
        near = np.einsum("nk,nkc->nc", weights, sources.colours[nearest]) / weights.sum(1, keepdims=True)
        # Far from any Gaussian, the nearest ones' colours would meet in streaks.
        usual = np.average(near, 0) if len(near) else np.zeros(3)
        colours = usual + (near - usual) * np.exp(-apart[:, :1] / (6 * grid.voxel))
        return replace(
            self.own,
            centres=centres,
            axes=np.tile(np.eye(3, dtype=np.float32) * _LINING_VOXELS * grid.voxel, (len(centres), 1, 1)),
            opacities=np.ones(len(centres), np.float32),
            colours=colours.astype(np.float32),
            harmonics=np.zeros((len(centres), *self.own.harmonics.shape[1:]), np.float32),
        )


def sculpture_of(model: Model) -> Sculpture:
    whole, extent = upright(model.file, model.orientation)
    own, filling = _filled(_Selected(whole, fingerprint(model.kept), model, extent))
    return Sculpture(model, own, extent, filling)


@dataclass(frozen=True)
class _Selected:
    whole: Gaussians
    key: str
    model: Model = field(compare=False)
    extent: Floats = field(compare=False)


@lru_cache(maxsize=4)
def _filled(selected: _Selected) -> tuple[Gaussians, Filling]:
    own, kept = selected.whole, selected.model.kept
    if kept is not None:
        own = own[_in_portrait(grown(kept, _SELECTION_SLACK_PX), own.centres, selected.extent) > 0]
        if not len(own):
            raise InputError(f"{selected.model.file}: the selection holds none of its Gaussians; select more")
    return own, Filling.of(own)


def _in_portrait(values: Mask | Pixels, points: Floats, extent: Floats) -> Pixels:
    camera, shift = portrait_view(extent)
    pixels = camera.project(points + shift.astype(points.dtype))[0].clip(0, SIDE - 1).astype(np.int16)
    return np.asarray(values[pixels[..., 1], pixels[..., 0]], np.uint8)
