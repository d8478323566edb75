"""The terms that add up to a frame's score, from a simulation or from pixels alone."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.masks import resized, resized_mask
from pipelines.window import Window

IN_VIEW, CONTACT, DEFORMATION, LIKENESS = "in_view", "contact", "deformation", "likeness"

IN_VIEW_WEIGHT = 4  # No action makes up for losing one of two objects.
_CROPPING_COST = 0.25  # of an object's worth, were all but its tracked point outside the picture
_PLAIN_STRAIN = 0.25  # The eye notes the first dent more than a further one; beyond this strain the term flattens.
_SIDE = 126  # pixels of a close-up: 9 of DINOv2's patches
_MARGIN = 0.08  # around an object, as a share of its long side
_NOISE, _PLAIN_CHANGE = 0.02, 0.12  # as shares of white: what a codec changes, and what is plainly something else
_CHANGE_WEIGHT = 0.25  # A video model changes pixels most where it ruins the object, so likeness must outweigh change.


def simulated_terms(shares_in_view: Sequence[float | None], *, touching: bool, strain: float) -> dict[str, float]:
    """Each object has the share of its box that is in the picture, or None if it is not seen. Strain is 0 to 1."""
    worth = sum(1 - _CROPPING_COST * (1 - share) for share in shares_in_view if share is not None)
    return {
        IN_VIEW: IN_VIEW_WEIGHT * worth / max(len(shares_in_view), 1),
        CONTACT: float(touching),
        DEFORMATION: (1 + _PLAIN_STRAIN) * strain / (strain + _PLAIN_STRAIN),
    }


def pixel_terms(
    frames: Iterable[Pixels], reference: Pixels, box: Window, *, mask: Mask | None = None
) -> list[dict[str, float]]:
    """Rate frames that come with no physics. A frame's score is the sum of its terms, and seeds can be compared by it.

    `reference` is the plain composite, at the frames' size. `box` is where the object may move, and `mask`, of the same
    size as the reference, is the object there. Change on the object counts as deformation and change around it as
    contact. Without a mask, all of the box is the object. Only close-ups are kept, so `frames` can be a generator.
    """
    original = close_up(reference, box)
    on_object = np.zeros(reference.shape[:2], np.bool_)
    on_object[box.index] = True if mask is None else mask[box.index]
    on_object = resized_mask(on_object[_around(box, reference).index], (_SIDE, _SIDE))
    views = [close_up(frame, box) for frame in frames]
    terms = []
    for view, alike in zip(views, likeness(original, views).tolist(), strict=True):
        difference = cv2.absdiff(*(cv2.GaussianBlur(picture, (0, 0), 1) for picture in (view, original))).max(2) / 255
        change = _CHANGE_WEIGHT * np.clip((difference - _NOISE) / (_PLAIN_CHANGE - _NOISE), 0, 1)
        contact, deformation = (float(change[where].sum() / max(where.sum(), 1)) for where in (~on_object, on_object))
        terms.append({CONTACT: contact, DEFORMATION: deformation, LIKENESS: alike})
    return terms


def close_up(picture: Pixels, box: Window) -> Pixels:
    """A small square copy of what is in the box and just around it."""
    return resized(picture[_around(box, picture).index], (_SIDE, _SIDE)).copy()


def likeness(original: Pixels, views: Sequence[Pixels]) -> Floats:
    """DINOv2's cosine between an object's close-up and each later one: 1 for the same picture."""
    from pipelines.metrics.networks import dino_features

    features = dino_features([original, *views], side=_SIDE)
    return features[1:] @ features[0]


def _around(box: Window, picture: Pixels) -> Window:
    return box.grown(_MARGIN * max(box.size), within=picture)
