"""Drawing with a trained model, in its own pixels.

A model with a first frame draws in three passes: the scenery from the prompt, the objects at their starts, and then
the video, in which their appearance travels along the tracks. Any other draws the video at once.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pipelines.arrays import Pixels
from pipelines.intragen.briefs import Brief, no_tracks, write_brief
from pipelines.intragen.control import Looks
from pipelines.intragen.grain import Grain
from pipelines.intragen.model import Model
from pipelines.intragen.vae import to_pixels
from pipelines.metrics.trajectories import Trajectories
from pipelines.motion.sampler import sample

_SHIFT = 3


class Denoiser:
    """The model's estimate of the clean latents, for one brief."""

    @torch.no_grad()
    def __init__(self, model: Model, brief: Brief, guidance: float = 1) -> None:
        self._transformer, self._guidance = model.transformer, guidance
        self._given = model.conditions([brief] if guidance == 1 else [brief, replace(brief, prompt="")])
        self._interaction = model.transformer.interaction(self._given)
        self.shape = self._given.pose.shape[1:]

    @torch.no_grad()
    def __call__(self, noisy: Tensor, level: float) -> Tensor:
        """(frames, channels, rows, columns). Guidance is classifier-free, away from the empty prompt."""
        both = noisy.expand_as(self._given.pose)
        clean = self._transformer(both, noisy.new_full([len(both)], level), self._given, self._interaction)
        return clean[-1].lerp(clean[0], self._guidance)


def shifted(even: Tensor) -> Tensor:
    """Noise levels crowded towards the top, as both training and sampling have them."""
    return _SHIFT * even / (1 + (_SHIFT - 1) * even)


def levels(steps: int) -> list[float]:
    return shifted(torch.linspace(1, 1 / steps, steps)).tolist()


@dataclass(frozen=True)
class Sampler:
    model: Model
    prompt: str
    seed: int = 0
    steps: int | None = None
    guidance: float | None = None
    """Only passes that have no picture to go by are guided."""
    photographed: bool = False
    """The first frame or the scenery is a picture from elsewhere, with finer detail than the model can draw."""

    def scenery(self) -> Pixels:
        """The prompt's world without objects."""
        shape = self.model.shape
        return self._draw(write_brief(shape, self._caption(), no_tracks(shape), np.array([0])), stream=0)[0]

    def cast(self, tracks: Trajectories, scenery: Pixels) -> Looks:
        """With a first frame that has an object where each track is first seen."""
        looks = Looks(scenery, colours=self.model.worlds.colours(len(tracks.ids), self._random(1), scenery))
        brief = write_brief(self.model.shape, self._caption(scenery), tracks.held(), np.array([0]), looks)
        return replace(looks, first=self._draw(brief, stream=1, guided=False)[0])

    def video(self, tracks: Trajectories, looks: Looks | None = None) -> Iterator[Pixels]:
        """One frame for each of the tracks'. Without `looks`, they are drawn first."""
        shape = self.model.shape
        if not shape.first_frame:
            # Nothing would tie one stretch of frames to the next, so all are drawn at once.
            retimed = replace(tracks.stretched(shape.frames), fps=shape.fps)
            looks = Looks(colours=self.model.worlds.colours(len(tracks.ids), self._random(1)))
            frames = self._draw(write_brief(shape, self._caption(), retimed, np.arange(shape.frames), looks), stream=2)
            yield from frames[np.rint(np.linspace(0, shape.frames - 1, tracks.frames)).astype(int)]
            return
        looks = looks or self.cast(tracks, self.scenery())
        caption = self._caption(looks.behind)
        for n, stretch in enumerate(np.array_split(np.arange(tracks.frames), -(-tracks.frames // shape.frames))):
            yield from self._draw(write_brief(shape, caption, tracks, stretch, looks), stream=2 + n, guided=False)

    @torch.no_grad()
    def _draw(self, brief: Brief, *, stream: int, guided: bool = True) -> Pixels:
        guidance = self.model.shape.guidance if self.guidance is None else self.guidance
        denoiser = Denoiser(self.model, brief, guidance if guided else 1)
        noise = torch.from_numpy(self._random(stream).standard_normal(denoiser.shape, np.float32)).to(self.model.device)
        (latents,) = deque(sample(denoiser, levels(self.steps or self.model.shape.steps), noise, 0 * noise), 1)
        drawn = self.model.vae.decode(latents)
        return to_pixels(Grain(self.model, brief).added_to(drawn) if self.photographed else drawn)

    def _caption(self, picture: Pixels | None = None) -> str:
        worlds = self.model.worlds
        if picture is None:
            return worlds.caption_for(self.prompt, self.seed)
        return worlds.caption_of(picture, self.prompt)

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])
