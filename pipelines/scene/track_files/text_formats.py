"""Track formats that are lines of text: Tora's, MotionCtrl's, MOTChallenge's and plain CSV."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pipelines.errors import InputError
from pipelines.scene.track_files.format import Files, Format, found, spread, without_gaps
from pipelines.scene.track_files.plain_csv import gathered, plain_name, point_columns, read_csv, write_csv
from pipelines.scene.track_files.sheet import as_csv
from pipelines.scene.track_files.source import Source
from pipelines.scene.tracks import Tracks, resampled

_CANVAS = 256
_MOT_BOX = 1 / 16  # of the picture's short side
_TABLES = (".csv", ".tsv", ".txt")


def _fits_tora(source: Source) -> bool:
    return source.path.is_dir() or (source.sheet.width == 2 and not source.sheet.header)


def _texts(folder: Path) -> list[Path]:
    """But for hidden ones, such as macOS leaves on a memory stick."""
    return sorted(file for file in folder.glob("*.txt") if not file.name.startswith("."))


def _read_tora(source: Source, *, seconds: float) -> Tracks:
    files = [Source(file) for file in _texts(source.path)] if source.path.is_dir() else [source]
    paths = []
    for file in files:
        points = file.sheet.numbers([0, 1])
        for row, point in zip(file.sheet.rows, points, strict=True):
            if len(row.cells) > 2 or point.min() < 0 or point.max() > _CANVAS:
                raise file.sheet.fault(row, f"not an x,y from 0 to {_CANVAS - 1}; for pixels, use --from csv")
        paths.append(points * source.size / _CANVAS)
    fps = max([2, *map(len, paths)]) - 1
    return found(source, spread(source, paths), fps=fps / seconds)


def _write_tora(tracks: Tracks, path: Path, *, lines: int) -> Files:
    points = resampled(without_gaps(tracks, path), lines) / tracks.size * _CANVAS
    texts = [as_csv(track) for track in np.rint(points).clip(0, _CANVAS - 1).astype(int).tolist()]
    numbers = [f"{n:0{len(str(len(texts)))}}" for n in range(1, len(texts) + 1)]
    if path.suffix and not path.is_dir():
        names = [path.with_stem(f"{path.stem}_{number}") for number in numbers] if len(texts) > 1 else [path]
    else:
        names = [path / f"{number}.txt" for number in numbers]
        if others := set(_texts(path)) - set(names):
            raise InputError(f"{min(others)}: this would be taken for one of the tracks; choose an empty folder")
    return dict(zip(names, texts, strict=True))


def _fits_mot(source: Source) -> bool:
    names = [plain_name(name) for name in source.sheet.header]
    return source.sheet.width >= 6 and (not names or bool({"w", "width", "bb_width"} & set(names[4:5])))


def _fits_csv(source: Source) -> bool:
    if not source.sheet.header:
        return not _fits_mot(source) and (source.sheet.width != 2 or source.path.suffix.lower() != ".txt")
    # MOT's own x and y, in its last columns, are places in the world.
    return not _fits_mot(source) or (2, 3) in point_columns(source.sheet).values()


def _read_mot(source: Source) -> Tracks:
    sheet = source.sheet
    frames, ids, boxes = np.split(sheet.numbers(range(6)), [1, 2], axis=1)
    centres = boxes[:, :2] - 1 + boxes[:, 2:] / 2
    if (ids < 0).any():
        raise source.fault("holds detections, whose id is -1, and no tracks; use a tracker's result or the gt.txt")
    if sheet.width == 9:  # In ground truth, a confidence of 0 marks a box to ignore.
        centres[sheet.numbers([6])[:, 0] == 0] = np.nan
    names, points = gathered(sheet, frames[:, 0], [f"{number:.15g}" for number in ids[:, 0]], centres, first=1)
    order = [n for n in np.argsort(np.array(names, float)) if not np.isnan(points[n]).all()]
    return found(source, points[order], fps=30, ids=[names[n] for n in order])


def _write_mot(tracks: Tracks, path: Path) -> Files:
    numbered = all(name.isascii() and name.isdigit() and name[0] != "0" and len(name) < 10 for name in tracks.ids)
    ids = tracks.ids if numbered else range(1, len(tracks.ids) + 1)
    side = max(1, round(min(tracks.size) * _MOT_BOX))
    corners = (tracks.to_array() - side / 2 + 1).round(3)
    seen = np.argwhere(~np.isnan(corners[..., 0].T)).tolist()
    if not seen:
        raise InputError(f"{path}: no track is ever seen, which this format cannot say; choose another with --to")
    return {path: as_csv([t + 1, ids[n], *corners[n, t].tolist(), side, side, 1, -1, -1, -1] for t, n in seen)}


_TORA = Format(
    description="Tora's points on a 256x256 canvas, one file per track",
    suffixes=(".txt", ""),
    fits=_fits_tora,
    read=partial(_read_tora, seconds=6),
    write=partial(_write_tora, lines=49),
)

FORMATS = {
    "csv": Format(
        description="a table with the columns frame, id, x and y",
        suffixes=_TABLES,
        fits=_fits_csv,
        read=read_csv,
        write=write_csv,
    ),
    "mot": Format(
        description="MOTChallenge's boxes",
        suffixes=(".txt", ".csv", ".tsv"),
        fits=_fits_mot,
        read=_read_mot,
        write=_write_mot,
    ),
    "tora": _TORA,
    "motionctrl": replace(
        _TORA,
        description="MotionCtrl's points: as Tora's, in 16 lines",
        fits=lambda _: False,
        read=partial(_read_tora, seconds=1.5),
        write=partial(_write_tora, lines=16),
    ),
}
