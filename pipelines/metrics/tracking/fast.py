"""The fast tracker: what differs from the backdrop is cut into pieces, and those are linked from frame to frame.

A seed at the centre of such a thing rides on it, and any other is followed by the patch around it. In a coarse
picture, things of one colour are followed by that colour instead.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.errors import InputError
from pipelines.media.clips import Clip
from pipelines.metrics.tracking.backdrop import backdrops
from pipelines.metrics.tracking.foreground import foreground
from pipelines.metrics.tracking.grip import Grip, Pyramid
from pipelines.metrics.tracking.linking import Linker
from pipelines.metrics.tracking.mover import Mover
from pipelines.metrics.tracking.objects import best_of_both, is_steady, radius_of, whole_objects
from pipelines.metrics.tracking.pieces import Piece, find_pieces
from pipelines.metrics.tracking.sightings import OnProgress, Seed, Sightings
from pipelines.metrics.tracking.small_things import find_colours, follow_colours

_Item = TypeVar("_Item")
_MOST_PIXELS, _FEWEST_PIXELS = 640 * 360, 128 * 128
_COARSE_PIXELS = 256 * 256
_PATIENCE_SECONDS = 2
_COMPACT = 0.7
"""A piece that is less full than this is a scrap of an object, or several."""
_INNER = 0.6
"""Of an object's radius: this far from its centre is surely still on it."""


def find_objects(clip: Clip, on_progress: OnProgress) -> Sightings:
    """Everything that moves."""
    run = _Run(clip)
    for index, _ in run.link():
        on_progress(index / clip.count)
    if run.busy_frames > clip.count / 2:
        raise InputError(
            f"{clip.path}: nearly all of the picture moves, so objects cannot be told from their background; "
            "say where they start, with seeds or reference tracks"
        )
    trails = whole_objects([mover.trail for mover in run.linker.movers], views := np.array(run.views))
    if run.coarse:
        trails = best_of_both(trails, find_colours(run.frames, clip.count), views)
    return run.sightings([run.points_of(trail) for trail in trails], [_INNER * radius_of(trail) for trail in trails])


def follow_seeds(clip: Clip, seeds: Sequence[Seed], on_progress: OnProgress) -> Sightings:
    """The points that the seeds name, each staying on its own spot of its object."""
    run = _Run(clip)
    seeds = [Seed(seed.frame, seed.point / run.scale - 0.5) for seed in seeds]
    starts = [seed.point for seed in seeds]
    points, radii = np.full((len(seeds), clip.count, 2), np.nan), np.zeros(len(seeds))

    def by_colour(wanted: Mask, *, ragged: bool) -> None:
        if run.coarse and wanted.any():
            found = follow_colours(run.frames, seeds, clip.count, ragged=ragged)
            points[wanted], radii[wanted] = found.points[wanted], _INNER * found.radii[wanted]

    by_colour(radii == 0, ragged=False)
    left = {n: seed for n, seed in enumerate(seeds) if not radii[n]}
    under = _things_under(run, left, lambda index: on_progress(0.7 * index / clip.count)) if left else {}
    hints: dict[int, Floats] = {}
    rigid = np.zeros(len(seeds), bool)
    for n, (mover, piece) in under.items():
        trail = mover.trail[mover.trail[:, 0] >= seeds[n].frame]
        whole, offset, radius = _seen_whole(trail), starts[n] - trail[0, 1:3], radius_of(trail)
        central = np.hypot(*offset) < min(0.35 * radius, 0.004 * run.diagonal)
        # A plain thing gives a patch nothing to hold on to, so its trail need not be as good.
        if central and whole.sum() > (0.5 if piece.is_plain else 0.9) * (clip.count - seeds[n].frame):
            points[n], radii[n] = run.points_of(trail) + offset, _INNER * radius
        hints[n] = run.points_of(trail[whole])
        rigid[n] = not piece.is_plain and is_steady(trail, clip.count - seeds[n].frame)
    by_colour((radii == 0) & ~rigid, ragged=True)

    gripped = np.flatnonzero(radii == 0).tolist()
    grips: dict[int, Grip] = {}
    for index, frame in enumerate(_one_ahead(map(Pyramid, run.frames())) if gripped else ()):
        for n, grip in grips.items():
            hint = complex(*hints[n][index]) if n in hints else np.nan
            if (place := grip.follow(frame, None if np.isnan(hint) else hint)) is not None:
                points[n, index] = place.real, place.imag
        for n in (n for n in gripped if seeds[n].frame == index):
            start = complex(*starts[n])
            grips[n] = Grip.on_shape(frame, start, under[n][1].pixels) if n in under else Grip.around(frame, start)
            points[n, index], radii[n] = starts[n], 0.4 * grips[n].radius
        on_progress(0.7 + 0.3 * index / clip.count)
    return run.sightings(list(points), list(radii))


class _Run:
    """One pass of the linker over a clip, at a working size. Places are pixel indices of that size."""

    def __init__(self, clip: Clip) -> None:
        self._clip = clip
        enlarge = max(1, round((_FEWEST_PIXELS / (clip.size[0] * clip.size[1])) ** 0.5))
        width, height = clip.size_within(_MOST_PIXELS)
        self.size = max(32, width * enlarge), max(32, height * enlarge)
        self.scale, self.diagonal = np.divide(clip.size, self.size), float(np.hypot(*self.size))
        self.linker = Linker(diagonal=self.diagonal, patience=max(12, round(_PATIENCE_SECONDS * clip.fps)))
        self.views: list[Floats] = []
        self.busy_frames = 0
        self.coarse = self.size[0] * self.size[1] <= _COARSE_PIXELS
        """Whether to follow colours. Outlines are more exact, but only with pixels enough to part things by them."""

    def frames(self) -> Iterator[Pixels]:
        return self._clip.frames(self.size)

    def link(self) -> Iterator[tuple[int, dict[Mover, Piece]]]:
        scenery = backdrops(_one_ahead(self.frames()))
        pairs = _one_ahead(zip(self.frames(), scenery, strict=True))
        for index, (frame, (backdrop, view)) in enumerate(pairs):
            things = foreground(frame, backdrop)
            pieces = [] if things is None else find_pieces(frame, things)
            self.busy_frames += things is None
            self.views.append(view)
            yield index, self.linker.see(pieces, index)

    def points_of(self, trail: Floats) -> Floats:
        points = np.full((self._clip.count, 2), np.nan)
        points[trail[:, 0].astype(int)] = trail[:, 1:3]
        return points

    def sightings(self, points: list[Floats], radii: list[float]) -> Sightings:
        places = (np.reshape(points, (-1, self._clip.count, 2)) + 0.5) * self.scale
        return Sightings(places, np.array(radii) * self.scale[0])


def _one_ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """Makes the next item on another thread while this one is used. FFmpeg and OpenCV let go of the GIL."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = thread.submit(lambda: next(items, None))
            yield item


def _things_under(run: _Run, seeds: dict[int, Seed], on_frame: Callable[[int], None]) -> dict[int, tuple[Mover, Piece]]:
    """By seed, the moving thing that it lies on and that thing's first piece, where the thing shows clearly."""
    under: dict[int, tuple[Mover, Piece]] = {}
    last_start = max(seed.frame for seed in seeds.values())
    for index, seen in run.link():
        for n in (n for n, seed in seeds.items() if seed.frame == index):
            gaps = {mover: piece.gap_to(seeds[n].point) for mover, piece in seen.items()}
            nearest = min(gaps, key=gaps.__getitem__, default=None)
            if nearest and gaps[nearest] <= 2 and seen[nearest].fullness > _COMPACT:
                under[n] = nearest, seen[nearest]
        if index >= last_start and not under:
            break
        on_frame(index)
    return under


def _seen_whole(trail: Floats) -> Mask:
    """The sightings that are as large as the thing was at first, or has slowly become."""
    whole, usual = [], trail[0, 3]
    for area in trail[:, 3]:
        whole.append(0.75 < area / usual < 1.3)
        usual += 0.2 * (area - usual) * (0.88 < area / usual < 1.12)
    return np.array(whole)
