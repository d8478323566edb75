"""MTEM, the matching trajectory evaluation metric: how far one set of tracks is from another."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats, Mask
from pipelines.metrics.pictures import Pictures
from pipelines.metrics.swaps import count_swaps
from pipelines.metrics.trajectories import Trajectories
from pipelines.scene import Tracks


@dataclass(frozen=True, eq=False)
class Pair:
    """A reference track and the candidate track that is matched to it. Percentages are of the picture's diagonal."""

    reference: str
    candidate: str
    rms_percent: float
    error_percent: Floats
    """(frames,), NaN where the frame does not count."""


@dataclass(frozen=True, eq=False)
class Score:
    sum_squared: float
    """Over matched pairs and frames, in reference pixels²: the paper's quantity."""
    mtem_percent: float | None
    """The matched pairs' RMS distance, in percent of the diagonal. None with no pairs."""
    strict_percent: float
    """The same with each unmatched track counted as one diagonal. Rank by this."""
    missed: int
    extra: int
    swaps: int
    pairs: tuple[Pair, ...]
    reference: Trajectories
    candidate: Trajectories
    """At the reference's size and frame count."""
    cost_percent: Floats
    """(reference tracks, candidate tracks) RMS distances."""
    look_drifts: dict[str, float] = field(default_factory=dict)
    """ΔE by candidate track, where the candidate is a video."""
    pictures: Pictures = field(default_factory=Pictures)
    """Empty unless both are videos."""

    def summary(self) -> dict[str, Any]:
        """One number for each measure."""
        drifts = list(self.look_drifts.values())
        return {
            "strict_percent": self.strict_percent,
            "mtem_percent": self.mtem_percent,
            "sum_squared": self.sum_squared,
            "missed": self.missed,
            "extra": self.extra,
            "swaps": self.swaps,
            "look_drift": float(np.mean(drifts)) if drifts else None,
            **self.pictures.values,
        }

    def details(self) -> dict[str, Any]:
        """The summary and what lies behind it, ready for JSON."""
        matching = [
            {
                "reference": pair.reference,
                "candidate": pair.candidate,
                "rms_percent": pair.rms_percent,
                "look_drift": self.look_drifts.get(pair.candidate),
                "error_percent": np.where(np.isnan(pair.error_percent), None, pair.error_percent.round(4)).tolist(),  # type: ignore[call-overload]
            }
            for pair in self.pairs
        ]
        followed, following = {pair.reference for pair in self.pairs}, {pair.candidate for pair in self.pairs}
        return self.summary() | {
            "unavailable": self.pictures.unavailable,
            "missed_ids": [name for name in self.reference.ids if name not in followed],
            "extra_ids": [name for name in self.candidate.ids if name not in following],
            "matching": matching,
        }


def score_tracks(reference: Tracks | Trajectories, candidate: Tracks | Trajectories, *, drawn: bool = False) -> Score:
    """A `drawn` reference says nothing where it has no point, so those frames do not count."""
    wanted, found = (
        (Trajectories.of(tracks) if isinstance(tracks, Tracks) else tracks).ever_seen()
        for tracks in (reference, candidate)
    )
    frames = wanted.frames if wanted.ids else max(found.frames, 1)
    wanted, found = wanted.stretched(frames), found.resized(wanted.size)
    wanted_points, found_points = wanted.held().points, found.held().stretched(frames).points
    found = found.stretched(frames)
    counted = wanted.seen if drawn else np.ones_like(wanted.seen)

    squared = _squared_distances(wanted_points, found_points, counted)
    relative = squared / counted.sum(axis=1, keepdims=True) / wanted.diagonal**2
    rows, columns = linear_sum_assignment(squared)
    total = float(squared[rows, columns].sum())
    errors = 100 * np.linalg.norm(wanted_points[rows] - found_points[columns], axis=2) / wanted.diagonal
    errors[~counted[rows]] = np.nan
    cost = 100 * np.sqrt(relative)
    return Score(
        sum_squared=total,
        mtem_percent=100 * float(np.sqrt(total / counted[rows].sum())) / wanted.diagonal if len(rows) else None,
        strict_percent=_strict_percent(relative),
        missed=len(wanted.ids) - len(rows),
        extra=len(found.ids) - len(rows),
        swaps=count_swaps(wanted.points / wanted.diagonal, found.points / wanted.diagonal),
        pairs=tuple(
            Pair(wanted.ids[row], found.ids[column], float(cost[row, column]), error)
            for row, column, error in zip(rows, columns, errors, strict=True)
        ),
        reference=wanted,
        candidate=found,
        cost_percent=cost,
    )


def _squared_distances(wanted: Floats, found: Floats, counted: Mask) -> Floats:
    """(wanted, found) sums over the frames that count for each wanted track."""
    numbers = 2 * counted.shape[1]
    wanted, found = wanted.reshape(-1, numbers), found.reshape(-1, numbers)
    squared = cdist(wanted, found, "sqeuclidean")
    for row in np.flatnonzero(~counted.all(axis=1)):
        squared[row] = cdist(wanted[[row]], found, "sqeuclidean", w=counted[row].repeat(2).astype(float))
    return squared


def _strict_percent(relative: Floats) -> float:
    """From mean squared distances in diagonals²."""
    capped = np.minimum(relative, 1)
    unmatched = max(capped.shape) - min(capped.shape)
    return 100 * float(np.sqrt((capped[linear_sum_assignment(capped)].sum() + unmatched) / max(*capped.shape, 1)))
