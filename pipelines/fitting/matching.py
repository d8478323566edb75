"""Fitting to a video of the real thing: only its pixels are used."""

import math
from collections.abc import Generator
from functools import partial

import numpy as np

from pipelines.errors import InputError
from pipelines.events import Progress
from pipelines.fitting.alignment import aligned
from pipelines.fitting.events import FitEvent, Fitted, remarks
from pipelines.fitting.footage import EARLIEST, LATEST, Footage
from pipelines.fitting.search import HORIZONS, Search, frames_of
from pipelines.fitting.trials import Trials
from pipelines.fitting.unknowns import Unknowns
from pipelines.media.clips import Clip

FEWEST_FRAMES = 4
_MOST_VIDEO_FRAMES = 360


def to_video(unknowns: Unknowns, trials: Trials, clip: Clip, speed: float | None) -> Generator[FitEvent, None, None]:
    scene, first = unknowns.scene, unknowns.simulated(unknowns.start)
    rates = list(dict.fromkeys(scene.speed / own for own in ([speed] if speed else [scene.speed, 1])))
    count = min(scene.frames, math.ceil((clip.times[-1] + LATEST) / min(rates) * scene.fps) + 1)
    rest = (yield from trials.film(first, np.zeros(1, int))).pictures
    onsets = yield from trials.onsets(first, count)
    frames = partial(frames_of, onsets, fps=scene.fps, count=count)

    yield Progress("Reading the video")
    end = max(rates) * frames(HORIZONS[-1])[-1] / scene.fps + EARLIEST
    needed = max(int(np.searchsorted(clip.times, end)), FEWEST_FRAMES)
    indices = np.arange(0, needed, math.ceil(needed / _MOST_VIDEO_FRAMES))
    pictures = aligned(clip, indices.tolist(), rest[0], trials.objects_at)
    footage = Footage(pictures, clip.times[indices], rest[0], trials.subjects_at, rates)
    if not footage.shows_subjects:
        raise InputError(f"{clip.path}: the objects to be fitted are outside its view; film them whole")

    outcome = yield from Search(unknowns, trials, footage, frames).run()
    findings, notes = unknowns.findings(outcome.point, outcome.statuses), []
    if not outcome.matched:
        notes.append(
            "Nothing was changed: no simulation matches the video well enough. "
            f"The video must show what the scene does, at its size, and start within {EARLIEST:g} s before it."
        )
    else:
        notes += remarks(
            findings,
            rough="the video rules out the first {}, but gives only a rough value.",
            undetermined="the video does not determine {}; left unchanged.",
        )
    details: dict[str, object] = {
        "video": clip.path.name,
        "loss": outcome.loss,
        "video_speed": scene.speed / outcome.timing.rate,
        "scene_starts_at_seconds": round(outcome.timing.offset, 4),
        "simulations": trials.count,
    }
    point = outcome.point
    yield Fitted(unknowns.tuned(point), "video", unknowns.values(point), findings, tuple(notes), details)
