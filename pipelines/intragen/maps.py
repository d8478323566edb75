"""The two control maps side by side, as the model sees them, for people to look at."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipelines.arrays import Pixels
from pipelines.intragen.control import Control
from pipelines.media import VideoWriter
from pipelines.metrics.trajectories import Trajectories

_SIDE = 256


def control_maps(tracks: Trajectories) -> Iterator[Pixels]:
    """For each frame, the sparse pose on the left and the object ID map on the right."""
    width, height = (max(2, round(side * _SIDE / max(tracks.size))) for side in tracks.size)
    control = Control(tracks.in_picture().resized((width, height)))
    for frame in range(tracks.frames):
        yield np.hstack([control.sparse_pose(frame), control.object_ids(frame)])


def write_control_maps(tracks: Trajectories, path: Path) -> None:
    with VideoWriter(path, fps=tracks.fps) as video:
        for maps in control_maps(tracks):
            video.write(maps)
