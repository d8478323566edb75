"""Each example is a scene file in `assets/examples`. Its pictures are made when it is copied out."""

import json
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from skimage import data as photos

from pipelines.arrays import Pixels
from pipelines.errors import InputError
from pipelines.examples import drawings
from pipelines.media import write_png
from pipelines.scene import Scene
from pipelines.scene.fields import unknown
from pipelines.staging import staged

_SCENE_FILES = {file.name.removesuffix(".json"): file for file in (files("assets") / "examples").iterdir()}
_PICTURES: dict[str, Callable[[], Pixels]] = {
    "ball.png": drawings.beach_ball,
    "coffee.png": photos.coffee,
    "coins.png": photos.coins,
    "jelly.png": drawings.jelly,
    "table.png": drawings.table,
}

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
            write_png(scratch / picture.name, _PICTURES[picture.name]())
        for file in scratch.iterdir():
            existing = folder / file.name
            if existing.exists() and existing.read_bytes() != file.read_bytes():
                raise InputError(f"{existing}: the example would replace this file; choose another folder")
    return folder / "scene.json"
