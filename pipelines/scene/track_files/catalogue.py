"""Every track format by name, and the two functions that use them."""

import os
from pathlib import Path

import numpy as np

from pipelines import limits
from pipelines.errors import InputError
from pipelines.scene.fields import unknown
from pipelines.scene.track_files import array_formats, json_formats, text_formats
from pipelines.scene.track_files.format import Format
from pipelines.scene.track_files.source import Source
from pipelines.scene.tracks import Tracks
from pipelines.staging import refuse_replacing, staged

FORMATS: dict[str, Format] = json_formats.FORMATS | array_formats.FORMATS | text_formats.FORMATS
SUFFIXES = frozenset(suffix for known in FORMATS.values() for suffix in known.suffixes if suffix)
"""Of files whose format can be told without its name."""


def read_tracks(path: str | Path, *, format: str | None = None, size: tuple[int, int] | None = None) -> Tracks:  # noqa: A002
    """Read a track file. Without `format`, the file must fit exactly one.

    `size` is the picture's (width, height). It is needed where the file does not say it, and ignored where it does.
    """
    source = Source(Path(path), size)
    with np.errstate(all="ignore"):  # What overflows is refused as too far out.
        tracks = _named(format or _recognise(source)).read(source)
    if max(tracks.size) > limits.TRACK_PIXELS:
        raise source.fault(f"its picture is over {limits.TRACK_PIXELS:,} pixels a side; correct its width and height")
    if not 1 / limits.TRACK_FPS <= tracks.fps <= limits.TRACK_FPS:
        raise source.fault(f"no video has {tracks.fps:g} frames a second; correct its fps")
    return tracks


def write_tracks(tracks: Tracks, path: str | Path, *, format: str = "jostle") -> list[Path]:  # noqa: A002
    """Write all of a format's files or none, and return their names."""
    path, writer = Path(path), _named(format)
    if not tracks.frames and format != "jostle":
        raise InputError(f"{path}: there are no points to write, which only the format jostle can say")
    files = writer.write(tracks, path)
    refuse_replacing(files, inputs=[])
    with staged(next(iter(files)).parent) as scratch:
        for file, content in files.items():
            (scratch / file.name).write_bytes(content)
    return list(files)


def _named(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(str(unknown("track format", name, FORMATS)))
    return FORMATS[name]


def _recognise(source: Source) -> str:
    if os.path.isdir(source.path):  # noqa: PTH112  # Path.is_dir raises on a name that is too long.
        fitting = [name for name, known in FORMATS.items() if "" in known.suffixes and known.fits(source)]
    elif source.content and (suffix := source.path.suffix.lower()) in SUFFIXES:
        fitting = [name for name, known in FORMATS.items() if suffix in known.suffixes and known.fits(source)]
    else:
        fitting = []
    if len(fitting) > 1:
        raise source.fault(f"could be {' or '.join(fitting)}; say which, as in --from {fitting[0]}")
    if not fitting:
        raise source.fault(f"cannot tell its track format; name it with --from: {', '.join(FORMATS)}")
    return fitting[0]
