"""Rectangles that keep work on a large picture local."""

from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Mask


@dataclass(frozen=True)
class Window:
    """A rectangle of whole pixels, without its right and bottom edges. False when it is empty."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0

    @classmethod
    def around(cls, mask: Mask) -> Self:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cls(left, top, left + width, top + height)

    @classmethod
    def covering(cls, box: Floats) -> Self:
        (left, top), (right, bottom) = np.floor(box[:2]), np.ceil(box[2:])
        return cls(int(left), int(top), int(right), int(bottom))

    @classmethod
    def spanning(cls, points: Floats, size: tuple[int, int]) -> Self:
        """What (n, 2) points span of a picture with this width and height."""
        x, y = np.ascontiguousarray(points.T)
        return cls.covering(np.clip([x.min(), y.min(), x.max(), y.max()], 0, size * 2)) if len(x) else cls()

    def __bool__(self) -> bool:
        return self.right > self.left and self.bottom > self.top

    def __or__(self, other: Self) -> Self:
        if not (self and other):
            return self or other
        return self.covering(np.r_[np.minimum(self.box, other.box)[:2], np.maximum(self.box, other.box)[2:]])

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def box(self) -> Floats:
        return np.array([self.left, self.top, self.right, self.bottom], np.float64)

    @property
    def index(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: float, *, within: NDArray[Any]) -> Self:
        """Larger by `margin`, rounded up, on each side, as far as the picture `within` reaches."""
        (height, width), margin = within.shape[:2], ceil(margin)
        left, top = max(self.left - margin, 0), max(self.top - margin, 0)
        return type(self)(left, top, min(self.right + margin, width), min(self.bottom + margin, height))

    def within(self, outer: "Window") -> Self:
        """The same pixels, counted from another window's corner."""
        return type(self)(
            self.left - outer.left, self.top - outer.top, self.right - outer.left, self.bottom - outer.top
        )
