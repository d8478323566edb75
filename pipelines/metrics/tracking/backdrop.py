"""What each frame would show without the things that move."""

from collections.abc import Iterator
from itertools import chain

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.metrics.tracking.blobs import Raster
from pipelines.metrics.tracking.camera import CameraFollower, corners_of, travel
from pipelines.metrics.tracking.plate import clean_plate

_MOST_SAMPLES = 28
_STILL_PIXELS = 0.4

_Sample = tuple[Raster, Floats]
"""A frame and its view."""


def backdrops(frames: Iterator[Raster]) -> Iterator[tuple[Raster, Floats]]:
    """For each frame, its backdrop and the camera's (3, 3) view. Reads ahead, but keeps only a few frames.

    One plate serves until the camera has travelled half a picture.
    """
    first = next(frames)
    size = first.shape[1], first.shape[0]
    camera = CameraFollower(first)
    views: list[Floats] = []
    samples: list[_Sample] = []
    stride = 1
    for frame in chain([first], frames):
        view = camera.see(frame)
        if views and travel(view @ np.linalg.inv(views[0]), size) > max(size) / 2:
            yield from _views_of_plate(samples, views, size)
            views, samples, stride = [], [], 1
        if len(views) % stride == 0:
            samples.append((frame, view))
            if len(samples) > _MOST_SAMPLES:
                samples, stride = samples[::2], stride * 2
        views.append(view)
    yield from _views_of_plate([*samples, (frame, view)], views, size)


def _views_of_plate(samples: list[_Sample], views: list[Floats], size: tuple[int, int]) -> Iterator[_Sample]:
    to_first = [views[0] @ np.linalg.inv(view) for view in views]
    if np.quantile([travel(view, size) for view in to_first], 0.95) < _STILL_PIXELS:
        everywhere = np.ones(size[::-1], np.uint8)
        plate = clean_plate([(frame, everywhere) for frame, _ in samples])
        yield from ((plate, views[0]) for _ in views)
        return
    corners = np.hstack([view @ corners_of(size) for view in to_first])[:2]
    low, high = np.floor(corners.min(axis=1)), np.ceil(corners.max(axis=1))
    canvas = int(high[0] - low[0]), int(high[1] - low[1])
    origin = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]) @ views[0]
    layers = []
    for frame, view in samples:
        onto = (origin @ np.linalg.inv(view))[:2]
        covered = cv2.warpAffine(np.ones(size[::-1], np.uint8), onto, canvas, flags=cv2.INTER_NEAREST)
        layers.append((cv2.warpAffine(frame, onto, canvas, borderMode=cv2.BORDER_REPLICATE), covered))
    plate = clean_plate(layers)
    for view in views:
        yield cv2.warpAffine(plate, (view @ np.linalg.inv(origin))[:2], size, borderMode=cv2.BORDER_REPLICATE), view
