"""The strings that things hang from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.perception.lifting.camera import UP, Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import slung
from pipelines.render.raster import Pane
from pipelines.render.raster_kernels import Fragment
from pipelines.scene import Framing
from pipelines.scene.rigging import String
from pipelines.window import Window

_WIDTH = 1 / 500  # of the picture's long side
_THINNEST_PX = 1.1
_PALE, _DARK = (226, 216, 194), (66, 54, 42)
_SPACING_PX = 0.35
_KNOTS = np.linspace(0, 1, 49)[:, None]
_SAGS = np.linspace(0, 1, 24) ** 2  # in lengths of the string


@dataclass(frozen=True)
class Cord:
    anchor: Floats
    tied: Floats
    """(3,) the point of the figure that it holds, at rest."""
    length: float
    colour: tuple[int, int, int]

    @classmethod
    def of(cls, string: String, figure: Figure, framing: Framing, photo: Pixels) -> Self:
        """A figure's strings are pale against a dark photo, and dark against a pale one."""
        tied, anchor, length = slung(figure, framing, string)
        starts, ends = framing.to_result([(each.at, each.to) for each in figure.item.strings]).transpose(1, 0, 2)
        passed = starts + _KNOTS[..., None] * (ends - starts)
        columns, rows = np.clip(passed, 0, np.subtract(framing.size, 1)).astype(int).T
        return cls(anchor, tied, length, _DARK if photo[rows, columns].mean() > 135 else _PALE)

    def _curve(self, camera: Camera, end: Floats) -> Floats:
        """(n, 3) points from the anchor to `end`: a parabola that takes up the slack."""
        chord = end - self.anchor
        span = float(np.linalg.norm(chord))
        # Between ends that are one above the other it bows aside, since it cannot fold on itself.
        way = np.array([0.6 * (chord[1] / (span + 1e-9)) ** 4, -1, 0])
        if camera.pitch > np.pi / 4:
            way = way + 0.6 * np.cross(chord, UP) / (span + 1e-9)
        straight, bulge = self.anchor + _KNOTS * chord, 4 * _KNOTS * (1 - _KNOTS) * way * self.length
        lengths = np.linalg.norm(np.diff(straight + _SAGS[:, None, None] * bulge, axis=1), axis=2).sum(1)
        points = straight + np.interp(self.length, lengths, _SAGS) * bulge
        points[:, 1] = np.maximum(points[:, 1], min(0, end[1], self.anchor[1]))
        return np.asarray(points)

    def pane(self, camera: Camera, end: Floats) -> Pane:
        knots, depths = camera.project(self._curve(camera, end))
        margin = 2 * max(camera.size)
        knots = np.clip(knots, -margin, 2 * margin)
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(knots, axis=0), axis=1))]
        steps = np.arange(0, along[-1] + _SPACING_PX, _SPACING_PX)
        x, y, depth = (np.interp(steps, along, values)[:, None] for values in (*knots.T, depths))
        radius = max(_WIDTH * max(camera.size), _THINNEST_PX) / 2
        reach = np.arange(-int(radius + 1), int(radius + 1) + 1)
        columns, rows = np.floor(x) + np.tile(reach, len(reach)), np.floor(y) + np.repeat(reach, len(reach))
        apart = np.hypot(columns + 0.5 - x, rows + 0.5 - y)
        near = (apart < radius + 0.5) & (depth > 0)
        near &= (columns >= 0) & (rows >= 0) & (columns < camera.size[0]) & (rows < camera.size[1])
        if not near.any():
            return Window(), Fragment.rows(0)
        columns, rows, apart = columns[near].astype(int), rows[near].astype(int), apart[near]
        window = Window(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
        order = np.argsort(apart)
        places, first = np.unique(((rows - window.top) * window.size[0] + columns - window.left)[order], True)
        closest = order[first]
        roundness = 1 - 0.3 * np.minimum(apart[closest] / (radius + 0.5), 1) ** 2
        fragments = Fragment.rows(window.size[0] * window.size[1])
        fragments[places] = Fragment.rows(
            len(places),
            colour=np.column_stack([np.outer(roundness, self.colour), np.minimum(radius + 0.5 - apart[closest], 1)]),
            nearness=1 / np.broadcast_to(depth, near.shape)[near][closest],
            figure=-1,
        )
        return window, fragments
