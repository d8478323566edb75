"""A visitor's own folder. The browser names files in it, and can name nothing else."""

import hashlib
import re
import secrets
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pipelines.cache import cache_folder
from pipelines.errors import InputError
from pipelines.scene import Scene, parse_scene

KEPT_DAYS = 30
DAY_SECONDS = 24 * 60 * 60

_FILE_KEYS = {"background", "clean_background", "image", "mask"}
_DIGEST = r"[0-9a-f]{16}-"
_PLAIN_NAME = re.compile(r"\w[\w.-]{0,119}")
_TOKEN = re.compile(r"[0-9a-f]{32}")


def _root() -> Path:
    return (cache_folder() / "studio").resolve()


def sweep() -> None:
    """Delete the folders of visitors who have been away for long, and old downloads."""
    for folder in _root().glob("*"):
        if time.time() - folder.stat().st_mtime > KEPT_DAYS * DAY_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
    for download in _root().glob("*/downloads/*"):
        if time.time() - download.stat().st_mtime > DAY_SECONDS:
            shutil.rmtree(download, ignore_errors=True)


def inside(folder: Path, name: object) -> Path:
    """What is called `name` right inside the folder."""
    if not (isinstance(name, str) and _PLAIN_NAME.fullmatch(name) and (folder / name).exists()):
        raise InputError(f"{str(name)[:80]!r} is not among your files; add it again")
    return folder / name


def plain_name(name: str) -> str:
    """A file name that is safe on every system, and as like `name` as that allows."""
    return re.sub(r"[^\w.-]+", "_", re.sub(f"^{_DIGEST}", "", name))[-60:].strip(".-") or "file"


def with_files(data: Any, change: Callable[[Any], str]) -> Any:
    """A scene's JSON data, or a piece of it, with every file name changed."""
    if isinstance(data, dict):
        return {
            key: change(value) if key in _FILE_KEYS and value is not None else with_files(value, change)
            for key, value in data.items()
        }
    return [with_files(item, change) for item in data] if isinstance(data, list) else data


@dataclass(frozen=True)
class Workspace:
    token: str
    """The visitor's secret, and the folder's name."""

    @classmethod
    def of(cls, token: str) -> Self:
        workspace = cls(token)
        if not (_TOKEN.fullmatch(token) and workspace.folder.is_dir()):
            raise InputError("this visit has ended; reload the page")
        return workspace

    @classmethod
    def resume(cls, token: str) -> Self:
        """The token's workspace, or a new one if there is none."""
        try:
            workspace = cls.of(token)
        except InputError:
            workspace = cls(secrets.token_hex(16))
            _root().mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (workspace.pictures, workspace.takes, workspace.imports, workspace.downloads):
                folder.mkdir(parents=True)
        workspace.folder.touch()
        return workspace

    @property
    def folder(self) -> Path:
        return _root() / self.token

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

    def keep(self, file: Path) -> str:
        """Copy a picture in, and return its name. A name always stands for the same content."""
        content = file.read_bytes()
        target = self.pictures / f"{hashlib.sha256(content).hexdigest()[:16]}-{plain_name(file.name)}"
        if not target.exists():
            draft = self.folder / secrets.token_hex(8)
            draft.write_bytes(content)
            draft.replace(target)
        return target.name

    def adopt(self, scene: Scene) -> Any:
        """The scene as the browser holds it, with its pictures copied in."""
        data = scene.model_dump(mode="json", exclude_unset=True)
        if "seed" in data:
            data["seed"] = str(scene.seed)  # JavaScript would round a long number.
        return with_files(data, lambda file: self.keep(Path(file)))

    def scene(self, data: Any) -> Scene:
        """The browser's scene, checked."""
        scene = parse_scene(with_files(data, lambda name: self.picture(name).name), folder=self.pictures)
        if any(file.parent != self.pictures for file in scene.files):
            raise InputError("the scene names a file that is not among yours; add it again")
        return scene


def for_visitor(error: Exception | str) -> str:
    """The message without the server's folders and prefixes, which mean nothing to a visitor."""
    return re.sub(rf"{re.escape(str(_root()))}[\w\\/]*[\\/]|\b{_DIGEST}|(?m:^scene: )", "", str(error))
