"""Files that come and go: projects, track files and exports."""

import re
import secrets
import shutil
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from app.studio.refusals import FullError, for_visitor
from app.studio.takes import Take
from app.studio.workspace import Workspace, plain_name
from pipelines.errors import InputError
from pipelines.events import Event
from pipelines.export import BLURRABLE, TARGETS, export
from pipelines.metrics import drawn_tracks
from pipelines.scene import Scene, project
from pipelines.scene.track_files import FORMATS, read_tracks, write_tracks

_SHUTTER = 0.5  # film's 180 degrees


def choices() -> dict[str, Any]:
    return {
        "trackFormats": {name: known.description for name, known in FORMATS.items()},
        "targets": {name: {"about": about, "blurs": name in BLURRABLE} for name, about in TARGETS.items()},
    }


def open_project(visitor: Workspace, file: Path) -> Any:
    with visitor.scratch() as scratch:
        return visitor.adopt(project.open_project(file, scratch))


def save_project(visitor: Workspace, scene: Scene) -> str:
    name = Path(plain_name(scene.background.name)).stem
    try:
        visitor.require_room()
    except FullError:  # A visitor who is out of room must still be able to save, so their other downloads make way.
        for download in visitor.downloads.iterdir():
            shutil.rmtree(download, ignore_errors=True)
    return _offer(visitor, name, lambda folder: project.save_project(scene, folder / f"{name}{project.SUFFIX}"))


def import_tracks(files: Sequence[Path], kind: str | None, size: tuple[int, int] | None) -> dict[str, Any]:
    """The `documents` in the files, or the `problem` that the visitor may solve by giving a format or a size."""
    tracks = [file for file in files if not file.name.endswith("visibility.npy")] or files
    try:
        return {"documents": [read_tracks(file, format=kind, size=size).model_dump() for file in tracks]}
    except InputError as error:
        return {"problem": re.sub(r";[^;]* --.*", ".", for_visitor(error))}  # The command line's options do not apply.
    finally:
        for file in files:
            file.unlink(missing_ok=True)


def export_tracks(visitor: Workspace, scene: Scene, kind: str) -> str:
    tracks = drawn_tracks(scene)
    if tracks is None or kind not in FORMATS:
        raise InputError("there are no paths in the frame to export in that format; draw one")
    name = f"{kind}_tracks"
    visitor.require_room()
    return _offer(
        visitor, name, lambda folder: write_tracks(tracks, folder / (name + FORMATS[kind].suffixes[0]), format=kind)
    )


def export_take(take: Take, target: str, *, blur: bool, on_event: Callable[[Event], object]) -> str:
    def write(folder: Path) -> None:
        export(take.scene, target, folder, motion_blur=_SHUTTER * blur, on_event=on_event)

    return _offer(take.workspace, plain_name(f"take-{take.card['number']}-{target}"), write)


def _offer(visitor: Workspace, name: str, write: Callable[[Path], object]) -> str:
    """Make a download of what `write` puts in a folder, zipped if that is several files, and return its id."""
    with visitor.scratch() as scratch:
        written, offered = scratch / "written", scratch / "offered"
        written.mkdir()
        offered.mkdir()
        write(written)
        files = sorted(file for file in written.rglob("*") if file.is_file())
        if len(files) == 1:
            files[0].replace(offered / (name.removesuffix(f"-{files[0].suffix[1:]}") + files[0].suffix))
        else:
            with zipfile.ZipFile(offered / f"{name}.zip", "w") as archive:
                for file in files:
                    archive.write(file, file.relative_to(written))
                    file.unlink()
        return offered.replace(visitor.downloads / secrets.token_hex(8)).name
