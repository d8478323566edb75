"""Following small things by their colours, all at once.

A thing a few pixels wide has no necks to be parted at and no texture to grip, but it keeps its hue as it tumbles.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats, Mask
from pipelines.metrics.tracking.blobs import Raster
from pipelines.metrics.tracking.claims import claim, likely_starts
from pipelines.metrics.tracking.foreground import contrast
from pipelines.metrics.tracking.linking import straying_cost
from pipelines.metrics.tracking.sightings import Seed, Sightings
from pipelines.metrics.tracking.tints import FAINTEST, FEWEST_PIXELS, Spot, drifted, find_spots, retinted, spot_of

_HIDDEN = 9.0
"""A pairing that costs more than this is not made."""
_BUSY = 0.35
"""The share of the picture that small things can change at once."""
_SHARED = 1.5
"""The cost of sharing a spot with another thing."""


class _Thing:
    def __init__(self, spot: Spot, start: Floats) -> None:
        self.tint, self.area = spot.tint, float(spot.area)
        self.place, self.velocity, self.offset = spot.centre, np.zeros(2), start - spot.centre
        self.unseen = 0
        self.doubt = 2.5
        """Frames' worth of not knowing where it is heading: at first, and while only scraps of it are seen."""

    @property
    def radius(self) -> float:
        return float(np.sqrt(self.area / np.pi))

    @property
    def expected(self) -> Floats:
        return self.place + self.velocity * min(self.unseen + 1, 6)

    def see(self, spot: Spot, size: tuple[int, int]) -> None:
        """What is missing lies beyond the edge if it touches that, else towards where it was heading."""
        whole = min(1, spot.area / self.area)
        outward = (spot.pixels.max(axis=0) == np.subtract(size, 1)) * 1.0 - (spot.pixels.min(axis=0) == 0)
        if outward.any():
            place = spot.centre + outward * 0.9 * self.radius * (1 - whole)
        else:
            towards, slack = self.expected - spot.centre, 0.8 * self.radius * max(0, 0.85 - whole)
            place = spot.centre + towards * min(1, slack / (np.hypot(*towards) + 1e-9))
        rate = 0.3 if whole > 0.8 else 0 if outward.any() else 0.1 * whole
        self.area += rate * (min(spot.area, 2 * self.area) - self.area)
        self.velocity += (0.3 + 0.5 * whole) * ((place - self.place) / (self.unseen + 1) - self.velocity)
        self.doubt = (self.doubt + self.unseen + 1) * max(0, 1 - 2 * whole)
        self.place, self.unseen = place, 0


def follow_colours(
    frames: Callable[[], Iterator[Raster]], seeds: Sequence[Seed], count: int, *, ragged: bool = False
) -> Sightings:
    """In pixel indices. A seed that is not on a small thing with a colour of its own gets a radius of 0."""
    points, radii = np.full((len(seeds), count, 2), np.nan), np.zeros(len(seeds))
    flock = _Flock(frames)
    for index, frame in enumerate(frames()):
        owned = flock.see(frame)
        for n in owned:
            points[n, index] = flock.things[n].place + flock.things[n].offset
        if starts := {n: seed.point for n, seed in enumerate(seeds) if seed.frame == index}:
            for n in flock.admit(frame, starts, list(owned.values()), ragged=ragged):
                points[n, index], radii[n] = starts[n], flock.things[n].radius
        if not flock.things and all(seed.frame <= index for seed in seeds):
            break
    return Sightings(points, radii)


def find_colours(frames: Callable[[], Iterator[Raster]], count: int) -> list[Floats]:
    """The trails, as a `Mover` has them, of the small things of one colour that the first frame shows."""
    first, changes = next(frames()), _changes(frames())
    starts = likely_starts(first, _bare(first), changes[1]) if changes else []
    found = follow_colours(frames, [Seed(0, start) for start in starts], count)
    trails = [
        np.column_stack([np.arange(count), points, np.tile((np.pi * radius**2, n), (count, 1))])
        for n, (points, radius) in enumerate(zip(found.points, found.radii, strict=True))
        if radius
    ]
    return [trail[~np.isnan(trail[:, 1])] for trail in trails]


class _Flock:
    """The seeded things of a clip, their colours, and the ground: the first frame without them."""

    def __init__(self, frames: Callable[[], Iterator[Raster]]) -> None:
        self.things: dict[int, _Thing] = {}
        self._frames, self._ground = frames, next(frames()).copy()
        self._palette: Floats = np.zeros((0, 3))

    def see(self, frame: Raster) -> dict[int, Spot]:
        size = frame.shape[1], frame.shape[0]
        owned = _match(self.things, find_spots(frame, self._ground, self._palette), float(np.hypot(*size)))
        whole = [spot for n, spot in owned.items() if 0.7 < spot.area / self.things[n].area < 1.4]
        self._palette = drifted(self._palette, retinted(self._palette, frame, whole))
        for n, thing in self.things.items():
            if n in owned:
                thing.see(owned[n], size)
            else:
                thing.unseen += 1
        return owned

    def admit(self, frame: Raster, starts: dict[int, Floats], taken: list[Spot], *, ragged: bool) -> list[int]:
        """Those of these seeds that can be followed by colour."""
        names, places = list(starts), np.array(list(starts.values()))
        bare, rest = _bare(frame), frame.copy()
        for spot in taken:
            rest[spot.index] = bare[spot.index]
        claim_given = partial(claim, rest, bare, places, self._palette, ragged=ragged)
        # The first try spares a pass over the clip where no seed qualifies.
        if not claim_given(np.ones(frame.shape[:2], bool))[0] or self._changing is None:
            return []
        claimed, self._palette = claim_given(self._changing)
        covered = np.zeros(frame.shape[:2], np.uint8)
        for n, spot in claimed.items():
            self.things[names[n]] = _Thing(spot, places[n])
            covered[spot.index] = 1
        np.copyto(self._ground, bare, where=cv2.dilate(covered, np.ones((3, 3), np.uint8))[..., None] > 0)
        return [names[n] for n in claimed]

    @cached_property
    def _changing(self) -> Mask | None:
        return changes[0] if (changes := _changes(self._frames())) else None


def _changes(frames: Iterator[Raster]) -> tuple[Mask, Mask] | None:
    """The pixels that ever differ from the first frame, and those that do for long or in the end.

    None if the ground itself moves.
    """
    first = next(frames)
    changed, times, count = np.zeros(first.shape[:2], bool), np.zeros(first.shape[:2], np.int32), 0
    for frame in frames:
        changed = contrast(frame, first) > 1.5 * FAINTEST
        if changed.mean() > _BUSY:
            return None
        times += changed
        count += 1
    return times > 0, changed | (times > 0.4 * count)


def _bare(frame: Raster) -> Raster:
    """The frame without anything small."""
    return cv2.medianBlur(frame, 61)


def _match(things: dict[int, _Thing], spots: list[Spot], diagonal: float) -> dict[int, Spot]:
    """What is seen of whom. Each thing takes a spot, or part of another's, or is hidden."""
    if not spots or not things:
        return {}
    names = list(things)
    alone, sharing = _costs(list(things.values()), spots, diagonal)
    otherwise = np.where(np.eye(len(names), dtype=bool), np.minimum(sharing.min(axis=1), _HIDDEN), np.inf)
    holders: dict[Spot, list[int]] = {}
    say = np.array([[0.3 if thing.unseen else 1] for thing in things.values()])  # A lost thing takes no one's place.
    for row, column in zip(*linear_sum_assignment(say * np.hstack([alone, otherwise])), strict=True):
        if column < len(spots) or sharing[row].min() < _HIDDEN:
            holders.setdefault(spots[column if column < len(spots) else sharing[row].argmin()], []).append(names[row])
    owned: dict[int, Spot] = {}
    for spot, group in holders.items():
        parts = _divide(spot, np.array([things[n].expected for n in group])) if len(group) > 1 else {0: spot}
        owned |= {group[n]: part for n, part in parts.items()}

    # What passes in front of a thing may cut it in two.
    for spare in sorted((spot for spot in spots if spot not in holders), key=lambda spot: -spot.area):
        gaps = {
            n: np.hypot(*(spare.centre - spot.centre)) / (things[n].radius + 1)
            for n, spot in owned.items()
            if spot.tint == spare.tint and spot.area + spare.area / 2 < 1.2 * things[n].area
        }
        if gaps and gaps[taker := min(gaps, key=gaps.__getitem__)] < 1.6:
            owned[taker] = spot_of(spare.tint, np.vstack([owned[taker].pixels, spare.pixels]))
    return owned


def _costs(things: list[_Thing], spots: list[Spot], diagonal: float) -> tuple[Floats, Floats]:
    """(things, spots): of being that spot, and of being a part of it, as when things of one colour touch."""
    centres, expected = np.array([spot.centre for spot in spots]), np.array([thing.expected for thing in things])
    tints, areas, misfits = np.array([(spot.tint, spot.area, spot.misfit) for spot in spots]).T
    tint, area, radius, speed, doubt = np.array(
        [
            (thing.tint, thing.area, thing.radius, np.hypot(*thing.velocity), thing.unseen + thing.doubt)
            for thing in things
        ]
    ).T[..., None]
    reach = 0.6 * radius + 0.5 * speed + diagonal * (0.015 + 0.004 * np.minimum(doubt, 8))
    stopped = cdist([thing.place for thing in things], centres) / reach
    strayed = np.minimum(cdist(expected, centres) / reach, stopped + 0.4)
    # The longer a thing has been gone, the more its return must look like it.
    unlike = 1.5 * np.abs(np.log(areas / area)) + np.maximum(0, misfits - 3)
    alone = straying_cost(strayed) + unlike * (1 + 0.1 * np.minimum(doubt, 8))
    alone[(tints != tint) | (areas < 0.08 * area)] = np.inf
    sharing = np.full(alone.shape, np.inf)
    for row, column in np.argwhere((tints == tint) & (areas > 1.2 * area) & (strayed < 4)):
        sharing[row, column] = _SHARED + 4 * spots[column].gaps_to(expected[[row]])[0] / reach[row, 0]
    return alone, sharing


def _divide(spot: Spot, centres: Floats) -> dict[int, Spot]:
    """Among things that are expected at these places."""
    centres = centres + 0.5 * (spot.centre - centres.mean(axis=0))
    for _ in range(4):
        nearest = cdist(spot.pixels, centres).argmin(axis=1)
        parts = {int(n): spot_of(spot.tint, spot.pixels[nearest == n]) for n in np.unique(nearest)}
        centres[list(parts)] = [part.centre for part in parts.values()]
    return {n: part for n, part in parts.items() if part.area >= FEWEST_PIXELS}
