"""Which pixels of a picture a selection means."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.cache import Arrays, cached, fingerprint
from pipelines.errors import InputError
from pipelines.media import read_mask
from pipelines.perception.masks import size_of
from pipelines.scene import Selection
from pipelines.window import Window

METHOD = 8
"""Part of every cache key of masks and cut-outs. Raise it when a change alters them."""
BACKDROP = 235
"""The grey that shows through a transparent picture: nearly paper, yet a white object keeps its outline on it."""

Choice = Mask | tuple[float, ...] | None
"""A checked selection: a mask, a point (x, y), a box (x0, y0, x1, y1), or None for the main subject."""


def select(picture: Pixels, selection: Selection | None, *, quick: bool = False) -> Mask:
    """The selected pixels; with no selection, the picture's opaque ones or else its main subject.

    `quick` leaves out the close-up look at the outline, which takes as long as the first click on a picture.
    """
    return mask_of(picture, check(picture, selection), quick=quick)


def check(picture: Pixels, selection: Selection | None) -> Choice:
    """Refuses what can be refused without a model. Messages go on from the name of the selection's field."""
    width, height = size_of(picture)
    if selection is None:
        return _opaque(picture) if picture.shape[2] == 4 else None
    if selection.mask is not None:
        mask = read_mask(selection.mask)
        if size_of(mask) != (width, height):
            raise InputError(
                f"the mask {selection.mask.name} is {mask.shape[1]}x{mask.shape[0]} and its picture is "
                f"{width}x{height}; give a mask of the picture's size"
            )
        if not mask.any():
            raise InputError(f"the mask {selection.mask.name} is empty; paint the object white on black")
        return mask
    return within(selection.point or selection.box, Window(0, 0, width, height), "picture")


def within(choice: Choice, window: Window, name: str) -> Choice:
    """The same choice in the pixels of a window, which it must not miss. A box may stick out."""
    if choice is None:
        return None
    if isinstance(choice, np.ndarray):
        inside, what = choice[window.index], "the mask"
        if inside.any():
            return inside
    else:
        what = f"the {'point' if len(choice) == 2 else 'box'} [{', '.join(f'{value:g}' for value in choice)}]"
        corners = np.reshape(choice, (-1, 2)) - window.box[:2]
        clipped = np.clip(corners, 0, window.size)
        if np.all(clipped[1] > clipped[0] if len(corners) == 2 else clipped == corners):
            return tuple(clipped.ravel().tolist())
    raise InputError(
        f"{what} is outside the {name}; keep x from {window.left} to {window.right} "
        f"and y from {window.top} to {window.bottom}"
    )


def mask_of(picture: Pixels, choice: Choice, *, beside: Sequence[Choice] = (), quick: bool = False) -> Mask:
    """A point gives the whole object, or as much of it as leaves room for the parts that it is `beside`."""
    if isinstance(choice, np.ndarray):
        return choice
    is_point = choice is not None and len(choice) == 2
    avoid = np.reshape([_centre(other) for other in beside if is_point and other is not None], (-1, 2))

    def compute() -> Arrays:
        from pipelines.perception.cutouts.tracing import trace

        window, inside = trace(
            flattened(picture), None if choice is None else np.array(choice), avoid=avoid, quick=quick
        )
        return {"box": window.box, "inside": inside}

    stored = cached("masks", fingerprint(METHOD, picture, choice, avoid, quick), compute)
    mask = np.zeros(picture.shape[:2], np.bool_)
    mask[Window.covering(stored["box"]).index] = stored["inside"]
    if picture.shape[2] == 4:
        mask &= _opaque(picture)
    if not mask.any():
        raise InputError("the selection is empty: no object was found; draw a box around the object, or give a mask")
    return mask


def flattened(picture: Pixels) -> Pixels:
    """(h, w, 3): a transparent picture on a plain backdrop."""
    if picture.shape[2] == 3:
        return picture
    backdrop, front = Image.new("RGB", size_of(picture), (BACKDROP,) * 3), Image.fromarray(picture)
    backdrop.paste(front, mask=front)
    return np.array(backdrop)


def _centre(choice: Mask | tuple[float, ...]) -> Floats:
    corners = Window.around(choice).box if isinstance(choice, np.ndarray) else np.array(choice)
    return np.asarray(corners.reshape(-1, 2).mean(axis=0))


def _opaque(picture: Pixels) -> Mask:
    """Measured against the most opaque pixel, so that a picture of glass or smoke has an outline too."""
    alpha = picture[..., 3]
    if not alpha.any():
        raise InputError("the selection is empty: the picture is wholly transparent; use another picture")
    return np.asarray(alpha > alpha.max() // 2)
