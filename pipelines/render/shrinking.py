"""The same things, to be drawn on a smaller picture. Nothing changes in metres."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Setting
from pipelines.perception.lifting.silhouette import Silhouette
from pipelines.perception.masks import scaled
from pipelines.scene import Framing
from pipelines.window import Window

_BORDER = 3


def at_most(framing: Framing, side: float) -> Framing:
    """The same view, with no more than this many pixels on the long side."""
    return replace(framing, size=scaled(framing.size, min(side / max(framing.size), 1)))


class Shrinker:
    def __init__(self, large: Framing, small: Framing) -> None:
        self._large, self._small, self._factor = large, small, small.size[0] / large.size[0]

    def cast(self, cast: Cast) -> Cast:
        view = Framing((0, 0, *self._large.size), self._small.size)
        return replace(
            cast,
            photo=view.apply(cast.photo),
            framing=self._small,
            cutouts=tuple(map(self._cutout, cast.cutouts)),
            fronts=tuple(map(self._cutout, cast.fronts)),
            clean=None if cast.clean is None else view.apply(cast.clean),
        )

    def setting(self, setting: Setting) -> Setting:
        pool = setting.pool and replace(setting.pool, box=setting.pool.box * self._factor)
        return replace(setting, framing=self._small, camera=self._camera(setting.camera), pool=pool)

    def figure(self, figure: Figure) -> Figure:
        cutout, relief = self._cutout(figure.cutout), figure.relief
        relief = replace(relief, camera=self._camera(relief.camera), silhouette=Silhouette.of(cutout))
        return replace(figure, cutout=cutout, relief=relief)

    def _camera(self, camera: Camera) -> Camera:
        x, y = (self._factor * value for value in camera.principal)
        return replace(camera, size=self._small.size, focal_px=self._factor * camera.focal_px, principal=(x, y))

    def _cutout(self, cutout: Cutout) -> Cutout:
        height, width = cutout.alpha.shape
        place = Window(cutout.left, cutout.top, cutout.left + width, cutout.top + height)
        window, alpha = self._averaged(cutout.alpha, place)
        colour = self._averaged(cutout.colour, place, cv2.BORDER_REPLICATE)[1]
        parts = self._picked(cutout.parts, place)
        return replace(cutout, left=window.left, top=window.top, colour=colour, alpha=np.round(alpha, 4), parts=parts)

    def _averaged(self, values: Floats, place: Window, border: int = cv2.BORDER_CONSTANT) -> tuple[Window, Floats]:
        window, warp = self._warp(place)
        box = (2 * round((1 / self._factor - 1) / 2 + 0.01) + 1,) * 2
        blurred = cv2.blur(values.astype(np.float32), box, borderType=border)
        return window, np.asarray(cv2.warpAffine(blurred, warp, window.size, borderMode=border), np.float32)

    def _picked(self, values: NDArray[Any], place: Window) -> NDArray[Any]:
        window, warp = self._warp(place)
        return cv2.warpAffine(values, warp, window.size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def _warp(self, place: Window) -> tuple[Window, Floats]:
        window = Window.covering(place.box * self._factor + _BORDER * np.array([-1, -1, 1, 1]))
        shift = (place.box[:2] + 0.5) * self._factor - 0.5 - window.box[:2]
        return window, np.column_stack([self._factor * np.eye(2), shift])
