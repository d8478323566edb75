"""The `.jostle` project: a zip of `scene.json` and the pictures that it names."""

import json
import posixpath
import re
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipelines import inputs, limits
from pipelines.errors import InputError
from pipelines.scene.document import Scene
from pipelines.scene.parsing import checked, parse_json, parse_scene
from pipelines.staging import RESERVED_NAME, refuse_replacing, staged

SUFFIX = ".jostle"

_SCENE = "scene.json"
_PROJECT = inputs.Input("project", (inputs.ZIP,), "choose a .jostle file", limits.PROJECT_BYTES)
_UTF8_NAME = 0x800


def save_project(scene: Scene, file: str | Path) -> None:
    """Write the project whole or not at all. It holds neither the pictures' metadata nor their folders' names."""
    from pipelines.media.metadata import without_metadata

    file, names = Path(file), _Names([_SCENE])
    for picture in scene.files:
        if not picture.is_file():
            raise InputError(f"{picture}: the scene's picture is gone; put it back, or choose another")
    refuse_replacing([file], inputs=scene.files)
    with staged(file.parent) as scratch, zipfile.ZipFile(scratch / file.name, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # A bare ZipInfo has a fixed date, so the same scene always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        def stored(picture: Path) -> str:
            if picture not in names.given:
                content, suffix = without_metadata(picture)
                _check_sizes(file, 0, [len(content), *(member.file_size for member in archive.infolist())])
                names.given[picture] = names.free(picture.stem + suffix)
                add(names.given[picture], content)
            return names.given[picture]

        text = _scene_text(scene, stored)
        _check_sizes(file, len(text), [])
        add(_SCENE, text)


def open_project(file: str | Path, folder: str | Path) -> Scene:
    """Unpack the scene and its pictures into `folder`, replacing nothing there.

    A name in the project only ever picks one of the zip's members. The files on disk get names made here.
    """
    file, folder = Path(file), Path(folder)
    with _opened(file) as archive, staged(folder) as scratch:
        document = _find_scene(archive, file)
        _check_sizes(file, document.file_size, [])
        data = parse_json(archive.read(_usable(document, file)), kind="scene", source=f"{file}: {_SCENE}")
        # With no folder to look in, checking a scene makes its names absolute and does not touch the disk.
        scene = checked(Scene, data, source=str(file))
        top = _name(document).removesuffix(_SCENE)
        exact = {Path(_name(member).removeprefix(top)).absolute(): member for member in archive.infolist()}
        alike = {_spelling(name): member for name, member in exact.items()}

        names = _Names(entry.name for entry in folder.iterdir())
        scene_name = names.free(_SCENE)
        text = _scene_text(scene, names.of)
        members = {}
        for picture in names.given:
            if (member := exact.get(picture) or alike.get(_spelling(picture))) is None:
                raise InputError(
                    f"{file}: the scene names {picture.name!r}, which is not in the project; save it again"
                )
            members[picture] = member
        _check_sizes(file, 0, (members[picture].file_size for picture in names.given))
        for picture, name in names.given.items():
            with archive.open(_usable(members[picture], file)) as packed, (scratch / name).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        (scratch / scene_name).write_bytes(text)
    return parse_scene(json.loads(text), folder=folder, source=str(file))


class _Names:
    """Plain file names that are valid everywhere and differ in more than case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.casefold() for name in taken}
        self.given: dict[Path, str] = {}

    def of(self, picture: Path) -> str:
        if picture not in self.given:
            self.given[picture] = self.free(picture.name)
        return self.given[picture]

    def free(self, wish: str) -> str:
        wish = unicodedata.normalize("NFC", wish.rpartition("\\")[2])
        stem, suffix = (re.sub(r"[^\w-]+", "_", part.lstrip(".")) for part in posixpath.splitext(wish))
        stem = "picture" if not stem or RESERVED_NAME.fullmatch(stem) else stem[:48]
        suffix = f".{suffix[:8]}" if suffix else ""
        name, number = stem + suffix, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}-{number}{suffix}"
        self._taken.add(name.casefold())
        return name


def _scene_text(scene: Scene, name_of: Callable[[Path], str]) -> bytes:
    """The scene as JSON. Every file in it, under whatever key, passes through `name_of`."""
    data = scene.file_data()
    return json.dumps(data, default=name_of).encode()


def _name(member: zipfile.ZipInfo) -> str:
    """Windows may zip with backslashes, and macOS writes UTF-8 without saying so."""
    name = member.filename.replace("\\", "/")
    with suppress(UnicodeError):
        return name if member.flag_bits & _UTF8_NAME else name.encode("cp437").decode()
    return name


def _spelling(name: Path) -> Path:
    return Path(inputs.spelling(str(name)))


def _find_scene(archive: zipfile.ZipFile, file: Path) -> zipfile.ZipInfo:
    """At the top, or inside the one folder that someone zipped."""
    scenes = [member for member in archive.infolist() if re.fullmatch(r"([^/]+/)?scene\.json", _name(member))]
    scenes = [member for member in scenes if member.filename == _SCENE] or scenes
    if len(scenes) != 1:
        raise InputError(f"{file}: a project holds one {_SCENE}, and this holds {len(scenes)}; save it again")
    return scenes[0]


def _usable(member: zipfile.ZipInfo, file: Path) -> zipfile.ZipInfo:
    """Only with these two methods does `zipfile` stop at a member's stated size."""
    if not 0 <= member.header_offset < limits.PROJECT_BYTES:
        raise zipfile.BadZipFile
    if member.flag_bits & 1 or member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{file}: it is encrypted or unusually compressed; save it again as a plain zip")
    return member


def _check_sizes(file: Path, scene_bytes: int, picture_bytes: Iterable[int]) -> None:
    if scene_bytes > (most := limits.SCENE_BYTES):
        raise InputError(f"{file}: its scene is over {most // limits.MIB} MiB; use fewer strokes and path points")
    if sum(picture_bytes) > (most := limits.PROJECT_PICTURE_BYTES):
        raise InputError(f"{file}: its pictures are over {most // limits.MIB:,} MiB in all; scale them down")


def _check_members(file: Path) -> None:
    """Counted by their mark, since `zipfile` builds its whole list first. Chance adds one in four gigabytes."""
    with file.open("rb") as stream:
        marks = sum(block.count(b"PK\x01\x02") for block in iter(lambda: stream.read(limits.MIB), b""))
    if marks > limits.PROJECT_MEMBERS:
        raise InputError(f"{file}: it holds over {limits.PROJECT_MEMBERS:,} files; zip only the scene and its pictures")


@contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    _PROJECT.check(file)
    try:
        _check_members(file)
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError) as error:
        raise InputError(
            f"{file}: not a Jostle project, or one that is damaged or cut short; save or copy it again"
        ) from error
    except OSError as error:
        raise InputError(f"{file}: cannot read the project ({error.strerror}); check its name") from error
