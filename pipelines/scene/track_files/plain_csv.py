"""Tracks in a table whose header says what its columns are."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.scene.parsing import checked
from pipelines.scene.track_files.format import Files, found
from pipelines.scene.track_files.sheet import Sheet, as_csv, guarded, unguarded
from pipelines.scene.track_files.source import Source
from pipelines.scene.tracks import Tracks, check_count

_FRAME = ("frame", "frame_id", "frame_idx", "frame_index", "frame_number", "frame_no", "frames")
_TIME = ("time", "seconds", "time_s", "timestamp", "t")
_ID = ("id", "track_id", "trackid", "track", "object_id", "object", "particle", "name", "label")
_VISIBLE = ("visible", "visibility", "seen")
_VIDEO = ("image_width", "image_height", "fps")
_YES, _NO = {"1", "1.0", "true", "yes", "y"}, {"0", "0.0", "false", "no", "n", ""}
_UNIT = re.compile(r"(?<!\s)\s*+[(\[](px|pixels?|s|sec|seconds)[)\]]$|[ _]px$", re.IGNORECASE)
_AXIS = re.compile(r"(?:(?P<before>.+?)[ _.-])?(?P<axis>[xy])(?:[ _.-](?P<after>.+)|(?P<number>\d+))?", re.IGNORECASE)
_STRAY = re.compile(r"\0|\x1b\[[\d;]*+m|\.$")
_USUAL_FPS = 30


def plain_name(heading: str) -> str:
    """`Track ID` as `track_id`, and `X (px)` as `x`."""
    return re.sub(r"[\W_]+", "_", _UNIT.sub("", heading)).strip("_").lower()


def point_columns(sheet: Sheet) -> dict[str, tuple[int, int]]:
    """Each pair of columns such as `ball_x` and `ball_y`, under its name. That of plain `x` and `y` is ""."""
    axes: dict[str, dict[str, list[int]]] = {}
    for column, heading in enumerate(sheet.header):
        if match := _AXIS.fullmatch(_UNIT.sub("", heading).lstrip("# ")):
            name = match["before"] or match["after"] or match["number"] or ""
            axes.setdefault(name, {"x": [], "y": []})[match["axis"].lower()].append(column)
    return {name: (at["x"][0], at["y"][0]) for name, at in axes.items() if len(at["x"]) == len(at["y"]) == 1}


def read_csv(source: Source) -> Tracks:
    sheet = source.sheet
    pairs = point_columns(sheet) if sheet.header or sheet.width != 2 else {"": (0, 1)}
    id_column = _column(sheet, _ID)
    if "" in pairs:
        pairs = {"": pairs[""]}
    if not pairs or not sheet.rows or (len(pairs) > 1 and id_column is not None):
        raise source.fault("cannot tell which columns hold the points; put a line such as frame,id,x,y above them")
    for row in sheet.rows:
        if len(row.cells) > len(sheet.header) > 0:
            raise sheet.fault(row, "has more cells than the header; name every column, and write numbers like 1234.5")

    check_count(source.path, len(pairs), len(sheet.rows) if len(pairs) > 1 else 1)
    places = sheet.numbers([column for pair in pairs.values() for column in pair], blanks=True).reshape(
        -1, len(pairs), 2
    )
    for index in np.flatnonzero((np.isnan(places).sum(axis=2) == 1).any(axis=1)):
        raise sheet.fault(sheet.rows[index], "has half a point; give both x and y, or leave both empty")
    places[~_seen(sheet)] = np.nan
    ids = ["1" if id_column is None else unguarded(row.cell(id_column)) for row in sheet.rows]
    frames, fps = _frames(source, ids)
    _refuse_respellings(sheet, frames, ids)
    check_count(source.path, len(pairs), frames.max() if len(pairs) > 1 else 1)
    tracks = [gathered(sheet, frames, ids, column, first=min(1, frames.min())) for column in places.swapaxes(0, 1)]
    names = list(pairs) if len(pairs) > 1 else tracks[0][0]

    width, height, stated_fps = (_constant(sheet, name) for name in _VIDEO)
    width, height = (width, height) if width is not None and height is not None else source.size
    stated = {"width": width, "height": height, "fps": stated_fps or fps}
    video = checked(Tracks, stated | {"tracks": [{"id": n, "points": []} for n in names]}, source=str(source.path))
    return found(source, np.concatenate([points for _, points in tracks]), fps=video.fps, ids=names, size=video.size)


def write_csv(tracks: Tracks, path: Path) -> Files:
    rows = (
        [frame, guarded(track.id), *(track.points[frame] or ("", "")), *tracks.size, tracks.fps]
        for frame in range(tracks.frames)
        for track in tracks.tracks
    )
    # Without a byte-order mark, Excel misreads names that are not ASCII.
    encoding = "utf-8" if "".join(tracks.ids).isascii() else "utf-8-sig"
    return {path: as_csv([["frame", "id", "x", "y", *_VIDEO], *rows], encoding=encoding)}


def gathered(
    sheet: Sheet, frames: Floats, ids: Sequence[str], places: Floats, *, first: float
) -> tuple[list[str], Floats]:
    """A frame, an id and a place for each row, as the distinct ids and their (tracks, frames, 2) points."""
    tracks = {name: n for n, name in enumerate(dict.fromkeys(ids))}
    check_count(sheet.source, len(tracks), frames.max(initial=first) - first + 1)
    taken: set[tuple[str, float]] = set()
    for row, frame, name in zip(sheet.rows, frames.tolist(), ids, strict=True):
        if frame % 1 or frame < max(first, 0):
            raise sheet.fault(row, f"{frame:g} is not a frame's number; count in whole numbers from {max(first, 0):g}")
        if not name:
            raise sheet.fault(row, "the id is missing; give one on every line")
        if (name, frame) in taken:
            raise sheet.fault(row, f"track {name!r} is in frame {frame:g} twice; give each object an id of its own")
        taken.add((name, frame))
    points = np.full((len(tracks), int(frames.max(initial=first) - first) + 1, 2), np.nan)
    points[[tracks[name] for name in ids], (frames - first).astype(int)] = places
    return list(tracks), points


def _refuse_respellings(sheet: Sheet, frames: Floats, ids: Sequence[str]) -> None:
    """`Ball` and `ball` are two objects if they share a frame. Otherwise one may be a slip for the other."""
    frames_of: dict[str, set[float]] = {name: set() for name in ids}
    for name, frame in zip(ids, frames.tolist(), strict=True):
        frames_of[name].add(frame)
    first: dict[str, str] = {}
    for name, own in frames_of.items():
        other = first.setdefault(_STRAY.sub("", unicodedata.normalize("NFKC", name).casefold()), name)
        if own.isdisjoint(frames_of[other]):
            row = sheet.rows[ids.index(name)]
            raise sheet.fault(row, f"{name!r} could be the same object as {other!r}; spell them alike, or rename one")


def _column(sheet: Sheet, names: Sequence[str]) -> int | None:
    headings = [plain_name(heading) for heading in sheet.header]
    return next((headings.index(name) for name in names if name in headings), None)


def _constant(sheet: Sheet, name: str) -> float | None:
    column = _column(sheet, [name])
    if column is None:
        return None
    values = sheet.numbers([column], blanks=True)[:, 0]
    given = np.flatnonzero(~np.isnan(values))
    for index in given[values[given] != values[given[:1]]]:
        raise sheet.fault(sheet.rows[index], f"{name} changes here; keep one video's tracks in each file")
    return float(values[given[0]]) if len(given) else None


def _seen(sheet: Sheet) -> Mask:
    column = _column(sheet, _VISIBLE)
    words = ["1" if column is None else row.cell(column).lower() for row in sheet.rows]
    for row, word in zip(sheet.rows, words, strict=True):
        if word not in _YES | _NO:
            raise sheet.fault(row, f"{word!r} does not say whether the point is seen; write 1 or 0")
    return np.array([word in _YES for word in words])


def _frames(source: Source, ids: Sequence[str]) -> tuple[Floats, float]:
    """Each row's frame, and the frame rate."""
    sheet = source.sheet
    if (column := _column(sheet, _FRAME)) is not None:
        return sheet.numbers([column])[:, 0], _USUAL_FPS
    if (column := _column(sheet, _TIME)) is None:
        counts = {name: iter(range(len(ids))) for name in ids}
        return np.array([next(counts[name]) for name in ids], float), _USUAL_FPS
    seconds = sheet.numbers([column])[:, 0]
    times = np.unique(seconds)
    if len(times) < 2 or (plain_name(sheet.header[column]) == "t" and not (times % 1).any()):
        return seconds, _USUAL_FPS
    steps = np.rint(np.diff(times) / np.diff(times).min())
    fps = steps.sum() / (times[-1] - times[0])
    frames = (seconds - times[0]) * fps
    if not (np.abs(frames - np.rint(frames)).max() <= 0.2 and np.isfinite(times[0] * fps)):
        raise source.fault("the times are not evenly spaced; add a column named frame")
    late = np.rint(times[0] * fps)
    points = np.rint(frames) + late
    return points + (late > 0), round(fps, 2)  # Frames with no 0 among them count from 1.
