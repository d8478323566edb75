"""The masked sampler: InteractPro's equations 3 to 5, for any backbone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from diffusers.schedulers.scheduling_flow_match_euler_discrete import FlowMatchEulerDiscreteScheduler

from pipelines.arrays import Mask
from pipelines.motion.backbone import Denoiser, noised

_FREEDOM = 16  # Full freedom multiplies the ratio of noise to draft by this, and none divides it.


@dataclass(frozen=True, eq=False)
class Hold:
    """Where the sample is kept to the reference, at every level from the first down to `until`."""

    cells: torch.Tensor
    """(latent frames, 1, rows, columns) booleans."""
    until: float = 0


def sample(
    denoise: Denoiser,
    levels: Sequence[float],
    noise: torch.Tensor,
    reference: torch.Tensor,
    holds: Sequence[Hold] = (),
    *,
    from_reference: bool = False,
) -> Iterator[torch.Tensor]:
    """The latents after each step. They start as noise alone, or as the noised reference.

    In the backbones' measure of noise, Euler's step for flow matching is also Euler's step for EDM.
    """

    def held(latents: torch.Tensor, level: float) -> torch.Tensor:
        for hold in holds:
            if level >= hold.until:
                latents = torch.where(hold.cells, noised(reference, noise, level), latents)
        return latents

    scheduler = FlowMatchEulerDiscreteScheduler()
    scheduler.set_timesteps(sigmas=list(levels))
    scheduler.set_begin_index()
    latents = held(noised(reference * from_reference, noise, levels[0]), levels[0])
    for timestep, level, following in zip(scheduler.timesteps, levels, [*levels[1:], 0], strict=True):
        velocity = (latents - denoise(latents, level)) / level
        latents = held(scheduler.step(velocity, timestep, latents, return_dict=False)[0], following)
        yield latents


def refining(levels: Sequence[float], usual: tuple[float, float], freedom: float) -> tuple[list[float], float]:
    """Time-to-Move's part of a schedule, and the level until which it holds the objects.

    Both of its levels become steps, so that they mean the same with 4 steps as with 50.
    """
    factor = _FREEDOM ** (2 * freedom - 1)
    start, release = (min(factor * level / (1 + (factor - 1) * level), levels[0]) for level in usual)
    return sorted({level for level in (*levels, start, release) if 0 < level <= start}, reverse=True), release


def around(free: Mask, background: Mask, latents: torch.Tensor) -> Hold:
    """Holds every cell with any background in it, or with nothing free. Both masks are (height, width).

    A box too small to have a cell to itself gets those that it touches.
    """
    touches_free, touches_background = (touched(mask[None], latents[:1], 1) for mask in (free, background))
    own = touches_free & ~touches_background
    return Hold(~(own if own.any() else touches_free).expand(len(latents), -1, -1, -1))


def touched(masks: Mask, latents: torch.Tensor, frames_per_latent: int) -> torch.Tensor:
    """The cells of the latents that stand for any pixel of these (frames, height, width) masks."""
    count, _, rows, columns = latents.shape
    cells = masks.reshape(len(masks), rows, -1, masks.shape[2]).any(2).reshape(len(masks), rows, columns, -1).any(3)
    firsts = np.r_[0, 1 + frames_per_latent * np.arange(count - 1)]
    return torch.from_numpy(np.logical_or.reduceat(cells, firsts)[:, None]).to(latents.device)
