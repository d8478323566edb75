"""The files of one API call. A name in its scene picks among those, and means nothing on the server's disk."""

import shutil
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from gradio_client.utils import strip_invalid_filename_characters  # type: ignore[import-untyped]

from app.studio import exchange
from app.studio.workspace import Workspace, plain_name, with_files
from pipelines.errors import InputError
from pipelines.inputs import spelling
from pipelines.scene import project
from pipelines.scene.parsing import parse_json


def received(visitor: Workspace, upload: str | None, *, argument: str) -> Path:
    """A copy of an upload, alone in a folder, since some readers look at a file's neighbours."""
    if not upload:
        raise InputError(f"no {argument} was given; give a file, as handle_file(NAME)")
    return Path(shutil.copyfile(upload, Path(tempfile.mkdtemp(dir=visitor.imports), plain_name(Path(upload).name))))


def is_project(file: Path) -> bool:
    return file.suffix.lower() == project.SUFFIX


def scene_data(visitor: Workspace, file: Path, pictures: Sequence[str]) -> Any:
    """A project's or a scene file's data, for `Workspace.scene`, with its pictures copied in."""
    if is_project(file):
        return exchange.open_project(visitor, file)
    uploads, named = set(map(Path, pictures)), dict[Path, PureWindowsPath]()
    keep = cache(visitor.keep)

    def pick(name: object) -> str:
        if not isinstance(name, str):
            raise InputError(f"{file.name}: a file name should be text in quotes, not {str(name)[:80]}")
        wanted = PureWindowsPath(name)  # It splits at either slash.
        found = _called(wanted.name, uploads)
        if not found:
            raise InputError(
                f"{file.name}: it names {name[:200]!r}, which is not among this call's files; "
                "add it to the pictures, or send a .jostle project"
            )
        if len(found) > 1 or named.setdefault(found[0], wanted).parent != wanted.parent:
            raise InputError(
                f"{file.name}: several files are called {wanted.name!r}, and uploads lose their folders; "
                "rename one, or send a .jostle project"
            )
        return keep(found[0])

    return with_files(parse_json(file.read_bytes(), kind="scene", source=file.name), pick)


def _called(name: str, uploads: set[Path]) -> list[Path]:
    """Failing an exact match, as macOS finds a file: whatever the case, and however its accents are composed."""
    name = strip_invalid_filename_characters(name)  # As Gradio has done to each upload's.
    exact = [upload for upload in uploads if upload.name == name]
    return exact or [upload for upload in uploads if spelling(upload.name) == spelling(name)]
