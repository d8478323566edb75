"""One scene before one backbone: its reference is encoded once, and any number of takes are sampled against it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import TypeVar

import numpy as np
import torch

from pipelines.arrays import Floats, Pixels
from pipelines.errors import JostleError
from pipelines.events import Progress
from pipelines.export.spool import Spool, new_spool
from pipelines.motion.backbone import Backbone, Condition
from pipelines.motion.between import Between
from pipelines.motion.borrowing import run
from pipelines.motion.canvas import Canvas
from pipelines.motion.reference import Reference
from pipelines.motion.sampler import Hold, around, refining, sample, touched
from pipelines.motion.timing import Timing
from pipelines.perception.masks import size_of
from pipelines.scene import Scene

_Item = TypeVar("_Item")
_Other = TypeVar("_Other")

_SEED_STRIDE = 0x9E3779B9  # between clips, so that no clip has the noise of another take's


class Shoot:
    """Videos at the backbone's size and rate, and their latents, wait on disk. Only one clip is in memory."""

    def __init__(
        self, scene: Scene, reference: Reference, timing: Timing, backbone: Backbone, files: ExitStack
    ) -> None:
        self.scene, self.reference, self.timing, self.backbone = scene, reference, timing, backbone
        self.echo = new_spool(files)
        """The reference, encoded and decoded."""
        first, settings, traits = next(iter(reference.pictures)), scene.motion, backbone.traits
        self.canvas = Canvas.of(size_of(first), reference.box, traits, settings.resolution)
        self.first_frame = self.canvas.shown(first)
        self.levels, self._release = backbone.levels(settings.steps or traits.steps), 0.0
        if reference.draft:
            self.levels, self._release = refining(self.levels, traits.refine_levels, settings.freedom)
        self._nearest = np.rint(timing.times).astype(int).clip(max=scene.frames - 1)
        self._latents = new_spool(files)
        self._holds: list[list[Hold]] = []
        """Like the reference's latents, one for each clip."""

    def encode(self) -> Iterator[Progress]:
        canvas, backbone, length = self.canvas, self.backbone, self.timing.length
        wanted = np.concatenate([self._nearest[self.timing.clip(n)] for n in range(self.timing.clips)])
        pictures = _picked(self.reference.pictures, wanted, canvas.shown)
        masks = _picked(self.reference.masks, wanted, lambda mask: canvas.shown(mask * np.uint8(255)) > 0)
        for clip in range(self.timing.clips):
            yield Progress("Encoding the reference", clip, self.timing.clips)
            if self.reference.draft or clip == 0:
                ((latents, echo),) = run(backbone, _echoed, np.array(list(islice(pictures, length))))
                holds = [around(canvas.free, canvas.background, latents)]
            if self.reference.draft:
                objects = touched(np.array(list(islice(masks, length))), latents, backbone.traits.frames_per_latent)
                holds.append(Hold(objects, self._release))
            self._latents.add(latents.cpu().numpy())
            self._holds.append(holds)
            for frame in echo[clip > 0 :]:
                self.echo.add(frame)

    def sample(self, seed: int, take: Spool, *, stage: str, masked: bool = True) -> Iterator[Progress]:
        """Fill `take` with the backbone's own frames."""
        first, steps, traits = self.first_frame, len(self.levels), self.backbone.traits
        share = self.timing.length / traits.frames[-1] * self.scene.motion.resolution**2
        for clip, stored in enumerate(self._latents):
            latents = torch.from_numpy(stored).to(self.backbone.device)
            done, total = clip * steps, self.timing.clips * steps
            yield Progress(stage, done, total)
            order = self._condition(clip, first), (seed + clip * _SEED_STRIDE) % 2**64, self.levels, latents
            holds, drafted = self._holds[clip] if masked else (), bool(self.reference.draft)
            for video in run(self.backbone, _sampled, *order, holds, drafted, steps=share * steps):
                if video is None:
                    done += 1
                    yield Progress(stage, done, total)
                else:
                    for frame in video[clip > 0 :]:
                        take.add(frame)
                    first = video[-1].copy()

    def frames(self, take: Spool, indices: Iterable[int]) -> Iterator[tuple[Pixels, Pixels]]:
        """These rising frames of the scene at full size: the reference, and the take pasted into it."""
        indices = list(indices)
        pairs = zip(take, self.echo, strict=True)
        reached, now, following, between = 0, next(pairs), next(pairs), None
        for index, picture in zip(indices, _picked(self.reference.pictures, indices, lambda same: same), strict=True):
            before, share = self.timing.locate(index)
            while reached < before:
                reached, now, following, between = reached + 1, following, next(pairs, following), None
            made, echo = now
            if share:
                between = between or Between(made, following[0])
                if self.reference.draft:  # Moved alike, the two agree wherever the draft's own frame will do.
                    made, echo = between.at(share, (made, following[0]), (echo, following[1]))
                else:
                    (made,) = between.at(share, (made, following[0]))
            yield picture, self.canvas.pasted(picture, made, echo)

    def _condition(self, clip: int, first_frame: Pixels) -> Condition:
        part, reference, size = self.timing.clip(clip), self.reference, self.canvas.size

        def seen(points: Floats) -> Floats:
            points = self.canvas.to_backbone(points)
            return np.where(((points >= 0) & (points <= size)).all(-1, keepdims=True), points, np.nan)

        tracks = None if reference.tracks is None else seen(_at(reference.tracks, self.timing.times[part]))
        # Later on, an object that was free to go anywhere is no longer where the reference has it.
        places = seen(reference.places[:, 0]) if clip == 0 else None if tracks is None else tracks[:, 0]
        x0, y0, x1, y1 = self.canvas.loose_box.box.tolist()
        length, fps = self.timing.length, self.timing.fps
        # An object whose place is not known must stay part of what is behind.
        behind = reference.scenery if clip == 0 or reference.draft else None
        scenery = None if behind is None else self.canvas.shown(behind)
        return Condition(first_frame, length, fps, self.scene.prompt, places, tracks, (x0, y0, x1, y1), scenery)


def _echoed(backbone: Backbone, video: Pixels) -> Iterator[tuple[torch.Tensor, Pixels]]:
    latents = backbone.encode(video)
    yield latents, backbone.decode(latents)


def _sampled(
    backbone: Backbone,
    condition: Condition,
    seed: int,
    levels: Sequence[float],
    reference: torch.Tensor,
    holds: Sequence[Hold],
    drafted: bool,
) -> Iterator[Pixels | None]:
    """None after each step, and then the clip."""
    generator = torch.Generator().manual_seed(seed)
    denoise = backbone.denoiser(condition, generator)
    noise = torch.randn(reference.shape, generator=generator).to(backbone.device)
    for latents in sample(denoise, levels, noise, reference, holds, from_reference=drafted):
        if not latents.isfinite().all():
            raise JostleError(
                f"{backbone.traits.title} gave numbers that are not finite; "
                "check that its weights are whole, or choose another motion.backbone"
            )
        yield None
    yield backbone.decode(latents)


def _at(tracks: Floats, times: Floats) -> Floats:
    times = times.clip(max=tracks.shape[1] - 1)
    before, after = tracks[:, np.floor(times).astype(int)], tracks[:, np.ceil(times).astype(int)]
    return before + (after - before) * (times % 1)[:, None]


def _picked(items: Iterable[_Item], indices: Iterable[int], convert: Callable[[_Item], _Other]) -> Iterator[_Other]:
    """`indices` may skip and repeat, but not go back."""
    remaining, reached = iter(items), -1
    for index in indices:
        if index > reached:
            item, reached = convert(next(islice(remaining, index - reached - 1, None))), index
        yield item
