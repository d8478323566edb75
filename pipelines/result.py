"""The result folder: what an engine's events become on disk."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines.errors import JostleError
from pipelines.events import Event, Frame, Summary
from pipelines.media import VideoWriter, write_png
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


def write_result(scene: Scene, events: Iterable[Event], folder: Path, *, protect: Iterable[Path] = ()) -> Result:
    """Write all four files or none, holding no frame but the best so far."""
    result = Result(folder)
    with staged(folder) as scratch:
        refuse_replacing(result.files, inputs=[*scene.files, *protect])
        _write(scene, events, Result(scratch))
    return result


def _write(scene: Scene, events: Iterable[Event], result: Result) -> None:
    started = time.perf_counter()
    encoding_seconds = 0.0
    points: dict[str, list[tuple[float, float] | None]] = {item.name: [] for item in scene.objects}
    count = still_index = 0
    still: Frame | None = None
    summary: Summary | None = None

    with VideoWriter(result.video, fps=scene.fps) as video:
        for event in events:
            if isinstance(event, Frame):
                if still is None or event.interest > still.interest:
                    still, still_index = replace(event, pixels=event.pixels.copy()), count
                for name, track in points.items():
                    point = event.points[name]
                    track.append(None if point is None else (round(float(point[0]), 3), round(float(point[1]), 3)))
                count += 1
                received = time.perf_counter()
                video.write(event.pixels)
                encoding_seconds += time.perf_counter() - received
            elif isinstance(event, Summary):
                summary = event
        if still is None or summary is None or count != scene.frames:
            raise JostleError(f"the {scene.engine} engine stopped early, after {count} of {scene.frames} frames")
        received = time.perf_counter()
        write_png(result.still, still.pixels)
    encoding_seconds += time.perf_counter() - received

    height, width = still.pixels.shape[:2]
    tracks = tuple(Track(id=name, points=tuple(track)) for name, track in points.items())
    document = Tracks(width=width, height=height, fps=scene.fps, tracks=tracks)
    result.tracks.write_text(json.dumps(document.model_dump()) + "\n", encoding="utf-8")
    report = {
        "engine": scene.engine,
        "device": summary.device,
        "seed": scene.seed,
        "still_frame": still_index,
        "seconds": {stage: round(s, 3) for stage, s in (summary.seconds | {"encoding": encoding_seconds}).items()},
        "total_seconds": round(time.perf_counter() - started, 3),
        "details": summary.details,
    }
    result.report.write_text(json.dumps(report, indent=2, default=_from_numpy) + "\n", encoding="utf-8")


def _from_numpy(value: np.generic | np.ndarray) -> object:
    return value.tolist()
