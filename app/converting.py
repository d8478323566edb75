"""`jostle convert`: a track file from one format to another."""

import re
from pathlib import Path

from pipelines.errors import InputError
from pipelines.scene import Tracks
from pipelines.scene.parsing import checked
from pipelines.scene.track_files import FORMATS, SUFFIXES, read_tracks, write_tracks


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[x×*,]\s*([1-9]\d{0,5})\s*", text, re.IGNORECASE)
    if not match:
        raise InputError(f"--size: {text!r} is not a width and a height in pixels; write it like 832x480")
    return int(match[1]), int(match[2])


def convert_file(
    source: Path,
    out: Path,
    *,
    source_format: str | None,
    out_format: str | None,
    size: tuple[int, int] | None,
    frames: int | None,
    fps: float | None,
) -> list[Path]:
    suffix = out.suffix.lower()
    if out_format is None and suffix in SUFFIXES - {".json"}:
        choices = " or ".join(f"--to {name}" for name, known in FORMATS.items() if suffix in known.suffixes)
        raise InputError(f"{out}: without --to this would hold Jostle's JSON; add {choices}, or end it in .json")
    tracks = read_tracks(source, format=source_format, size=size)
    if out.exists() and out.samefile(source):
        raise InputError(f"{out}: the result would replace the input; choose another name")
    if size and size != tracks.size:
        tracks = tracks.resized(size)
    if fps:
        tracks = checked(Tracks, dict(tracks) | {"fps": fps}, source="--fps")
    if frames:
        tracks = tracks.retimed(frames)
    return write_tracks(tracks, out, format=out_format or "jostle")
