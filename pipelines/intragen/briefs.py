"""What the model is told about the frames that it is to draw, as pictures."""

from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats, Ints, Pixels
from pipelines.intragen.architecture import Architecture
from pipelines.intragen.control import Control, Looks
from pipelines.metrics.trajectories import Trajectories
from pipelines.window import Window


@dataclass(frozen=True)
class Brief:
    """The arrays are (frames, h, w, channels), or None where nothing is said."""

    prompt: str
    frames: Ints
    moments: Floats
    window: Window
    pose: Pixels | None
    ids: Pixels | None
    scenery: Pixels | None
    """One frame."""
    carried: Pixels | None
    guides: Floats | None
    nearness: Floats
    """(frames, h, w) to the tracks, from 0 to 1."""


def write_brief(
    shape: Architecture,
    prompt: str,
    tracks: Trajectories,
    frames: Ints,
    looks: Looks | None = None,
    *,
    window: Window | None = None,
    flow: Floats | None = None,
) -> Brief:
    """For these `frames` of tracks in the model's pixels. Dense `flow`, if given, takes the sparse pose's place."""
    window = window or Window(0, 0, *shape.size)
    control = Control(tracks, window)
    behind = looks.behind if looks else None
    # Without a first frame, only an ID in the object's own colour keeps that colour from frame to frame.
    id_colours = looks.colours if looks and not shape.first_frame else None
    poses, ids, carried, nearness = [], [], [], []
    for n, frame in enumerate(frames):
        nearness.append(control.nearness(frame))
        if shape.control != "none":
            poses.append(control.sparse_pose(frame) if flow is None else control.dense_pose(flow[n][window.index]))
        if shape.control == "full":
            ids.append(control.object_ids(frame, id_colours))
        if looks and behind is not None:
            carried.append(control.carried(frame, looks))
    return Brief(
        prompt,
        frames,
        frames / max(tracks.frames - 1, 1),
        window,
        pose=np.stack(poses) if poses else None,
        ids=np.stack(ids) if ids else None,
        scenery=None if behind is None else behind[window.index][None],
        carried=np.stack([each.picture for each in carried]) if carried else None,
        guides=np.stack([each.guides for each in carried]) if carried else None,
        nearness=np.stack(nearness),
    )


def no_tracks(shape: Architecture) -> Trajectories:
    return Trajectories((), np.zeros((0, 1, 2)), shape.size, shape.fps)
