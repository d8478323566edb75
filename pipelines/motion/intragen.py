"""The shipped InTraGen checkpoint as a backbone.

Its latents here are the VAE's, completed with all that those leave out, so that a held cell keeps its very pixels. The
transformer reads only the VAE's channels. The others are estimated from the decoder and the first frame's grain.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from pipelines.arrays import Floats, Pixels
from pipelines.intragen import sampling
from pipelines.intragen.briefs import write_brief
from pipelines.intragen.checkpoint import load_model
from pipelines.intragen.control import Looks
from pipelines.intragen.grain import Grain
from pipelines.intragen.model import Model
from pipelines.intragen.vae import SmallVae, from_pixels, to_pixels
from pipelines.metrics.trajectories import Trajectories
from pipelines.motion.backbone import Condition, Denoiser, Traits

_GLIDE = 0.25
"""A free object ends this far from the middle of the box, as a share of the box."""


@dataclass(frozen=True)
class InTraGen:
    traits: Traits
    model: Model
    vae: SmallVae

    @property
    def device(self) -> torch.device:
        return self.model.device

    def levels(self, steps: int) -> list[float]:
        return sampling.levels(steps)

    def encode(self, video: Pixels) -> torch.Tensor:
        pictures = from_pixels(video).to(self.device)
        return self.vae.completed(self.vae.encode(pictures), pictures)

    def decode(self, latents: torch.Tensor) -> Pixels:
        return to_pixels(self.vae.restored(latents))

    def denoiser(self, condition: Condition, generator: torch.Generator) -> Denoiser:
        shape, worlds, points = self.model.shape, self.model.worlds, _tracks(condition, generator)
        tracks = Trajectories(tuple(map(str, range(len(points)))), points, shape.size, condition.fps)
        prompt = worlds.caption_of(condition.first_frame, condition.prompt)
        looks = Looks(condition.scenery, condition.first_frame)
        brief = write_brief(shape, prompt, tracks, np.arange(condition.frames), looks)
        estimate, grain = sampling.Denoiser(self.model, brief), Grain(self.model, brief)

        @torch.no_grad()
        def denoise(noisy: torch.Tensor, level: float) -> torch.Tensor:
            clean = estimate(noisy[:, : self.vae.channels], level)
            return self.vae.completed(clean, grain.added_to(self.vae.decode(clean)))

        return denoise


def load(traits: Traits, _folder: Path | None) -> InTraGen:
    model = load_model()
    assert isinstance(model.vae, SmallVae)
    return InTraGen(traits, model, model.vae)


def _tracks(condition: Condition, generator: torch.Generator) -> Floats:
    """The model only follows tracks, so an object in the box that has none gets a glide that slows down."""
    places = np.zeros((0, 2)) if condition.places is None else condition.places
    low, high = np.reshape(condition.box or (0, 0, *condition.first_frame.shape[1::-1]), (2, 2))
    turn = 2 * np.pi * torch.rand(len(places), generator=generator).numpy()
    ends = (low + high) / 2 + _GLIDE * (high - low) * np.column_stack([np.cos(turn), np.sin(turn)])
    ways = np.where(((places >= low) & (places <= high)).all(axis=1, keepdims=True), ends - places, 0)
    glides = places[:, None] + ways[:, None] * (1 - np.linspace(1, 0, condition.frames)[:, None] ** 2)
    if condition.tracks is None:
        return glides
    free = np.isnan(condition.tracks).all(axis=(1, 2))
    return np.where(np.reshape(free, (-1, 1, 1)), glides, condition.tracks)
