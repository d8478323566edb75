"""The shipped InTraGen checkpoint as a backbone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from pipelines.arrays import Floats, Pixels
from pipelines.intragen import sampling
from pipelines.intragen.briefs import write_brief
from pipelines.intragen.checkpoint import load_model
from pipelines.intragen.control import Looks
from pipelines.intragen.model import Model
from pipelines.intragen.vae import to_pixels
from pipelines.metrics.trajectories import Trajectories
from pipelines.motion.backbone import Condition, Denoiser, Traits

_GLIDE = 0.3, 0.6
"""How far a free object goes, at least and at most, as shares of the box."""
_CLEARANCE = 0.25
"""Of the box: a free object turns back this far from its edge."""


@dataclass(frozen=True)
class InTraGen:
    traits: Traits
    model: Model

    @property
    def device(self) -> torch.device:
        return self.model.device

    def levels(self, steps: int) -> list[float]:
        return sampling.levels(steps)

    def encode(self, video: Pixels) -> torch.Tensor:
        return self.model.encode(video)

    @torch.no_grad()
    def decode(self, latents: torch.Tensor) -> Pixels:
        return to_pixels(self.model.vae.decode(latents))

    def denoiser(self, condition: Condition, generator: torch.Generator) -> Denoiser:
        shape, worlds, points = self.model.shape, self.model.worlds, _tracks(condition, generator)
        tracks = Trajectories(tuple(map(str, range(len(points)))), points, shape.size, condition.fps)
        prompt = worlds.caption_of(condition.first_frame, condition.prompt)
        brief = write_brief(shape, prompt, tracks, np.arange(condition.frames), Looks(first=condition.first_frame))
        return sampling.Denoiser(self.model, brief)


def load(traits: Traits, _folder: Path | None) -> InTraGen:
    return InTraGen(traits, load_model())


def _tracks(condition: Condition, generator: torch.Generator) -> Floats:
    """The model only follows tracks, so an object in the box that has none gets a glide that slows down."""
    places = np.zeros((0, 2)) if condition.places is None else condition.places
    low, high = np.reshape(condition.box or (0, 0, *condition.first_frame.shape[1::-1]), (2, 2))
    turn, length = torch.rand(2, len(places), generator=generator).numpy()
    way = np.column_stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)]) * (high - low)
    way *= (np.interp(length, (0, 1), _GLIDE) * ((places >= low) & (places <= high)).all(axis=1))[:, None]
    glides = places[:, None] + way[:, None] * (1 - np.linspace(1, 0, condition.frames)[:, None] ** 2)
    inset = _CLEARANCE * (high - low)
    near, far = np.minimum(low + inset, places)[:, None], np.maximum(high - inset, places)[:, None]
    glides = far - np.abs((glides - near) % (2 * (far - near)) - (far - near))
    if condition.tracks is None:
        return glides
    free = np.isnan(condition.tracks).all(axis=(1, 2))
    return np.where(np.reshape(free, (-1, 1, 1)), glides, condition.tracks)
