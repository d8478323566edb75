"""Settles what SAM leaves open with the photo's colours: narrow gaps, thin tips, the last pixel of an edge."""

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.cutouts.matting import matte
from pipelines.perception.masks import closed, from_outline, grown, joined, pieces, without_islands

DOUBT = 2.5
"""Logits. Nearer to 0 than this, the photo's colours may overrule SAM."""
COLOUR_WEIGHT = 2.0
"""Logits for a colour that is e times nearer to the object's than to the background's."""
AGAINST = 1.5
"""The most logits that colour takes away. A dark underside looks like its shadow."""
CELL_AS_COLOUR = 0.003
"""The difference of sRGB, from 0 to 1, that counts as much as lying one cell away."""
UNDECIDED = 1.25
"""Logits. A broad area this near to 0 is a piece that SAM sees but cannot assign, such as a boot's dark heel."""
CLIFF = 4.0
"""Logits that fall away just outside such a piece. Doubt that only fades is doubt about the background."""
SHARPENING = 0.7
SAMPLES = 20_000


def settle(crop: Pixels, logits: Floats, cell: float, *, quick: bool = False) -> Mask:
    """The mask for `logits` of the crop's size, which SAM gave on a grid of `cell` pixels. `quick` ignores colours."""
    colour = crop.astype(np.float32) / 255
    # SAM's upsampling leaves a chequer pattern two cells wide wherever it is unsure.
    logits = _blurred(logits, 0.4 * cell)
    logits = logits + DOUBT * _blurred(_undecided_pieces(logits, cell).astype(np.float32), 0.4 * cell)
    # A narrow gap is a shallow valley in the logits and a thin tip a low ridge. Sharpening takes them across zero.
    level = np.clip(logits, -2 * DOUBT, 2 * DOUBT)
    verdict = logits + SHARPENING * (level - _blurred(level, 1.5 * cell))
    if quick:
        return _tidied(verdict > 0, logits, cell)
    verdict += _blurred(np.clip(_colour_evidence(colour, verdict, cell), -AGAINST, DOUBT), 0.4 * cell)
    rough = _tidied(verdict > 0, logits, cell)
    # The spine of each tip and gap is kept, or matting would smooth it away.
    offset = from_outline(rough)
    spine = (offset > 1) & (offset >= cv2.dilate(offset, np.ones((3, 3), np.uint8)) - 0.3)
    unknown = (offset <= 1 + cell) & ~spine
    guess = np.where(unknown & (rough == (verdict > 0)), expit(2 * verdict), rough)
    alpha = matte(colour, guess, unknown, trust=0.3 / cell**2)
    return _tidied(_without_nicks(_blurred(alpha, 0.6) > 0.5, logits, cell), logits, cell)


def _undecided_pieces(logits: Floats, cell: float) -> Mask:
    """Left behind when the object moves, such a piece is a worse fault than a little too much."""
    undecided = np.abs(logits) < UNDECIDED
    labels, areas = pieces(undecided & grown(~grown(~undecided, 3 * cell), 6 * cell))
    found = np.zeros_like(undecided)
    for label in range(1, len(areas)):
        piece = labels == label
        beyond = logits[grown(piece, 2.5 * cell) & ~grown(piece, 1.5 * cell) & (logits < 0)]
        if len(beyond) and np.median(beyond) < -CLIFF:
            found |= piece
    return found


def _colour_evidence(colour: Floats, logits: Floats, cell: float) -> Floats:
    """Logits from whether a doubtful pixel looks more like the sure object or the sure background around it."""
    evidence = np.zeros_like(logits)
    inside = logits > 0
    offset = from_outline(inside)
    doubtful = (np.abs(logits) < DOUBT) & (offset <= 8 * cell)
    clear = (offset > 1 + cell) & (offset < 30 * cell)
    sure_object, sure_background = (
        clear & side & (np.abs(logits) >= min(DOUBT, np.median(np.abs(logits[side]))))
        for side in (inside, ~inside)
        if side.any()
    )
    if not (doubtful.any() and sure_object.any() and sure_background.any()):
        return evidence

    def features(where: Mask) -> Floats:
        return np.hstack([colour[where], np.argwhere(where) * (CELL_AS_COLOUR / cell)])

    def unlikeness(sure: Mask) -> Floats:
        samples = np.random.default_rng(0).permutation(features(sure))[:SAMPLES]
        distances, _ = KDTree(samples).query(features(doubtful), k=np.arange(min(8, len(samples))) + 1, eps=0.5)
        return np.asarray(distances.mean(axis=1) + 0.01)

    evidence[doubtful] = COLOUR_WEIGHT * np.log(unlikeness(sure_background) / unlikeness(sure_object))
    return evidence


def _without_nicks(mask: Mask, logits: Floats, cell: float) -> Mask:
    """Fills shallow dents that SAM does not see: markings at the edge that have the background's colour."""
    margin = round(20 * cell)
    hull = closed(np.pad(mask, margin), 2 * margin)[margin:-margin, margin:-margin]
    dents, areas = pieces(hull & ~mask)
    unseen = np.bincount(dents[logits > 0], minlength=len(areas)) > 0.7 * areas
    shallow = np.bincount(dents[~grown(~hull, 1.5 * cell)], minlength=len(areas)) == 0
    return mask | (unseen & shallow & (areas > cell**2))[dents]


def _tidied(mask: Mask, logits: Floats, cell: float) -> Mask:
    """Without the holes that are tiny or that SAM does not see, and with each fragment either attached or gone."""
    holes, areas = pieces(np.pad(~mask, 1, constant_values=True))
    outside, holes = holes[0, 0], holes[1:-1, 1:-1]
    seen = np.bincount(holes[logits < -0.5], minlength=len(areas)) > 0.2 * areas
    # A gap whose mouth is pinched shut is no pinhole either.
    pinched = np.bincount(holes[grown(holes == outside, 2 * cell)], minlength=len(areas)) > 0
    real = (areas >= (2.5 * cell) ** 2) & (seen | pinched)
    real[outside] = True
    solid = without_islands(~real[holes], area=(3 * cell) ** 2)
    return without_islands(joined(solid, reach=3 * cell, width=cell))


def _blurred(values: Floats, deviation: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), deviation), np.float32)
