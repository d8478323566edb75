"""What is behind the bodies. It is the photo itself until an object moves, and then the clean plate in its place."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.background.plate import Hole, clear
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.masks import distance_to, grown, size_of
from pipelines.perception.region import Region, regions
from pipelines.window import Window

_FRINGE_PX = 2


class Backdrop:
    def __init__(
        self,
        photo: Pixels,
        figures: Sequence[Figure],
        pitch_degrees: float,
        *,
        fronts: Sequence[Cutout] = (),
        clean: Pixels | None = None,
        any_materials: bool = False,
    ) -> None:
        """With `any_materials`, whole objects are filled behind, so that one stored plate serves whatever is fixed."""
        self._photo = photo
        self.in_front = np.zeros(photo.shape[:2], np.uint8)
        """(H, W) the alpha of what hides everything."""
        for front in fronts:
            shift = np.array([[1.0, 0, front.left], [0, 1, front.top]])
            alpha = np.rint(255 * front.alpha).astype(np.uint8)
            placed = cv2.warpAffine(alpha, shift, size_of(photo), flags=cv2.INTER_NEAREST)
            np.maximum(self.in_front, placed, out=self.in_front)
        self._fronts = Window.around(self.in_front > 0) if fronts else Window()
        self.still = self.in_front > 127
        """(H, W) the things that never move."""
        holes, whole_holes, anchored = {}, {}, set()
        for index, figure in enumerate(figures):
            if not figure.item.inserted:
                fixed = fixed_parts(figure)[figure.cutout.parts]
                _in_picture(figure.cutout, fixed & (figure.cutout.alpha > 0.5), photo).mark(self.still)
                moving = _in_picture(figure.cutout, ~fixed & (figure.cutout.alpha > 0), photo)
                if fixed.any():
                    anchored.add(index)
                if any_materials and (whole := _in_picture(figure.cutout, figure.cutout.alpha > 0, photo)):
                    whole_holes[index] = _hole(whole, shadow=figure.relief.on_floor)
                if moving:
                    holes[index] = _hole(moving, shadow=figure.relief.on_floor and not fixed.any())
        filled, avoid = (whole_holes, self.in_front > 127) if any_materials else (holes, self.still)
        plate = clear(photo, list(filled.values()), avoid=avoid, pitch_degrees=pitch_degrees, clean=clean)
        self._plate, self._shade, self._picture = plate.pixels, plate.shade, photo.copy()
        self._places: dict[int, tuple[Window, Mask]] = {}
        self._uncovered = dict.fromkeys(holes, 0.0)
        self.old_shadows = {n: old for n, old in zip(filled, plate.shadows, strict=True) if old and n not in anchored}
        """By the figure's number."""
        self._shades: dict[int, tuple[Window, Pixels]] = {}
        owners = regions(plate.owner)
        for number, index in enumerate(filled):
            if index not in holes or number not in owners:
                self.old_shadows.pop(index, None)
                continue
            window, owned = owners[number].window, owners[number].mask
            if any_materials and index in anchored:
                owned &= grown(holes[index].region.over(window), _FRINGE_PX) & ~self.still[window.index]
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

    @property
    def holes(self) -> Window:
        return reduce(or_, (window for window, _ in self._places.values()), Window())

    def emptied(self, picture: Pixels, window: Window) -> Pixels:
        """Take the figures that have not left yet out of a picture of a window that holds all `holes`.

        Returns the factors, out of 255, that give it their shadows again.
        """
        shade = np.full_like(picture, 255)
        for index, (place, owned) in self._places.items():
            if (share := self._uncovered[index]) < 1:
                part = place.within(window).index
                picture[part][owned] = self._plate[place.index][owned]
                shade[part][owned] = np.rint(255 * share + (1 - share) * self._shade[place.index][owned])
        return shade

    def restore_fronts(self, pixels: Pixels, window: Window, own: Pixels | None = None) -> None:
        """Lay what stays in front over a window's pixels, as the photo shows it or as `own` does."""
        box = np.clip(self._fronts.box, np.tile(window.box[:2], 2), np.tile(window.box[2:], 2))
        if place := Window.covering(box):
            alpha, part = self.in_front[place.index].astype(np.float32), place.within(window).index
            front = self._photo[place.index] if own is None else own[part]
            pixels[part] = cv2.blendLinear(front, pixels[part], alpha, 255 - alpha)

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
    """Which of its parts never leave their place."""
    item = figure.item
    kinds = np.array([material.kind for material in item.materials])
    unchanging = np.equal(item.shrinks, 1) & [change is None for change in item.changes]
    return (kinds == "fixed") & unchanging & (not figure.carried)


def _hole(region: Region, *, shadow: bool) -> Hole:
    return Hole(region.mask, shadow, (region.window.left, region.window.top))


def _in_picture(cutout: Cutout, mask: Mask, photo: Pixels) -> Region:
    """From a mask over a cut-out's window."""
    return Region.of(mask, cutout.left, cutout.top).inside(Window(0, 0, *size_of(photo)))
