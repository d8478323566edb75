"""The fast tracker's accuracy, speed and memory on generated clips, and the speed of scoring.

python benchmarks/tracking.py [accuracy] [speed] [memory] [--seeds N]
python benchmarks/tracking.py --dataset DIR [--first N] [--clips N] [--unseeded] [--blur PIXELS]
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from ball_clips import ball_clip

from pipelines.datasets import open_dataset
from pipelines.media import VideoWriter
from pipelines.media.clips import Clip
from pipelines.media.video import Encoding
from pipelines.metrics import score_tracks
from pipelines.metrics.tracking import track_clip
from pipelines.metrics.trajectories import Trajectories

TEXTURED = {"balls": 3, "radius": 0.11, "look": "textured", "photo": True, "drift": 0.002, "spin": 3}
CASES = {
    "16 colliding balls": {},
    "all of one colour": {"look": "same"},
    "three times as fast": {"speed": 0.036},
    "grey on white": {"look": "grey"},
    "shaded, soft shadows": {"look": "shaded", "shadow": 0.25},
    "hard shadows": {"shadow": 0.0},
    "on a photo, drifting camera": {"photo": True, "drift": 0.002},
    "8 that cross": {"balls": 8, "radius": 0.06, "collide": False},
    "6 that pass behind a pole": {"balls": 6, "pole": True},
    "4 in 64x64": {"balls": 4, "size": (64, 64), "radius": 0.08, "speed": 0.03, "frames": 16},
    "textured, turning, drifting": TEXTURED,
    "the same, gripped off centre": TEXTURED | {"grip": 0.55},
}


def accuracy(file: Path, seeds: int) -> None:
    print(
        "| Clip | Found: median, worst | Missed, extra, swaps | Seeded: median, worst | Swaps |\n|---|---|---|---|---|"
    )
    for name, settings in CASES.items():
        found, seeded = [], []
        for seed in range(100, 100 + seeds):
            truth = ball_clip(file, seed=seed, **settings)
            found.append(score_tracks(truth, track_clip(Clip.open(file))[0]))
            seeded.append(score_tracks(truth, track_clip(Clip.open(file), truth)[0]))
        a, b = ([score.strict_percent for score in scores] for scores in (found, seeded))
        counts = ", ".join(str(sum(getattr(score, key) for score in found)) for key in ("missed", "extra", "swaps"))
        # Without a seed, the centre is tracked, which is not where the truth is gripped.
        unseeded = "- | -" if "grip" in settings else f"{np.median(a):.2f}%, {max(a):.2f}% | {counts}"
        print(
            f"| {name} | {unseeded} | {np.median(b):.2f}%, {max(b):.2f}% | {sum(score.swaps for score in seeded)} |",
            flush=True,
        )


def simulated(file: Path, folder: Path, clips: range, *, seeded: bool, blur: float) -> None:
    """MTEM on the clips of `jostle dataset`, over the objects that move by more than 2% of the diagonal."""
    dataset = open_dataset(folder)
    lossless = Encoding("mp4", "libx264", "yuv444p", {"preset": "ultrafast", "qp": "0"})
    rows: dict[str, list[tuple[float, ...]]] = {}
    for sample in (dataset[n] for n in clips):
        with VideoWriter(file, fps=sample.fps, encoding=lossless) as video:
            for frame in sample.video():
                video.write(cv2.GaussianBlur(frame, (0, 0), blur) if blur else frame)
        truth = Trajectories.of(sample.tracks())
        held = truth.held().points
        moves = np.linalg.norm(held - held[:, :1], axis=2).max(axis=1) > 0.02 * truth.diagonal
        truth = replace(truth, ids=tuple(np.array(truth.ids)[moves]), points=truth.points[moves])
        started = time.process_time()
        found = track_clip(Clip.open(file), truth if seeded else None)[0]
        seconds, score = time.process_time() - started, score_tracks(truth, found)
        errors = (score.mtem_percent, score_tracks(truth.in_picture(), found).mtem_percent)
        row = (*(np.nan if error is None else error for error in errors), score.missed, score.extra, len(truth.ids))
        rows.setdefault(sample.kind, []).append((*row, seconds))
    print("| Kind | Mean, worst | In the picture: mean, worst | Missed, extra, objects | Processor time |")
    print("|---|---|---|---|---|")
    for kind, table in rows.items():
        whole, inside, *counts, times = np.array(table).T
        spreads = " | ".join(f"{np.nanmean(each):.2f}%, {np.nanmax(each):.2f}%" for each in (whole, inside))
        print(f"| {kind} | {spreads} | {', '.join(f'{each.sum():.0f}' for each in counts)} | {times.mean():.2f} s |")


def speed(file: Path, _: int) -> None:
    for name in ("16 colliding balls", "on a photo, drifting camera", "the same, gripped off centre"):
        truth = ball_clip(file, size=(1280, 720), frames=240, **CASES[name])
        for seeds in (None, truth):
            wall, processor = time.perf_counter(), time.process_time()
            track_clip(Clip.open(file), seeds)
            print(
                f"720p, {name}, {'seeded' if seeds else 'found'}: {240 / (time.perf_counter() - wall):.0f} frames/s, "
                f"{(time.process_time() - processor) / 0.24:.1f} ms of processor time a frame"
            )
    rng = np.random.default_rng(0)
    walks = rng.uniform(200, 800, (2, 200, 1, 2)) + rng.normal(0, 3, (2, 200, 1000, 2)).cumsum(axis=2)
    first, second = (Trajectories(tuple(map(str, range(200))), walk, (1000, 1000), 30).as_tracks() for walk in walks)
    wall, processor = time.perf_counter(), time.process_time()
    score_tracks(first, second)
    print(
        f"200 tracks of 1,000 frames: {time.perf_counter() - wall:.2f} s, {time.process_time() - processor:.2f} s busy"
    )


def memory(file: Path, _: int) -> None:
    process, used = psutil.Process(), []
    for frames in (200, 3200):
        ball_clip(file, size=(640, 360), frames=frames, balls=4)
        used.clear()
        track_clip(Clip.open(file), on_progress=lambda _: used.append(process.memory_info().rss))
        print(f"{frames} frames: {max(used) / 1e6:.0f} MB resident at most")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": speed, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=5, help="clips of each kind")
    parser.add_argument("--dataset", type=Path, help="measure on this folder of `jostle dataset` instead")
    parser.add_argument("--first", type=int, default=0, help="the data set's first clip to use")
    parser.add_argument("--clips", type=int, default=40, help="of the data set")
    parser.add_argument("--unseeded", action="store_true", help="track everything that moves in the data set")
    parser.add_argument("--blur", type=float, default=0, help="the deviation of a Gaussian, in pixels")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.mp4")
        if arguments.dataset:
            clips = range(arguments.first, arguments.first + arguments.clips)
            simulated(file, arguments.dataset, clips, seeded=not arguments.unseeded, blur=arguments.blur)
        else:
            for part in arguments.parts:
                parts[part](file, arguments.seeds)
