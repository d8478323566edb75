"""Which pixels of a picture a selection means."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from pipelines.arrays import Mask, Pixels
from pipelines.cache import Arrays, cached, fingerprint
from pipelines.errors import InputError
from pipelines.perception.cutouts.choice import Choice, opaque
from pipelines.perception.masks import overview, resized_mask, size_of
from pipelines.scene import Selection
from pipelines.window import Window

METHOD = 12
"""Part of every cache key of masks and cut-outs. Raise it when a change alters them."""
BACKDROP = 235
"""The grey that shows through a transparent picture: nearly paper, yet a white object keeps its outline on it."""


def select(
    picture: Pixels,
    selection: Selection | None,
    *,
    beside: Sequence[Selection] = (),
    quick: bool = False,
    size: tuple[int, int] | None = None,
) -> Mask:
    """The selected pixels; with no selection, the picture's opaque ones or else its main subject.

    A part is `beside` its object's earlier parts. `quick` gives a preview, whose outline is less exact and whose cost
    hardly depends on the picture's size. `size` is the mask's width and height, by default the picture's.
    """
    others = [Choice.of(picture, other) for other in beside]
    return mask_of(picture, Choice.of(picture, selection), beside=others, quick=quick, size=size)


def prepare(picture: Pixels) -> None:
    """Lets the model read a picture now, so that the first click on it is as quick as any other."""
    from pipelines.perception.cutouts import sam

    sam.propose(flattened(overview(picture)), points=np.zeros((1, 1, 2)))


def mask_of(
    picture: Pixels,
    choice: Choice,
    *,
    beside: Sequence[Choice] = (),
    quick: bool = False,
    size: tuple[int, int] | None = None,
) -> Mask:
    """A point gives the whole object, or as much of it as leaves room for the parts that it is `beside`."""
    size = size or size_of(picture)
    if isinstance(choice.start, np.ndarray) and not (len(choice.add) or len(choice.subtract)):
        mask = choice.start
    else:
        mask = _clicked(overview(picture) if quick else picture, size_of(picture), choice, beside, quick=quick)
    mask = choice.painted(resized_mask(mask, size), np.divide(size, size_of(picture)))
    if picture.shape[2] == 4 and choice.brush:
        mask = mask & (cv2.resize(picture[..., 3], size, interpolation=cv2.INTER_NEAREST_EXACT) > 0)
    if not mask.any():
        cause = "the brush leaves nothing of it; undo a stroke" if choice.brush else "no object was found"
        raise InputError(f"the selection is empty: {cause}; draw a box around the object, or give a mask")
    return mask


def flattened(picture: Pixels) -> Pixels:
    """(h, w, 3): a transparent picture on a plain backdrop."""
    if picture.shape[2] == 3:
        return picture
    backdrop, front = Image.new("RGB", size_of(picture), (BACKDROP,) * 3), Image.fromarray(picture)
    backdrop.paste(front, mask=front)
    return np.array(backdrop)


def _clicked(seen: Pixels, size: tuple[int, int], choice: Choice, beside: Sequence[Choice], *, quick: bool) -> Mask:
    """The mask before the brush, in the pixels of the picture as `seen`. The choice is in those of its own `size`."""
    scale = np.divide(size_of(seen), size)
    start, add, subtract = choice.start, choice.add * scale, choice.subtract * scale
    prompt = (np.reshape(start, (-1, 2)) * scale).ravel() if isinstance(start, tuple) else None
    point = prompt[None] if prompt is not None and len(prompt) == 2 else np.empty((0, 2))
    avoid = np.vstack([np.empty((0, 2)), *(other.centre for other in beside if len(point))]) * scale
    key = fingerprint(METHOD, seen, quick, avoid, start if prompt is None else prompt)

    def traced() -> Mask:
        from pipelines.perception.cutouts.tracing import trace

        return trace(flattened(seen), prompt, avoid=avoid, quick=quick)

    def corrected() -> Mask:
        from pipelines.perception.cutouts.corrections import correct

        plain = replace(choice, add=np.empty((0, 2)), subtract=np.empty((0, 2)))
        preview = _clicked(overview(seen), size, plain, beside, quick=True)
        return correct(flattened(seen), first, preview, add=np.vstack([add, point]), subtract=subtract, quick=quick)

    mask = first = resized_mask(start, size_of(seen)) if isinstance(start, np.ndarray) else _kept(key, seen, traced)
    if len(add) or len(subtract):
        mask = _kept(fingerprint(key, add, subtract), seen, corrected)
    return mask & opaque(seen) if seen.shape[2] == 4 else mask


def _kept(key: str, picture: Pixels, compute: Callable[[], Mask]) -> Mask:
    def packed() -> Arrays:
        mask = compute()
        window = Window.around(mask)
        return {"box": window.box, "inside": mask[window.index]}

    stored = cached("masks", key, packed)
    mask = np.zeros(picture.shape[:2], np.bool_)
    mask[Window.covering(stored["box"]).index] = stored["inside"]
    return mask
