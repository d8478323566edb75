"""The views that a model was trained on, by which it tells a picture of its worlds from any other."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.datasets import Dataset

_SIDE = 16
_MOST_CLIPS = 1000
_SAME = 1.5
_ALIKE = 9
"""Levels out of 255 by which three quarters of a thumbnail may differ from a known one. Objects cover the rest."""


@dataclass(frozen=True)
class Worlds:
    thumbnails: Pixels
    """(views, side, side, 3)."""
    kinds: tuple[str, ...]
    captions: tuple[str, ...]

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, _SIDE, _SIDE, 3), np.uint8), (), ())

    def with_those_of(self, data: Dataset) -> Self:
        worlds = self
        for sample in (data[index] for index in range(min(len(data), _MOST_CLIPS))):
            view = _thumbnail(sample.backdrop())
            if worlds._differences(view).min(initial=255) > _SAME:
                views = np.concatenate([worlds.thumbnails, view[None]])
                worlds = type(self)(views, (*worlds.kinds, sample.kind), (*worlds.captions, sample.captions[0]))
        return worlds

    def find(self, picture: Pixels) -> int | None:
        """The view that a picture at the model's framing shows, if any."""
        differences = self._differences(_thumbnail(picture))
        return int(differences.argmin()) if differences.min(initial=255) <= _ALIKE else None

    def _differences(self, thumbnail: Pixels) -> Floats:
        apart = np.abs(self.thumbnails - thumbnail.astype(np.float32)).max(axis=3).reshape(-1, _SIDE**2)
        return np.sort(apart, axis=1)[:, : _SIDE**2 * 3 // 4].mean(axis=1)


def _thumbnail(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)
