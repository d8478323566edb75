"""The composite without what moves, for a backbone that cannot imagine what is behind. It is filled in the worker."""

from collections.abc import Generator, Sequence

from pipelines.arrays import Mask, Pixels
from pipelines.perception.background.plate import Hole, clear


def emptied(
    photo: Pixels, holes: Sequence[Hole], staying: Mask, pitch_degrees: float, clean: Pixels | None
) -> Generator[Pixels, None, None]:
    yield clear(photo, holes, avoid=staying, pitch_degrees=pitch_degrees, clean=clean).pixels
