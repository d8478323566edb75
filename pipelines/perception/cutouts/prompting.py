"""Asking SAM until it gives what a user means: the whole object for a click, the best fit for a box."""

from itertools import product

import numpy as np

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.perception.cutouts import sam
from pipelines.perception.masks import distance_to, grown, overlap, pieces, resized, size_of, without_islands
from pipelines.window import Window

BOX_GROWTHS = (0.0, 0.04, 0.09, 0.16)
"""Shares of a box's size added to each side. SAM breaks up an object that a box clips."""
GUESS_THRESHOLDS = (0.0, -2.0)
"""Logits. The lower one takes in what SAM is unsure of, such as a hat or an aerial."""
WHOLE_OBJECT_SHARE = 0.85
"""Of the best score. A mask above it is a thing in its own right, and the largest such is what a click means."""
APART = 0.3
"""A mask's score has this power of the share that is joined to the click. So two fruit of a row lose to one, while
both halves of a dog behind a post still beat the doubtful half."""
SURE = 0.85
"""A confidence at which a preview takes SAM's largest reading as it is."""
QUICK_GUESSES = 2
LARGEST_CUT = 0.85
"""The share of a selection that one click may take away."""
LEFTOVER = 0.6
"""Of its score: how far a piece is trusted that is only what another reading leaves over, and no thing in itself."""
OUTSIDE = -8.0
"""Logits that leave no doubt."""
SUBJECT_CLICKS = ((0.5, 0.5), (0.5, 0.3), (0.5, 0.7), (0.3, 0.55), (0.7, 0.55), (0.15, 0.6), (0.85, 0.6), (0.5, 0.85))


def at_points(picture: Pixels, points: Floats, *, quick: bool = False) -> sam.Proposal:
    """The largest clear thing that is under the first of the (k, 2) points and under none of the others.

    SAM rates a whole object low when the click is on a detail, so each reading is rated again from its box.
    `quick` does that only for the largest ones.
    """
    rows, columns = _cells(picture, points)
    (readings,) = sam.propose(picture, points=points[None, :1])
    if len(points) > 1:
        readings = readings + sam.propose(picture, points=points[None])[0]
    guesses: list[Mask] = []
    tried: list[Mask] = []
    for threshold, reading in product(GUESS_THRESHOLDS, readings):
        guess = _piece_at(reading.logits > threshold, rows[0], columns[0])
        bounds = _bounds(guess)
        if guess.any() and all(overlap(bounds, other) < 0.95 for other in tried):
            guesses.append(guess)
            tried.append(bounds)
    if not guesses:
        return readings[0]

    def worth(proposal: sam.Proposal) -> float:
        share = _piece_at(proposal.mask, rows[0], columns[0]).sum() / max(proposal.mask.sum(), 1)
        return confidence(proposal) * _enclosure(proposal.mask) * share**APART

    rated = []
    if quick:
        free = [each for each in readings if not each.mask[rows[1:], columns[1:]].any()]
        rated = [(worth(each), each) for each in free]
        score, largest = max(rated, key=lambda pair: pair[1].mask.sum(), default=(0, readings[0]))
        if score >= SURE and overlap(_bounds(largest.mask), _bounds(largest.logits > GUESS_THRESHOLDS[-1])) > 0.9:
            return largest
        guesses.sort(key=lambda guess: (guess[rows[1:], columns[1:]].any(), _enclosure(guess) < 0.5, -guess.sum()))
        guesses = guesses[:QUICK_GUESSES]
    boxes = np.array([_grown(_box_of(guess, picture), 0.02) for guess in guesses])
    answers = sam.propose(picture, boxes=boxes, points=np.tile(points, (len(guesses), 1, 1)))
    rated += [
        (worth(each) * overlap(_bounds(each.mask), bounds) ** 0.5, each)
        for bounds, proposals in zip(map(_bounds, guesses), answers, strict=True)
        for each in proposals
    ]
    rated = [(score, each) for score, each in rated if not each.mask[rows[1:], columns[1:]].any()] or rated
    enough = WHOLE_OBJECT_SHARE * max(score for score, _ in rated)
    things = [(score, each) for score, each in rated if score >= enough]
    # The bounds count beside the area, since an aerial adds next to no area.
    return max(things, key=lambda thing: thing[0] * np.sqrt(thing[1].mask.mean() * _bounds(thing[1].mask).mean()))[1]


def correction(picture: Pixels, mask: Mask, points: Floats, *, adding: bool) -> Floats:
    """Logits of the piece that a click adds to a mask on SAM's grid, or takes from it.

    The click is the first of the (k, 2) points, and the others must stay as they are. SAM is asked both what lies
    under the click and what the object is in the light of it.
    """
    rows, columns = _cells(picture, points)
    grid_rows, grid_columns = np.indices(mask.shape)
    away = np.hypot(grid_rows - rows[0], grid_columns - columns[0])
    heart = np.unravel_index(np.argmax(distance_to(~mask) * np.sqrt(away)), mask.shape)
    both = np.vstack([(np.array(heart[::-1]) + 0.5) / sam.GRID * size_of(picture), points[0]])
    (alone,) = sam.propose(picture, points=points[None, :1])
    (together,) = sam.propose(picture, points=both[None], all_on=adding)

    open_to_change = ~mask if adding else mask
    options = []
    for each, sign in [*product(alone, [1]), *product(together, [1 if adding else -1])]:
        changed = (sign * each.logits > 0) & open_to_change
        # Two tracings of one outline differ by a thin rim, which is no part of the piece.
        core = grown(~grown(~changed, 1), 2) & changed | changed & (away <= 3)
        if core[away <= 1].any():
            piece = _piece_at(core | (away <= 1), rows[0], columns[0])
            allowed = not piece[rows[1:], columns[1:]].any() and (adding or piece.sum() < LARGEST_CUT * mask.sum())
            if allowed:
                trust = 1 if sign > 0 else LEFTOVER
                options.append((trust * confidence(each) * _enclosure(each.mask) ** 2, piece, sign * each.logits))
    if not options:
        return np.full(mask.shape, OUTSIDE, np.float32)
    # Taking too little away costs one more click, and taking too much cannot be mended by the same kind.
    enough = (WHOLE_OBJECT_SHARE if adding else 1) * max(score for score, _, _ in options)
    _, piece, logits = max((option for option in options if option[0] >= enough), key=lambda option: option[1].sum())
    return np.where(grown(piece, 2), logits, OUTSIDE).astype(np.float32)


def in_box(picture: Pixels, box: Floats) -> sam.Proposal:
    drawn = np.zeros((sam.GRID, sam.GRID), np.bool_)
    drawn[Window.covering(box / np.tile(size_of(picture), 2) * sam.GRID).index] = True

    def score(proposal: sam.Proposal) -> float:
        inside = overlap(proposal.mask & drawn, proposal.mask)
        return float(confidence(proposal) * overlap(_bounds(proposal.mask), drawn) ** 0.25 * inside**0.5)

    answers = sam.propose(picture, boxes=np.array([_grown(box, growth) for growth in BOX_GROWTHS]))
    return max((proposal for proposals in answers for proposal in proposals), key=score)


def main_subject(picture: Pixels) -> sam.Proposal:
    """Of the things found by trial clicks, one that is clear, large, central and wholly in the picture."""

    def score(proposal: sam.Proposal) -> float:
        if not proposal.mask.any():
            return 0
        off_centre = np.linalg.norm(np.argwhere(proposal.mask).mean(axis=0) / sam.GRID - 0.5)
        clarity = confidence(proposal) * _enclosure(proposal.mask) ** 4
        fullness = overlap(proposal.mask, _bounds(proposal.mask))
        return float(clarity**2 * fullness**0.5 * proposal.mask.mean() ** 0.3 * np.exp(-((off_centre / 0.4) ** 2)))

    things = [at_points(picture, np.multiply([click], size_of(picture))) for click in SUBJECT_CLICKS]
    best = max(things, key=score)
    # An eye is clearer than its cat and further from the border, but it is only a detail.
    return max((thing for thing in things if _is_detail_of(best.mask, thing)), key=score, default=best)


def close_up(crop: Pixels, rough: Floats, side: int) -> Floats:
    """Finer logits for an object that fills the crop, given the `rough` ones of the same size."""
    hint = resized(rough, (sam.GRID * side // sam.SIDE,) * 2)
    expected = without_islands(hint > 0)
    boxes = np.array([_grown(_box_of(expected, crop), growth) for growth in (0.01, 0.04)])
    answers = sam.propose(crop, boxes=boxes, side=side) + sam.propose(crop, boxes=boxes[:1], hint=hint, side=side)
    proposals = [proposal for proposals in answers for proposal in proposals]
    best = max(proposals, key=lambda each: confidence(each) * overlap(each.mask, expected))
    return resized(best.logits, size_of(crop)) if overlap(best.mask, expected) > 0.7 else rough


def _cells(picture: Pixels, points: Floats) -> Ints:
    """The rows and the columns of SAM's grid in which (k, 2) points lie."""
    return np.asarray(np.clip(points / size_of(picture) * sam.GRID, 0, sam.GRID - 1).astype(int).T[::-1])


def _is_detail_of(mask: Mask, thing: sam.Proposal) -> bool:
    contained = overlap(mask & thing.mask, mask) > 0.9 and overlap(mask, thing.mask) < 0.5
    return contained and min(confidence(thing), _enclosure(thing.mask)) > 0.7


def confidence(proposal: sam.Proposal) -> float:
    """SAM's own rating, lowered for a mask that a slightly different threshold would change."""
    return proposal.quality * overlap(proposal.logits > 1, proposal.logits > -1)


def _enclosure(mask: Mask) -> float:
    """The share of the picture's border that the mask leaves free. A backdrop leaves little."""
    return float(1 - np.concatenate([mask[1], mask[-2], mask[:, 1], mask[:, -2]]).mean())


def _piece_at(mask: Mask, row: int, column: int) -> Mask:
    labels, _ = pieces(mask)
    return np.asarray(labels == labels[row, column]) if mask[row, column] else without_islands(mask, area=np.inf)


def _bounds(mask: Mask) -> Mask:
    bounds = np.zeros_like(mask)
    bounds[Window.around(without_islands(mask)).index] = True
    return bounds


def _box_of(mask: Mask, picture: Pixels) -> Floats:
    return Window.around(mask).box / len(mask) * np.tile(size_of(picture), 2)


def _grown(box: Floats, share: float) -> Floats:
    margin = share * (box[2:] - box[:2])
    return np.concatenate([box[:2] - margin, box[2:] + margin])
