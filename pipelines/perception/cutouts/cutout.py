"""An object as it first appears in the result's picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipelines.arrays import Floats, Pixels

if TYPE_CHECKING:
    from pipelines.perception.splats.model import Model


@dataclass(frozen=True)
class Cutout:
    """A window of the result's picture, with a transparent border of a few pixels around the object."""

    left: int
    top: int
    """The window's corner in the result's pixels. The window may reach outside the picture."""
    colour: Floats
    """(h, w, 3) sRGB from 0 to 1: the object's own colour, continued outwards over the whole window."""
    alpha: Floats
    """(h, w) coverage: exactly 1 inside, exactly 0 outside, soft only at the edge."""
    parts: Pixels
    """(h, w) index of the object's part that is nearest to each pixel; all 0 for an object without parts."""
    model: Model | None = None
    """Of a 3D object, whose cut-out only shows roughly where it will be."""
