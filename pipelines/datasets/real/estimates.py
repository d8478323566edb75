"""What a simulation knows exactly, estimated from pixels: the backdrop, masks and flow."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.datasets.store import Layers
from pipelines.metrics.tracking.foreground import foreground
from pipelines.metrics.tracking.plate import clean_plate

_PLATE_FRAMES = 16
_DISC = 0.025
"""Of the picture's short side: the radius of the mask of an object that does not stand out from the backdrop."""


def median_frame(frames: Pixels) -> Pixels:
    return np.partition(frames, len(frames) // 2, axis=0)[len(frames) // 2]


def estimate_layers(frames: Pixels, points: Floats) -> Iterator[Layers]:
    """`points` are (objects, frames, 2), NaN where not seen."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    if min(frames.shape[1:3]) <= 256:
        estimator.setFinestScale(0)  # The preset stops at half the size, where small objects are lost.
    # An object that lingers is in the median frame, but not in the tracker's plate.
    everywhere = np.ones(frames.shape[1:3], np.uint8)
    plate = clean_plate([(frame, everywhere) for frame in frames[:: -(-len(frames) // _PLATE_FRAMES)]])
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    for index, frame in enumerate(frames):
        flow = np.zeros((*frame.shape[:2], 2), np.float32)
        if index:
            flow -= estimator.calc(greys[index], greys[index - 1], flow.copy())
        yield Layers(frame, _mask(frame, plate, points[:, index]), flow)


def _mask(frame: Pixels, backdrop: Pixels, points: Floats) -> Pixels:
    """Each patch of foreground that touches a tracked point's disc is shared out among such points, by distance."""
    things = foreground(frame, backdrop)
    patches = np.zeros(frame.shape[:2], np.int32) if things is None else cv2.connectedComponents(things)[1]
    down, across = np.ogrid[: frame.shape[0], : frame.shape[1]]
    mask, nearest = np.zeros(patches.shape, np.uint8), np.full(patches.shape, np.inf)
    for index in np.flatnonzero(~np.isnan(points[:, 0])):
        distance = np.hypot(across + 0.5 - points[index, 0], down + 0.5 - points[index, 1])
        disc = distance <= max(_DISC * min(patches.shape), 1)
        own = (disc | np.isin(patches, patches[disc & (patches > 0)])) & (distance < nearest)
        mask[own], nearest[own] = index + 1, distance[own]
    return mask
