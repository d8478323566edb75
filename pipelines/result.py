"""The result folder: what an engine's events become on disk."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pipelines.errors import JostleError
from pipelines.events import Event, Frame, Stopwatch, Summary
from pipelines.media import VideoWriter, write_png
from pipelines.planner.frame_choice import Judge, StillChooser
from pipelines.scene import Scene, Track, Tracks
from pipelines.staging import refuse_replacing, staged


@dataclass(frozen=True)
class Result:
    folder: Path

    @property
    def video(self) -> Path:
        return self.folder / "video.mp4"

    @property
    def still(self) -> Path:
        return self.folder / "still.png"

    @property
    def tracks(self) -> Path:
        return self.folder / "tracks.json"

    @property
    def report(self) -> Path:
        return self.folder / "report.json"

    @property
    def files(self) -> tuple[Path, ...]:
        return self.video, self.still, self.tracks, self.report


@dataclass(frozen=True)
class Production:
    """What a result needs to know of the job that makes it."""

    names: tuple[str, ...]
    """Of the objects, which are also their tracks' ids."""
    fps: float
    frames: int
    engine: str
    seed: int
    inputs: Collection[Path] = ()
    """Files that the result must not replace."""
    by_likeness: bool = False
    """Whether DINOv2 helps to choose the still."""

    @classmethod
    def of(cls, scene: Scene, *, protect: Iterable[Path] = ()) -> Self:
        names, inputs = tuple(item.name for item in scene.objects), [*scene.files, *protect]
        by_likeness = scene.still == "likeness" if scene.still else scene.engine == "motion"
        return cls(names, scene.fps, scene.frames, scene.engine, scene.seed, inputs, by_likeness)


Extras = Mapping[str, Callable[[Path], object]]
"""Further files of a result: each one's name, and a function that writes it at a given path after the last event."""


def write_result(
    production: Production,
    events: Iterable[Event],
    folder: Path,
    *,
    extras: Extras | None = None,
    judge: Judge | None = None,
) -> Result:
    """Write the four files and the extras, or nothing, holding no frames but the candidates for the still."""
    result, extras = Result(folder), extras or {}
    with staged(folder) as scratch:
        refuse_replacing([*result.files, *(folder / name for name in extras)], inputs=production.inputs)
        _write(production, events, StillChooser(production.frames, production.by_likeness, judge), Result(scratch))
        for name, write in extras.items():
            write(scratch / name)
    return result


def _write(production: Production, events: Iterable[Event], chooser: StillChooser, result: Result) -> None:
    started, clock = time.perf_counter(), Stopwatch()
    points: dict[str, list[tuple[float, float] | None]] = {name: [] for name in production.names}
    count = 0
    summary: Summary | None = None

    with VideoWriter(result.video, fps=production.fps) as video:
        for event in events:
            if isinstance(event, Frame):
                with clock("still"):
                    chooser.see(event)
                for name, track in points.items():
                    point = event.points[name]
                    track.append(None if point is None else (round(float(point[0]), 3), round(float(point[1]), 3)))
                count += 1
                with clock("encoding"):
                    video.write(event.pixels)
            elif isinstance(event, Summary):
                summary = event
        if summary is None or count != production.frames:
            raise JostleError(
                f"the {production.engine} engine stopped early, after {count} of {production.frames} frames"
            )
        with clock("still"):
            still = chooser.choose()
        received = time.perf_counter()
        write_png(result.still, still.pixels)
    clock.seconds["encoding"] += time.perf_counter() - received

    height, width = still.pixels.shape[:2]
    tracks = tuple(Track(id=name, points=tuple(track)) for name, track in points.items())
    document = Tracks(width=width, height=height, fps=production.fps, tracks=tracks)
    result.tracks.write_text(json.dumps(document.model_dump()) + "\n", encoding="utf-8")
    report = {
        "engine": production.engine,
        "device": summary.device,
        "seed": production.seed,
        "still_frame": still.frame,
        "seconds": {stage: round(s, 3) for stage, s in (summary.seconds | clock.seconds).items()},
        "total_seconds": round(time.perf_counter() - started, 3),
        "details": summary.details,
        "still": still.account,
    }
    result.report.write_text(json.dumps(report, indent=2, default=_from_numpy) + "\n", encoding="utf-8")


def _from_numpy(value: np.generic | np.ndarray) -> object:
    return value.tolist()
