"""Scenes from disk: a scene file or a project."""

import atexit
import shutil
import tempfile
from pathlib import Path

from pipelines.errors import InputError
from pipelines.scene.document import Scene
from pipelines.scene.parsing import parse_json, parse_scene
from pipelines.scene.project import SUFFIX, open_project


def load_scene(path: str | Path) -> Scene:
    """Read and check a scene file or a project. File names in it become absolute.

    A project's pictures are unpacked into a temporary folder, which lasts until the program ends.
    """
    path = Path(path)
    if path.suffix.lower() == SUFFIX:
        folder = tempfile.mkdtemp(prefix="jostle-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return open_project(path, folder)
    try:
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read the scene file ({error.strerror}); check its name") from error
    return parse_scene(parse_json(text, kind="scene", source=str(path)), folder=path.parent, source=str(path))
