"""Where the objects really went in a take, found from its pixels."""

from collections.abc import Iterable

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.metrics.following import follow
from pipelines.metrics.trajectories import Trajectories
from pipelines.motion.canvas import Canvas
from pipelines.perception.masks import resized

_MOST_PIXELS = 640 * 360  # The tracker uses no more.


def followed(pictures: Iterable[Pixels], places: Floats, canvas: Canvas, fps: float) -> Floats:
    """(objects, frames, 2), NaN where not seen. Outside the box, the pictures are the reference with its `places`."""
    box, seen = canvas.box.box, canvas.seen
    inside = np.asarray(((places >= box[:2]) & (places <= box[2:])).all(2))
    if places.shape[1] == 1 or not inside.any():
        return places
    shrink = min((_MOST_PIXELS / np.prod(seen.size)) ** 0.5, 1)
    width, height = (2 * max(round(side * shrink / 2), 1) for side in seen.size)
    starts = np.where(inside[..., None], places - seen.box[:2], np.nan)
    seeds = Trajectories(tuple(map(str, range(len(places)))), starts, seen.size, fps)
    found = follow((resized(picture[seen.index], (width, height)) for picture in pictures), seeds).resized(seen.size)
    tracks = np.where(inside[..., None], np.nan, places)
    for number, points in zip(map(int, found.ids), found.points, strict=True):
        # Where the reference has lost sight of an object, the take may still show it.
        tracked = inside[number] | np.isnan(places[number, :, 0])
        tracks[number, tracked] = points[tracked] + seen.box[:2]
    return tracks
