"""What a surface looks like: its markings, and how it takes the light."""

from enum import IntEnum

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.datasets.drawing.shapes import dot


class Finish(IntEnum):
    GLOSSY = 0
    MATT = 1
    STRIPED = 2
    CHEQUERED = 3
    PIPS = 4


def marked(colour: Floats, finish: Ints, point: Floats, size: Floats) -> Floats:
    """The (3, n) colours at these points of solids. A plane's third size is the width of its stripes or squares."""
    if (planes := (finish == Finish.STRIPED) | (finish == Finish.CHEQUERED)).any():
        across, along = np.floor(point[:2] / np.where(planes, size[2], 1) + 0.5).astype(np.int32)
        colour = colour * (1 - np.float32(0.07) * (planes * ((along + across * (finish == Finish.CHEQUERED)) & 1)))
    if (dominoes := finish == Finish.PIPS).any():
        across, up = point[1], np.abs(point[2])
        pips = across**2 + (up - 0.52 * size[2]) ** 2 < (0.36 * size[1]) ** 2
        bar = (up < 0.05 * size[2]) & (np.abs(across) < 0.75 * size[1])
        colour = np.where(dominoes & (pips | bar), 0.35 * colour + 0.65 * 255, colour)
    return colour


def shade(
    colour: Floats, finish: Ints, normal: Floats, *, light: Floats, eye: Floats, halfway: Floats
) -> tuple[Floats, Floats]:
    """The (3, n) sRGB colours in the sun, and the share of them that shadow takes away."""
    sun = 0.34 * np.maximum(dot(normal, light), 0)
    # A lamp at the camera keeps upright faces as colourful as the tops.
    brightness = 0.53 + 0.25 * np.maximum(dot(normal, eye), 0) + sun
    gleam = np.maximum(dot(normal, halfway), 0.5)
    for _ in range(5):
        gleam *= gleam
    gleam *= np.float32(0.55) * (finish == Finish.GLOSSY)
    lit = np.minimum(colour * brightness, 255)
    return lit + (255 - lit) * gleam, sun / brightness
