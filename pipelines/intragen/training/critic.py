"""A small adversary. A one-step estimate is the mean of many poses, which is a blur; this asks for one pose."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

_WIDTH = 64
_VEIL = 0.1
"""Noise over what it sees. Else it would tell the model's frames by their faint grain, and ignore the objects."""
_GAIN = 2  # Spectral norms alone leave it too little contrast.


class Critic(nn.Module):
    """Scores each patch of a frame: high for the data's, low for the model's."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            spectral_norm(nn.Conv2d(inputs, outputs, side, stride, 1))
            for inputs, outputs, side, stride in (
                (2 * channels, _WIDTH * 3 // 4, 3, 1),
                (_WIDTH * 3 // 4, _WIDTH, 4, 2),
                (_WIDTH, _WIDTH, 3, 1),
                (_WIDTH, 1, 3, 1),
            )
        )

    def forward(self, latents: Tensor, scenery: Tensor) -> Tensor:
        """From (frames, channels, rows, columns) to (frames, 1, rows / 2, columns / 2)."""
        x = torch.cat([latents, latents - scenery], 1).contiguous(memory_format=torch.channels_last)
        for layer in self.layers[:-1]:
            x = functional.leaky_relu(_GAIN * layer(x), 0.2)
        return self.layers[-1](x)


def judge(
    critic: nn.Module, clean: Tensor, estimate: Tensor, scenery: Tensor, nearness: Tensor, random: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The critic's hinge loss, and the direction in which the estimate would please it, with an RMS of 1."""
    both = torch.cat([clean, estimate.detach()])
    both = (both + _VEIL * torch.randn(both.shape, generator=random).to(both)).requires_grad_()
    real, fake = critic(both, scenery.repeat(2, 1, 1, 1)).float().chunk(2)
    weight = functional.avg_pool2d(nearness, 2) ** 2
    weight = weight / (weight.mean() + 1e-8)
    direction = torch.autograd.grad((fake * weight).sum(), both, retain_graph=True)[0][len(clean) :]
    loss = (((1 - real).relu() + (1 + fake).relu()) * weight).mean()
    return loss, direction / (direction.square().mean().sqrt() + 1e-8)
