"""Every track format by name, and the two functions that use them."""

from pathlib import Path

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
    return _named(format or _recognise(source)).read(source)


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
    if source.path.is_dir():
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
