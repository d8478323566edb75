"""The part of a picture that a backbone sees, and the way back into the full-size picture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.motion.backbone import Traits
from pipelines.perception.masks import resized
from pipelines.window import Window

_Picture = TypeVar("_Picture", bound=NDArray[Any])
_CONTEXT = 0.25  # on each side of the box, as a share of its long side
_FEATHER = 0.08  # of the box's short side
_SAME, _CHANGED = 5, 16  # of 255: a difference that is only a decoder's flicker, and one that is something else


@dataclass(frozen=True)
class Canvas:
    picture_size: tuple[int, int]
    box: Window
    """What may change."""
    window: Window
    """What the backbone sees. It holds the box and has the shape of `size`, so it may reach outside the picture."""
    size: tuple[int, int]

    @classmethod
    def of(cls, picture_size: tuple[int, int], box: Window, traits: Traits, resolution: float = 1) -> Self:
        """The closest view that has some surroundings, without enlarging a picture that can fill it."""
        whole = np.array(picture_size)
        kept = box if traits.general else Window(0, 0, *picture_size)
        wanted = np.add(kept.size, 2 * _CONTEXT * max(kept.size))
        shrink = resolution if traits.general else 1
        choices = []
        for usual in traits.sizes:
            size = np.maximum(np.rint(np.multiply(usual, shrink / traits.multiple)), 1).astype(int) * traits.multiple
            needed, filling = (kept.size / size).max(), (whole / size).min()
            scale = max(needed, min(max((wanted / size).max(), 1), filling))
            extent = np.maximum(np.rint(size * scale).astype(int), kept.size)
            spare = whole - extent
            centred = (kept.box[:2] + kept.box[2:] - extent) // 2
            corner = np.where(spare < 0, spare // 2, np.clip(centred, 0, np.maximum(spare, 0)))
            window = Window.covering(np.r_[corner, corner + extent])
            rank = max(scale, 1), -np.minimum(whole / extent, 1).prod(), -scale
            choices.append((rank, cls(picture_size, box, window, (int(size[0]), int(size[1])))))
        return min(choices, key=lambda choice: choice[0])[1]

    def shown(self, picture: _Picture) -> _Picture:
        """At the backbone's size. Beyond the picture, its edge is continued."""
        seen = self.seen
        before, after = (seen.box - self.window.box)[:2].astype(int), (self.window.box - seen.box)[2:].astype(int)
        padded = cv2.copyMakeBorder(picture[seen.index], before[1], after[1], before[0], after[0], cv2.BORDER_REPLICATE)
        return resized(padded, self.size)  # type: ignore[return-value]

    @property
    def seen(self) -> Window:
        """The window, as far as it is in the picture."""
        return Window.covering(np.clip(self.window.box, 0, self.picture_size * 2))

    def to_backbone(self, points: ArrayLike) -> Floats:
        return (np.asarray(points) - self.window.box[:2]) * np.divide(self.size, self.window.size)

    @cached_property
    def loose_box(self) -> Window:
        """The box in the backbone's pixels."""
        return Window.spanning(self.to_backbone(self.box.box.reshape(2, 2)), self.size)

    @property
    def free(self) -> Mask:
        mask = np.zeros(self.size[::-1], np.bool_)
        mask[self.loose_box.index] = True
        return mask

    @property
    def background(self) -> Mask:
        """What is neither in the box nor beyond the picture."""
        mask = np.zeros(self.size[::-1], np.bool_)
        mask[Window.spanning(self.to_backbone(self.seen.box.reshape(2, 2)), self.size).index] = True
        return mask & ~self.free

    def pasted(self, reference: Pixels, made: Pixels, echo: Pixels) -> Pixels:
        """The full-size reference with what the backbone `made`. `echo` is the reference, encoded and decoded.

        Where those two agree, only their difference is added, so the photo keeps its sharpness, grain and colour even
        inside the box.
        """
        difference = cv2.GaussianBlur(cv2.absdiff(made, echo), (0, 0), 1).max(2)
        changed = np.clip((difference.astype(np.float32) - _SAME) / (_CHANGED - _SAME), 0, 1)
        # The photo's fine detail reaches a little beyond what the backbone can see of an edge.
        changed = cv2.GaussianBlur(cv2.dilate(changed, np.ones((5, 5), np.uint8)), (0, 0), 1)
        own = reference[self.box.index].astype(np.float32)
        tint = self._enlarged(cv2.GaussianBlur(made.astype(np.float32) - echo, (0, 0), 1))
        change = tint + self._enlarged(changed).clip(0, 1)[..., None] * (self._enlarged(made) - own - tint)
        frame = reference.copy()
        frame[self.box.index] = np.rint(own + self._feather * change).clip(0, 255)
        return frame

    def _enlarged(self, picture: NDArray[Any]) -> NDArray[Any]:
        return resized(picture, self.window.size)[self.box.within(self.window).index]

    @cached_property
    def _feather(self) -> Floats:
        """(h, w, 1) over the box, falling to 0 at each side that is not the picture's edge."""
        ramps = []
        for start, end, side in zip(self.box.box[:2], self.box.box[2:], self.picture_size, strict=True):
            places = np.arange(start, end) + 0.5
            depth = np.minimum(places - (start or -np.inf), (end if end < side else np.inf) - places)
            share = np.minimum(depth / (_FEATHER * min(self.box.size)), 1)
            ramps.append(share**2 * (3 - 2 * share))
        return np.outer(ramps[1], ramps[0]).astype(np.float32)[..., None]
