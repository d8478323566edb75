"""A visitor's own folder. The browser names files in it, and can name nothing else."""

import hashlib
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from app.studio import disk
from app.studio.hosting import Hosting
from app.studio.refusals import DIGEST
from pipelines.errors import InputError
from pipelines.scene import Scene, parse_scene
from pipelines.staging import RESERVED_NAME

FILE_KEYS = {"background", "clean_background", "image", "mask"}

_PLAIN_NAME = re.compile(r"\w[\w.-]{0,119}")
_NAME_BYTES = 120
_TOKEN = re.compile(r"[0-9a-f]{32}")
_DEEPEST = 32  # A scene is nested less than a third as deeply.
_ENDED = "this visit has ended; reload the page"


def inside(folder: Path, name: object) -> Path:
    """What is called `name` right inside the folder."""
    plain = isinstance(name, str) and _PLAIN_NAME.fullmatch(name) and not RESERVED_NAME.fullmatch(name)
    if not (plain and os.path.exists(folder / str(name))):  # noqa: PTH110  # Path.exists raises on a long name.
        said = repr(name[:80]) if isinstance(name, str) else "what is given in place of a name"
        raise InputError(f"{said} is not among your files; add it again")
    return folder / str(name)


def plain_name(name: str) -> str:
    """A file name that is safe on every system, and as like `name` as that allows."""
    plain = re.sub(r"[^\w.-]+", "_", re.sub(f"^{DIGEST}", "", name))[-60:]
    plain = plain.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(".-") or "file"
    return f"_{plain}" if RESERVED_NAME.fullmatch(plain) else plain


def with_files(data: Any, change: Callable[[Any], str], depth: int = 0) -> Any:
    """A scene's JSON data, or a piece of it, with every file name changed."""
    if depth > _DEEPEST:
        raise InputError("the scene's lists and objects are nested too deeply; check its brackets")
    if isinstance(data, dict):
        return {
            key: change(value) if key in FILE_KEYS and value is not None else with_files(value, change, depth + 1)
            for key, value in data.items()
        }
    return [with_files(item, change, depth + 1) for item in data] if isinstance(data, list) else data


@dataclass(frozen=True)
class Workspace:
    home: str
    """The folder's name. It is in addresses and may reach a log, so it opens only a file whose own name is known."""
    token: str = field(default="", compare=False, repr=False)
    """The visitor's secret, from which `home` follows. The server does not store it."""

    @classmethod
    def at(cls, home: str) -> Self:
        """For a link to one file."""
        workspace = cls(home)
        if not (disk.HOME.fullmatch(home) and workspace.folder.is_dir()):
            raise InputError(_ENDED)
        return workspace

    @classmethod
    def of(cls, token: str) -> Self:
        """The token's workspace, which counts as used now."""
        if not _TOKEN.fullmatch(token):
            raise InputError(_ENDED)
        workspace = cls(_home_of(token), token)
        try:
            os.utime(workspace.folder)
        except FileNotFoundError:
            raise InputError(_ENDED) from None
        return workspace

    @classmethod
    def resume(cls, token: str) -> Self:
        """The token's workspace, or a new one if there is none."""
        if _TOKEN.fullmatch(token):
            with suppress(FileNotFoundError):  # A stored folder may bear the token itself as its name.
                (disk.root() / token).rename(disk.root() / _home_of(token))
        with suppress(InputError):
            return cls.of(token)
        token = secrets.token_hex(16)
        workspace = cls(_home_of(token), token)
        disk.root().mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            for folder in (workspace.pictures, workspace.takes, workspace.imports, workspace.downloads):
                folder.mkdir(parents=True)
            workspace.require_room()
        except Exception:
            disk.forget(workspace.folder)
            raise
        return workspace

    @property
    def folder(self) -> Path:
        return disk.root() / self.home

    @property
    def pictures(self) -> Path:
        return self.folder / "pictures"

    @property
    def takes(self) -> Path:
        return self.folder / "takes"

    @property
    def imports(self) -> Path:
        return self.folder / "imports"

    @property
    def downloads(self) -> Path:
        return self.folder / "downloads"

    def picture(self, name: object) -> Path:
        return inside(self.pictures, name)

    def require_room(self, coming: int = 0) -> None:
        """Raise unless the folder may grow by so many bytes."""
        disk.require_room(self.folder, coming)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for the block alone, from which a finished file can be moved into place."""
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def write(self, file: Path, content: bytes) -> None:
        """Whole, or not at all."""
        with self.scratch() as scratch:
            (scratch / "draft").write_bytes(content)
            (scratch / "draft").replace(file)

    def keep(self, file: Path) -> str:
        """Copy a picture in, and return its name. A name always stands for the same content."""
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        target = self.pictures / f"{digest[:16]}-{plain_name(file.name)}"
        if not target.exists():
            Hosting.from_environment().check_photo(file)
            self.require_room(0 if file.is_relative_to(self.folder) else file.stat().st_size)
            with self.scratch() as scratch:
                shutil.copyfile(file, scratch / "draft").replace(target)
        return target.name

    def adopt(self, scene: Scene) -> Any:
        """The scene as the browser holds it, with its pictures copied in."""
        data = scene.model_dump(mode="json", exclude_unset=True)
        if "seed" in data:
            data["seed"] = str(scene.seed)  # JavaScript would round a long number.
        return with_files(data, lambda file: self.keep(Path(file)))

    def scene(self, data: Any, *, to_run: bool = True) -> Scene:
        """The browser's scene, checked. One that is not `to_run` may ask for more than this studio gives."""
        scene = parse_scene(with_files(data, lambda name: self.picture(name).name), folder=self.pictures)
        if any(file.parent != self.pictures for file in scene.files):
            raise InputError("the scene names a file that is not among yours; add it again")
        if to_run:
            Hosting.from_environment().check_scene(scene)
        return scene


def _home_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:24]
