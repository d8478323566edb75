"""What each training step is shown. It depends only on the seed, step and process, so a run resumes exactly."""

from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.datasets import Dataset, Sample
from pipelines.intragen.architecture import Architecture
from pipelines.intragen.briefs import Brief, no_tracks, write_brief
from pipelines.intragen.control import Looks
from pipelines.intragen.training.recipe import Recipe
from pipelines.intragen.worlds import colours_of
from pipelines.metrics.trajectories import Trajectories
from pipelines.window import Window

_WITHOUT_PROMPT = 0.05
_FULL_CAPTION = 0.6
_ALL_KNOWN = 0.6
_ANYWHERE = 0.1
"""The share of crops that are not aimed at an object."""


@dataclass(frozen=True)
class Lesson:
    brief: Brief
    answer: Pixels
    """(frames, h, w, 3)."""


class Lessons:
    """By step, a list of lessons for each task: videos, and with a first frame also casts and sceneries."""

    def __init__(self, data: Dataset, recipe: Recipe, shape: Architecture, *, token_pixels: int, process: int) -> None:
        self._data, self._recipe, self._shape = data, recipe, shape
        self._token, self._process = token_pixels, process

    def __getitem__(self, step: int) -> dict[str, list[Lesson]]:
        random, batch = np.random.default_rng([self._recipe.seed, step, self._process]), self._recipe.batch
        dense = step < self._recipe.dense_steps
        tasks = {"video": [self._video(random, dense=dense) for _ in range(batch.clips)]}
        if self._shape.first_frame:
            tasks["cast"] = [self._cast(random) for _ in range(batch.casts)]
            whole = batch.crop is None or step % 3 == 0  # Crops show more prompts for the same work.
            tasks["scenery"] = [
                self._scenery(random, whole=whole) for _ in range(batch.sceneries * (1 if whole else 3))
            ]
        return {task: lessons for task, lessons in tasks.items() if lessons}

    def _video(self, random: np.random.Generator, *, dense: bool) -> Lesson:
        sample, prompt = self._pick(random)
        count = min(self._recipe.batch.frames or self._data.frames, self._data.frames)
        stride = min(random.choice([1, 1, 2, 3]), (self._data.frames - 1) // (count - 1))
        frames = random.integers(self._data.frames - stride * (count - 1)) + stride * np.arange(count)
        tracks = self._tracks(sample)
        aim = frames[count // 2]
        if not self._shape.first_frame:
            looks = Looks(colours=colours_of(sample))
        elif random.random() < _ALL_KNOWN:
            looks = Looks(sample.backdrop(), sample.video([0])[0], colours_of(sample))
        else:
            # Without the scenery, what lies behind the objects' starts must be learnt too.
            looks, aim = Looks(first=sample.video([0])[0]), 0 if random.random() < 0.3 else aim
        travel = np.linalg.norm(np.nan_to_num(tracks.points[:, frames[-1]] - tracks.points[:, 0]), axis=1)
        window = self._crop(random, tracks.points[:, aim], 1 + np.minimum(travel, 5))
        flow = sample.flow(frames) if dense else None
        brief = write_brief(self._shape, prompt, tracks, frames, looks, window=window, flow=flow)
        return Lesson(brief, sample.video(frames)[:, *window.index])

    def _cast(self, random: np.random.Generator) -> Lesson:
        sample, prompt = self._pick(random)
        tracks = self._tracks(sample)
        frames = np.array([0 if random.random() < 0.85 else random.integers(self._data.frames)])
        window = self._crop(random, tracks.points[:, frames[0]], np.ones(len(tracks.ids)))
        looks = Looks(sample.backdrop(), colours=colours_of(sample))
        brief = write_brief(self._shape, prompt, tracks, frames, looks, window=window)
        return Lesson(brief, sample.video(frames)[:, *window.index])

    def _scenery(self, random: np.random.Generator, *, whole: bool) -> Lesson:
        sample, prompt = self._pick(random)
        window = None if whole else self._crop(random, np.zeros((0, 2)), np.zeros(0))
        brief = write_brief(self._shape, prompt, no_tracks(self._shape), np.array([0]), window=window)
        return Lesson(brief, sample.backdrop()[None, *brief.window.index])

    def _pick(self, random: np.random.Generator) -> tuple[Sample, str]:
        sample = self._data[int(random.integers(len(self._data) - self._recipe.held_out))]
        caption = sample.captions[0 if random.random() < _FULL_CAPTION else random.integers(len(sample.captions))]
        return sample, "" if random.random() < _WITHOUT_PROMPT else caption

    def _tracks(self, sample: Sample) -> Trajectories:
        points = np.where(sample.visible[..., None], sample.points, np.nan)
        return Trajectories(tuple(sample.names), points, self._shape.size, self._shape.fps)

    def _crop(self, random: np.random.Generator, points: Floats, weights: Floats) -> Window:
        whole = np.array(self._shape.size)
        size = np.minimum((self._recipe.batch.crop or whole.max()) // self._token * self._token, whole)
        centre = random.random(2) * whole
        weights = weights * ~np.isnan(points[:, 0])
        if weights.any() and random.random() > _ANYWHERE:
            centre = random.choice(points, p=weights / weights.sum()) + random.uniform(-0.3, 0.3, 2) * size
        corner = np.clip(np.rint((centre - size / 2) / self._token) * self._token, 0, whole - size)
        return Window.covering(np.r_[corner, corner + size])
