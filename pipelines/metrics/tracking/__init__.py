"""Tracks from a video's pixels."""

from typing import Literal

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.media.clips import Clip
from pipelines.metrics.tracking import fast
from pipelines.metrics.tracking.sightings import OnProgress, Seed
from pipelines.metrics.trajectories import Trajectories

Tracker = Literal["fast", "sam2"]


def track_clip(
    clip: Clip,
    seeds: Trajectories | None = None,
    *,
    tracker: Tracker = "fast",
    on_progress: OnProgress = lambda _: None,
) -> tuple[Trajectories, Floats]:
    """The clip's tracks at an even rate, and for each the radius in pixels that lies on its object.

    Of `seeds`, stretched to the clip's size and length, only each track's first point in the picture is used.
    """
    if seeds is None:
        found = fast.find_objects(clip, on_progress if tracker == "fast" else lambda _: None)
        ids = tuple(f"object {n + 1}" for n in range(len(found.points)))
        starts = _first_points(Trajectories(ids, found.points, clip.size, clip.fps), np.arange(clip.count))
    else:
        seeds = seeds.resized(clip.size).in_picture().ever_seen()
        ids, starts = seeds.ids, _first_points(seeds, clip.spread(seeds.frames))
    if tracker == "sam2":
        from pipelines.metrics.tracking import sam_video

        found = sam_video.follow_seeds(clip, starts, on_progress)
    elif seeds is not None:
        found = fast.follow_seeds(clip, starts, on_progress)
    return Trajectories(ids, _at_even_rate(found.points, clip), clip.size, clip.fps).in_picture(), found.radii


def _at_even_rate(points: Floats, clip: Clip) -> Floats:
    even, moments = points[:, clip.spread(clip.count)], np.linspace(0, clip.times[-1], clip.count)
    for track, given in zip(even, points, strict=True):
        between = np.column_stack([np.interp(moments, clip.times, given[:, axis]) for axis in (0, 1)])
        np.copyto(track, between, where=~np.isnan(between))
    return even


def _first_points(tracks: Trajectories, clip_frames: Ints) -> list[Seed]:
    firsts = [int(seen.argmax()) for seen in tracks.seen]
    return [Seed(int(clip_frames[first]), points[first]) for first, points in zip(firsts, tracks.points, strict=True)]
