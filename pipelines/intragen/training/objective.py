"""Flow matching on the clean latents, and the optimisers that lower it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from pipelines.intragen.model import Model
from pipelines.intragen.sampling import shifted
from pipelines.intragen.training.lessons import Lesson
from pipelines.intragen.training.recipe import Recipe
from pipelines.intragen.transformer import Conditions, Transformer

_PURE_NOISE = 0.25
"""The share of lessons at the top level, where few-step sampling decides the most."""
_ON_OBJECTS = 8
"""How much more a place at a track counts than the background."""


@dataclass(frozen=True)
class Problem:
    clean: Tensor
    noisy: Tensor
    level: Tensor
    weight: Tensor
    given: Conditions

    @classmethod
    def of(cls, lessons: list[Lesson], model: Model, random: torch.Generator) -> Self:
        clean = model.encode(np.stack([lesson.answer for lesson in lessons]))
        even = (torch.rand(len(clean), generator=random) / (1 - _PURE_NOISE)).clamp(max=1)
        level = shifted(even).clamp(max=1).to(clean)
        noisy = clean.lerp(torch.randn(clean.shape, generator=random).to(clean), level.view(-1, 1, 1, 1, 1))
        nearness = torch.from_numpy(np.stack([lesson.brief.nearness for lesson in lessons])).to(clean)
        weight = 1 + _ON_OBJECTS * functional.avg_pool2d(nearness, model.vae.stride)[:, :, None]
        return cls(clean, noisy, level, weight, model.conditions([lesson.brief for lesson in lessons]))


class Objective(nn.Module):
    """All of a step's tasks in one forward pass, which is what several processes need to share their gradients."""

    def __init__(self, transformer: Transformer) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, problems: list[Problem]) -> Tensor:
        """(problems,) losses. Each clip's is a root mean square, so that quiet levels and easy tasks still count."""
        losses = []
        for problem in problems:
            error = self.transformer(problem.noisy, problem.level, problem.given).float() - problem.clean
            squared = (error.square() * problem.weight).flatten(1).mean(1) / problem.weight.flatten(1).mean(1)
            losses.append((squared + 1e-4).sqrt().mean())
        return torch.stack(losses)


def optimizers(transformer: Transformer, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon takes the matrices, where it is chosen, and AdamW the rest."""
    gentle = ("head.out", "modulation", "moment")  # They start at zero and act on the result directly.
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in transformer.named_parameters():
        for_muon = recipe.optimizer == "muon" and parameter.ndim == 2 and not any(part in name for part in gentle)
        (matrices if for_muon else rest).append(parameter)
    rate = recipe.learning_rate
    chosen: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, rate, betas=(0.9, 0.98), weight_decay=0, fused=True)]
    if matrices:
        muon = _CpuMuon if matrices[0].is_cpu else torch.optim.Muon
        chosen.append(muon(matrices, rate, weight_decay=0.02, momentum=0.9, adjust_lr_fn="match_rms_adamw"))
    return chosen


def learning_rate(recipe: Recipe, step: int) -> float:
    rising = (step + 1) / (recipe.warmup_steps + 1)
    falling = (recipe.steps - step) / max(recipe.cooldown * recipe.steps, 1)
    return recipe.learning_rate * min(rising, falling, 1)


class _CpuMuon(torch.optim.Muon):
    """Muon works in bfloat16, which most processors only emulate."""

    def step(self, closure: Any = None) -> Any:
        with _WithoutBfloat16():
            return super().step(closure)  # type: ignore[no-untyped-call]


class _WithoutBfloat16(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (Tensor.clone if func is Tensor.bfloat16 else func)(*args, **(kwargs or {}))
