"""What a tracker is given, and what it gives back. Places are in the clip's own pixels and frames."""

from collections.abc import Callable
from dataclasses import dataclass

from pipelines.arrays import Floats

OnProgress = Callable[[float], None]
"""Called now and then with the share of the work that is done."""


@dataclass(frozen=True, eq=False)
class Seed:
    frame: int
    point: Floats


@dataclass(frozen=True, eq=False)
class Sightings:
    points: Floats
    """(objects, frames, 2), NaN where the object is not seen."""
    radii: Floats
    """(objects,) pixels around each point that are taken to lie on its object."""
