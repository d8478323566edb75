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
from pipelines.perception.masks import grown, resized, resized_mask, scaled, size_of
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


def cut_to_width(
    picture: Pixels, parts: Sequence[Mask], erased: Mask, *, width: float, whole: bool, flip: bool, rotation: float
) -> Cutout:
    """An object from a picture of its own, `width` pixels wide, with the centre of its bounds near (0, 0).

    With `whole`, the object is all that a transparent picture shows, and not only what the masks cover. It is
    mirrored if `flip`, and then turned clockwise by `rotation` degrees.
    """
    bounds = Window.around(np.logical_or.reduce(parts))
    shrink = min(1, OVERSAMPLING * width / bounds.size[0])
    window = Window.around(picture[..., 3] > 0) if whole else bounds
    window = window.grown(2 * REACH / shrink, within=picture)
    if whole:
        colour, alpha = _shrunk(picture[window.index], scaled(window.size, shrink))
        labels = np.zeros(alpha.shape, np.uint8)
    else:
        colour, alpha, labels = _cut(
            picture[window.index], [part[window.index] for part in parts], erased[window.index], shrink
        )

    size = scaled(window.size, width / bounds.size[0])
    centre = ((bounds.box[:2] + bounds.box[2:]) / 2 - window.box[:2]) / window.size
    if flip:
        colour, alpha, labels, centre[0] = colour[:, ::-1], alpha[:, ::-1], labels[:, ::-1], 1 - centre[0]
    if rotation % 360:
        return _trimmed(*_turned(colour, alpha, labels, centre, size, rotation))
    labels = np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    return _trimmed(-round(centre[0] * size[0]), -round(centre[1] * size[1]), *_resized(colour, alpha, size), labels)


def _turned(
    colour: Floats, alpha: Floats, labels: Pixels, centre: Floats, size: tuple[int, int], degrees: float
) -> tuple[int, int, Floats, Floats, Pixels]:
    """Scaled to `size` and turned about `centre`, given in shares of the size. It comes with its new corner.

    The picture is read once, at several samples to a pixel of the result, so that turning costs no sharpness.
    """
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cosine, -sine], [sine, cosine]])
    corners = (np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) - centre) * size @ turn.T
    window = Window.covering(np.r_[corners.min(0) - 1, corners.max(0) + 1])
    samples = int(np.ceil(alpha.shape[1] / size[0] - 0.05).clip(1))

    def read(plane: Floats | Pixels, fine: int, method: int, border: int = cv2.BORDER_REPLICATE) -> Floats:
        back = np.divide(size_of(alpha), size)[:, None] * turn.T
        start = back @ (window.box[:2] + 0.5 / fine) + centre * size_of(alpha) - 0.5
        warp, shape = np.column_stack([back / fine, start]), scaled(window.size, fine)
        return np.asarray(cv2.warpAffine(plane, warp, shape, flags=method | cv2.WARP_INVERSE_MAP, borderMode=border))

    colour = read(spread(colour, np.clip(4 * alpha / alpha.max() - 1, 0, 1)), samples, cv2.INTER_LANCZOS4)
    colour, coverage = _resized(colour, read(alpha, samples, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT), window.size)
    return window.left, window.top, colour, coverage, read(labels, 1, cv2.INTER_NEAREST).astype(np.uint8)


def _cut(picture: Pixels, parts: Sequence[Mask], erased: Mask, shrink: float) -> tuple[Floats, Floats, Pixels]:
    size = scaled(size_of(picture), shrink)
    shares = [resized(part * np.uint8(255), size) for part in parts]
    masks = [share > share.max() // 2 for share in shares]
    colour, own_alpha = _shrunk(picture, size)
    # Where a transparent picture has an edge of its own, that edge is kept and not softened a second time.
    clear = own_alpha < own_alpha.max() * 0.98
    mask = unite(masks, colour, resized_mask(erased, size))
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
