"""InteractPro's figure 9: what becomes of the background with the mask and without it, before any pasting back."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pipelines.arrays import Mask, Pixels
from pipelines.errors import InputError
from pipelines.events import Progress, Stopwatch
from pipelines.export.spool import new_spool
from pipelines.motion.backbone import choose
from pipelines.motion.engine import set_up
from pipelines.motion.memory import advice_on_memory
from pipelines.motion.shoot import Shoot
from pipelines.scene import Scene


@dataclass(frozen=True)
class Errors:
    """RMS differences out of 255, over all frames, at the backbone's size."""

    masked: float
    unmasked: float

    @property
    def ratio(self) -> float:
        """Infinite if only the unmasked background differs at all."""
        if self.masked:
            return self.unmasked / self.masked
        return math.inf if self.unmasked else 1


@dataclass(frozen=True, eq=False)
class Ablation:
    from_photo: Errors
    """Of the background, outside the box."""
    from_echo: Errors
    """The same against the photo after encoding and decoding, which leaves out what the VAE alone loses."""
    vae_error: float
    """That loss. No sampler gets nearer to the photo."""
    movement: float
    """How much the masked take differs inside the box from the photo after encoding and decoding."""
    sheet: Pixels
    """Side by side: the composite, and the last frames without the mask and with it."""

    def figures(self) -> dict[str, object]:
        errors = {"background_error": self.from_photo, "background_error_without_vae": self.from_echo}
        table = {name: vars(own) for name, own in errors.items()}
        return {**table, "vae_error": self.vae_error, "movement": self.movement}


def ablate(scene: Scene, on_progress: Callable[[Progress], object] = lambda _: None) -> Ablation:
    """InteractMotion on the scene's backbone, twice from the same noise."""
    scene = scene.model_copy(update={"motion": scene.motion.model_copy(update={"method": "interact"})})
    with advice_on_memory(choose(scene.motion.backbone)), ExitStack() as files:
        shoot = _finished(set_up(scene, files, Stopwatch(), takes=2), on_progress)
        canvas, photo = shoot.canvas, [shoot.first_frame] * len(shoot.echo)
        background = canvas.background
        if not background.any():
            raise InputError("motion.box: it covers all that the backbone sees, so there is no background; shrink it")
        masked, unmasked = new_spool(files), new_spool(files)
        for progress in chain(
            shoot.sample(scene.seed, masked, stage="Sampling with the mask"),
            shoot.sample(scene.seed, unmasked, stage="Sampling without the mask", masked=False),
        ):
            on_progress(progress)
        return Ablation(
            Errors(_rms(masked, photo, background), _rms(unmasked, photo, background)),
            Errors(_rms(masked, shoot.echo, background), _rms(unmasked, shoot.echo, background)),
            _rms(shoot.echo, photo, background),
            _rms(masked, shoot.echo, canvas.free),
            np.hstack([shoot.first_frame, *deque(unmasked, 1), *deque(masked, 1)]),
        )


def _finished(work: Generator[Progress, None, Shoot], on_progress: Callable[[Progress], object]) -> Shoot:
    with closing(work):
        try:
            while True:
                on_progress(next(work))
        except StopIteration as end:
            return end.value


def _rms(first: Iterable[Pixels], second: Iterable[Pixels], where: Mask) -> float:
    squares = [np.square(a[where].astype(np.float32) - b[where]).mean() for a, b in zip(first, second, strict=True)]
    return float(np.sqrt(np.mean(squares)))
