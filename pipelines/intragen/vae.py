"""Frames to latents and back. Tensors are (..., channels, height, width), and pictures run from -1 to 1."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.arrays import Pixels
from pipelines.pretrained import pretrained


def from_pixels(pixels: Pixels) -> Tensor:
    return torch.from_numpy(np.array(pixels)).movedim(-1, -3) / 127.5 - 1


def to_pixels(pictures: Tensor) -> Pixels:
    return ((pictures.float().clamp(-1, 1) + 1) * 127.5).round().byte().movedim(-3, -1).contiguous().cpu().numpy()


class Vae(nn.Module):
    stride: int
    """Pixels along a latent cell's side."""
    channels: int

    def encode(self, pictures: Tensor) -> Tensor:
        return self._encode(pictures.flatten(0, -4)).unflatten(0, pictures.shape[:-3])

    def decode(self, latents: Tensor) -> Tensor:
        return self._decode(latents.flatten(0, -4)).unflatten(0, latents.shape[:-3])

    def _encode(self, pictures: Tensor) -> Tensor:
        raise NotImplementedError

    def _decode(self, latents: Tensor) -> Tensor:
        raise NotImplementedError


class SmallVae(Vae):
    """A linear encoder, since every training step encodes five videos, and a decoder that restores the edges."""

    stride, channels = 4, 16

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        numbers = 3 * self.stride**2
        self.encoder = nn.Conv2d(3, self.channels, self.stride, self.stride).requires_grad_(False)
        self.inverse = nn.Conv2d(self.channels, numbers, 1).requires_grad_(False)
        self.detail = nn.Sequential(
            nn.Conv2d(self.channels, width, 3, padding=1, padding_mode="replicate"),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate"),
            nn.SiLU(),
            last := nn.Conv2d(width, numbers, 1, bias=False),
        )
        nn.init.zeros_(last.weight)

    @torch.no_grad()
    def solve(self, pictures: Tensor) -> None:
        """Set the linear halves to the principal components of the pictures' cells, a linear VAE's optimum."""
        cells = functional.pixel_unshuffle(pictures, self.stride).movedim(1, -1).flatten(0, -2)
        mean = cells.mean(0)
        variances, axes = (part[..., -self.channels :] for part in torch.linalg.eigh(cells.T.cov()))
        # Half whitened: edges then count in the loss, and colour still settles before detail.
        scales = variances.clamp(min=1e-4) ** -0.25
        self.encoder.weight.copy_((axes * scales).T.reshape(self.encoder.weight.shape))
        self.inverse.weight.copy_((axes / scales).reshape(self.inverse.weight.shape))
        self.get_parameter("encoder.bias").copy_(-mean @ axes * scales)
        self.get_parameter("inverse.bias").copy_(mean)

    def completed(self, latents: Tensor, pictures: Tensor) -> Tensor:
        """The (frames, ...) latents, with further channels for whatever else it takes to restore these pictures."""
        return torch.cat([latents, functional.pixel_unshuffle(pictures, self.stride) - self.inverse(latents)], 1)

    def restored(self, completed: Tensor) -> Tensor:
        """Nothing is lost, and each cell's pixels depend on that cell alone."""
        latents, rest = completed.tensor_split([self.channels], 1)
        return functional.pixel_shuffle(self.inverse(latents) + rest, self.stride)

    def _encode(self, pictures: Tensor) -> Tensor:
        return self.encoder(pictures)

    def _decode(self, latents: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.inverse(latents) + self.detail(latents), self.stride)


class PretrainedVae(Vae):
    def __init__(self, name: str) -> None:
        from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL

        super().__init__()
        self.network = pretrained(AutoencoderKL.from_pretrained, name, use_safetensors=True).requires_grad_(False)
        self.network.enable_slicing()
        config = self.network.config
        self.stride, self.channels = 2 ** (len(config.block_out_channels) - 1), config.latent_channels
        self._scale, self._shift = config.scaling_factor, config.shift_factor or 0

    def _encode(self, pictures: Tensor) -> Tensor:
        return (self.network.encode(pictures).latent_dist.mode() - self._shift) * self._scale

    def _decode(self, latents: Tensor) -> Tensor:
        return self.network.decode(latents / self._scale + self._shift).sample
