"""The reference video as what a simulation is compared with: blurred colours at some thousand places that move."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np
from scipy.optimize import minimize_scalar

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.masks import grown

EARLIEST, LATEST = 2.0, 0.5
"""Seconds by which the video may start before the scene does, and after it."""
LEAST_LOSS = 0.01
"""What drawing small leaves, even of a perfect match."""
_LEVELS = (1, 2, 3)  # of a Gaussian pyramid: the coarse ones see far, and the fine one sees exactly
_SAMPLES = 1300  # on each level
_MOVING_LEVELS = 14
_TOLERANCE = 6.0  # grey levels; a larger difference counts only by its logarithm
# Grey, and two differences of colour at half weight, since video stores those coarsely.
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [4 * 2], [4 * 6]])
_OTHER_SPEED_PENALTY = 1.25
_OFFSET_PENALTY = 0.1  # a second


@dataclass(frozen=True)
class Timing:
    """A second of the scene's video is `rate` seconds of the reference, which is at `offset` when the scene starts."""

    rate: float = 1.0
    offset: float = 0.0

    def of(self, seconds: Floats) -> Floats:
        return self.rate * seconds + self.offset


def squares(differences: Floats) -> Floats:
    """Of (..., 3) differences in colour, which are in tolerances."""
    return np.asarray(np.einsum("...c,...c->...", differences, differences) / 3)


def loss(differences: Floats) -> float:
    """Cauchy's, so that what the simulation lacks, or has long since lost step with, pulls little."""
    return float(np.log1p(squares(differences)).mean())


class Footage:
    def __init__(
        self,
        frames: Iterable[tuple[Pixels, Mask]],
        times: Floats,
        rest: Pixels,
        subjects_at: Mask,
        rates: Sequence[float],
    ) -> None:
        """`frames` are aligned with the scene's first picture, `rest`. `rates` are to be tried, likeliest first."""
        pictures, covered = [], np.ones_like(subjects_at)
        for picture, cover in frames:
            pictures.append(picture)
            covered &= cover
        first = cv2.blur(pictures[0], (3, 3))
        change = reduce(np.maximum, (cv2.absdiff(cv2.blur(picture, (3, 3)), first) for picture in pictures)).max(2)
        self.shows_subjects = bool((covered & subjects_at).any())
        inside = ~grown(~covered, 4)
        # The subjects get half of the samples, however much else moves.
        regions = [grown(subjects_at, 4) & inside, grown((change > _MOVING_LEVELS) | subjects_at, 2) & inside]
        chances = sum(region.ravel() / max(region.sum(), 1) for region in regions) + np.full(inside.size, 1e-12)
        chosen = np.random.default_rng(0).choice(inside.size, (len(_LEVELS), _SAMPLES), p=chances / chances.sum())
        self._places = [np.unravel_index(own, inside.shape) for own in chosen]
        self._colours, self._times, self._rates = self.sample(pictures), times, rates
        self._rest = self.sample([rest])
        self.period = float(np.diff(times).mean())

    def sample(self, pictures: Iterable[Pixels]) -> Floats:
        """(frames, samples, 3) colours, in tolerances."""
        rows = []
        for picture in pictures:
            blurred, colours = picture.astype(np.float32), []
            for level, (y, x) in zip(_LEVELS, self._places, strict=True):
                blurred = np.asarray(cv2.pyrDown(blurred), np.float32)
                colours.append(blurred[y >> level, x >> level])
            rows.append(np.concatenate(colours))
        return np.array(rows) @ (_OPPONENTS.T / _TOLERANCE).astype(np.float32)

    def at(self, seconds: Floats, *, every: int = 1) -> Floats:
        """As `sample`, at these seconds of the reference. Beyond its ends, it stands still."""
        place = np.interp(seconds, self._times, np.arange(len(self._times)))
        before = np.minimum(place.astype(int), len(self._times) - 2)
        earlier, later = self._colours[before, ::every], self._colours[before + 1, ::every]
        return earlier + (place - before).astype(np.float32)[:, None, None] * (later - earlier)

    def shows(self, seconds: Floats) -> Mask:
        return (seconds > -self.period / 2) & (seconds < self._times[-1] + self.period / 2)

    def unexplained(self, colours: Floats, seconds: Floats, *, every: int = 1) -> float:
        """The loss of a simulation's samples at these seconds of the reference, as a share of a still picture's."""
        seen = self.at(seconds, every=every)
        return (loss(colours[:, ::every] - seen) + LEAST_LOSS) / (loss(self._rest[:, ::every] - seen) + LEAST_LOSS)

    def best_timing(self, colours: Floats, seconds: Floats) -> tuple[float, Timing]:
        """The least `unexplained` of all timings, and that timing.

        By the plain loss, something too stiff to move would match the moments before the action best of all.
        """

        def cost(timing: Timing) -> float:
            doubt = (1 if timing.rate == self._rates[0] else _OTHER_SPEED_PENALTY) + _OFFSET_PENALTY * abs(
                timing.offset
            )
            return doubt * self.unexplained(colours, timing.of(seconds), every=12)

        offsets = self.period * np.arange(-int(LATEST / self.period), min(EARLIEST, self._times[-1]) / self.period)
        nearest = min((Timing(rate, float(offset)) for rate in self._rates for offset in offsets), key=cost)
        timing = self.refined(nearest, colours, seconds)
        return self.unexplained(colours, timing.of(seconds)), timing

    def refined(self, timing: Timing, colours: Floats, seconds: Floats) -> Timing:
        """With the best offset within a frame of its own."""

        def cost(offset: float) -> float:
            return loss(colours[:, ::2] - self.at(timing.rate * seconds + offset, every=2))

        bounds = timing.offset - self.period, timing.offset + self.period
        best = minimize_scalar(cost, bounds=bounds, method="bounded", options={"xatol": self.period / 100})
        return replace(timing, offset=float(best.x)) if best.fun < cost(timing.offset) else timing
