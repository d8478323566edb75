"""What the moving camera shows of the result's picture in each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pipelines.arrays import Floats
from pipelines.scene.document import Scene
from pipelines.scene.framing import Framing


@dataclass(frozen=True, eq=False)
class Viewport:
    size: tuple[int, int]
    zooms: Floats
    """(frames,)"""
    corners: Floats
    """(frames, 2) the top left of what is shown, in the result's pixels."""

    @classmethod
    def of(cls, scene: Scene, framing: Framing) -> Self:
        """It eases out of the first key and into the last, passes the others smoothly, and never leaves the picture."""
        size = np.array(framing.size)
        zooms = np.array([key.zoom for key in scene.camera], float)
        zoomed = zooms > 1
        if not zoomed.any():
            return cls(framing.size, np.ones(scene.frames), np.zeros((scene.frames, 2)))
        from scipy.interpolate import PchipInterpolator

        times = np.array([key.time for key in scene.camera], float)
        centres = np.array([size / 2 if key.centre is None else framing.to_result(key.centre) for key in scene.camera])
        # A place is a share of the room that the zoom leaves. Unzoomed there is none, and the neighbours decide.
        shown = size / zooms[zoomed, None]
        places = np.clip((centres[zoomed] - shown / 2) / np.maximum(size - shown, 1e-9), 0, 1)
        keys = np.column_stack([np.log(zooms), *(np.interp(times, times[zoomed], axis) for axis in places.T)])
        # This spline never overshoots, and is level beside a repeated value.
        spline = PchipInterpolator(np.r_[times[0] - 1, times, times[-1] + 1], np.pad(keys, ((1, 1), (0, 0)), "edge"))
        values = spline(np.clip(np.arange(scene.frames) / scene.fps, times[0], times[-1]))
        zooms = np.exp(np.maximum(values[:, 0], 0))
        return cls(framing.size, zooms, values[:, 1:].clip(0, 1) * (size - size / zooms[:, None]))

    def to_view(self, points: ArrayLike, frame: ArrayLike) -> Floats:
        """(..., 2) pixels of the result as pixels of a frame, or of (...) frames."""
        index = np.asarray(frame)
        return np.asarray((np.asarray(points, float) - self.corners[index]) * self.zooms[index][..., None])

    def from_view(self, points: ArrayLike, frame: ArrayLike) -> Floats:
        index = np.asarray(frame)
        return np.asarray(np.asarray(points, float) / self.zooms[index][..., None] + self.corners[index])
