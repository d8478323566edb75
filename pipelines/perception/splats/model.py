"""What the scene says of a 3D object, small enough to pass between processes."""

from dataclasses import dataclass
from pathlib import Path

from pipelines.arrays import Mask, Pixels
from pipelines.perception.cutouts.colour_match import Light
from pipelines.scene.document import Orientation


@dataclass(frozen=True, eq=False)
class Model:
    file: Path
    orientation: Orientation
    kept: Mask | None
    """Over its portrait: what is selected, if not all of it is."""
    parts: Pixels | None
    """Over its portrait: the nearest part, if it has parts."""
    light: Light
    """Of the photo that it goes into."""
