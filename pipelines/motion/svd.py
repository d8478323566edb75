"""Stable Video Diffusion as a backbone: InteractPro's model, with MotionCom's settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers.pipelines.stable_video_diffusion.pipeline_stable_video_diffusion import StableVideoDiffusionPipeline
from PIL import Image

from pipelines.arrays import Pixels
from pipelines.motion.adapting import as_pixels, as_tensor, best_device, pipeline_in
from pipelines.motion.backbone import Condition, Denoiser, Traits
from pipelines.motion.memory import Offloader
from pipelines.motion.weights import GB

MOTION_BUCKET = 60
NOISE_AUGMENTATION = 0.02
GUIDANCE = 1, 3
"""In the first frame and the last."""

_UNET_WORK = 4 * GB
_DECODING = 1100  # bytes for each pixel of each frame, for each byte of a number


def load(traits: Traits, folder: Path) -> "Svd":
    device = best_device()
    dtype = torch.float32 if device.type == "cpu" else torch.float16
    return Svd(traits, pipeline_in(folder, StableVideoDiffusionPipeline, traits, {"default": dtype}), device)


class Svd:
    def __init__(self, traits: Traits, pipeline: Any, device: torch.device) -> None:
        self.traits, self.device, self._pipeline = traits, device, pipeline
        self._vae, self._unet = pipeline.vae, pipeline.unet
        # The VAE changes its precision, so it cannot be streamed. It is small, and decodes as few frames as fit.
        self._use = Offloader({self._unet: _UNET_WORK, pipeline.image_encoder: 0, self._vae: 0}, device)

    def levels(self, steps: int) -> list[float]:
        self._pipeline.scheduler.set_timesteps(steps)
        return [sigma / (1 + sigma) for sigma in self._pipeline.scheduler.sigmas[:-1].tolist()]

    @torch.no_grad()
    def encode(self, video: Pixels) -> torch.Tensor:
        with self._encoding():
            frames = [self._vae.encode(as_tensor(frame[None], self.device)).latent_dist.mode() for frame in video]
        return torch.cat(frames) * self._vae.config.scaling_factor

    @torch.no_grad()
    def decode(self, latents: torch.Tensor) -> Pixels:
        """The decoder looks along time and has no tiles, so it takes as many frames at once as fit."""
        self._use(self._vae)
        pixels = latents[0, 0].numel() * self._pipeline.vae_scale_factor**2
        at_once = max(int(self._use.room(self._vae) / (pixels * _DECODING * self._vae.dtype.itemsize)), 1)
        chunks = (latents / self._vae.config.scaling_factor).to(self._vae.dtype).chunk(-(-len(latents) // at_once))
        return np.concatenate([as_pixels(self._vae.decode(chunk, num_frames=len(chunk)).sample) for chunk in chunks])

    @torch.no_grad()
    def denoiser(self, condition: Condition, generator: torch.Generator) -> Denoiser:
        dtype, first = self._unet.dtype, as_tensor(condition.first_frame[None], self.device)
        self._use(self._pipeline.image_encoder)
        embedding = self._pipeline._encode_image(Image.fromarray(condition.first_frame), self.device, 1, False)
        first += NOISE_AUGMENTATION * torch.randn(first.shape, generator=generator).to(self.device)
        with self._encoding():  # Unlike the latents that are sampled, these are not scaled.
            picture = self._vae.encode(first).latent_dist.mode().expand(condition.frames, -1, -1, -1)
        fps = round(float(np.clip(condition.fps, *self.traits.fps)))
        settings = torch.tensor([[fps - 1, MOTION_BUCKET, NOISE_AUGMENTATION]], dtype=dtype, device=self.device)
        guidance = torch.linspace(*GUIDANCE, condition.frames, device=self.device)[:, None, None, None]

        @torch.no_grad()
        def denoise(latents: torch.Tensor, level: float) -> torch.Tensor:
            self._use(self._unet)
            spread = float(np.hypot(level, 1 - level))
            scaled, timestep = latents / spread, torch.tensor(np.log(level / (1 - level)) / 4, dtype=torch.float32)

            def velocity(given: int) -> torch.Tensor:
                stacked = torch.cat([scaled, given * picture], 1)[None].to(dtype)
                return self._unet(stacked, timestep.to(self.device), given * embedding, settings).sample[0].float()

            blind = velocity(0)  # One after the other, which halves the memory.
            return ((1 - level) * scaled - level * torch.lerp(blind, velocity(1), guidance)) / spread

        return denoise

    @contextmanager
    def _encoding(self) -> Iterator[None]:
        """The encoder overflows in half precision."""
        self._use(self._vae)
        dtype = self._vae.dtype
        try:
            self._vae.float()
            yield
        finally:
            self._vae.type(dtype)
