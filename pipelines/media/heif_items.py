"""The items of a HEIC or AVIF file (ISO/IEC 23008-12): its picture's tiles, and thumbnails, EXIF and the like.

No library takes an item out without encoding the picture again, which loses either detail or the small size.
"""

import re
from collections.abc import Iterator

from pipelines.media.sections import Section, boxes

_STRUCTURE = {b"hdlr", b"dinf", b"pitm", b"iinf", b"iref", b"iprp", b"idat", b"iloc"}
_PROPERTIES = set(b"hvcC av1C ispe pixi colr irot imir clap auxC pasp clli mdcv a1op a1lx lsel".split())
_ALPHA = re.compile(rb"auxiliary:alpha|2015:auxid:1\0")
_BLANK = b"free"


class _Cursor:
    """Reads the numbers in a box that begins with a version and flags."""

    def __init__(self, content: bytes, box: Section) -> None:
        self._content, self._end, self.at = content, box.end, box.body
        self.version, self.flags = self.take(1), self.take(3)

    def take(self, length: int) -> int:
        self.at += length
        if self.at > self._end:
            raise ValueError("a box ends early")
        return int.from_bytes(self._content[self.at - length : self.at])

    def id(self, wide_from: int = 1) -> int:
        return self.take(4 if self.version >= wide_from else 2)


class Items:
    """Raises EOFError if the picture's data is cut short, and ValueError or LookupError if its index is damaged."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        meta = next((box for box in boxes(content, 0, len(content)) if box.kind == b"meta"), None)
        if meta is None:
            raise ValueError("it is a sequence with no still picture")
        self._meta = meta
        self._parts = {box.kind: box for box in self._inside(self._meta, 4)}
        groups = {box.kind: box for box in self._inside(self._parts[b"iprp"])}
        self._properties = self._inside(groups[b"ipco"])
        self._described = dict(self._associations(groups[b"ipma"]))
        self._primary = _Cursor(content, self._parts[b"pitm"]).id()
        self._needed = self._picture_items()
        self._extents = sorted({extent for item, extent in self._locations() if item in self._needed})
        if any(end > len(content) for _, end in self._extents):
            raise EOFError

    def colour_numbers(self) -> bytes | None:
        """The picture's `nclx`: its primaries and its transfer, in two bytes each."""
        for item in sorted(self._needed, key=lambda item: (item != self._primary, item)):
            for box in self._described.get(item, []):
                if box.kind == b"colr" and self._content.startswith(b"nclx", box.body):
                    return self._content[box.body + 4 : box.body + 8]
        return None

    def picture_alone(self) -> bytes:
        """The file with zeros for all that the picture does not need. Nothing moves, so every offset stays right."""
        content, meta = self._content, self._meta
        last = max(meta.end, *(end for _, end in self._extents))
        kept = bytearray(last)
        for box in boxes(content, 0, len(content)):
            end = min(box.end, last)
            if box.kind in {b"ftyp", b"meta"}:
                kept[box.start : end] = content[box.start : end]
            else:
                kept[box.start : box.start + 8] = (end - box.start).to_bytes(4) + (
                    b"mdat" if box.kind == b"mdat" else _BLANK
                )
            if box.kind == b"ftyp":  # A decoder insists on the gain map that this brand promises.
                kept[box.start : end] = kept[box.start : end].replace(b"tmap", b"mif1")
            if end == last:
                break

        def blank(box: Section, kind: bytes = _BLANK) -> None:
            kept[box.start + 4 : box.start + 8] = kind
            kept[box.body : box.end] = bytes(box.end - box.body)

        for box in self._inside(meta, 4):
            if box.kind not in _STRUCTURE or box.kind == b"idat":
                blank(box, box.kind if box.kind == b"idat" else _BLANK)
        for box in self._properties:
            if box.kind not in _PROPERTIES:
                blank(box)
        listing = self._parts[b"iinf"]
        for box in self._inside(listing, 8 if content[listing.body] else 6):
            entry = _Cursor(content, box)
            item, _, kind = entry.id(wide_from=3), entry.take(2), entry.take(4).to_bytes(4)
            kept[entry.at - 4 : box.end] = (kind if item in self._needed else _BLANK).ljust(
                box.end - entry.at + 4, b"\0"
            )
        for box, source, _ in self._references():
            if source not in self._needed:
                kept[box.start + 4 : box.start + 8] = _BLANK
        reached = 0
        for start, end in self._extents:
            start, reached = max(start, reached), max(end, reached)  # noqa: PLW2901
            kept[start:reached] = content[start:reached]
        return bytes(kept)

    def _inside(self, box: Section, skip: int = 0) -> list[Section]:
        return list(boxes(self._content, box.body + skip, box.end))

    def _picture_items(self) -> set[int]:
        """The primary item, its transparency, and their tiles."""
        references = list(self._references())
        alphas = {box for box in self._properties if box.kind == b"auxC" and _ALPHA.search(self._content, *box[2:])}
        needed = {self._primary}
        for _ in range(3):  # the picture, then tiles and an alpha, then the tiles' own
            for box, source, targets in references:
                if box.kind == b"dimg" and source in needed:
                    needed.update(targets)
                if box.kind == b"auxl" and needed & targets and alphas.intersection(self._described.get(source, [])):
                    needed.add(source)
        return needed

    def _references(self) -> Iterator[tuple[Section, int, set[int]]]:
        if listing := self._parts.get(b"iref"):
            width = 4 if self._content[listing.body] else 2
            for box in self._inside(listing, 4):
                places = (box.body, *range(box.body + width + 2, box.end, width))
                source, *targets = (int.from_bytes(self._content[at : at + width]) for at in places)
                yield box, source, set(targets)

    def _associations(self, box: Section) -> Iterator[tuple[int, list[Section]]]:
        cursor = _Cursor(self._content, box)
        width, mask = (2, 0x7FFF) if cursor.flags & 1 else (1, 0x7F)
        for _ in range(cursor.take(4)):
            item, numbers = cursor.id(), [cursor.take(width) & mask for _ in range(cursor.take(1))]
            yield item, [self._properties[number - 1] for number in numbers if number]

    def _locations(self) -> Iterator[tuple[int, tuple[int, int]]]:
        """An item, and the start and end in the file of a piece of its data."""
        cursor = _Cursor(self._content, self._parts[b"iloc"])
        (offset_width, length_width), (base_width, index_width) = divmod(cursor.take(1), 16), divmod(cursor.take(1), 16)
        if not length_width:
            raise ValueError("its items state no lengths")
        for _ in range(cursor.id(wide_from=2)):
            item, method = cursor.id(wide_from=2), cursor.take(2 if cursor.version else 0)
            cursor.take(2)
            base = cursor.take(base_width) + (self._parts[b"idat"].body if method else 0)
            for _ in range(cursor.take(2)):
                cursor.take(index_width if cursor.version else 0)
                start = base + cursor.take(offset_width)
                yield item, (start, start + cursor.take(length_width))
