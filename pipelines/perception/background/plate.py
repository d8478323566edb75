"""The clean plate: a photo without the objects that will move, and without their shadows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipelines.arrays import Ints, Mask, Pixels
from pipelines.cache import Arrays, cached, fingerprint
from pipelines.perception.region import Region

_METHOD_VERSION = 14


@dataclass(frozen=True)
class Hole:
    """An object to take out of the photo."""

    mask: Mask
    """The pixels with any of its alpha, in the whole picture or in a window of it."""
    shadow: bool
    """Whether its shadow goes too."""
    corner: tuple[int, int] = (0, 0)
    """The (x, y) of that window."""

    @cached_property
    def region(self) -> Region:
        return Region.of(self.mask, *self.corner)


@dataclass(frozen=True)
class OldShadow:
    """The shadow that an object had in the photo."""

    centre: tuple[float, float]
    """(x, y) of its core in pixels, weighted by darkness."""
    darkness: float
    """The typical share of linear light that its core lacks, from 0 to 1."""


@dataclass(frozen=True)
class Plate:
    """The background behind the holes."""

    pixels: Pixels
    owner: Ints
    """(H, W) index of the hole on whose account a pixel was replaced; -1 where it is the photo's own."""
    shade: Pixels
    """(H, W, 3) factors out of 255 that put each owner's shadow back on `pixels`."""
    shadows: tuple[OldShadow | None, ...]
    """One for each hole."""


def clear(
    photo: Pixels, holes: Sequence[Hole], *, avoid: Mask, pitch_degrees: float, clean: Pixels | None = None
) -> Plate:
    """Take the holes' objects out of an (H, W, 3) photo.

    `avoid` marks things that stay: they are not changed, copied or continued. `pitch_degrees` is how far the camera
    looks down, 0 for level and 90 for overhead. With `clean`, the same view without the objects, holes and shadows
    are taken from that picture and not filled.
    """
    if not holes:
        return Plate(photo.copy(), np.full(photo.shape[:2], -1, np.int16), np.full_like(photo, 255), ())

    def compute() -> Arrays:
        if clean is None:
            from pipelines.perception.background.erase import erase

            pixels, owner, shade, shadows = erase(photo, holes, avoid, pitch_degrees)
        else:
            from pipelines.perception.background.borrow import borrow

            pixels, owner, shade, shadows = borrow(photo, clean, holes, avoid)
        return {"replaced": pixels[owner >= 0], "owner": owner, "shade": shade[owner >= 0], "shadows": shadows}

    masks = (np.packbits(mask) for mask in (avoid, *(hole.region.mask for hole in holes)))
    places = [(hole.region.window, bool(hole.shadow)) for hole in holes]
    key = fingerprint(_METHOD_VERSION, photo, clean, float(pitch_degrees), places, *masks)
    stored = cached("plates", key, compute)
    pixels, shade, owned = photo.copy(), np.full(photo.shape, 255, np.uint8), np.flatnonzero(stored["owner"] >= 0)
    pixels.reshape(-1, 3)[owned], shade.reshape(-1, 3)[owned] = stored["replaced"], stored["shade"]
    shadows = (OldShadow((x, y), darkness) if darkness else None for x, y, darkness in stored["shadows"].tolist())
    return Plate(pixels, stored["owner"], shade, tuple(shadows))
