"""What is behind the bodies. It is the photo itself until an object moves, and then the clean plate in its place."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.plate import Hole, Plate, clear
from pipelines.perception.staging import Figure

_RIM_PX = 4  # of the plate around an object that changes as soon as it moves; its old shadow fades more slowly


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
                    holes[index] = Hole(mask, shadow=not fixed.any())
        self._plate: Plate = clear(photo, list(holes.values()), avoid=avoid, pitch_degrees=pitch_degrees)
        self.old_shadows = dict(zip(holes, self._plate.shadows, strict=True))
        """By the figure's number, for those that leave a hole."""
        self._figures = np.array(list(holes), int)
        self._places = np.nonzero(self._plate.owner >= 0)
        self._owners = self._figures[self._plate.owner[self._places]]
        self._shadow_share = np.zeros(len(self._owners), np.float32)
        if holes:
            rows, columns = self._places
            self.box = (int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
            x0, y0, x1, y1 = self.box
            objects = np.any([hole.mask[y0:y1, x0:x1] for hole in holes.values()], 0)
            apart = ndimage.distance_transform_edt(~objects)[rows - y0, columns - x0]
            self._shadow_share = np.clip(apart / _RIM_PX - 0.5, 0, 1).astype(np.float32)
        self._shown: tuple[bytes, Pixels] = (b"", photo)

    box: tuple[int, int, int, int] | None = None
    """Around every pixel that can differ from the photo."""

    def picture(self, moved: Floats, departed: Floats) -> Pixels:
        """Given, for each figure from 0 to 1, how far its hole is uncovered and how far its old shadow has gone."""
        state = moved[self._figures].tobytes() + departed[self._figures].tobytes()
        if state != self._shown[0]:
            hole, shadow = moved[self._owners], departed[self._owners]
            share = (hole + self._shadow_share * (shadow - hole)).astype(np.float32)[:, None]
            picture = self._photo.copy()
            picture[self._places] = (1 - share) * picture[self._places] + share * self._plate.pixels[self._places] + 0.5
            self._shown = state, picture
        return self._shown[1]


def fixed_parts(figure: Figure) -> Mask:
    """Which of its parts never leave their place. A path moves even those."""
    return np.array([material.kind == "fixed" and figure.route is None for material in figure.item.materials])


def _in_picture(figure: Figure, mask: Mask, photo: Pixels) -> Mask:
    rows, columns = np.nonzero(mask) + np.array([[figure.cutout.top], [figure.cutout.left]])
    within = (rows >= 0) & (columns >= 0) & (rows < photo.shape[0]) & (columns < photo.shape[1])
    whole = np.zeros(photo.shape[:2], bool)
    whole[rows[within], columns[within]] = True
    return whole
