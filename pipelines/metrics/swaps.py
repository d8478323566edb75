"""Identity swaps: how often a reference object passes from one candidate track to another."""

import numpy as np
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats

NEAR = 0.02
"""Of the diagonal. A candidate track follows an object for as long as it stays this near."""
LASTING_FRAMES = 3
"""A track that is near for less than this only passes by."""


def count_swaps(wanted: Floats, found: Floats) -> int:
    """Both are (tracks, frames, 2) in diagonals, NaN where unseen. Two tracks that trade objects count as two."""
    if not len(wanted) or not len(found):
        return 0
    follower = np.full(len(wanted), -1)
    settled = follower.copy()
    lasted = np.zeros(len(wanted), int)
    swaps = 0
    for here, there in zip(wanted.swapaxes(0, 1), found.swapaxes(0, 1), strict=True):
        kept = (follower >= 0) & (np.linalg.norm(here - there[follower], axis=1) <= NEAR)
        # A pair that only strayed, or was not seen, comes before any new one.
        back = ~kept & (settled >= 0) & (np.linalg.norm(here - there[settled], axis=1) <= NEAR)
        follower = np.where(kept, follower, np.where(back & ~np.isin(settled, follower[kept]), settled, -1))
        free = ~np.isnan(there[:, 0])
        free[follower[follower >= 0]] = False
        rows, columns = np.flatnonzero((follower < 0) & ~np.isnan(here[:, 0])), np.flatnonzero(free)
        if len(rows) and len(columns):
            distances = cdist(here[rows], there[columns])
            nearest = distances.argmin(axis=1)
            mutual = (distances.argmin(axis=0)[nearest] == np.arange(len(rows))) & (distances.min(axis=1) <= NEAR)
            follower[rows[mutual]] = columns[nearest[mutual]]
        lasted = np.where(kept, lasted + 1, follower >= 0)
        lasting = lasted >= LASTING_FRAMES
        swaps += int((lasting & (settled >= 0) & (settled != follower)).sum())
        settled[lasting] = follower[lasting]
    return swaps
