"""From a scene to a planner's brief: the step that both planners share."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from pipelines.arrays import Mask, Pixels
from pipelines.errors import InputError
from pipelines.events import Progress
from pipelines.media import read_picture
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.cutouts.segment import flattened, select
from pipelines.perception.masks import resized, resized_mask, scaled, size_of
from pipelines.planner.brief import Brief, Survey
from pipelines.planner.proposals import Shape, find, mask_size, numbered, with_parts
from pipelines.scene import Framing, Scene, SceneObject

SIDE = 1024
"""The most pixels on the long side of a picture that a planner sees."""


def brief_for(scene: Scene, index: int, on_progress: Callable[[Progress], object] = lambda _: None) -> Brief:
    """For the inserted object with this index. Both pictures are read before any model is loaded."""
    item = scene.objects[index]
    assert item.image is not None
    picture = read_picture(item.image, item.orientation) if item.splats else read_picture(item.image)
    photo = read_picture(scene.background)
    framing = Framing.of(scene, size_of(photo))
    on_progress(Progress("Finding the subject"))
    try:
        foreground = _foreground(picture, item)
    except InputError as error:
        raise InputError(f"{item.image}: {error}") from error
    on_progress(Progress("Finding things in the background"))
    background = _background(scene, index, photo, framing, first=len(foreground.proposals) + 1)
    given = scene.model_dump(exclude_unset=True, exclude={"objects", "background", "prompt"})
    given["subject"] = item.model_dump(exclude_unset=True, exclude={"image"})
    without_files = json.loads(json.dumps(given, default=lambda value: "a file" if isinstance(value, Path) else None))
    return Brief(foreground, background, scene.prompt, without_files)


def _foreground(picture: Pixels, item: SceneObject) -> Survey:
    small, size = _small(flattened(picture)), mask_size(picture)
    if item.parts or item.select or picture.shape[2] == 4:
        selections = [part.select for part in item.parts]
        parts = [
            Shape(select(picture, part.select, beside=selections[:n], quick=True, size=size), given=part.name)
            for n, part in enumerate(item.parts)
        ]
        masks = [part.mask for part in parts] or [select(picture, item.select, quick=True, size=size)]
        things = [with_parts(small, Shape(np.logical_or.reduce(masks), given=item.name, parts=parts))]
    else:
        # What fills its picture runs off it as a surface does.
        things, surfaces = find(small)
        things = things or surfaces[:1] or [Shape(select(picture, None, quick=True, size=size))]
    frame = (0, 0, *size_of(picture))
    return Survey(small, frame, numbered(things, [], frame, 1))


def _background(scene: Scene, index: int, photo: Pixels, framing: Framing, *, first: int) -> Survey:
    seen, given = framing.apply(flattened(photo)), []
    if others := scene.objects[:index] + scene.objects[index + 1 :]:
        canvas = Image.fromarray(seen)
        for item, cutout in zip(others, gather(scene.model_copy(update={"objects": others})).cutouts, strict=True):
            if item.inserted:
                layer = Image.fromarray(np.rint(np.dstack([cutout.colour, cutout.alpha]) * 255).astype(np.uint8))
                canvas.paste(layer, (cutout.left, cutout.top), layer)
            solid = cutout.alpha > 0.5 * cutout.alpha.max()
            parts = [
                Shape(_laid(solid & (cutout.parts == n), cutout, seen), given=part.name)
                for n, part in enumerate(item.parts)
            ]
            parts = [part for part in parts if part.mask.any()]
            if (mask := _laid(solid, cutout, seen)).any():
                given.append(Shape(mask, given=item.name, parts=parts))
        seen = np.array(canvas)
    small = _small(seen)
    return Survey(small, framing.box, numbered(*find(small, given), framing.box, first))


def _laid(mask: Mask, cutout: Cutout, picture: Pixels) -> Mask:
    """A mask over a cut-out's window, as a proposal's mask of the picture."""
    canvas = Image.new("1", size_of(picture))
    canvas.paste(Image.fromarray(mask), (cutout.left, cutout.top))
    return resized_mask(np.array(canvas), mask_size(picture))


def _small(picture: Pixels) -> Pixels:
    return resized(picture, scaled(size_of(picture), min(1, SIDE / max(size_of(picture)))))
