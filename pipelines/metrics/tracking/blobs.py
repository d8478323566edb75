"""The connected areas of a map of ones and zeros."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Raster = NDArray[Any]
"""Bytes, (h, w) or (h, w, 3). OpenCV's own annotations do not keep track of the element type."""

SMALLEST_AREA = 10
_SPECK = 0.008
"""Of the largest blob's area."""
_MOST = 300


def blobs(marks: Raster, *, margin: int) -> Iterator[tuple[tuple[slice, slice], Raster]]:
    """Largest first and without specks: a window around each, and a map of that window which is 1 on the blob.

    Tracing outlines is several times as fast as labelling every pixel of a map that is mostly empty.
    """
    outlines, _ = cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # An outline runs through the middles of the outermost pixels.
    areas = np.array([cv2.contourArea(line) + cv2.arcLength(line, closed=True) / 2 + 1 for line in outlines])
    for n in np.argsort(-areas)[:_MOST]:
        if areas[n] < max(SMALLEST_AREA, _SPECK * areas.max()):
            return
        x, y, width, height = cv2.boundingRect(outlines[n])
        left, top = max(0, x - margin), max(0, y - margin)
        window = slice(top, y + height + margin), slice(left, x + width + margin)
        inside = cv2.drawContours(
            np.zeros_like(marks[window]), outlines[n : n + 1], 0, (1,), cv2.FILLED, offset=(-left, -top)
        )
        yield window, marks[window] & inside


def without_holes(marks: Raster) -> Raster:
    outlines, _ = cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(marks), outlines, -1, (1,), cv2.FILLED)
