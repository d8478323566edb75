"""A selection that has been checked against its picture."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.cache import fingerprint
from pipelines.errors import InputError
from pipelines.media import read_mask
from pipelines.perception.masks import size_of
from pipelines.scene import Selection
from pipelines.scene.document import Stroke
from pipelines.window import Window

_SUBPIXEL_BITS = 4

Start = Mask | tuple[float, ...] | None
"""A mask, a point (x, y), a box (x0, y0, x1, y1), or None for the main subject."""


@dataclass(frozen=True)
class Choice:
    start: Start
    add: Floats
    subtract: Floats
    """(n, 2) each, in the picture."""
    brush: tuple[Stroke, ...] = ()
    origin: tuple[int, int] = (0, 0)
    """The picture's corner in the strokes' pixels."""

    @classmethod
    def of(cls, picture: Pixels, selection: Selection | None) -> Self:
        """Refuses what can be refused without a model. Messages go on from the name of the selection's field."""
        if selection is None:
            return cls(opaque(picture) if picture.shape[2] == 4 else None, np.empty((0, 2)), np.empty((0, 2)))
        whole = Window(0, 0, *size_of(picture))
        for point in (*selection.add, *selection.subtract):
            _within(point, whole, "picture")
        clicks = np.reshape(selection.add, (-1, 2)), np.reshape(selection.subtract, (-1, 2))
        if selection.mask is None:
            return cls(_within(selection.point or selection.box, whole, "picture"), *clicks, selection.brush)
        mask = read_mask(selection.mask)
        if size_of(mask) != whole.size:
            raise InputError(
                f"the mask {selection.mask.name} is {mask.shape[1]}x{mask.shape[0]} and its picture is "
                f"{whole.right}x{whole.bottom}; give a mask of the picture's size"
            )
        if not mask.any():
            raise InputError(f"the mask {selection.mask.name} is empty; paint the object white on black")
        return cls(mask, *clicks, selection.brush)

    @property
    def key(self) -> str:
        return fingerprint(self.start, self.add, self.subtract, self.brush, self.origin)

    @property
    def centre(self) -> Floats:
        """(1, 2) the middle of what it starts from, or (0, 2) for the main subject."""
        if self.start is None:
            return np.empty((0, 2))
        corners = Window.around(self.start).box if isinstance(self.start, np.ndarray) else np.array(self.start)
        return np.asarray(corners.reshape(-1, 2).mean(axis=0, keepdims=True))

    def cropped(self, window: Window) -> Self:
        """The same choice in the pixels of a crop, which its start must not miss. Clicks outside it are dropped."""
        moved = (points - window.box[:2] for points in (self.add, self.subtract))
        add, subtract = (points[np.all((points >= 0) & (points <= window.size), axis=1)] for points in moved)
        start = _within(self.start, window, "crop")
        return replace(self, start=start, add=add, subtract=subtract, origin=(window.left, window.top))

    def painted(self, mask: Mask, scale: Floats | float = 1) -> Mask:
        """The mask after the brush strokes. `scale` is the mask's size over the picture's."""
        if not self.brush:
            return mask
        canvas = mask.astype(np.uint8)
        for stroke in self.brush:
            points = np.subtract([stroke.points[0], *stroke.points], self.origin) * scale - 0.5
            line = np.rint(points.clip(-(2**20), 2**20) * 2**_SUBPIXEL_BITS).astype(np.int32)
            # OpenCV's lines are a pixel wider than it is told, and it takes no thickness beyond 16 bits.
            thickness = int(np.clip(round(2 * stroke.radius * float(np.mean(scale)) - 1), 1, 2**15 - 1))
            cv2.polylines(canvas, [line], False, int(not stroke.erase), thickness, shift=_SUBPIXEL_BITS)
        return canvas.view(np.bool_)

    def erased(self, shape: tuple[int, ...]) -> Mask:
        """What the brush has rubbed out of a picture of this shape."""
        return ~self.painted(np.ones(shape[:2], np.bool_))


def opaque(picture: Pixels) -> Mask:
    """Measured against the most opaque pixel, so that a picture of glass or smoke has an outline too."""
    alpha = picture[..., 3]
    if not alpha.any():
        raise InputError("the selection is empty: the picture is wholly transparent; use another picture")
    return np.asarray(alpha > alpha.max() // 2)


def _within(start: Start, window: Window, name: str) -> Start:
    """In the pixels of a window, which it must not miss. A box may stick out."""
    if start is None:
        return None
    if isinstance(start, np.ndarray):
        inside, what = start[window.index], "the mask"
        if inside.any():
            return inside
    else:
        what = f"the {'point' if len(start) == 2 else 'box'} [{', '.join(f'{value:g}' for value in start)}]"
        corners = np.reshape(start, (-1, 2)) - window.box[:2]
        clipped = np.clip(corners, 0, window.size)
        if np.all(clipped[1] > clipped[0] if len(corners) == 2 else clipped == corners):
            return tuple(clipped.ravel().tolist())
    raise InputError(
        f"{what} is outside the {name}; keep x from {window.left} to {window.right} "
        f"and y from {window.top} to {window.bottom}"
    )
