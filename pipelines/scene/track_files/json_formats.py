"""Track formats that are JSON: Jostle's own, KJNodes' and Kling's."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, FailFast, RootModel

from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene.fields import Coordinate
from pipelines.scene.parsing import checked
from pipelines.scene.track_files.format import Files, Format, check_points, found, spread, without_gaps
from pipelines.scene.track_files.source import Source
from pipelines.scene.tracks import Tracks, check_count, resampled

_KLING_MOST_TRACKS = 6
_KLING_MOST_POINTS = 77
_KLING_SECONDS = 5


class _Point(BaseModel):
    x: Coordinate
    y: Coordinate


_Points = Annotated[list[_Point], FailFast()]
_Splines = Annotated[list[_Points], FailFast()]


class _KlingMask(BaseModel):
    trajectories: _Points


class _KlingRequest(BaseModel):
    dynamic_masks: Annotated[list[_KlingMask], FailFast()]


def _array(points: list[_Point]) -> Floats:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)


def _objects(points: Floats) -> list[dict[str, float]]:
    return [{"x": x, "y": y} for x, y in points.tolist()]


def _file(path: Path, data: object) -> Files:
    return {path: f"{json.dumps(data)}\n".encode()}


def _read_jostle(source: Source) -> Tracks:
    if isinstance(source.json, dict) and "background" in source.json:
        raise source.fault("this is a scene, not a track file; render it, and take the result's tracks.json")
    tracks = checked(Tracks, source.json, source=str(source.path))
    check_points(source, tracks.to_array())
    return tracks


def _read_kjnodes(source: Source) -> Tracks:
    name = str(source.path)
    if isinstance(source.json, list) and any(isinstance(item, list) for item in source.json):
        splines = checked(RootModel[_Splines], source.json, source=name).root
    else:
        splines = [checked(RootModel[_Points], source.json, source=name).root]
    check_count(name, len(splines), max(map(len, splines)))
    points = np.full((len(splines), max(map(len, splines)), 2), np.nan)
    for row, spline in zip(points, splines, strict=True):
        row[: len(spline)] = _array(spline)
    return found(source, points, fps=16)


def _write_kjnodes(tracks: Tracks, path: Path) -> Files:
    splines = [_objects(points) for points in without_gaps(tracks, path).round(3)]
    return _file(path, splines if len(splines) > 1 else splines[0])


def _read_kling(source: Source) -> Tracks:
    masks = checked(_KlingRequest, source.json, source=str(source.path)).dynamic_masks
    points = spread(source, [_array(mask.trajectories) * (1, -1) + (0, source.size[1]) for mask in masks])
    frames = max((len(mask.trajectories) for mask in masks), default=0)
    return found(source, points, fps=max(frames - 1, 1) / _KLING_SECONDS)


def _write_kling(tracks: Tracks, path: Path) -> Files:
    points = resampled(without_gaps(tracks, path), min(max(tracks.frames, 2), _KLING_MOST_POINTS))
    if len(points) > _KLING_MOST_TRACKS:
        raise InputError(f"{path}: Kling takes at most {_KLING_MOST_TRACKS} tracks, not {len(points)}; remove some")
    from_below = np.rint(points * (1, -1) + (0, tracks.height)).clip(0, tracks.size).astype(int)
    return _file(path, {"dynamic_masks": [{"trajectories": _objects(track)} for track in from_below]})


FORMATS = {
    "jostle": Format(
        description="Jostle's own JSON",
        suffixes=(".json",),
        fits=lambda source: isinstance(source.json, dict) and "dynamic_masks" not in source.json,
        read=_read_jostle,
        write=lambda tracks, path: _file(path, tracks.model_dump()),
    ),
    "kjnodes": Format(
        description="ComfyUI KJNodes' spline coordinates",
        suffixes=(".json",),
        fits=lambda source: isinstance(source.json, list),
        read=_read_kjnodes,
        write=_write_kjnodes,
    ),
    "kling": Format(
        description="Kling's motion brush trajectories",
        suffixes=(".json",),
        fits=lambda source: isinstance(source.json, dict) and "dynamic_masks" in source.json,
        read=_read_kling,
        write=_write_kling,
    ),
}
