"""What is behind the bodies. It is the photo itself until an object moves, and then the clean plate in its place."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.background.plate import Hole, clear
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.masks import distance_to, size_of
from pipelines.window import Window


class Backdrop:
    def __init__(self, photo: Pixels, figures: Sequence[Figure], pitch_degrees: float) -> None:
        self._photo = photo
        avoid, holes = np.zeros(photo.shape[:2], bool), {}
        for index, figure in enumerate(figures):
            if not figure.item.inserted:
                fixed = fixed_parts(figure)[figure.cutout.parts]
                avoid |= _in_picture(figure, fixed & (figure.cutout.alpha > 0.5), photo)
                mask = _in_picture(figure, ~fixed & (figure.cutout.alpha > 0), photo)
                if mask.any():
                    holes[index] = Hole(mask, shadow=figure.relief.on_floor and not fixed.any())
        plate = clear(photo, list(holes.values()), avoid=avoid, pitch_degrees=pitch_degrees)
        self._plate, self._picture = plate.pixels, photo.copy()
        self._places: dict[int, tuple[Window, Mask]] = {}
        self._uncovered = dict.fromkeys(holes, 0.0)
        self.old_shadows = {index: shadow for index, shadow in zip(holes, plate.shadows, strict=True) if shadow}
        """By the figure's number."""
        self._shades: dict[int, tuple[Window, Pixels]] = {}
        for number, index in enumerate(holes):
            window = Window.around(plate.owner == number)
            owned = plate.owner[window.index] == number
            self._places[index] = window, owned
            if index in self.old_shadows:
                self._shades[index] = _rounded_off(window, (255 - plate.shade[window.index]) * owned[..., None])

    def uncover(self, index: int, share: float) -> Window:
        """Blend this share of the plate in where a figure was. Returns the window that now differs from the photo."""
        if index not in self._places or not share:
            return Window()
        window, owned = self._places[index]
        if share != self._uncovered[index]:
            self._uncovered[index] = share
            blend = (1 - share) * self._photo[window.index][owned] + share * self._plate[window.index][owned]
            self._picture[window.index][owned] = np.rint(blend)
        return window

    def picture(self, window: Window) -> Pixels:
        return self._picture[window.index].copy()

    def carried_shadow(self, index: int, scale: float, shift: Floats, strength: float) -> tuple[Window, Pixels]:
        """A figure's photographed shadow, scaled about the picture's origin and shifted: what it takes, out of 255."""
        home, shade = self._shades[index]
        corners = home.box.reshape(2, 2) * scale + shift
        window = Window.spanning(corners, size_of(self._photo))
        if not window:
            return window, np.zeros((0, 0, 3), np.uint8)
        warp = np.column_stack([scale * np.eye(2), corners[0] - window.box[:2] + (scale - 1) / 2])
        return window, np.asarray(
            cv2.convertScaleAbs(cv2.warpAffine(shade, warp, window.size), alpha=strength), np.uint8
        )


def _rounded_off(window: Window, taken: Pixels) -> tuple[Window, Pixels]:
    """Give a soft end to a shadow that the picture's edge cut off."""
    margin = 1 + max(window.size) // 6
    depth = cv2.blur(taken.mean(2, dtype=np.float32), (margin, margin))
    reach = margin * np.pad(depth / (depth.max() + 1), margin, mode="edge") + 1
    left = np.clip(1 - distance_to(np.pad(np.ones(depth.shape, bool), margin)) / reach, 0, 1)
    continued = np.pad(taken, ((margin, margin), (margin, margin), (0, 0)), mode="edge")
    whole = np.rint(continued * (left * left * (3 - 2 * left))[..., None]).astype(np.uint8)
    return Window.covering(window.box + np.array([-1, -1, 1, 1]) * margin), whole


def fixed_parts(figure: Figure) -> Mask:
    """Which of its parts never leave their place. A path moves even those, unless it pulls on a soft part."""
    kinds = np.array([material.kind for material in figure.item.materials])
    if figure.route is not None and kinds[figure.relief.sample(figure.route[:1])[1][0]] != "elastic":
        return np.zeros(len(kinds), bool)
    return kinds == "fixed"


def _in_picture(figure: Figure, mask: Mask, photo: Pixels) -> Mask:
    rows, columns = np.nonzero(mask) + np.array([[figure.cutout.top], [figure.cutout.left]])
    within = (rows >= 0) & (columns >= 0) & (rows < photo.shape[0]) & (columns < photo.shape[1])
    whole = np.zeros(photo.shape[:2], bool)
    whole[rows[within], columns[within]] = True
    return whole
