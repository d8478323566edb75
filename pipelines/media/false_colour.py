"""Depth, flow and object IDs as the pictures that video models are trained on."""

import colorsys

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels

_WHEEL = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)], np.float32)
_WHEEL_PLACES = np.cumsum([0, 15, 6, 4, 11, 13, 6]) / 55  # Baker et al., the Middlebury flow benchmark
_HUES = np.column_stack([np.interp(np.arange(361) / 360, _WHEEL_PLACES, channel) for channel in _WHEEL.T])
_LEAST_FULL_FLOW = 1.0  # pixels; a tremor stays pale
_GOLDEN = (5**0.5 - 1) / 2
_ID_COLOURS = np.rint([(0, 0, 0), *(colorsys.hsv_to_rgb(n * _GOLDEN % 1, 1, 255) for n in range(255))]).astype(np.uint8)


def grey(shares: Floats) -> Pixels:
    """(h, w) from 0 to 1 as black to white."""
    return np.asarray(cv2.cvtColor(np.rint(shares * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB), np.uint8)


def id_colours(ids: Pixels) -> Pixels:
    return _ID_COLOURS.take(ids, axis=0)


def flow_colours(flow: Floats, *, full: float | None = None) -> Pixels:
    """White is still and the hue is the direction. `full` pixels a frame, or the fastest point, is fully coloured."""
    picture = np.full((*flow.shape[:2], 3), 255, np.uint8)
    moving = (flow[..., 0] != 0) | (flow[..., 1] != 0)
    x, y = flow[moving].T
    speed = np.hypot(x, y)
    hue = _HUES[np.rint(np.degrees(np.arctan2(y, x)) % 360).astype(int)]
    strength = np.minimum(speed / (full or speed.max(initial=_LEAST_FULL_FLOW)), 1)
    picture[moving] = np.rint(255 * (1 - (1 - hue) * strength[:, None]))
    return picture
