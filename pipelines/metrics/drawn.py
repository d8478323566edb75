"""A scene's drawn paths as the tracks that a perfect take would have."""

import numpy as np

from pipelines.arrays import Floats
from pipelines.media import read_picture
from pipelines.metrics.trajectories import Trajectories
from pipelines.scene import Framing, Scene, Tracks
from pipelines.scene.viewport import Viewport


def drawn_tracks(scene: Scene) -> Tracks | None:
    """In the result's pixels, or None if no path is ever in the picture.

    A track has no point where its path is outside the picture, or has ended and released its object.
    """
    paths = {item: path for item in scene.objects if (path := scene.timed_path(item)) is not None}
    if not paths:
        return None
    height, width = read_picture(scene.background).shape[:2]
    framing = Framing.of(scene, (width, height))
    times = np.arange(scene.frames) / scene.fps
    points: Floats = np.empty((len(paths), scene.frames, 2))
    for track, (item, path) in zip(points, paths.items(), strict=True):
        track[:] = framing.to_result(np.column_stack([np.interp(times, path[:, 0], path[:, n]) for n in (1, 2)]))
        if item.after == "release":
            track[times > path[-1, 0] + 1e-9] = np.nan
    points = Viewport.of(scene, framing).to_view(points, np.arange(scene.frames))
    drawn = Trajectories(tuple(item.name for item in paths), points, framing.size, scene.fps).in_picture().ever_seen()
    return drawn.as_tracks() if drawn.ids else None
