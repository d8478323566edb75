"""Look drift: how much the colours at a track change, which distances alone do not show."""

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.media.clips import Clip
from pipelines.metrics.trajectories import Trajectories

_FRAMES = 32
_PIXELS = 640 * 360
_QUANTILES = np.linspace(0.1, 0.9, 9)
_DISC = np.argwhere(np.hypot(*np.mgrid[-8:9, -8:9]) <= 8) / 8 - 1


def look_drifts(clip: Clip, tracks: Trajectories, radii: Floats) -> dict[str, float]:
    """Each track's mean CIELAB distance from its first look, within `radii` pixels of it.

    A look is the quantiles of L, a and b, so turning does not change it.
    """
    size = clip.size_within(_PIXELS)
    chosen = np.unique(np.linspace(0, clip.count - 1, _FRAMES).round().astype(int))
    points = tracks.resized(size).points[:, chosen]
    looks: dict[str, list[Floats]] = {name: [] for name in tracks.ids}
    for places, frame in zip(points.swapaxes(0, 1), clip.frames(size, clip.spread(clip.count)[chosen]), strict=True):
        for name, place, radius in zip(tracks.ids, places, radii * size[0] / tracks.size[0], strict=True):
            if not np.isnan(place[0]):
                x, y = np.clip(place + radius * _DISC, 0, np.subtract(size, 1)).astype(int).T
                lab = cv2.cvtColor(frame[y, x][None] / np.float32(255), cv2.COLOR_RGB2Lab)[0]
                looks[name].append(np.sort(lab, axis=0)[(_QUANTILES * len(lab)).astype(int)])
    return {
        name: float(np.linalg.norm(np.array(seen[1:]) - seen[0], axis=2).mean())
        for name, seen in looks.items()
        if len(seen) > 1
    }
