"""What is checked of every file that a user names: that it is there, of the right kind, and not too large."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipelines import limits
from pipelines.errors import InputError

PICTURE, VIDEO, ZIP, PLY = "a picture", "a video", "a zip archive or a project", "a 3D file"
ANIMATION, RAW = "a GIF or an animated picture", "a camera's RAW file"

_TIFF = rb"II[*+]\0|MM\0[*+]"
_RAW_SUFFIXES = {".3fr", ".arw", ".cr2", ".dng", ".erf", ".iiq", ".nef", ".nrw", ".pef", ".raw", ".sr2", ".srw"}
_SIGNATURES = {
    RAW: rb"II\*\0....CR|IIR[OS]\x08\0|IIU\0|FUJIFILMCCD|\0...ftypcrx ",
    ANIMATION: rb"GIF8[79]a|\0...ftyp(....){0,8}(avis|msf1)",
    PICTURE: _TIFF + rb"|\xff\xd8\xff|\x89PNG|RIFF....WEBP|BM....\0\0\0\0|\0...ftyp(....){0,8}(hei[cxms]|mif1|avif)",
    VIDEO: rb"\0...(ftyp|moov|mdat|wide)|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|OggS\0",
    ZIP: rb"PK\x03\x04",
    PLY: rb"ply\r?\n",
    "a PDF": rb"%PDF-",
    "an SVG drawing": rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<svg",
    "a Photoshop file": rb"8BPS\0",
}
_HEAD_BYTES = 1024


@dataclass(frozen=True)
class Input:
    """A role that a file can have."""

    noun: str
    kinds: tuple[str, ...]
    """Those that will do. A file of no known kind is left to its reader."""
    remedy: str
    most_bytes: int

    def check(self, path: Path) -> str | None:
        """The file's kind, from its first bytes."""
        with self._reading(path), path.open("rb") as file:
            return self._check(path, file.read(_HEAD_BYTES), path.stat().st_size)

    def read(self, path: Path) -> bytes:
        with self._reading(path), path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            self._check(path, head, size := path.stat().st_size)
            content = head + file.read(-1 if size else self.most_bytes)  # A pipe states no size.
        self._check(path, head, len(content))
        return content

    def mistaken(self, path: Path, kind: str) -> InputError:
        return InputError(f"{path}: this is {kind}, not a {self.noun} that Jostle reads; {self.remedy}")

    def _check(self, path: Path, head: bytes, size: int) -> str | None:
        if not head:
            raise InputError(f"{path}: the file is empty, so cut short or not a {self.noun}; save or copy it again")
        kind = next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
        if re.match(_TIFF, head) and path.suffix.lower() in _RAW_SUFFIXES:
            kind = RAW
        if kind and kind not in self.kinds:
            raise self.mistaken(path, kind)
        if size > self.most_bytes:
            raise InputError(
                f"{path}: the {self.noun} is over {self.most_bytes // limits.MIB:,} MiB; use a smaller one"
            )
        return kind

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            if os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises on a name that is too long.
                raise InputError(f"{path}: this is a folder, not a {self.noun}; name a file in it") from error
            cause = getattr(error, "strerror", error)
            raise InputError(f"{path}: cannot read the {self.noun} ({cause}); check its name") from error


def spelling(name: str) -> str:
    """The same for names that Windows or macOS takes for the same."""
    return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()


def locate(folder: Path, name: str | Path) -> Path:
    """The file that a document in `folder` names, on whichever system that was written. It may not exist."""
    if os.path.lexists(folder / name):
        return folder / name
    found = folder
    for step in Path(str(name).replace("\\", "/")).parts:
        alike = []
        if not os.path.lexists(found / step):
            with suppress(OSError, ValueError):
                wanted = spelling(step)
                alike = [entry.name for entry in found.iterdir() if spelling(entry.name) == wanted]
            if len(alike) != 1:
                return folder / name
        found /= alike[0] if alike else step
    return found
