"""Pictures of a 3D object at rest."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.errors import InputError
from pipelines.perception.splats.cleaning import upright
from pipelines.perception.splats.portrait import portrait_view
from pipelines.render.splats.cloud import Cloud, Drawing
from pipelines.scene.document import Orientation
from pipelines.window import Window


def draw_portrait(file: Path, orientation: Orientation) -> Generator[Pixels, None, None]:
    """A job for the worker, with one item."""
    gaussians, extent = upright(file, orientation)
    camera, shift = portrait_view(extent)
    whole, cloud = Window(0, 0, *camera.size), Cloud(gaussians, np.zeros(len(gaussians), int))
    pixels = np.rint(255 * filled_out(cloud.draw_still(camera, whole, np.eye(3), shift), whole)).astype(np.uint8)
    if not pixels[..., 3].any():
        raise InputError(f"{file}: nothing of it shows from the front; turn it with orientation, or export it again")
    yield pixels


def filled_out(drawing: Drawing, window: Window) -> Floats:
    """Its colour and alpha over the window that it was clipped to."""
    colour = np.zeros((*window.size[::-1], 4), np.float32)
    if drawing.window:
        colour[drawing.window.within(window).index] = drawing.colour
    return colour
