"""A frame's foreground, cut where it narrows: things that touch come apart there."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from pipelines.arrays import Floats, Ints, Mask
from pipelines.metrics.tracking.blobs import Raster, blobs, without_holes

_MOST_PEAKS = 200


@dataclass(frozen=True, eq=False)
class Piece:
    pixels: Floats
    """(n, 5): x, y, red, green, blue."""
    blob: int
    """Pieces that touch have the same number."""

    @property
    def area(self) -> int:
        return len(self.pixels)

    @cached_property
    def mean(self) -> Floats:
        return np.ones(self.area, np.float32) @ self.pixels / self.area

    @cached_property
    def covariance(self) -> Floats:
        """(5, 5)."""
        centred = self.pixels - self.mean
        return centred.T @ centred / self.area

    @property
    def fullness(self) -> float:
        """Its area over that of the ellipse with the same moments: 1 for an ellipse, and less with necks or holes."""
        return self.area / float(4 * np.pi * np.sqrt(np.linalg.det(self.covariance[:2, :2] + np.eye(2) / 12)))

    @property
    def is_plain(self) -> bool:
        colours = self.pixels[:, 2:]
        return bool(np.median(np.abs(colours - np.median(colours, axis=0)).max(axis=1)) < 12)

    def gap_to(self, place: Floats) -> float:
        return float(np.hypot(self.pixels[:, 0] - place[0], self.pixels[:, 1] - place[1]).min())

    def part(self, chosen: Mask) -> Self:
        return type(self)(self.pixels[chosen], self.blob)

    def joined(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.pixels, other.pixels]), self.blob)


def find_pieces(frame: Raster, things: Raster) -> list[Piece]:
    pieces = []
    for blob, (window, area) in enumerate(blobs(things, margin=0)):
        shape, top, left = area > 0, window[0].start, window[1].start
        y, x = np.nonzero(shape)
        whole = Piece(np.column_stack([x + left, y + top, frame[y + top, x + left]]).astype(np.float32), blob)
        if whole.fullness > 0.97:
            pieces.append(whole)
            continue
        centres, radii = _things_in(shape)
        nearest = (np.hypot(x[:, None] - centres[:, 0], y[:, None] - centres[:, 1]) - radii).argmin(axis=1)
        pieces += [whole.part(nearest == n) for n in np.unique(nearest)]
    return pieces


def _things_in(shape: Mask) -> tuple[Ints, Floats]:
    """Holes are the gaps in a heap of round things if discs fill the rest well. Else they are flaws in one thing."""
    filled = without_holes(shape.view(np.uint8)) > 0
    centres, radii = _bulges(shape)
    if filled.sum() > shape.sum() and (np.pi * (radii**2).sum() < 0.75 * shape.sum() or radii[-1] < 0.6 * radii[0]):
        centres, radii = _bulges(filled)
    ragged = len(radii) > 3 and np.pi * (radii**2).sum() < 0.5 * filled.sum()
    return (centres[:1], radii[:1]) if ragged else (centres, radii)


def _bulges(shape: Mask) -> tuple[Ints, Floats]:
    """The (n, 2) centres and the radii of the widest discs in the shape that have necks between them."""
    depth = cv2.distanceTransform(np.pad(shape, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    peaks = (depth == cv2.dilate(depth, np.ones((5, 5), np.uint8))) & (
        depth >= min(depth.max(), max(2.5, 0.4 * depth.max()))
    )
    y, x = np.nonzero(peaks)
    order = np.argsort(-depth[y, x], kind="stable")[:_MOST_PEAKS]
    places, radii = np.column_stack([x, y])[order], depth[y, x][order]
    widths = 0.4 * radii + 2  # Half of the widest neck that blur leaves between things that only touch.
    steps = np.linspace(0, 1, 24)[:, None, None]
    kept, waiting = [], np.arange(len(places))
    while len(waiting):
        widest, waiting = waiting[0], waiting[1:]
        kept.append(widest)
        apart = places[waiting] - places[widest]
        line = np.rint(places[widest] + steps * apart).astype(int)
        necked = depth[line[..., 1], line[..., 0]].min(axis=0) < np.minimum(0.8 * radii[waiting], widths[waiting])
        waiting = waiting[necked & (np.hypot(*apart.T) > 0.6 * (radii[waiting] + radii[widest]))]
    return places[kept], radii[kept].astype(float)
