"""A scene and its result as bytes, for computers that share no disk; and whether a result is still that scene's."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self, get_args

import assets
from pipelines import job, kernel_cache, worker
from pipelines.cache import fingerprint
from pipelines.errors import JostleError
from pipelines.events import Event
from pipelines.result import Result
from pipelines.scene import Scene, parse_scene
from pipelines.scene.motion import BackboneName
from pipelines.scratch import temporary_folder
from pipelines.staging import staged

_KEY = "fingerprints"
"""In the report."""


@dataclass(frozen=True)
class Parcel:
    text: str
    """The scene's JSON. Its file names are the keys of `pictures`."""
    pictures: dict[str, bytes]
    origins: dict[str, str]
    """Where each picture came from, for messages."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        names: dict[Path, str] = {}
        data = scene.file_data()
        text = json.dumps(data, default=lambda file: names.setdefault(file, f"{len(names)}/{file.name}"))
        pictures = {name: file.read_bytes() for file, name in names.items()}
        return cls(text, pictures, {name: str(file) for file, name in names.items()})


def render_parcel(parcel: Parcel, *, on_event: Callable[[Event], object] = lambda _: None) -> dict[str, bytes]:
    """The result's files by name. Its report says what it was made from."""
    with temporary_folder() as scratch:
        folder = scratch.resolve()
        for name, content in parcel.pictures.items():
            (folder / name).parent.mkdir()
            (folder / name).write_bytes(content)
        try:
            scene = parse_scene(json.loads(parcel.text), folder=folder, source="the scene")
            sources = _sources(parcel, scene)
            result = job.render(scene, folder / "result", on_event=on_event)
        except JostleError as error:
            words = str(error)
            for name, origin in parcel.origins.items():
                words = words.replace(str(folder / name), origin)
            raise type(error)(words) from None
        _save_first_kernels()
        report = json.loads(result.report.read_bytes()) | {_KEY: sources | _contents(result)}
        result.report.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
        return {file.name: file.read_bytes() for file in result.files}


def deliver(files: dict[str, bytes], folder: Path) -> None:
    with staged(folder) as scratch:
        for file in Result(scratch).files:
            file.write_bytes(files[file.name])


def is_current(folder: Path, scene: Scene) -> bool:
    """Whether the folder holds, unchanged, what this Jostle made from a parcel of this scene and its pictures."""
    result = Result(folder)
    try:
        return bool(
            json.loads(result.report.read_bytes())[_KEY] == _sources(Parcel.of(scene), scene) | _contents(result)
        )
    except (OSError, ValueError, LookupError, TypeError):
        return False


@cache
def _save_first_kernels() -> None:
    """Taichi saves its kernels when it ends in order, and Ray kills it."""
    if kernel_cache.is_empty():
        worker.stop()


def _sources(parcel: Parcel, scene: Scene) -> dict[str, str]:
    models = [os.environ.get(f"JOSTLE_{name.upper()}") for name in get_args(BackboneName) if scene.engine == "motion"]
    return {"scene": fingerprint(parcel.text, models, *map(_digest, parcel.pictures.values())), "jostle": _edition()}


def _contents(result: Result) -> dict[str, str]:
    return {file.name: _digest(file.read_bytes()) for file in result.files if file != result.report}


@cache
def _edition() -> str:
    """Of the code and assets themselves, since a clone changes while its version number stays."""
    files = [*Path(__file__).parent.rglob("*.py"), *Path(assets.__file__).parent.rglob("*.*")]
    kept = [file for file in files if file.suffix in {".py", ".json", ".txt", ".safetensors"}]
    # Git on Windows may have changed the line ends.
    return fingerprint(sorted(_digest(file.read_bytes().replace(b"\r\n", b"\n")) for file in kept))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
