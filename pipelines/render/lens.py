"""The moving camera: each frame is cut from a picture of the whole scene, drawn larger where the photo allows."""

from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipelines.arrays import Floats, Pixels
from pipelines.events import Passes
from pipelines.perception.masks import scaled
from pipelines.render.passes import separate
from pipelines.scene import Framing
from pipelines.scene.viewport import Viewport
from pipelines.window import Window

_LONGEST_SIDE = 3200  # of the drawn picture; the cost of cutting out, filling and drawing grows with its area
_WORTH_ENLARGING = 1.1
_Picture = TypeVar("_Picture", bound=NDArray[Any])


def drawn_size(framing: Framing, zoom: float) -> tuple[int, int]:
    """How large to draw a result that is zoomed into this far."""
    factor = min(zoom, 1 / framing.scale, _LONGEST_SIDE / max(framing.size))
    return scaled(framing.size, factor) if factor > _WORTH_ENLARGING else framing.size


@dataclass(frozen=True)
class Lens:
    viewport: Viewport
    result: Framing
    drawn: Framing
    frame: int

    def point(self, point: tuple[float, float] | None) -> tuple[float, float] | None:
        x, y = self._points(point or (np.nan, np.nan)).tolist()
        return None if np.isnan(x) else (x, y)

    def picture(self, picture: Pixels) -> Pixels:
        return self._cut(picture, cv2.INTER_CUBIC)

    def passes(self, passes: Passes, frame: Pixels) -> Passes:
        """`frame` has been through the lens already."""
        alpha = self._cut(np.ascontiguousarray(passes.objects[..., 3]), cv2.INTER_CUBIC)
        parts = separate(frame, self.picture(passes.background), self.picture(passes.shadows), alpha)
        ids = self._cut(passes.ids, cv2.INTER_NEAREST)
        depth, flow = (self._cut(values, cv2.INTER_NEAREST) for values in (passes.depth, passes.flow))
        (scale, shift), (scale_before, shift_before) = self._map(self.frame), self._map(max(self.frame - 1, 0))
        flow *= np.float32(scale_before)
        for axis, places in enumerate(np.meshgrid(*(np.arange(side) + 0.5 for side in self.result.size), sparse=True)):
            flow[..., axis] += places - (places - shift[axis]) / scale * scale_before - shift_before[axis]
        return Passes(*parts, ids, depth, flow, {name: self._points(at) for name, at in passes.surface.items()})

    def _map(self, frame: int) -> tuple[float, Floats]:
        """The scale and shift from drawn pixels to a frame's."""
        scale = self.result.scale / self.drawn.scale * float(self.viewport.zooms[frame])
        return scale, self.viewport.to_view(self.result.to_result(self.drawn.box[:2]), frame)

    def _points(self, points: ArrayLike) -> Floats:
        scale, shift = self._map(self.frame)
        seen = np.asarray(points) * scale + shift
        return np.where(((seen >= 0) & (seen <= self.result.size)).all(-1, keepdims=True), seen, np.nan)

    def _cut(self, picture: _Picture, method: int) -> _Picture:
        scale, shift = self._map(self.frame)
        box = (np.array([(0, 0), self.result.size]) - shift) / scale
        window = Window.spanning(box, self.drawn.size).grown(3 + 3 / scale, within=picture)
        part: NDArray[Any] = picture[window.index]
        if scale < 0.95 and method != cv2.INTER_NEAREST:  # detail finer than the frame's pixels would shimmer
            part = cv2.GaussianBlur(part, (0, 0), 0.4 * np.sqrt(scale**-2 - 1))
        warp = np.column_stack([scale * np.eye(2), (window.box[:2] + 0.5) * scale + shift - 0.5])
        return cv2.warpAffine(part, warp, self.result.size, flags=method, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[return-value]
