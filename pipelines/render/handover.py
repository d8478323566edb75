"""How layers take over from meshes without a jump in shadow or shade."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.colour import GAMMA
from pipelines.perception.lifting.camera import Camera
from pipelines.render.actor import Actor
from pipelines.render.layer import Layer
from pipelines.render.raster import Pane, pane
from pipelines.render.shadows import spreading

_UNLIKE = 0.3  # in its widest radii: having flowed this far, a figure no longer fits its photographed shadow
_FEWEST_FRAMES = 6
_SHADE_SAMPLES = 2500


class Handover:
    """A figure since a layer first stood for it. Make it before the actor is told."""

    def __init__(self, actor: Actor, *, has_old_shadow: bool) -> None:
        self.actor = actor
        self._scale, self._shift, self._fit = actor.slide()
        if actor.anchored or not actor.moved:
            self._fit = 1.0
        elif not has_old_shadow:
            self._fit = 0.0
        self.left = 1.0
        """From 1 down to 0, as it flows out of the shape that it had."""

    def advance(self, metres: float) -> None:
        relief = self.actor.figure.relief
        step = metres / (_UNLIKE * relief.silhouette.widest * relief.metres_per_pixel)
        self.left = max(self.left - min(step, 1 / _FEWEST_FRAMES), 0)

    def slide(self) -> tuple[float, Floats, float]:
        """As `Actor.slide`: the photographed shadow stays where it was, and fades."""
        return self._scale, self._shift, self._fit * self.left


def advance(layer: Layer, handovers: dict[int, Handover]) -> float:
    """Move the layer's figures on by a frame. Returns the strength of its computed shadow."""
    if not layer.replaces:
        return 1.0
    shown = layer.colour[::2, ::2, 3] > 0.5
    figures, travel = layer.figures[::2, ::2][shown], np.linalg.norm(layer.motion[::2, ::2][shown], axis=1)
    strengths, weights = [1.0], [1e-6]
    for index in layer.replaces.keys() & handovers.keys():
        own = travel[figures == index]
        handovers[index].advance(float(own.mean()) if len(own) else np.inf)
        strengths.append(1 - handovers[index].slide()[2] ** 3)
        weights.append(len(own))
    return float(np.average(strengths, weights=weights))


def shaded(layer: Layer, light_on_discs: Floats, handovers: Sequence[Handover], camera: Camera) -> Pane:
    """The layer with this share of the light left on each of its discs."""
    colour = layer.colour
    if len(light_on_discs) and light_on_discs.min() < 1:
        for handover in handovers:
            if handover.left:  # its colours have the shade that it was photographed in
                had = handover.actor.photographed_light_at(layer.discs.centres) ** handover.left
                light_on_discs = np.minimum(light_on_discs / had, 1)
        colour = colour.copy()
        colour[..., :3] *= _spread(layer, light_on_discs ** (1 / GAMMA), camera)[..., None]
    return pane(layer.window, colour, layer.depth, layer.figures)


def _spread(layer: Layer, values: Floats, camera: Camera) -> Floats:
    """(h, w) from values on the discs. Shade is smooth, so only some of the pixels look it up."""
    shown = layer.colour[..., 3] > 0
    step = 1 + int(np.sqrt(shown.sum() / _SHADE_SAMPLES))
    rows, columns = np.nonzero(shown[step // 2 :: step, step // 2 :: step])
    places = np.stack([columns, rows], 1) * step + step // 2
    points = camera.unproject(places + layer.window.box[:2] + 0.5, layer.depth[places[:, 1], places[:, 0]])
    coarse = np.full((-(-len(shown) // step), -(-shown.shape[1] // step), 2), 1e-4, np.float32)
    coarse[..., 0] *= values.mean()
    coarse[rows, columns, 0], coarse[rows, columns, 1] = spreading(layer.discs.centres, points) @ values, 1
    blurred = np.asarray(cv2.GaussianBlur(coarse, (5, 5), 0.8), np.float32)
    fine = cv2.resize(blurred[..., 0] / blurred[..., 1], None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)
    return np.asarray(fine[: len(shown), : shown.shape[1]], np.float32)
