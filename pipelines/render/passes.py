"""Splitting a frame into the passes that recombine to it. Both processes use this."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.events import Passes
from pipelines.perception.lifting.camera import Camera
from pipelines.window import Window


def separate(frame: Pixels, background: Pixels, shadows: Pixels, alpha: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """The background, shadows and RGBA objects that give the frame, from the objects' alpha and a guess at the others.

    The guess is off where the frame is still the photo, whose grain and soft edges the clean plate does not have.
    """
    objects = cv2.merge([*cv2.split(cv2.copyTo(frame, alpha)), alpha])
    ground = cv2.multiply(background, shadows, scale=1 / 255)
    misfit = np.maximum.reduce(cv2.split(cv2.absdiff(ground, frame))) > 1
    open_ = np.nonzero((alpha < 255) & (misfit | (alpha > 0)))
    wanted, had, cover = frame[open_].astype(np.float32), ground[open_], alpha[open_][:, None] / np.float32(255)
    colour = np.rint(np.clip((wanted - (1 - cover) * had) / np.maximum(cover, 1e-6), 0, 255)) * (cover > 0)
    fits = np.abs(cover * colour + (1 - cover) * had - wanted) < 0.75
    needed = np.clip((wanted - cover * colour) / (1 - cover), 0, 255)
    behind = np.where(fits, background[open_], np.maximum(background[open_], np.rint(needed)))
    background, shadows = background.copy(), shadows.copy()
    objects[open_[0], open_[1], :3], background[open_] = colour, behind
    shadows[open_] = np.where(fits, shadows[open_], np.rint(np.minimum(255 * needed / np.maximum(behind, 1), 255)))
    return background, shadows, np.asarray(objects, np.uint8)


@lru_cache(maxsize=1)
def floor_depth(camera: Camera) -> Floats:
    """(h, 1): the camera never rolls, so it is the same along a row."""
    rows = np.arange(camera.size[1]) + 0.5
    return camera.level_depth(np.stack([np.zeros_like(rows), rows], 1)).astype(np.float32)[:, None]


def whole(patch: Passes, window: Window, photo: Pixels, camera: Camera) -> Passes:
    """A window's passes at the size of the photo, which the frame equals everywhere else."""
    shape = photo.shape[:2]
    passes = replace(
        patch,
        background=photo.copy(),
        shadows=np.full_like(photo, 255),
        objects=np.zeros((*shape, 4), np.uint8),
        ids=np.zeros(shape, np.uint8),
        depth=floor_depth(camera).repeat(shape[1], 1),
        flow=np.zeros((*shape, 2), np.float32),
    )
    for name in ("background", "shadows", "objects", "ids", "depth", "flow"):
        getattr(passes, name)[window.index] = getattr(patch, name)
    return passes
