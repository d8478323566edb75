"""Where objects really went in frames that are not yet a video file."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pipelines.arrays import Pixels
from pipelines.media import VideoWriter
from pipelines.media.clips import Clip
from pipelines.media.video import Encoding
from pipelines.metrics.tracking import track_clip
from pipelines.metrics.trajectories import Trajectories
from pipelines.scratch import temporary_folder

_LOSSLESS = Encoding("mp4", "libx264", "yuv444p", {"preset": "ultrafast", "qp": "0"})
_STILL = 0.02
"""Of the diagonal: an object that stays this near its start does not count as moving."""


def follow(frames: Iterable[Pixels], tracks: Trajectories, *, seeded: bool = True) -> Trajectories:
    """Tracked in the frames' pixels: from the tracks' first points, or else everything that moves."""
    with temporary_folder() as folder:
        with VideoWriter(path := folder / "clip.mp4", fps=tracks.fps, encoding=_LOSSLESS) as video:
            for frame in frames:
                video.write(frame)
        return track_clip(Clip.open(path), tracks if seeded else None)[0]


def moving(tracks: Trajectories) -> Trajectories:
    held = tracks.held().points
    kept = np.flatnonzero(np.linalg.norm(held - held[:, :1], axis=2).max(axis=1, initial=0) > _STILL * tracks.diagonal)
    return replace(tracks, ids=tuple(tracks.ids[n] for n in kept), points=tracks.points[kept])
