"""A picture of any shape inside the model's own, centred and not stretched."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from pipelines.arrays import Floats, Pixels
from pipelines.metrics.trajectories import Trajectories


@dataclass(frozen=True)
class Letterbox:
    size: tuple[int, int]
    model_size: tuple[int, int]

    def tracks_in(self, tracks: Trajectories) -> Trajectories:
        return replace(tracks, points=tracks.points * self._scale + self._margin, size=self.model_size)

    def tracks_out(self, tracks: Trajectories) -> Trajectories:
        return replace(tracks, points=(tracks.points - self._margin) / self._scale, size=self.size).in_picture()

    def picture_in(self, picture: Pixels) -> Pixels:
        """Its edges are drawn out to fill the margins."""
        small = np.asarray(Image.fromarray(picture).resize(self._inner, Image.Resampling.LANCZOS))
        (left, top), (right, bottom) = self._margin, np.subtract(self.model_size, self._inner) - self._margin
        return np.asarray(cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_REPLICATE), np.uint8)

    def picture_out(self, picture: Pixels) -> Pixels:
        (left, top), (width, height) = self._margin, self._inner
        inner = picture[top : top + height, left : left + width]
        kernel = cv2.INTER_CUBIC if self.size[0] >= width else cv2.INTER_AREA
        return np.asarray(cv2.resize(inner, self.size, interpolation=kernel), np.uint8)

    @property
    def _inner(self) -> tuple[int, int]:
        scale = np.divide(self.model_size, self.size).min()
        return max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))

    @property
    def _scale(self) -> Floats:
        return np.divide(self._inner, self.size)

    @property
    def _margin(self) -> tuple[int, int]:
        return (self.model_size[0] - self._inner[0]) // 2, (self.model_size[1] - self._inner[1]) // 2
