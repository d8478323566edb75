"""The scenes that every visitor may open: the built-in examples, and those named on the command line."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pipelines.arrays import Pixels
from pipelines.cache import cached, fingerprint
from pipelines.errors import InputError
from pipelines.examples import EXAMPLES, write_example
from pipelines.media import read_picture
from pipelines.perception.cutouts.cast import DEFAULT_WIDTH
from pipelines.scene import Scene, load_scene
from pipelines.scratch import temporary_folder

_THUMBNAIL = (400, 250)


class Gallery:
    def __init__(self, scene_files: Sequence[Path]) -> None:
        self._scenes = dict(enumerate(map(load_scene, scene_files)))
        self._own = len(scene_files)
        self.entries = [
            *({"name": file.stem, "about": self._scenes[n].prompt} for n, file in enumerate(scene_files)),
            *({"name": name, "about": about} for name, about in EXAMPLES.items()),
        ]
        self._files = ExitStack()
        self._folder = self._files.enter_context(temporary_folder())
        self._lock = threading.Lock()

    def scene(self, index: int) -> Scene:
        if not 0 <= index < len(self.entries):
            raise InputError("there is no such example; reload the page")
        with self._lock:
            if index not in self._scenes:
                name = self.entries[index]["name"]
                self._scenes[index] = load_scene(write_example(name, self._folder / name))
            return self._scenes[index]

    def thumbnail(self, index: int) -> Pixels:
        """An example's is kept on disk, since its pictures take a while to draw."""
        if not self._own <= index < len(self.entries):
            return _thumbnail(self.scene(index))
        key = fingerprint(self.entries[index])
        return cached("thumbnails", key, lambda: {"pixels": _thumbnail(self.scene(index))})["pixels"]

    def close(self) -> None:
        self._files.close()


def _thumbnail(scene: Scene) -> Pixels:
    """The background with those inserted objects on it that need no cutting out."""
    canvas = Image.fromarray(read_picture(scene.background)).convert("RGB")
    for item in scene.objects:
        if item.image and (picture := Image.fromarray(read_picture(item.image, item.orientation))).mode == "RGBA":
            cutout = picture.crop(picture.getbbox())
            cutout = ImageOps.scale(cutout, (item.width or DEFAULT_WIDTH * canvas.width) / cutout.width)
            cutout = (ImageOps.mirror(cutout) if item.flip else cutout).rotate(-item.rotation, expand=True)
            left, top = (item.at or np.divide(canvas.size, 2)) - np.divide(cutout.size, 2)
            canvas.paste(cutout, (round(left), round(top)), cutout)
    return np.asarray(ImageOps.fit(canvas, _THUMBNAIL))
