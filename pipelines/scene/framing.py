"""From the full-resolution background to the result's picture: a crop and one uniform scale."""

from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene.document import Scene
from pipelines.scene.fields import SHORTEST_SIDE

DEFAULT_LONG_SIDE = 1920

_Picture = TypeVar("_Picture", bound=NDArray[Any])


@dataclass(frozen=True)
class Framing:
    box: tuple[float, float, float, float]
    """What the result shows: [x0, y0, x1, y1] in background pixels."""
    size: tuple[int, int]
    """The result's width and height."""

    @classmethod
    def of(cls, scene: Scene, full_size: tuple[int, int]) -> Self:
        """The scene's framing of a background that is `full_size` (width, height)."""
        x0, y0, x1, y1 = (round(edge) for edge in scene.crop or (0, 0, *full_size))
        if x0 < 0 or y0 < 0 or x1 > full_size[0] or y1 > full_size[1] or x0 == x1 or y0 == y1:
            raise InputError(
                f"crop: {[x0, y0, x1, y1]} is not an area of {scene.background.name}; "
                f"keep it within [0, 0, {full_size[0]}, {full_size[1]}]"
            )
        shrink = min(1, DEFAULT_LONG_SIDE / max(x1 - x0, y1 - y0))
        width, height = scene.size or (round((x1 - x0) * shrink), round((y1 - y0) * shrink))
        if min(width, height) < SHORTEST_SIDE:
            raise InputError(
                f"{scene.background.name}: the result would be only {width}x{height} pixels; "
                f"use a larger picture or crop, or set a size of at least {SHORTEST_SIDE} a side"
            )
        scale = max(width / (x1 - x0), height / (y1 - y0))
        trim_x, trim_y = max(0.0, x1 - x0 - width / scale) / 2, max(0.0, y1 - y0 - height / scale) / 2
        return cls((x0 + trim_x, y0 + trim_y, x1 - trim_x, y1 - trim_y), (width, height))

    @property
    def scale(self) -> float:
        """Result pixels per background pixel."""
        return self.size[0] / (self.box[2] - self.box[0])

    def to_result(self, points: ArrayLike) -> Floats:
        """(..., 2) background pixels as result pixels."""
        return (np.asarray(points, dtype=np.float64) - np.array(self.box[:2])) * self.scale

    def apply(self, picture: _Picture) -> _Picture:
        """The result's view of anything of the background's size: `Pixels`, a `Mask`, or (h, w) coverage."""
        if self.box == (0, 0, *self.size) and picture.shape[1::-1] == self.size:
            return picture
        if picture.dtype == np.uint8:
            framed = self._resize(picture, Image.Resampling.LANCZOS)
        elif picture.dtype == np.bool_:
            framed = self._resize(picture * np.uint8(255), Image.Resampling.BILINEAR) > 127
        else:  # Lanczos rings, which would take coverage outside 0 to 1.
            framed = self._resize(picture.astype(np.float32), Image.Resampling.BILINEAR)
        return framed.astype(picture.dtype)  # type: ignore[return-value]

    def _resize(self, picture: NDArray[Any], kernel: Image.Resampling) -> NDArray[Any]:
        return np.asarray(Image.fromarray(picture).resize(self.size, kernel, self.box))
