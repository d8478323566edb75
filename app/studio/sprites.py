"""Pictures and cut-outs as the stage shows them: smaller than the files, and quick to make."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.media import read_picture
from pipelines.perception.cutouts.segment import select
from pipelines.perception.masked import spread
from pipelines.perception.masks import resized, scaled, size_of
from pipelines.scene import Selection
from pipelines.scene.document import Orientation
from pipelines.window import Window

_SHOWN_SIDE = 2048
_SPRITE_SIDE = 720
_PATCH_SIDE = 160
_PATCH_MARGIN = 0.12  # of the object's size
_LEAST_BACKDROP = 0.04  # of the picture, for what also reaches two of its edges
_CROSSED_AREAS = (0.0005, 0.2)  # of the picture; anything larger is the table or the wall


@dataclass(frozen=True)
class Shown:
    """A picture file, scaled down to what a screen can show."""

    file: Path
    orientation: Orientation | None
    pixels: Pixels
    full_size: tuple[int, int]

    @property
    def whole(self) -> Pixels:
        return _read(self.file, self.orientation)

    @property
    def scale(self) -> Floats:
        """(2,) shown pixels per pixel of the file."""
        return np.divide(size_of(self.pixels), self.full_size)

    def masks(self, selections: Sequence[Selection | None]) -> list[Mask]:
        """Of the parts of one object, in shown pixels."""
        full, size = self.whole, size_of(self.pixels)
        parts = [selection for selection in selections if selection]
        return [select(full, each, beside=parts[:n], quick=True, size=size) for n, each in enumerate(selections)]


_read = lru_cache(maxsize=3)(read_picture)
"""A visitor's files never change, so they can be remembered by name."""


@lru_cache(maxsize=16)
def shown(file: Path, orientation: Orientation | None) -> Shown:
    """`orientation` chooses the portrait of a 3D object."""
    full = _read(file, orientation)
    size = scaled(size_of(full), min(1, _SHOWN_SIDE / max(full.shape)))
    return Shown(file, orientation, resized(full, size), size_of(full))


def encoded(pixels: Pixels) -> tuple[bytes, str]:
    """A quick file for a browser to show, and its media type."""
    file, kind = io.BytesIO(), "png" if pixels.shape[2] == 4 else "jpeg"
    Image.fromarray(pixels).save(file, kind, quality=90, compress_level=1)
    return file.getvalue(), f"image/{kind}"


def as_url(pixels: Pixels, *, side: int) -> str:
    """A data URL of the picture, at most `side` pixels long."""
    content, kind = encoded(resized(pixels, scaled(size_of(pixels), min(1, side / max(pixels.shape[:2])))))
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def sprite(picture: Shown, selections: Sequence[Selection | None]) -> dict[str, Any]:
    """An object for the stage: its picture, outlines, and a patch to hide it where it was. In the file's pixels."""
    parts = picture.masks(selections)
    mask = np.logical_or.reduce(parts)
    window = Window.around(mask) or Window(0, 0, 1, 1)
    cutout = picture.pixels[window.index]
    if cutout.shape[2] == 3 or any(selections):
        alpha = np.asarray(cv2.blur(mask[window.index] * np.uint8(255), (2, 2)))
        cutout = np.dstack([cutout[..., :3], np.minimum(alpha, cutout[..., 3]) if cutout.shape[2] == 4 else alpha])
    around = window.grown(_PATCH_MARGIN * max(window.size), within=mask)
    to_file = np.tile(1 / picture.scale, 2)
    return {
        "box": (window.box * to_file).tolist(),
        "image": as_url(cutout, side=_SPRITE_SIDE),
        "outline": _outline(mask, picture.scale),
        "parts": [_outline(part, picture.scale) for part in parts] if len(parts) > 1 else [],
        "doubt": _doubt(mask),
        "patch": {
            "box": (around.box * to_file).tolist(),
            "image": as_url(_patch(picture.pixels[around.index], mask[around.index]), side=_PATCH_SIDE),
        },
    }


def first_crossed(picture: Shown, points: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """The first of the points that lies on a thing, and not on the backdrop."""
    for point in points:
        (mask,) = picture.masks([Selection(point=point)])
        if not _edges_reached(mask) and _CROSSED_AREAS[0] < mask.mean() < _CROSSED_AREAS[1]:
            return point
    return None


def _doubt(mask: Mask) -> str | None:
    """Why a click that gives this mask was probably not meant to select it."""
    if _edges_reached(mask) > 1 and mask.mean() > _LEAST_BACKDROP:
        return "That looks like the backdrop."
    return "That is only a speck." if mask.mean() < _CROSSED_AREAS[0] else None


def _edges_reached(mask: Mask) -> int:
    return sum(bool(edge.any()) for edge in (mask[:3], mask[-3:], mask[:, :3], mask[:, -3:]))


def _outline(mask: Mask, scale: Floats) -> str:
    """As an SVG path."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    rings = ((cv2.approxPolyDP(contour, 0.7, True)[:, 0] + 0.5) / scale for contour in contours)
    return "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in ring) + "Z" for ring in rings)


def _patch(pixels: Pixels, mask: Mask) -> Pixels:
    """The surroundings' colours drawn over the object. A sketch: the render fills the hole properly."""
    size = scaled(size_of(mask), min(1, _PATCH_SIDE / max(mask.shape)))
    hole = cv2.dilate(resized(mask * np.uint8(255), size), np.ones((7, 7), np.uint8)) > 0
    colour = spread(resized(pixels[..., :3], size).astype(np.float32), ~hole)
    return np.dstack([colour, cv2.blur(hole * np.uint8(255), (3, 3))]).astype(np.uint8)
