"""Any file that can be an object, as a picture: a 3D one gives its portrait."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.arrays import Pixels
from pipelines.media import pictures
from pipelines.media.splat_header import check_splats, is_splats

if TYPE_CHECKING:
    from pipelines.scene.document import Orientation


def read_picture(path: str | Path, orientation: Orientation | None = None) -> Pixels:
    """(h, w, 3), or (h, w, 4) if any pixel is transparent. Gaussian splats are shown from the front."""
    if not is_splats(Path(path)):
        return pictures.read_picture(path)
    check_splats(Path(path))
    from pipelines.perception.splats.portrait import portrait

    return portrait(Path(path), orientation)
