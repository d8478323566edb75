"""Scenes from disk: a scene file or a project."""

import atexit
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pipelines import inputs, limits
from pipelines.errors import InputError
from pipelines.scene.document import Scene
from pipelines.scene.parsing import parse_json, parse_scene
from pipelines.scene.project import open_project
from pipelines.scratch import temporary_folder

_SCENE = inputs.Input("scene file", (), "give a scene's JSON, or a .jostle project", limits.SCENE_BYTES)
_EITHER = replace(_SCENE, kinds=(inputs.ZIP,), most_bytes=limits.PROJECT_BYTES)


def load_scene(path: str | Path) -> Scene:
    """Read and check a scene file or a project, and the files that it names. Their names become absolute.

    A project's pictures are unpacked into a temporary folder, which lasts until the program ends.
    """
    path = Path(path)
    if _is_project(path):
        unpacked = ExitStack()
        atexit.register(unpacked.close)
        scene = open_project(path, unpacked.enter_context(temporary_folder()))
    else:
        data = parse_json(_SCENE.read(path), kind="scene", source=str(path))
        scene = parse_scene(data, folder=path.parent, source=str(path))
    try:
        check_files(scene)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return scene


def check_files(scene: Scene) -> None:
    """Refuse a file that is of the wrong kind, too large or cut short, without decoding any."""
    from pipelines.media.pictures import picture_size
    from pipelines.media.splat_header import check_splats, is_splats

    picture_size(scene.background)
    for file in sorted(scene.files - {scene.background}):
        (check_splats if is_splats(file) else picture_size)(file)


def _is_project(path: Path) -> bool:
    # A pipe can be read only once.
    return os.path.isfile(path) and _EITHER.check(path) == inputs.ZIP  # noqa: PTH113
