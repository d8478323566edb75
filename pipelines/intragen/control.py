"""Tracks as pictures: the sparse pose, the object ID map, and a first frame carried along the tracks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from pipelines.arrays import Floats, Ints, Pixels
from pipelines.media.false_colour import flow_colours, id_colours
from pipelines.metrics.trajectories import Trajectories
from pipelines.window import Window

GUIDES = 12
"""Channels of `Carried.guides`."""

# Shares of the picture's long side.
_BLUR = 0.03
_DISC = 0.035
_REACH = 0.14
_FULL_SPEED = 0.75  # a second
_FAR = 0.06

_MOST_IDS = 255
_FAINT = 8  # levels of 255


@dataclass(frozen=True)
class Looks:
    """What is already known of a clip's appearance. Pictures are whole, and of the tracks' size."""

    scenery: Pixels | None = None
    """The view without the objects."""
    first: Pixels | None = None
    """The view with each object where its track starts."""
    colours: Pixels | None = None
    """(tracks, 3) each object's main colour, at full brightness."""

    @property
    def behind(self) -> Pixels | None:
        return self.first if self.scenery is None else self.scenery

    @cached_property
    def added(self) -> Floats:
        """(h, w) 1 where the first frame may show an object or a shadow, and 0 where it shows the scenery."""
        assert self.first is not None
        if self.scenery is None:
            return np.ones(self.first.shape[:2], np.float32)
        levels = np.maximum.reduce(cv2.split(cv2.absdiff(self.first, self.scenery))).astype(np.float32)
        return np.clip(levels / _FAINT - 1, 0, 1)


@dataclass(frozen=True)
class Carried:
    picture: Pixels
    """The scenery, and at each track its surroundings in the first frame, or else a disc of its colour."""
    guides: Floats
    """(h, w, GUIDES) the nearest track's direction, travel and colour; what was carried; and what was left."""


@dataclass(frozen=True)
class _Nearest:
    """Of each pixel, the nearest of some points."""

    index: Ints
    offset: Floats
    """(h, w, 2) pixels from that point."""
    distance: Floats

    @classmethod
    def among(cls, points: Floats, x: Floats, y: Floats) -> Self:
        """A NaN point is never the nearest, unless all are."""
        points = np.nan_to_num(np.vstack([points, [np.nan, np.nan]]), nan=-1e6).astype(np.float32)
        index = np.full(np.broadcast_shapes(x.shape, y.shape), len(points) - 1)
        least = np.full(index.shape, 1e12, np.float32)
        for n in np.flatnonzero(points[:, 0] > -1e6):
            squared = (x - points[n, 0]) ** 2 + (y - points[n, 1]) ** 2
            np.putmask(index, squared < least, n)
            np.minimum(least, squared, out=least)
        return cls(index, np.stack([x - points[index, 0], y - points[index, 1]], axis=-1), np.sqrt(least))

    def painted(self, colours: Pixels) -> Pixels:
        return np.vstack([colours, np.zeros((1, 3), np.uint8)])[self.index]


class Control:
    """Draws any frame of the maps of some tracks, at the tracks' size or in a window of it."""

    def __init__(self, tracks: Trajectories, window: Window | None = None) -> None:
        self._side = max(tracks.size)
        self._index = window.index if window else (slice(0, tracks.size[1]), slice(0, tracks.size[0]))
        self._y, self._x = (axis.astype(np.float32) + 0.5 for axis in np.ogrid[self._index])
        self._points = tracks.points.astype(np.float32)
        self._steps = np.nan_to_num(np.diff(self._points, axis=1, prepend=self._points[:, :1]))
        self.starts = tracks.held().points[:, 0].astype(np.float32)
        """(tracks, 2) where each is first seen."""
        self._full_step = _FULL_SPEED * self._side / tracks.fps
        self._at_start = _Nearest.among(self.starts, self._x, self._y)
        self._latest: tuple[int, _Nearest] | None = None

    def sparse_pose(self, frame: int) -> Pixels:
        """Each track's last step, blurred, on the colour wheel. White is still."""
        x, y = np.nan_to_num(self._points[:, frame], nan=-1e6).T[..., None]
        across, down = (np.exp(-0.5 * (offset / (_BLUR * self._side)) ** 2) for offset in (self._x - x, self._y.T - y))
        flow = np.stack([(down.T * step) @ across for step in self._steps[:, frame].T], axis=-1)
        return self.dense_pose(np.where(np.abs(flow) < self._full_step / 512, 0, flow))

    def dense_pose(self, flow: Floats) -> Pixels:
        """(h, w, 2) optical flow in the sparse pose's colours."""
        return flow_colours(flow, full=self._full_step)

    def object_ids(self, frame: int, colours: Pixels | None = None) -> Pixels:
        """A disc for each track, moving or not. Its colour is given, or else comes from its place in the list."""
        nearest = self._nearest(frame)
        if colours is None:
            colours = id_colours((np.arange(len(self._points)) % _MOST_IDS + 1).astype(np.uint8))
        return (nearest.painted(colours) * self._discs(nearest)[..., None]).astype(np.uint8)

    def nearness(self, frame: int) -> Floats:
        """(h, w) 1 at a track, falling to 0 where no object reaches."""
        return self._fade(self._nearest(frame))

    def carried(self, frame: int, looks: Looks) -> Carried:
        first, scenery = looks.first, looks.behind
        assert scenery is not None
        now, start = self._nearest(frame), self._at_start
        travels = np.vstack([self._points[:, frame] - self.starts, [0, 0]]).astype(np.float32)
        travel, near = np.nan_to_num(travels)[now.index], self._fade(now)[..., None]
        picture, taken, tint = scenery[self._index], np.zeros_like(near), np.zeros(3)
        if looks.colours is not None:
            colours = now.painted(looks.colours)
            tint = colours / np.float32(64) - 2
            picture = picture if first is not None else _blended(colours, picture, self._discs(now))
        if first is not None:
            x, y = self._x - travel[..., 0], self._y - travel[..., 1]
            own = _Nearest.among(self.starts, x, y).index == now.index
            taken = np.minimum(4 * near, 1) * own[..., None]
            moved = cv2.remap(first, x - 0.5, y - 0.5, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            taken *= cv2.remap(looks.added, x - 0.5, y - 0.5, cv2.INTER_LINEAR)[..., None]
            picture = _blended(np.asarray(moved, np.uint8), picture, taken[..., 0])
        left = self._fade(start)[..., None] * (looks.scenery is None)
        far, reach = _FAR * self._side, _REACH * self._side
        gone = np.nan_to_num(np.tanh(np.hypot(*travels.T) / far * 2), nan=1)[start.index, None]
        ways = [near * now.offset * (4 / reach), near * np.tanh(travel / far) * 2, left * start.offset * (4 / reach)]
        return Carried(picture, np.concatenate([*ways, near * tint, taken, left, left * gone], -1, dtype=np.float32))

    def _nearest(self, frame: int) -> _Nearest:
        if self._latest is None or self._latest[0] != frame:
            self._latest = frame, _Nearest.among(self._points[:, frame], self._x, self._y)
        return self._latest[1]

    def _discs(self, nearest: _Nearest) -> Floats:
        return np.clip(_DISC * self._side + 0.5 - nearest.distance, 0, 1)

    def _fade(self, nearest: _Nearest) -> Floats:
        return np.maximum(1 - nearest.distance / np.float32(_REACH * self._side), 0)


def _blended(top: Pixels, bottom: Pixels, cover: Floats) -> Pixels:
    return np.asarray(cv2.blendLinear(top, bottom, cover, 1 - cover), np.uint8)
