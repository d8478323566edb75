"""SAM's masks for everything of note in a picture, from a few dozen prompts at half its usual resolution."""

from itertools import permutations, product

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.cache import Arrays, cached, fingerprint
from pipelines.perception.masks import distance_to, grown, overlap, resized_mask, size_of, without_islands
from pipelines.planner.salience import is_surface, oddness, salience
from pipelines.window import Window

SIDE = 512
GRID = SIDE // 4
"""Cells a side of the masks."""
_METHOD = 2
"""Part of the cache's key. Raise it when a change alters the masks."""
_FIRST_CLICKS = ((0.5, 0.5), *product((0.16, 0.39, 0.61, 0.84), (0.2, 0.43, 0.66, 0.88)))
_FURTHER_CLICKS = 4
_BOXES = 6
_PAIRS = 2
_SURE = 0.7
_SAME = 0.9
_LOGIT_STEPS = 8


def sweep(picture: Pixels, within: Mask | None = None) -> list[tuple[Floats, float]]:
    """(GRID, GRID) logits and SAM's confidence in each, the surest first. With a mask, only its parts are sought."""
    inside = None if within is None else resized_mask(within, (GRID, GRID))
    stored = cached("sweeps", fingerprint(_METHOD, picture, inside), lambda: _swept(picture, inside))
    return list(zip(stored["logits"] / np.float32(_LOGIT_STEPS), stored["confidence"].tolist(), strict=True))


def _swept(picture: Pixels, inside: Mask | None) -> Arrays:
    from pipelines.perception.cutouts import sam
    from pipelines.perception.cutouts.prompting import GUESS_THRESHOLDS, confidence

    found: list[sam.Proposal] = []

    def ask(kind: str, prompts: Floats) -> None:
        """Prompts are in shares of the picture."""
        if len(prompts):
            pixels = prompts * np.resize(size_of(picture), prompts.shape[-1])
            points, boxes = (pixels[:, None], None) if kind == "points" else (None, pixels)
            found.extend(
                each for three in sam.propose(picture, points=points, boxes=boxes, side=SIDE) for each in three
            )
        kept: list[sam.Proposal] = []
        for each in sorted(found, key=confidence, reverse=True):
            if each.mask.any() and all(overlap(each.mask, other.mask) < _SAME for other in kept):
                kept.append(each)
        found[:] = kept

    if inside is not None:
        ask("points", _spread(inside, _FURTHER_CLICKS + 1))
    else:
        ask("points", np.array(_FIRST_CLICKS))
        # A backdrop's mask has holes where things stand that no click has met.
        odd, nothing = oddness(picture, (GRID, GRID)), np.zeros((GRID, GRID), np.bool_)
        sure = [each.mask for each in found if confidence(each) > _SURE]
        unknown = ~np.logical_or.reduce([nothing, *(mask for mask in sure if mask.mean() < 0.98)])
        unmet = (odd > 0.6) & ~np.logical_or.reduce([nothing, *(mask for mask in sure if not is_surface(mask))])
        ask("points", np.vstack([_spread(unknown, _FURTHER_CLICKS), _spread(unmet, _FURTHER_CLICKS)]))
        # SAM rates a whole object low when the click is on a detail, so it is asked again with the object's box.
        guesses = [
            each.logits > threshold for each in found if confidence(each) < 0.9 for threshold in GUESS_THRESHOLDS
        ]
        guesses = [without_islands(guess, area=np.inf) for guess in guesses]
        guesses = sorted((guess for guess in guesses if not is_surface(guess)), key=lambda mask: -salience(mask, odd))
        boxes = _distinct([Window.around(guess) for guess in guesses])[:_BOXES]
        sure = [each.mask for each in found if confidence(each) > _SURE and not is_surface(each.mask)]
        pairs = [upper | lower for upper, lower in permutations(sure, 2) if _stands_in(upper, lower)]
        boxes += _distinct([Window.around(mask) for mask in sorted(pairs, key=lambda mask: -salience(mask, odd))])[
            :_PAIRS
        ]
        ask("boxes", np.array([box.box + np.array([-1, -1, 1, 1]) for box in boxes]) / GRID)
    logits = np.reshape([each.logits for each in found], (-1, GRID, GRID)) * _LOGIT_STEPS
    return {
        "logits": np.rint(logits).clip(-127, 127).astype(np.int8),
        "confidence": np.array([confidence(each) for each in found]),
    }


def _stands_in(upper: Mask, lower: Mask) -> bool:
    """Whether two masks may be one thing, as a plant and its pot are."""
    top, bottom = Window.around(upper), Window.around(lower)
    return (
        overlap(upper, lower) < 0.05
        and 0.15 < upper.sum() / lower.sum() < 6
        and top.top < bottom.top
        and top.bottom < (bottom.top + bottom.bottom) / 2
        and abs(top.left + top.right - bottom.left - bottom.right) < 0.5 * bottom.size[0]
        and bool((grown(upper, 2) & lower).any())
    )


def _spread(free: Mask, count: int) -> Floats:
    """Up to `count` points in shares of the picture, each in the middle of the largest room that is left."""
    room = distance_to(np.pad(~free, 1, constant_values=True))[1:-1, 1:-1]
    points: list[tuple[float, float]] = []
    rows, columns = np.indices(room.shape)
    while len(points) < count and room.max() > 1.5:
        row, column = np.unravel_index(room.argmax(), room.shape)
        points.append((int(column) + 0.5, int(row) + 0.5))
        room = np.minimum(room, 0.3 * np.hypot(rows - row, columns - column))
    return np.reshape(points, (-1, 2)) / GRID


def _distinct(boxes: list[Window]) -> list[Window]:
    kept: list[Window] = []
    for box in boxes:
        if all(np.abs(box.box - other.box).max() > 0.1 * max(box.size) for other in kept):
            kept.append(box)
    return kept
