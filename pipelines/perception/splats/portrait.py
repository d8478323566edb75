"""The one picture of a 3D object in whose pixels it is selected: upright, from the front, and nearly orthographic."""

from pathlib import Path

import numpy as np

from pipelines import worker
from pipelines.arrays import Floats, Pixels
from pipelines.cache import Arrays, cached, fingerprint
from pipelines.errors import InputError
from pipelines.perception.lifting.camera import Camera
from pipelines.scene.document import Orientation

SIDE = 1024
_DISTANCE = 50.0  # in lengths of the object
_FILLED = 0.9  # of the side
_METHOD = 1  # raise it when a change alters the picture


def portrait(file: Path, orientation: Orientation | None) -> Pixels:
    """(SIDE, SIDE, 4). The first call for a file waits for the worker, which draws it."""
    orientation = orientation or Orientation()
    try:
        content = np.fromfile(file, np.uint8)
    except OSError as error:
        raise InputError(f"{file}: cannot read the file ({error.strerror}); check its name") from error

    def drawn() -> Arrays:
        (pixels,) = worker.stream("pipelines.render.splats.stills:draw_portrait", file.absolute(), orientation)
        return {"pixels": pixels}

    return cached("portraits", fingerprint(_METHOD, content, orientation), drawn)["pixels"]


def portrait_view(extent: Floats) -> tuple[Camera, Floats]:
    """The camera for an object of this (3,) size around the origin, and the shift that puts it before that camera."""
    distance = _DISTANCE * float(extent.max())
    focal = _FILLED * SIDE * distance / float(extent[:2].max())
    return Camera((SIDE, SIDE), focal, (SIDE / 2, SIDE / 2), 0.0, 0.0, distance), np.array([0, 0, -distance])
