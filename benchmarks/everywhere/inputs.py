"""Photos, scenes, videos and tracks, all drawn from one seed."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pipelines.media import VideoWriter
from pipelines.scene import Tracks, load_scene
from pipelines.scene.project import save_project
from pipelines.scene.track_files import write_tracks

FPS = 30
_MOST_DRAWN = 3840  # pixels across; a larger photo is enlarged from this, and then given its grain
_LEG_SECONDS = 1.3


@dataclass(frozen=True)
class Job:
    """Things on a table. The first is dragged into the second and back for as long as the clip lasts."""

    size: tuple[int, int] = (1920, 1080)
    frames: int = 80
    objects: int = 2
    """Any beyond two make them all small, and are thrown about. Every fifth is of the `material`."""
    material: str = "jelly"
    """The second object's, or what it becomes when it is hit."""
    photo: tuple[int, int] | None = None
    """The photo's size, if it is not the result's."""
    engine: str = "physics"
    grain: int = 0
    """Another number gives the same photo with other grain, which no cache knows."""

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]}, {self.frames} frames, {self.objects} objects"

    @property
    def photo_size(self) -> tuple[int, int]:
        return self.photo or self.size

    def reduced(self) -> "Job":
        """Only enough to see that a row works."""
        return replace(self, size=(480, 270), frames=min(self.frames, 12), objects=min(self.objects, 2), photo=None)


@dataclass(frozen=True)
class Inputs:
    """Each file is made when it is first asked for."""

    folder: Path
    seed: int

    def places(self, job: Job) -> np.ndarray:
        """(objects, 3) x, y and radius in the photo's pixels."""
        random, (width, height) = self._random(1), job.photo_size
        if job.objects <= 2:
            shares = np.array([(0.25, 0.58, 0.13), (0.55, 0.56, 0.15)])[: job.objects]
        else:
            cells = np.arange(job.objects)
            shares = np.column_stack([0.1 + 0.089 * (cells % 10), 0.84 - 0.16 * (cells // 10), 0 * cells + 0.056])
        return (shares + random.uniform(-1, 1, shares.shape) * (0.004, 0.01, 0.003)) * (width, height, height)

    def photo(self, job: Job) -> Path:
        file = self._file("photo", job.photo_size, job.objects, job.grain, suffix=".jpg")
        if not file.exists():
            shrink = min(1, _MOST_DRAWN / job.photo_size[0])
            picture = self._table(tuple(round(side * shrink) for side in job.photo_size))
            for number, place in enumerate(self.places(job) * shrink):
                self._put(picture, number, *place)
            picture = cv2.resize(picture, job.photo_size, interpolation=cv2.INTER_CUBIC)
            grain = self._random(2, job.grain).integers(0, 7, (*picture.shape[:2], 1), np.uint8).repeat(3, 2)
            Image.fromarray(cv2.add(picture, grain)).save(file, quality=92)
        return file

    def foreground(self, job: Job) -> Path:
        """A photo of one other thing."""
        return replace(self, seed=self.seed + 1).photo(Job((1024, 768), objects=1, grain=job.grain))

    def scene(self, job: Job, *, stiffening: float = 1) -> Path:
        places, random = self.places(job), self._random(3)
        objects = [{"name": f"thing {n + 1}", "select": {"point": [x, y]}} for n, (x, y, _) in enumerate(places)]
        ends = [places[0, :2], places[-1 if job.objects < 3 else 2, :2] + (0, 0.3 * places[0, 2])]
        legs = range(int(job.frames / FPS / _LEG_SECONDS) + 2)
        objects[0]["path"] = [[leg * _LEG_SECONDS, *ends[leg % 2]] for leg in legs]
        for item in objects[1::5]:
            if job.material == "jelly":
                item["material"] = {"preset": "jelly", "youngs_modulus": 6000 * stiffening}
            else:
                item["becomes"] = {"material": job.material}
        for item in objects[2:]:
            item["velocity"] = (random.uniform(-0.3, 0.3, 2) * job.photo_size[1]).tolist()
        document = {"background": self.photo(job).name, "size": job.size, "frames": job.frames, "fps": FPS}
        document |= {"view": 40, "width_m": 0.8, "seed": self.seed, "engine": job.engine, "objects": objects}
        file = self._file("scene", *vars(job).values(), stiffening, suffix=".json")
        file.write_text(json.dumps(document), encoding="utf-8")
        return file

    def project(self, job: Job, *, stiffening: float = 1) -> Path:
        scene = self.scene(job, stiffening=stiffening)
        save_project(load_scene(scene), scene.with_suffix(".jostle"))
        return scene.with_suffix(".jostle")

    def tracks(self, job: Job) -> Path:
        file = self._file("tracks", job.size, job.frames, job.objects, suffix=".json")
        if not file.exists():
            write_tracks(Tracks.from_array(self._circling(job)[..., :2], size=job.size, fps=FPS), file)
        return file

    def video(self, job: Job) -> Path:
        """Of the things following their `tracks`."""
        file = self._file("video", job.size, job.frames, job.objects, suffix=".mp4")
        if not file.exists():
            table = self._table(job.size)
            with VideoWriter(file, fps=FPS) as video:
                for places in self._circling(job).swapaxes(0, 1):
                    picture = table.copy()
                    for number, place in enumerate(places):
                        self._put(picture, number, *place, shadow=False)
                    video.write(picture)
        return file

    def _circling(self, job: Job) -> np.ndarray:
        """(objects, frames, 3): each thing, at half its size, goes round its place."""
        places = self.places(replace(job, photo=None))[:, None].repeat(job.frames, 1)
        phase, rate = self._random(4).uniform((0, 0.06), (6, 0.12), (job.objects, 2)).T[..., None]
        angle = phase + rate * np.arange(job.frames)
        places[..., :2] += 0.8 * places[..., 2:] * np.stack([np.cos(angle), np.sin(angle)], 2)
        return places * (1, 1, 0.5)

    def _table(self, size: tuple[int, ...]) -> np.ndarray:
        """Wood, with its grain at several scales."""
        random = self._random(5)
        grain = sum(
            cv2.resize(random.normal(0, depth, cells).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
            for depth, cells in ((0.04, (5, 4)), (0.03, (60, 8)), (0.025, (400, 60)))
        )
        return cv2.merge([cv2.convertScaleAbs(1 + grain, alpha=tone) for tone in random.normal((196, 172, 140), 6)])

    def _put(self, picture: np.ndarray, number: int, x: float, y: float, radius: float, *, shadow: bool = True) -> None:
        """Paint a speckled, lumpy fruit that is lit from the upper left."""
        random, reach = self._random(6, number), radius * (1.8 if shadow else 1.15)
        (left, top), (right, bottom) = np.clip(np.add((x, y), [[-reach], [reach]]), 0, picture.shape[1::-1]).astype(int)
        u, v = np.meshgrid(*(np.arange(*span, dtype=np.float32) / radius for span in ((left, right), (top, bottom))))
        u, v = u - np.float32(x / radius), v - np.float32(y / radius)
        hue, phase, *waves = random.uniform(0, 1, 4).tolist()
        out = np.hypot(u, v) * (1 + 0.04 * np.sin(3 * np.arctan2(v, u) + 6 * phase))
        light = 0.55 + 0.4 * np.sqrt(np.maximum(1 - out**2, 0)) - 0.15 * u - 0.2 * v
        light *= 1 + 0.06 * np.sin((14 + 9 * waves[0]) * u + 3 * v * v) * np.sin((14 + 9 * waves[1]) * v)
        colour = cv2.cvtColor(np.float32([[(80 + 280 * hue, 0.75, 220)]]), cv2.COLOR_HSV2RGB)
        ground = picture[top:bottom, left:right]
        shade = 1 - shadow * 0.5 * np.exp(-(np.hypot(u - 0.2, 1.7 * (v - 0.65)) ** 4))
        cover = np.clip((1 - out) * radius + 0.5, 0, 1)[..., None]
        ground[:] = np.clip(cover * light[..., None] * colour + (1 - cover) * shade[..., None] * ground, 0, 255)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])

    def _file(self, *marks: object, suffix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        words = ("x".join(map(str, mark)) if isinstance(mark, tuple) else str(mark) for mark in marks)
        return self.folder / f"{'-'.join(words).replace('.', '_')}-{self.seed}{suffix}"
