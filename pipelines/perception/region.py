"""A mask that is stored only where it lies, so that many objects do not each cost a whole picture."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from pipelines.arrays import Ints, Mask
from pipelines.window import Window


@dataclass(frozen=True, eq=False)
class Region:
    """False when it is empty."""

    window: Window
    mask: Mask
    """Of the window's size."""

    @classmethod
    def of(cls, mask: Mask, left: int = 0, top: int = 0) -> Self:
        """From a mask with its corner at this place in the picture."""
        bounds = Window.around(mask)
        return cls(bounds.within(Window(-left, -top)), mask[bounds.index])

    def __bool__(self) -> bool:
        return bool(self.window)

    @property
    def size(self) -> float:
        """The square root of its area."""
        return float(np.sqrt(np.count_nonzero(self.mask)))

    def over(self, window: Window) -> Mask:
        """What any other window shows of it."""
        mask = np.zeros(window.size[::-1], np.bool_)
        if shared := self._shared_with(window):
            mask[shared.within(window).index] = self.mask[shared.within(self.window).index]
        return mask

    def inside(self, window: Window) -> Self:
        """Without what lies beyond a window."""
        shared = self._shared_with(window)
        return self.of(self.over(shared), shared.left, shared.top) if shared else self.of(np.zeros((1, 1), np.bool_))

    def mark(self, picture: Mask, value: bool = True) -> None:
        """Set its pixels in a mask of the whole picture."""
        picture[self.window.index][self.mask] = value

    def _shared_with(self, window: Window) -> Window:
        return Window.covering(np.clip(self.window.box.reshape(2, 2), window.box[:2], window.box[2:]).ravel())


def regions(labels: Ints) -> dict[int, Region]:
    """Where each number is in a picture of them. -1 is none."""
    return {
        number: Region(Window(place[1].start, place[0].start, place[1].stop, place[0].stop), labels[place] == number)
        for number, place in enumerate(ndimage.find_objects(labels + 1))
        if place
    }
