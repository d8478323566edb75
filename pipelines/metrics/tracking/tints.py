"""Colours as they survive shading, and the spots of a frame that have them."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.metrics.tracking.blobs import Raster
from pipelines.metrics.tracking.foreground import contrast

FAINTEST = 24
"""Levels of 255 by which a thing differs from what is behind it."""
FEWEST_PIXELS = 3
_OPPONENTS = np.array([[1, 0], [-0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]], np.float32)
_HUE, _PALING, _SHADING = 0.09, 0.14, 0.35
"""How much one thing's pixels vary: in hue, more still in saturation if it is vivid, and in log brightness."""
_FOREIGN = 11.0
"""An unlikeness beyond which a pixel has some other colour."""


@dataclass(frozen=True, eq=False)
class Spot:
    """Pixels of one tint that lie together."""

    tint: int
    pixels: Floats
    """(n, 2): x, y."""
    centre: Floats
    misfit: float
    """Its pixels' mean unlikeness to the tint, which is high where two other colours blur into one another."""

    @property
    def area(self) -> int:
        return len(self.pixels)

    @property
    def index(self) -> tuple[Ints, Ints]:
        x, y = self.pixels.astype(int).T
        return y, x

    def marks(self, shape: tuple[int, ...]) -> Raster:
        marks = np.zeros(shape, np.uint8)
        marks[self.index] = 1
        return marks

    def gaps_to(self, places: Floats) -> Floats:
        return np.linalg.norm(self.pixels[:, None] - places, axis=2).min(axis=0)


def spot_of(tint: int, pixels: Floats, misfit: float = 0) -> Spot:
    return Spot(tint, pixels, pixels.sum(axis=0) / len(pixels), misfit)


def tints_of(colours: Raster) -> Floats:
    """From (n, 3) RGB: a point of the disc of hue and saturation, which shade does not move, and log brightness."""
    value = np.maximum(np.maximum(colours[:, :1], colours[:, 1:2]), colours[:, 2:]) + np.float32(16)
    return np.hstack([colours @ _OPPONENTS / value, np.log(value)])


def unlikeness(tints: Floats, palette: Floats) -> Floats:
    """(tints, palette) squared deviations. Gloss and blur make a colour paler sooner than they change its hue."""
    saturation, hue = np.hypot(palette[:, 0], palette[:, 1]), np.arctan2(palette[:, 1], palette[:, 0])
    outward = np.array([np.cos(hue), np.sin(hue)])
    paler = (tints[:, :2] @ outward - saturation) / (_HUE + _PALING * saturation)
    turned = tints[:, :2] @ (outward[::-1] * [[-1], [1]]) / _HUE
    return paler**2 + turned**2 + ((tints[:, 2:] - palette[:, 2]) / _SHADING) ** 2


def retinted(palette: Floats, frame: Raster, spots: list[Spot]) -> Floats:
    """With each tint as these spots show it."""
    palette = palette.copy()
    for tint in {spot.tint for spot in spots}:
        tints = np.sort(tints_of(np.vstack([frame[spot.index] for spot in spots if spot.tint == tint])), axis=0)
        palette[tint] = tints[len(tints) // 2]
    return palette


def drifted(palette: Floats, shown: Floats) -> Floats:
    """A step towards the tints as they are now shown, except where one would close in on another."""
    moved = palette + 0.2 * (shown - palette)
    before, after = unlikeness(palette, palette), unlikeness(moved, palette)
    np.fill_diagonal(after, np.inf)
    closing = ((after < before) & (after < _FOREIGN)).any(axis=1, keepdims=True)
    return np.where(closing, palette, moved)


def standing_out(frame: Raster, ground: Raster) -> tuple[Ints, Ints, Floats, Floats]:
    """The y, x and tints of the pixels that differ from the ground, and how unlike it or its shadow they are."""
    y, x = np.nonzero(contrast(frame, ground) > FAINTEST)
    tints = tints_of(frame[y, x])
    change = tints - tints_of(ground[y, x])
    lighter = change[:, 2] / np.where(change[:, 2] > 0, 0.15, 0.6)
    return y, x, tints, (change[:, 0] ** 2 + change[:, 1] ** 2) / _HUE**2 + lighter**2


def find_spots(frame: Raster, ground: Raster, palette: Floats) -> list[Spot]:
    """Each pixel goes to the tint that it is most like, unless it is more like the ground."""
    if not len(palette):
        return []
    y, x, tints, odd = standing_out(frame, ground)
    unlike = unlikeness(tints, palette)
    misfits = unlike.min(axis=1)
    nearest = np.where(misfits < np.minimum(odd, _FOREIGN), unlike.argmin(axis=1), -1)
    pixels, spots = np.column_stack([x, y]).astype(float), []
    for tint in range(len(palette)):
        own = np.flatnonzero(nearest == tint)
        marks = np.zeros(frame.shape[:2], np.uint8)
        marks[y[own], x[own]] = 1
        labels = cv2.connectedComponents(marks, connectivity=4)[1][y[own], x[own]]
        for label in np.flatnonzero(np.bincount(labels) >= FEWEST_PIXELS):
            members = own[labels == label]
            spots.append(spot_of(tint, pixels[members], misfits[members].sum() / len(members)))
    return spots
