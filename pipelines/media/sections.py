"""Where the sections of a picture file lie, which decoders do not tell. A file that is cut short raises EOFError."""

import re
from collections.abc import Iterator
from typing import NamedTuple

JPEG_SCAN, JPEG_END = b"\xda", b"\xd9"

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # The others are padding, or belong to a scan's data.


class Section(NamedTuple):
    kind: bytes
    start: int
    body: int
    """Where its content starts, after its kind and length."""
    end: int


def jpeg_segments(content: bytes) -> Iterator[Section]:
    """Those of the first picture, after its start marker. A scan includes its data."""
    found = _MARKER.search(content, 2)
    while found:
        kind, start = found[0][1:], found.start()
        if kind == JPEG_END:
            yield Section(kind, start, start + 2, start + 2)
            return
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        found = _MARKER.search(content, end)
        yield Section(kind, start, start + 4, found.start() if found and kind == JPEG_SCAN else end)
    raise EOFError


def png_chunks(content: bytes) -> Iterator[Section]:
    """Each ends in its checksum."""
    start, kind = 8, b""
    while kind != b"IEND":
        kind, end = content[start + 4 : start + 8], start + 12 + int.from_bytes(content[start : start + 4])
        if end > len(content):
            raise EOFError
        yield Section(kind, start, start + 8, end)
        start = end


def webp_chunks(content: bytes) -> Iterator[Section]:
    start, last = 12, 8 + int.from_bytes(content[4:8], "little")
    if last > len(content):
        raise EOFError
    while start < last:
        end = start + 8 + (int.from_bytes(content[start + 4 : start + 8], "little") + 1) // 2 * 2
        yield Section(content[start : start + 4], start, start + 8, end)
        start = end


def boxes(content: bytes, start: int, end: int) -> Iterator[Section]:
    """Of HEIC and AVIF."""
    while start + 8 <= end:
        length, body = int.from_bytes(content[start : start + 4]) or end - start, start + 8
        if length == 1:
            length, body = int.from_bytes(content[body : body + 8]), body + 8
        if not body <= start + length <= end:
            raise EOFError
        yield Section(content[start + 4 : start + 8], start, body, start + length)
        start += length
