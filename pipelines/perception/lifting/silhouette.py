"""How thick an object is at each pixel, guessed from its outline alone: as round as it is wide."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.masks import distance_to, joined

_MARGIN = 8
_RADIUS_STEP = 1.25
_STRUT_PX = 5


@dataclass(frozen=True)
class Silhouette:
    """Maps over the cut-out's window and a margin. Lengths are pixels of the result."""

    corner: Floats
    inside: Floats
    """Distance from the outline, positive within."""
    radius: Floats
    """Of the body's cross-section here: a ball's radius, half a stem's width."""
    parts: Ints
    root: int | None = None
    """The part that only continues it beyond the picture."""

    @classmethod
    def of(cls, cutout: Cutout, *, root: int | None = None) -> Self:
        alpha = np.pad(cutout.alpha / cutout.alpha.max(), _MARGIN).astype(np.float32)
        # Unseen struts join any islands, so that no part of an object drifts off.
        mask = joined(alpha >= 0.5, reach=np.inf, width=_STRUT_PX)
        inside = np.where(mask, distance_to(~mask) - 0.5, 0.5 - distance_to(mask))
        # Within a pixel of the outline, coverage says more exactly where it runs.
        inside = np.where((np.abs(inside) < 1) & (mask == (alpha >= 0.5)), alpha - 0.5, inside)
        inside = np.asarray(cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.7), np.float32)
        widest = max(float(inside.max()), 1.0)
        # Distance has a crease along the middle, which a body must not.
        blend = np.clip(inside / widest * 2.5 - 0.25, 0, 1)
        rounded = inside + blend * (_blur(inside, 0.1 * widest) - inside)
        corner = np.array([cutout.left - _MARGIN, cutout.top - _MARGIN], float)
        parts = np.pad(cutout.parts, _MARGIN, mode="edge")
        return cls(corner, rounded, np.maximum(_radii(inside), rounded), parts, root)

    @cached_property
    def pixels(self) -> Floats:
        """(n, 2) centres of some thousands of pixels that cover it evenly."""
        solid = self.inside > min(0, 0.5 * self.inside.max() - 1e-3)
        step = max(1, min(int(np.sqrt(solid.sum() / 10_000)), int(self.inside.max())))
        return np.asarray(np.argwhere(solid[::step, ::step])[:, ::-1] * step + 0.5 + self.corner)

    @cached_property
    def outline(self) -> Floats:
        """(n, 2) points on its edge."""
        return np.asarray(np.argwhere(np.abs(self.inside) <= 0.6)[:, ::-1] + 0.5 + self.corner)

    @cached_property
    def centre(self) -> Floats:
        """Of what the picture shows of it."""
        shown = self.pixels if self.root is None else self.pixels[self.part_at(self.pixels) != self.root]
        return np.asarray((shown if len(shown) else self.pixels).mean(0))

    @cached_property
    def base(self) -> Floats:
        """Its lowest point in the picture."""
        lowest = self.outline[:, 1].max()
        return np.array([self.outline[self.outline[:, 1] > lowest - 1.5, 0].mean(), lowest])

    @cached_property
    def extent(self) -> Floats:
        """Width and height."""
        return np.asarray(np.ptp(self.outline, axis=0) + 1)

    @cached_property
    def area(self) -> float:
        return max(1.0, float((self.inside > 0).sum()))

    @cached_property
    def widest(self) -> float:
        """The radius of the largest disc within it."""
        return float(self.radius.max())

    def inside_at(self, pixels: Floats) -> Floats:
        """`inside` at any (..., 2) places in the picture."""
        local = pixels - self.corner.astype(pixels.dtype)
        beyond = np.maximum(np.maximum(-local, local - np.array(self.inside.shape[::-1], pixels.dtype)), 0)
        return np.asarray(self._read(self.inside, pixels, 1) - np.hypot(beyond[..., 0], beyond[..., 1]))

    def radius_at(self, pixels: Floats) -> Floats:
        return self._read(self.radius, pixels, 1)

    def part_at(self, pixels: Floats) -> Ints:
        return self._read(self.parts, pixels, 0).astype(np.uint8)

    def _read(self, values: Floats | Ints, pixels: Floats, order: int) -> Floats:
        where = np.moveaxis(pixels - (self.corner + 0.5).astype(pixels.dtype), -1, 0)[::-1]
        return np.asarray(ndimage.map_coordinates(values, where, order=order, mode="nearest"))


def _blur(values: Floats, sigma: float) -> Floats:
    side = 2 * round(sigma) + 1  # three boxes this wide make about that Gaussian, at any size
    for _ in range(3):
        values = np.asarray(cv2.blur(values, (side, side)), np.float32)
    return values


def _radii(inside: Floats) -> Floats:
    """For each pixel, the radius of the largest disc within the outline that covers it, smoothed."""
    radii = np.zeros_like(inside)
    radius = 0.97 * float(inside.max())
    while radius > 1:
        covered = (radii == 0) & (distance_to(inside >= radius) <= 1.03 * radius + 1) & (inside > 0)
        radii[covered] = radius / 0.97
        radius /= _RADIUS_STEP
    radii[(radii == 0) & (inside > 0)] = 1.5
    radii[np.unravel_index(inside.argmax(), inside.shape)] = max(1.5, inside.max())
    nearest = ndimage.distance_transform_edt(radii == 0, return_distances=False, return_indices=True)
    logarithm = np.log(radii[tuple(nearest)])
    # Thick places are smoothed widely and thin ones narrowly, so a stem stays thin beside a pot.
    thick = np.clip(_blur(np.exp(logarithm), 3) / radii.max() * 2 - 0.3, 0, 1)
    return np.asarray(np.exp(thick * _blur(logarithm, 0.12 * radii.max()) + (1 - thick) * _blur(logarithm, 2)))
