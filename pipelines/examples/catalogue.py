"""Each example is a scene file in `assets/examples`. Its pictures are made when it is copied out."""

import json
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import numpy as np
from skimage import data as photos

from pipelines.arrays import Mask, Pixels
from pipelines.cache import cached, fingerprint
from pipelines.errors import InputError
from pipelines.media import write_png
from pipelines.scene import Scene
from pipelines.scene.fields import unknown
from pipelines.staging import staged

_SCENE_FILES = {file.name.removesuffix(".json"): file for file in (files("assets") / "examples").iterdir()}
_PHOTOS = {"coffee.png": photos.coffee, "coins.png": photos.coins}
_DRAWINGS = "pipelines.examples.drawings"
_SUBJECTS = {
    "beach": ("beach.png", "empty_beach.png", "castle_mask.png", "book.png"),
    "candles": ("candles.png", "empty_table.png", "candle_mask.png"),
    "flag": ("valley.png", "flag.png"),
    "lake": ("lake.png", "duck.png"),
    "tabletop": ("table.png", "ball.png", "jelly.png"),
}
"""The pictures that each module of drawings makes."""

EXAMPLES: dict[str, str] = {
    name: json.loads(_SCENE_FILES[name].read_bytes())["prompt"] for name in sorted(_SCENE_FILES)
}
"""What happens in each example, by its name."""


def write_example(name: str, folder: Path) -> Path:
    """Write the example's `scene.json` and pictures into `folder`, and return the scene file."""
    if name not in EXAMPLES:
        raise InputError(str(unknown("example", name, EXAMPLES)))
    text = _SCENE_FILES[name].read_bytes()
    with staged(folder) as scratch:
        (scratch / "scene.json").write_bytes(text)
        for picture in Scene.model_validate(json.loads(text)).files:
            write_png(scratch / picture.name, _picture(picture.name))
        for file in scratch.iterdir():
            existing = folder / file.name
            if existing.exists() and existing.read_bytes() != file.read_bytes():
                raise InputError(f"{existing}: the example would replace this file; choose another folder")
    return folder / "scene.json"


def _picture(name: str) -> Pixels | Mask:
    """A drawing is made once, and again whenever the code that draws it changes."""
    if name in _PHOTOS:
        return np.asarray(_PHOTOS[name]())
    subject = next(subject for subject, names in _SUBJECTS.items() if name in names)
    code = sorted(file.read_bytes() for file in files(_DRAWINGS).iterdir() if file.name.endswith(".py"))
    return cached("examples", fingerprint(subject, code), lambda: import_module(f"{_DRAWINGS}.{subject}").pictures())[
        name
    ]
