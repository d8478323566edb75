"""Straight edges that pass behind a hole. Patches alone let them wander by a few pixels, which the eye catches."""

import numpy as np
from scipy.spatial import KDTree

from pipelines.arrays import Floats, Mask
from pipelines.perception.background import fill_kernels as kernels
from pipelines.perception.masked import blurred
from pipelines.perception.masks import grown
from pipelines.taichi_runtime import start
from pipelines.window import Window

_FAR = 8.0
"""Distances from an edge are kept up to this many pixels."""
_BLUR_REACH = 16
"""Pixels beyond an edge's end that still count in what is seen of it."""
_MOST_BEND = np.radians(6)


def hidden_edges(colour: Floats, known: Mask, hole: Mask) -> Floats:
    """(n, 2, 2) segments from (y, x) to (y, x): for each edge, its stretch in the hole and the two outside."""
    length = float(np.clip(0.45 * np.sqrt(np.count_nonzero(hole)), 60, 150))
    points, found = _edges_on_rim(colour, known, hole, length)
    strengths, headings, steps = found[:, 0], found[:, 1:3], found[:, 3:]
    if not len(points):
        return np.empty((0, 2, 2), np.float32)
    chords = points[None] - points[:, None]
    inwards = -np.einsum("ijk,ik->ij", chords, headings) / np.linalg.norm(chords, axis=2).clip(1)
    bends = np.arccos(np.minimum(inwards, inwards.T).clip(-1, 1))
    # Two ends of one edge head opposite ways, so their steps in colour are opposite too.
    sizes = np.linalg.norm(steps, axis=1)
    unlike = np.linalg.norm(steps[None] + steps[:, None], axis=2) / (sizes[None] + sizes[:, None])
    misfit = np.where((bends < _MOST_BEND) & (unlike < 0.5), bends / _MOST_BEND + 2 * unlike, np.inf)

    partners = misfit.argmin(1)
    pairs = [(a, b) for a, b in enumerate(partners) if a < b and partners[b] == a and np.isfinite(misfit[a, b])]
    contrasts = [min(strengths[a], strengths[b]) for a, b in pairs]
    segments = []
    for (a, b), contrast in zip(pairs, contrasts, strict=True):
        # Ripples and wood grain line up by chance, but faintly.
        if contrast > 0.4 * max(contrasts):
            before, after = points[a] + length * headings[a], points[b] + length * headings[b]
            segments += [(before, points[a]), (points[a], points[b]), (points[b], after)]
    return np.array(segments, np.float32).reshape(-1, 2, 2)


def edge_distance(segments: Floats, shape: tuple[int, ...]) -> Floats:
    """Each pixel's signed distance from the nearest segment that it lies beside; large if there is none."""
    nearest = np.full(shape, _FAR, np.float32)
    for first, last in segments:
        top, left = (np.minimum(first, last) - _FAR).clip(0).astype(int)
        bottom, right = (np.maximum(first, last) + _FAR).clip(0).astype(int) + 1
        view = nearest[top:bottom, left:right]
        y, x = np.arange(view.shape[0])[:, None] + top - first[0], np.arange(view.shape[1]) + left - first[1]
        length = np.linalg.norm(last - first)
        dy, dx = (last - first) / length
        along, aside = x * dx + y * dy, x * dy - y * dx
        np.copyto(view, aside, where=(along >= 0) & (along <= length) & (np.abs(aside) < np.abs(view)))
    return nearest


def _edges_on_rim(colour: Floats, known: Mask, hole: Mask, length: float) -> tuple[Floats, Floats]:
    """Where edges of this length reach the hole, and what `trace_edges` found there."""
    around = Window.around(hole).grown(length + _BLUR_REACH, within=hole)
    colour, known, hole = colour[around.index], known[around.index], hole[around.index]
    clear = ~grown(~known, 2)
    rim = np.ascontiguousarray(np.argwhere(clear & grown(hole, 3.2)), np.int32)
    found = np.zeros((len(rim), 6), np.float32)
    if len(rim) and min(hole.shape) > 1:
        start()
        kernels.trace_edges(blurred(colour, known, 1.5), clear.view(np.uint8), rim, length, found)
    strong = found[:, 0] > kernels.FAINTEST
    rim, found = rim[strong], found[strong]
    a, b = KDTree(rim).query_pairs(5, output_type="ndarray").T
    # The two sides of a thin line are close, but step opposite ways: both are kept.
    rivals = (found[a, 3:] * found[b, 3:]).sum(1) > 0
    weaker = np.where(found[a, 0] < found[b, 0], a, b)[rivals]
    return (np.delete(rim, weaker, 0) + around.box[1::-1]).astype(np.float32), np.delete(found, weaker, 0)
