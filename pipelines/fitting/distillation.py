"""Score distillation (equation 1 of InteractPro), with ∂I/∂θ by finite differences through solver and encoder."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import torch

from pipelines.arrays import Floats, Ints
from pipelines.errors import JostleError
from pipelines.events import Progress
from pipelines.fitting.events import FitEvent, Fitted, Status, Step, remarks
from pipelines.fitting.trials import Film, Trials
from pipelines.fitting.unknowns import Unknowns
from pipelines.motion import backbone as backbones
from pipelines.motion.backbone import Backbone, Condition, Traits, noised, weight
from pipelines.motion.canvas import Canvas
from pipelines.motion.cost import ask_if_long
from pipelines.motion.memory import advice_on_memory
from pipelines.motion.timing import Timing
from pipelines.window import Window

STEPS = 8
_SCHEDULE_SHARES = (0.25, 0.5, 0.75)  # where on the backbone's own schedule it is asked
_SECONDS = (0.2, 1.0)  # of video, before the first deformation and after it
_DIFFERENCE = 0.1  # in log E
_LONGEST_STEP = 0.5
_DAMPING = 0.01  # of the curvature of the value that shows most
_SIGNIFICANT = 2.0  # standard errors


@dataclass(frozen=True)
class Slope:
    """Equation 1 at a point."""

    loss: float
    gradients: Floats
    """(noise levels, values); their mean is the gradient."""
    curvature: Floats
    """(values, values) the gradient's own slope if the backbone's estimate stood still."""


class Critic:
    """A backbone looking at one clip of a scene, from just before the action."""

    def __init__(self, unknowns: Unknowns, trials: Trials, backbone: Backbone, onset: int) -> None:
        self._unknowns, self._trials, self._backbone = unknowns, trials, backbone
        scene, traits = unknowns.scene, backbone.traits
        first = max(onset - round(_SECONDS[0] * scene.fps), 0)
        last = min(onset + round(_SECONDS[1] * scene.fps), scene.frames - 1)
        timing = Timing.of(last - first + 1, scene.fps, traits, on_frames=True)
        self.frames: Ints = first + timing.times[timing.clip(0)].astype(int)
        self.canvas = Canvas.of(trials.size, Window(0, 0, *trials.size), traits, scene.motion.resolution)
        self._fps, self._generator = timing.fps, torch.Generator().manual_seed(scene.seed)
        schedule = backbone.levels(traits.steps)
        self.levels = [schedule[int(share * len(schedule))] for share in _SCHEDULE_SHARES]
        self._denoise: backbones.Denoiser | None = None

    def latents(
        self, point: Floats, beside: Film | None = None
    ) -> Generator[Progress, None, tuple[Film, torch.Tensor]]:
        drawn, order = np.unique(self.frames, return_inverse=True)
        film = yield from self._trials.film(self._unknowns.simulated(point), drawn, beside=beside)
        return film, self._backbone.encode(np.array([self.canvas.shown(picture) for picture in film.pictures])[order])

    def slope(self, point: Floats) -> Generator[Progress, None, Slope]:
        film, clean = yield from self.latents(point)
        self._denoise = self._denoise or self._backbone.denoiser(self._condition(film), self._generator)
        errors = []
        for done, level in enumerate(self.levels):
            yield Progress(f"Asking {self._backbone.traits.title}", done, len(self.levels))
            noise = torch.randn(clean.shape, generator=self._generator).to(clean.device)
            # With the noise and its opposite, most of its effect on the estimate cancels.
            estimate = sum(self._denoise(noised(clean, sign * noise, level), level) for sign in (1, -1)) / 2
            errors.append((clean - estimate).cpu().numpy().ravel())
        columns = []
        for nudge in _DIFFERENCE * np.diag(self._unknowns.nudges):
            _, nudged = yield from self.latents(point + nudge, film)
            columns.append((nudged - clean).cpu().numpy().ravel() / nudge.sum())
        error, slopes, weights = (
            np.array(errors, float),
            np.array(columns, float),
            np.array([*map(weight, self.levels)]),
        )
        if not (np.isfinite(error).all() and np.isfinite(slopes).all()):
            raise JostleError(f"{self._backbone.traits.title} gave numbers that are not finite; check its weights")
        return Slope(
            float(np.mean(weights * (error**2).mean(1)) / 2),
            weights[:, None] * (error @ slopes.T) / clean.numel(),
            weights.mean() * (slopes @ slopes.T) / clean.numel(),
        )

    def _condition(self, film: Film) -> Condition:
        """Only what is held is told where to go. The rest is for the backbone to imagine."""
        scene, canvas = self._unknowns.scene, self.canvas
        places = canvas.to_backbone(film.places[np.unique(self.frames, return_inverse=True)[1]]).swapaxes(0, 1)
        places[~((places >= 0) & (places <= canvas.size)).all(-1)] = np.nan
        tracks = np.full_like(places, np.nan)
        for index, item in enumerate(scene.objects):
            if (path := scene.timed_path(item)) is not None:
                held = (self.frames / scene.fps <= path[-1, 0]) | (item.after == "hold")
                tracks[index, held] = places[index, held]
        return Condition(
            canvas.shown(film.pictures[0]), len(self.frames), self._fps, scene.prompt, places[:, 0], tracks
        )


def distil(unknowns: Unknowns, trials: Trials, model: Backbone | Traits) -> Generator[FitEvent, None, None]:
    """Given only `Traits`, their model is loaded, once the user has agreed to what that costs."""
    traits = model if isinstance(model, Traits) else model.traits
    ask_if_long(2 * len(_SCHEDULE_SHARES) * STEPS * traits.operations, traits.title)
    with advice_on_memory(traits):
        if isinstance(model, Traits):
            yield from backbones.fetch(traits)
            yield Progress(f"Loading {traits.title}")
            model = backbones.load(traits.name)
        onsets = yield from trials.onsets(unknowns.simulated(unknowns.start), unknowns.scene.frames)
        point = yield from _descend(unknowns, Critic(unknowns, trials, model, onsets[0]))
    statuses: list[Status] = ["rough" if moved else "undetermined" for moved in point != unknowns.start]
    findings = unknowns.findings(point, statuses)
    notes = [f"These values are what {traits.title} expects to see, and no measurement. Fit to a video for that."]
    if not traits.general:
        notes.append(f"{traits.title} knows only the scenes that it was trained on, so its opinion may mean little.")
    notes += remarks(findings, undetermined="the model shows no steady preference in {}; left unchanged.")
    details: dict[str, object] = {"backbone": traits.name, "seed": unknowns.scene.seed, "simulations": trials.count}
    yield Fitted(unknowns.tuned(point), "distillation", unknowns.values(point), findings, tuple(notes), details)


def _descend(unknowns: Unknowns, critic: Critic) -> Generator[Progress | Step, None, Floats]:
    """Newton's steps, each value's longer while its direction holds, since a denoiser goes only part of the way."""
    point, limit = unknowns.start, _LONGEST_STEP * unknowns.spreads / unknowns.spreads.max()
    gains, before, variance = np.ones(len(point)), np.zeros(len(point)), np.zeros(len(point))
    for number in range(1, STEPS + 1):
        slope = yield from critic.slope(point)
        yield Step(number, "Distilling", slope.loss, unknowns.values(point))
        damping = _DAMPING * (slope.curvature.diagonal() * unknowns.spreads**2).max() + 1e-12
        moves = -np.linalg.solve(slope.curvature + np.diag(damping / unknowns.spreads**2), slope.gradients.T)
        wanted = moves.mean(1)
        gains *= 2 ** np.sign(wanted * before)
        scale = np.minimum(gains, limit / np.maximum(np.abs(wanted), 1e-12))
        point, before = (point + scale * wanted).clip(unknowns.lower, unknowns.upper), wanted
        variance += scale**2 * moves.var(1, ddof=1) / moves.shape[1]
    steady = (
        np.abs(point - unknowns.start) > _SIGNIFICANT * np.sqrt(variance) + _DIFFERENCE * np.abs(unknowns.nudges) / 2
    )
    return np.asarray(np.where(steady, point, unknowns.start), float)
