"""Finds the point whose simulation matches the footage.

What oscillates matches at many wrong stiffnesses, but not in its first swing. So a coarse scan looks only at the first
moments of the action, and Gauss-Newton steps on finite differences then take in more and more of it.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.optimize import minimize

from pipelines.arrays import Floats, Ints, Mask
from pipelines.events import Progress
from pipelines.fitting.events import Status, Step
from pipelines.fitting.footage import LEAST_LOSS, Footage, Timing, loss, squares
from pipelines.fitting.trials import Film, Trials
from pipelines.fitting.unknowns import Unknowns

_Result = TypeVar("_Result")
Working = Generator[Progress | Step, None, _Result]

HORIZONS = (0.3, 0.6, 1.2)
"""Seconds of video after an object begins to deform."""
_MOMENTS = np.array([-6, -3, -1, 1, 2, 3, 5, 7, 9, 12, 15, 18, 22, 26, 31, 36]) / 30
_SAME_MOMENT = 0.15  # seconds
_SCAN = math.log(4)
_DISCOURAGING = 1.0  # in the objective: after a stride this much worse, no second one is taken
_MOST_STRIDES_UP = 3  # the stiffer, the slower to simulate, and the less there is to see
_PROBE, _MOST_PROBES = math.log(3), 3
_HELPFUL = 0.5  # in the objective
_DIFFERENCES = (0.2, 0.1, 0.06)  # in log E, for each horizon
_SETTLED = (0.15, 0.05, 0.02)  # a step that short ends a descent
_MOST_STEPS = 4
_LONGEST_STEP = 1.0
# Errors come from the model and not from noise, so a video counts as this many observations, however many its pixels.
_OBSERVATIONS = 60
_LEAD_SPREAD = 8.0  # so wide that a wrong first value biases nothing; `_put_back` keeps a lead from drifting
_WORTHWHILE = 0.02  # in the objective
_DETERMINED = 0.3  # the standard deviation of a logarithm
_URGENT = 1.0
_NO_EXPECTATION = 100.0
_SIGNIFICANT = 2.0  # in the objective: two standard deviations
_UNEXPLAINED = 0.6
"""Of a still picture's loss. The values that give a poorer match can be several times off."""


@dataclass(frozen=True)
class _Trial:
    point: Floats
    film: Film
    colours: Floats
    timing: Timing
    loss: float


@dataclass(frozen=True)
class Outcome:
    point: Floats
    statuses: list[Status]
    timing: Timing
    loss: float
    """As a share of a still picture's."""

    @property
    def matched(self) -> bool:
        return self.loss < _UNEXPLAINED


def frames_of(onsets: Sequence[int], horizon: float, fps: float, count: int) -> Ints:
    """Those of a scene's first `count` frames that are compared: many as each deformation begins, and then fewer."""
    apart = np.array(onsets)[np.diff(onsets, prepend=-np.inf) > _SAME_MOMENT * fps]
    frames = np.add.outer(apart, np.rint(_MOMENTS[horizon >= _MOMENTS] * fps).astype(int))
    frames = np.unique(frames.clip(0, count - 1))
    most = 3 * len(_MOMENTS) // 2
    return frames[np.unique(np.linspace(0, len(frames) - 1, most).round().astype(int))]


class Search:
    def __init__(self, unknowns: Unknowns, trials: Trials, footage: Footage, frames: Callable[[float], Ints]) -> None:
        """`frames` gives those to compare for a horizon."""
        self._unknowns, self._trials, self._footage, self._frames_for = unknowns, trials, footage, frames
        self._columns: dict[int, Floats] = {}
        self._steps, self._spreads = 0, np.where(unknowns.leads, _LEAD_SPREAD, unknowns.spreads)

    def run(self) -> Working[Outcome]:
        leads = self._unknowns.leads
        self._look("Coarse search", 0)
        best = yield from self._scan()
        for level in range(len(HORIZONS) - 1):
            best = yield from self._begin(f"First {HORIZONS[level]:g} s", level, best)
            best = yield from self._descend(best, leads)
        best = yield from self._begin("All values", len(HORIZONS) - 1, best)
        yield from self._differentiate(best, np.ones_like(leads))
        # A viscosity far too low shows so little that it seems undetermined, but the differences still call for more.
        free = leads | (self._deviations(best) < _DETERMINED) | (self._urges(best) > _URGENT)
        best = yield from self._descend(best, free, fresh=True)
        best, hemmed = yield from self._probe(best, free)
        determined = free & (self._deviations(best) < _DETERMINED) & (hemmed | ~leads)
        found, best = best, (yield from self._put_back(best, free & ~(leads & determined)))
        returned = best.point != found.point
        determined &= ~returned
        if returned.any() and determined.any():
            best = yield from self._descend(best, determined, fresh=True, most=1)
        start, share = self._unknowns.start, self._share(best)
        if share >= _UNEXPLAINED:
            return Outcome(start, ["undetermined"] * len(start), best.timing, share)
        statuses: list[Status] = [
            "fitted" if sure else "rough" if moved else "undetermined"
            for sure, moved in zip(determined, best.point != start, strict=True)
        ]
        return Outcome(best.point, statuses, best.timing, share)

    def _look(self, stage: str, level: int) -> None:
        self._stage, self._level, self._frames = stage, level, self._frames_for(HORIZONS[level])

    @property
    def _seconds(self) -> Floats:
        return self._frames / self._unknowns.scene.fps

    def _begin(self, stage: str, level: int, best: _Trial) -> Working[_Trial]:
        """Go on to a horizon, with only those of its frames that the video has."""
        self._look(stage, level)
        if (shown := self._footage.shows(best.timing.of(self._seconds))).any():
            self._frames = self._frames[shown]
        best = yield from self._try(best.point, best.timing)
        yield self._step(best)
        return best

    def _try(self, point: Floats, timing: Timing | None) -> Working[_Trial]:
        """With the best timing that is near this one, or the best of all."""
        film = yield from self._trials.film(self._unknowns.simulated(point), self._frames)
        colours = self._footage.sample(film.pictures)
        if timing is None:
            cost, timing = self._footage.best_timing(colours, self._seconds)
        else:
            timing = self._footage.refined(timing, colours, self._seconds)
            cost = loss(colours - self._footage.at(timing.of(self._seconds)))
        return _Trial(point, film, colours, timing, cost)

    def _objective(self, point: Floats, cost: float) -> float:
        """The negative log posterior, under a normal prior about the first values."""
        astray = (point - self._unknowns.start) / self._spreads
        return _OBSERVATIONS / 2 * math.log(cost + LEAST_LOSS) + float(astray @ astray) / 2

    def _score(self, trial: _Trial) -> float:
        return self._objective(trial.point, trial.loss)

    def _share(self, trial: _Trial) -> float:
        return self._footage.unexplained(trial.colours, trial.timing.of(self._seconds))

    def _step(self, trial: _Trial) -> Step:
        self._steps += 1
        return Step(self._steps, self._stage, self._share(trial), self._unknowns.values(trial.point))

    def _scan(self) -> Working[_Trial]:
        """Stride out with all leads at once, and then with each alone for as long as that helps.

        One part's softness can hide another's stiffness, so every two leads also go opposite ways in some stride.
        """
        unknowns = self._unknowns
        best = yield from self._try(unknowns.start, None)
        yield self._step(best)
        scores = {best.point.round(6).tobytes(): self._score(best)}
        leads = np.eye(len(best.point))[unknowns.leads]
        bits = np.arange(len(leads)) >> np.arange((len(leads) - 1).bit_length() + 1)[:, None] & 1
        together = (1 - 2 * bits) @ leads
        upper = np.minimum(unknowns.upper, unknowns.start + _MOST_STRIDES_UP * _SCAN)
        groups = [together, *leads[:, None]]
        while groups:
            before = best
            for ways in groups:
                origin = best
                for way in (*ways, *-ways):
                    for stride in (1, 2):
                        point = (origin.point + stride * _SCAN * way).clip(unknowns.lower, upper)
                        if (key := point.round(6).tobytes()) not in scores:
                            trial = yield from self._try(point, None)
                            scores[key], best = self._score(trial), min(best, trial, key=self._score)
                        if scores[key] > self._score(origin) + _DISCOURAGING:
                            break
                yield self._step(best)
            groups = [*leads[:, None]] if best is not before else []
        return best

    def _differentiate(self, trial: _Trial, free: Mask) -> Working[None]:
        for slot in np.flatnonzero(free).tolist():
            point, nudge = trial.point.copy(), _DIFFERENCES[self._level] * float(self._unknowns.nudges[slot])
            point[slot] += nudge
            film = yield from self._trials.film(self._unknowns.simulated(point), self._frames, beside=trial.film)
            self._columns[slot] = (self._footage.sample(film.pictures) - trial.colours) / nudge

    def _slopes(self, trial: _Trial, free: Mask) -> Floats:
        """The differences' latest derivatives by each free value, and last by the timing's offset in frames."""
        seconds, half = trial.timing.of(self._seconds), self._footage.period / 2
        by_offset = self._footage.at(seconds - half) - self._footage.at(seconds + half)
        return np.array([*(self._columns[slot] for slot in np.flatnonzero(free).tolist()), by_offset])

    def _differences(self, trial: _Trial) -> Floats:
        return trial.colours - self._footage.at(trial.timing.of(self._seconds))

    def _posterior(self, trial: _Trial, spreads: Floats) -> tuple[Floats, Floats]:
        """Each value's Newton step and standard deviation, while the others and the timing are free to make up."""
        differences, slopes = self._differences(trial), self._slopes(trial, np.ones(len(spreads), bool))
        weights = np.sqrt(_OBSERVATIONS / (trial.loss + LEAST_LOSS) / differences.size / (1 + squares(differences)))
        rows = (slopes * weights[..., None]).reshape(len(slopes), -1)
        covariance = np.linalg.inv(rows @ rows.T + np.diag(np.r_[spreads**-2, 1e-3]))
        steps = -covariance @ (rows @ (differences * weights[..., None]).ravel())
        return steps[:-1], np.sqrt(covariance.diagonal()[:-1])

    def _deviations(self, trial: _Trial) -> Floats:
        return self._posterior(trial, self._spreads)[1]

    def _urges(self, trial: _Trial) -> Floats:
        """How many standard deviations each value would move if nothing were expected of it."""
        steps, deviations = self._posterior(trial, np.full_like(self._spreads, _NO_EXPECTATION))
        return np.abs(steps) / deviations

    def _proposal(self, trial: _Trial, free: Mask) -> tuple[Floats, float]:
        """The best move if the pictures were linear in the values, and the objective that it promises."""
        unknowns, differences = self._unknowns, self._differences(trial)
        rows = self._slopes(trial, free).reshape(-1, differences.size)

        def whole(change: Floats) -> Floats:
            move = np.zeros(len(free))
            move[free] = change[:-1]
            return move

        def model(change: Floats) -> tuple[float, Floats]:
            left = differences + (change.astype(np.float32) @ rows).reshape(differences.shape)
            point, cost = trial.point + whole(change), loss(left)
            pull = rows @ (left / (1 + squares(left))[..., None]).ravel() / left.size
            prior = ((point - unknowns.start) / self._spreads**2)[free]
            return self._objective(point, cost), _OBSERVATIONS / (cost + LEAST_LOSS) * pull + np.r_[prior, 0]

        room = np.clip([unknowns.lower - trial.point, unknowns.upper - trial.point], -_LONGEST_STEP, _LONGEST_STEP)
        bounds = [*room.T[free], (-1, 1)]
        found = minimize(model, np.zeros(len(rows)), jac=True, bounds=bounds, options={"maxfun": 30, "ftol": 1e-5})
        return whole(found.x), float(found.fun)

    def _descend(self, best: _Trial, free: Mask, *, fresh: bool = False, most: int = _MOST_STEPS) -> Working[_Trial]:
        """With `fresh`, the first step uses the derivatives that there are."""
        unknowns = self._unknowns
        for number in range(most):
            if number or not fresh:
                yield from self._differentiate(best, free)
            before, (move, promised) = best, self._proposal(best, free)
            if self._score(best) - promised < _WORTHWHILE:
                break
            best = yield from self._try(before.point + move, before.timing)
            if self._score(best) >= self._score(before):
                best = yield from self._try(before.point + move / 3, before.timing)
            elif self._score(before) - self._score(best) > 0.8 * (self._score(before) - promised):
                # Pictures are linear only over a pixel or two, so from afar a step falls short.
                for stretch in (2, 4, 8):
                    point = (before.point + stretch * move).clip(unknowns.lower, unknowns.upper)
                    further = yield from self._try(point, best.timing)
                    if self._score(further) >= self._score(best):
                        break
                    best = further
            best = min(before, best, key=self._score)
            yield self._step(best)
            if np.abs((best.point - before.point) / unknowns.nudges).max() < _SETTLED[self._level]:
                break
        return best

    def _probe(self, best: _Trial, free: Mask) -> Working[tuple[_Trial, Mask]]:
        """Stride each lead both ways, and descend again if that helps. Also returns those for which both are far worse.

        What is too stiff to give visibly is on a plateau, where differences show only noise.
        """
        unknowns, hemmed = self._unknowns, np.zeros_like(free)
        for slot in np.flatnonzero(unknowns.leads):
            for _ in range(_MOST_PROBES):
                strides = []
                for way in (-1, 1):
                    point = best.point + way * _PROBE * (np.arange(len(free)) == slot)
                    strides.append((yield from self._try(point.clip(unknowns.lower, unknowns.upper), best.timing)))
                    if self._score(strides[-1]) < self._score(best) - _HELPFUL:
                        break
                rise = min(map(self._score, strides)) - self._score(best)
                hemmed[slot] = rise > _SIGNIFICANT
                if rise >= -_HELPFUL:
                    break
                yield self._step(strides[-1])
                best = yield from self._descend(strides[-1], free, most=2)
        return best, hemmed

    def _put_back(self, best: _Trial, doubtful: Mask) -> Working[_Trial]:
        """Return values to where they were, unless the match is then clearly worse."""
        start, limit = self._unknowns.start, self._score(best) + _SIGNIFICANT
        for slot in np.flatnonzero(doubtful & (best.point != start)):
            back = yield from self._try(np.where(np.arange(len(start)) == slot, start, best.point), best.timing)
            if self._score(back) < limit:
                best = back
                yield self._step(best)
        return best
