"""Pictures without what they say about where, when and by whom they were taken."""

import hashlib
import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image

from pipelines.errors import InputError
from pipelines.media.heif_items import Items
from pipelines.media.picture_file import PICTURE, opened
from pipelines.media.pictures import read_picture
from pipelines.media.sections import jpeg_segments, png_chunks, webp_chunks
from pipelines.media.splat_header import SPLATS, check_splats, is_splats
from pipelines.scratch import temporary_folder

_PNG_KEPT = {b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"cICP", b"sRGB", b"gAMA", b"cHRM"}
_WEBP_KEPT = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ICCP"}
_WEBP_HAS_ICC_OR_ALPHA, _WEBP_HAS_EXIF = 0x30, 0x08
_EXIF = b"Exif\0\0"


def without_metadata(path: Path) -> tuple[bytes, str]:
    """A file that reads as exactly the same picture or splats, and its suffix.

    The compressed pixels are copied, with the colour profile and the orientation. Everything else is left behind. Where
    that cannot be done, the result is a PNG of the pixels.
    """
    if is_splats(path):
        length, content = check_splats(path), SPLATS.read(path)
        return re.sub(rb"(?m)^(comment|obj_info)\b.*\n", b"", content[:length]) + content[length:], path.suffix
    with opened(path) as file:
        strip, orientation = _STRIPPERS.get(file.image.format or ""), file.orientation
    if strip:
        content, exif = PICTURE.read(path), Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        with suppress(ValueError, LookupError, EOFError, OverflowError):
            stripped = strip(content, exif.tobytes().removeprefix(_EXIF) if orientation > 1 else b"")
            if stripped == content or _pixels_in(stripped) == _digest(path):
                return stripped, path.suffix
    stored = io.BytesIO()
    Image.fromarray(read_picture(path)).save(stored, "PNG", compress_level=3)
    return stored.getvalue(), ".png"


def _digest(path: Path) -> tuple[tuple[int, ...], bytes]:
    pixels = read_picture(path)
    return pixels.shape, hashlib.sha256(pixels.data).digest()


def _pixels_in(content: bytes) -> tuple[tuple[int, ...], bytes] | None:
    with temporary_folder() as folder, suppress(InputError):
        (file := folder / "picture").write_bytes(content)
        return _digest(file)
    return None


def _jpeg(content: bytes, exif: bytes) -> bytes:
    def segment(kind: bytes, data: bytes) -> bytes:
        return b"\xff" + kind + (len(data) + 2).to_bytes(2) + data

    first, kept = b"", []
    for kind, start, body, end in jpeg_segments(content):
        if b"\xc0" <= kind <= b"\xdd" or (kind == b"\xe2" and content.startswith(b"ICC_PROFILE\0", body)):
            kept.append(content[start:end])
        elif kind == b"\xe0" and content.startswith(b"JFIF\0", body):  # It, or Adobe's, says how colours are coded.
            first = segment(kind, content[body : body + 12] + bytes(2))  # A thumbnail of no size.
        elif kind == b"\xee" and content.startswith(b"Adobe", body):
            kept.append(segment(kind, content[body : body + 12]))
        elif kind < b"\xe0":
            raise ValueError("the picture runs into other data")
    return b"".join([content[:2], first, segment(b"\xe1", _EXIF + exif) if exif else b"", *kept])


def _png(content: bytes, exif: bytes) -> bytes:
    header, *chunks = png_chunks(content)
    turn = len(exif).to_bytes(4) + b"eXIf" + exif + zlib.crc32(b"eXIf" + exif).to_bytes(4) if exif else b""
    return b"".join([content[: header.end], turn, *(content[c.start : c.end] for c in chunks if c.kind in _PNG_KEPT)])


def _webp(content: bytes, exif: bytes) -> bytes:
    kept = bytearray().join(content[c.start : c.end] for c in webp_chunks(content) if c.kind in _WEBP_KEPT)
    if kept.startswith(b"VP8X"):
        kept[8] = kept[8] & _WEBP_HAS_ICC_OR_ALPHA | _WEBP_HAS_EXIF * bool(exif)
        kept += b"EXIF" + len(exif).to_bytes(4, "little") + exif if exif else b""
    return b"RIFF" + (len(kept) + 4).to_bytes(4, "little") + b"WEBP" + kept


def _heif(content: bytes, _: bytes) -> bytes:
    """Its turn is a property of the picture, and needs no EXIF."""
    return Items(content).picture_alone()


_STRIPPERS: dict[str, Callable[[bytes, bytes], bytes]] = {
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "HEIF": _heif,
    "AVIF": _heif,
}
