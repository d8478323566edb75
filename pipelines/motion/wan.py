"""Wan 2.2 TI2V-5B as a backbone."""

from pathlib import Path
from typing import Any

import torch
from diffusers.pipelines.wan.pipeline_wan_i2v import WanImageToVideoPipeline
from diffusers.schedulers.scheduling_flow_match_euler_discrete import FlowMatchEulerDiscreteScheduler

from pipelines.arrays import Pixels
from pipelines.errors import InputError
from pipelines.motion.adapting import as_pixels, as_tensor, best_device, pipeline_in
from pipelines.motion.backbone import Condition, Denoiser, Traits
from pipelines.motion.memory import Offloader
from pipelines.motion.weights import GB

SHIFT = 5.0
GUIDANCE = 5.0
FIXED_CAMERA = "The camera is fixed on a tripod."
UNWANTED = "camera shake, zoom, a cut, a frozen picture, blur, overexposure, subtitles, deformed or doubled objects"

_PROMPT_TOKENS = 512  # as in its pipeline's call; `encode_prompt` alone has another default
_TRANSFORMER_WORK, _TEXT_WORK, _TILED_WORK = 6 * GB, 1 * GB, 6.5 * GB
_UNTILED = 22_000  # bytes for each pixel of a frame


def load(traits: Traits, folder: Path) -> "Wan":
    pipeline = pipeline_in(folder, WanImageToVideoPipeline, traits, {"vae": torch.float32, "default": torch.bfloat16})
    if not pipeline.config.expand_timesteps:
        raise InputError(f"{folder}: this is another of the Wan models; give {traits.title}, or one tuned from it")
    return Wan(traits, pipeline, best_device())


class Wan:
    def __init__(self, traits: Traits, pipeline: Any, device: torch.device) -> None:
        self.traits, self.device, self._pipeline = traits, device, pipeline
        self._vae, self._transformer = pipeline.vae, pipeline.transformer
        self._mean, self._deviation = (
            torch.tensor(values, device=device)[:, None, None]
            for values in (self._vae.config.latents_mean, self._vae.config.latents_std)
        )
        work = {self._transformer: _TRANSFORMER_WORK, pipeline.text_encoder: _TEXT_WORK, self._vae: _TILED_WORK}
        self._use = Offloader(work, device)
        self._prompt: str | None = None
        self._texts: list[torch.Tensor] = []

    def levels(self, steps: int) -> list[float]:
        """Euler's. Its own scheduler, UniPC, rebuilds each step from earlier ones, and so would undo a hold."""
        scheduler = FlowMatchEulerDiscreteScheduler(shift=SHIFT)
        scheduler.set_timesteps(steps)
        return scheduler.sigmas[:-1].tolist()

    @torch.no_grad()
    def encode(self, video: Pixels) -> torch.Tensor:
        self._use_vae(video[0, ..., 0].size)
        latents = self._vae.encode(as_tensor(video, self.device).transpose(0, 1)[None]).latent_dist.mode()
        return (latents[0].transpose(0, 1) - self._mean) / self._deviation

    @torch.no_grad()
    def decode(self, latents: torch.Tensor) -> Pixels:
        self._use_vae(latents[0, 0].numel() * self._vae.config.scale_factor_spatial**2)
        video = self._vae.decode((latents * self._deviation + self._mean).transpose(0, 1)[None]).sample
        return as_pixels(video[0].transpose(0, 1))

    def denoiser(self, condition: Condition, generator: torch.Generator) -> Denoiser:  # noqa: ARG002
        texts, first = self._read(f"{condition.prompt} {FIXED_CAMERA}"), self.encode(condition.first_frame[None])
        _, patch_rows, patch_columns = self._transformer.config.patch_size

        @torch.no_grad()
        def denoise(latents: torch.Tensor, level: float) -> torch.Tensor:
            """The first frame is given clean, and its tokens are told so by a timestep of 0."""
            self._use(self._transformer)
            given = torch.cat([first, latents[1:]]).transpose(0, 1)[None].to(self._transformer.dtype)
            timesteps = torch.full_like(latents[:, 0, ::patch_rows, ::patch_columns], 1000 * level)
            timesteps[0] = 0
            wanted, unwanted = (
                self._transformer(given, timesteps.reshape(1, -1), text).sample[0].transpose(0, 1).float()
                for text in texts
            )
            return torch.cat([first, (latents - level * torch.lerp(unwanted, wanted, GUIDANCE))[1:]])

        return denoise

    @torch.no_grad()
    def _read(self, prompt: str) -> list[torch.Tensor]:
        """The prompt's embedding and `UNWANTED`'s. They are kept, since the text encoder is slow to move."""
        if prompt != self._prompt:
            self._use(self._pipeline.text_encoder)
            texts = self._pipeline.encode_prompt(
                prompt, UNWANTED, max_sequence_length=_PROMPT_TOKENS, device=self.device
            )
            self._prompt, self._texts = prompt, [text.to(self._transformer.dtype) for text in texts]
        return self._texts

    def _use_vae(self, pixels: int) -> None:
        self._use(self._vae)
        if _TILED_WORK + pixels * _UNTILED > self._use.room(self._vae):
            self._vae.enable_tiling()
        else:
            self._vae.disable_tiling()
