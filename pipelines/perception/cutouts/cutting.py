"""From a picture and the masks of an object's parts to its cut-out."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.cutouts.edges import REACH, soften
from pipelines.perception.cutouts.foreground import own_colour
from pipelines.perception.cutouts.parts import label, unite
from pipelines.perception.masked import spread
from pipelines.perception.masks import grown, resized, scaled, size_of
from pipelines.window import Window

BORDER = 4
"""Transparent pixels around the object."""
OVERSAMPLING = 3
"""An inserted picture is cut at no more than this many times its final size."""


def cut_in_place(photo: Pixels, mask: Mask, parts: Sequence[Mask], *, grain: float) -> Cutout:
    """The `mask` of an object in the photo, labelled by its `parts`. `grain` is how much the photo was enlarged."""
    window = Window.around(mask).grown(2 * REACH * grain, within=photo)
    colour = photo[window.index].astype(np.float32) / 255
    alpha = _rounded(soften(colour, mask[window.index], grain=grain))
    labels = label([part[window.index] for part in parts])
    return _trimmed(window.left, window.top, own_colour(colour, alpha), alpha, labels)


def cut_to_width(picture: Pixels, parts: Sequence[Mask], *, width: float, whole: bool) -> Cutout:
    """An object from a picture of its own, `width` pixels wide, with the centre of its bounds near (0, 0).

    With `whole`, the object is all that a transparent picture shows, and not only what the masks cover.
    """
    bounds = Window.around(np.logical_or.reduce(parts))
    shrink = min(1, OVERSAMPLING * width / bounds.size[0])
    window = Window.around(picture[..., 3] > 0) if whole else bounds
    window = window.grown(2 * REACH / shrink, within=picture)
    size = scaled(window.size, width / bounds.size[0])
    if whole:
        colour, alpha = _shrunk(picture[window.index], scaled(window.size, shrink))
        labels = np.zeros(alpha.shape, np.uint8)
    else:
        colour, alpha, labels = _cut(picture[window.index], [part[window.index] for part in parts], shrink)

    colour, alpha = _resized(colour, alpha, size)
    labels = np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    centre = ((bounds.box[:2] + bounds.box[2:]) / 2 - window.box[:2]) * size / window.size
    return _trimmed(-round(centre[0]), -round(centre[1]), colour, alpha, labels)


def _cut(picture: Pixels, parts: Sequence[Mask], shrink: float) -> tuple[Floats, Floats, Pixels]:
    size = scaled(size_of(picture), shrink)
    shares = [resized(part * np.uint8(255), size) for part in parts]
    masks = [share > share.max() // 2 for share in shares]
    colour, own_alpha = _shrunk(picture, size)
    # Where a transparent picture has an edge of its own, that edge is kept and not softened a second time.
    clear = own_alpha < own_alpha.max() * 0.98
    mask = unite(masks, colour)
    fringe = clear & grown(mask, REACH)
    alpha = _rounded(soften(colour, mask | fringe))
    return own_colour(colour, alpha), alpha * own_alpha, label(masks)


def _shrunk(picture: Pixels, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Colour and coverage from 0 to 1. Pillow premultiplies, so what hides under transparency stays out."""
    small = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.HAMMING).convert("RGBA"))
    return small[..., :3].astype(np.float32) / 255, small[..., 3].astype(np.float32) / 255


def _resized(colour: Floats, alpha: Floats, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Colour by premultiplied Lanczos; coverage by a filter that does not ring, so that it stays 1 inside."""

    def filtered(plane: Floats, kernel: Image.Resampling = Image.Resampling.LANCZOS) -> Floats:
        return np.asarray(Image.fromarray(plane.astype(np.float32)).resize(size, kernel))

    weight = filtered(alpha)
    weighted = np.dstack([filtered(colour[..., channel] * alpha) for channel in range(3)])
    straight = np.clip(weighted / np.maximum(weight, 1e-3)[..., None], 0, 1)
    coverage = _rounded(filtered(alpha, Image.Resampling.BILINEAR))
    return spread(straight, np.clip(4 * weight / weight.max() - 1, 0, 1)), coverage


def _rounded(alpha: Floats) -> Floats:
    """To the 256 levels that the cache keeps."""
    return np.rint(np.clip(alpha, 0, 1) * 255) / 255


def _trimmed(left: int, top: int, colour: Floats, alpha: Floats, labels: Pixels) -> Cutout:
    bounds = Window.around(alpha > 0)
    index = Window(bounds.left, bounds.top, bounds.right + 2 * BORDER, bounds.bottom + 2 * BORDER).index
    return Cutout(
        left=left + bounds.left - BORDER,
        top=top + bounds.top - BORDER,
        colour=np.pad(colour, ((BORDER,), (BORDER,), (0,)), mode="edge")[index],
        alpha=np.pad(alpha, BORDER)[index],
        parts=np.pad(labels, BORDER, mode="edge")[index],
    )
