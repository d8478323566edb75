"""A whole model: the VAE, the text encoder and the transformer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipelines.arrays import Pixels
from pipelines.intragen.architecture import PATCH, Architecture
from pipelines.intragen.briefs import Brief
from pipelines.intragen.control import GUIDES
from pipelines.intragen.text import TextEncoder
from pipelines.intragen.transformer import Conditions, Transformer
from pipelines.intragen.vae import PretrainedVae, SmallVae, Vae, from_pixels
from pipelines.intragen.worlds import Worlds


class Model:
    def __init__(self, shape: Architecture, device: torch.device) -> None:
        """With untrained weights, and the size cut down to whole tokens."""
        self.device, self.worlds = device, Worlds.none()
        self.vae: Vae = (SmallVae() if shape.vae == "small" else PretrainedVae(shape.vae)).to(device)
        self.text = TextEncoder(shape.text_encoder, device)
        self.token_pixels = PATCH * self.vae.stride
        self.shape = shape.model_copy(update={"size": tuple(side - side % self.token_pixels for side in shape.size)})
        self.transformer = Transformer(
            self.shape, channels=self.vae.channels, stride=self.vae.stride, text_width=self.text.width
        ).to(device)

    @torch.no_grad()
    def encode(self, pixels: Pixels) -> Tensor:
        """(..., h, w, 3) as (..., channels, rows, columns)."""
        return self.vae.encode(from_pixels(pixels).to(self.device))

    @torch.no_grad()
    def conditions(self, briefs: Sequence[Brief]) -> Conditions:
        """The briefs must agree in their windows' size and their number of frames."""
        frames, height, width = briefs[0].nearness.shape
        cells = height // self.vae.stride, width // self.vae.stride
        nothing = torch.zeros(frames, self.vae.channels, *cells, device=self.device)

        def latents(videos: list[Pixels | None], blank: int | None = None) -> Tensor:
            zero = 0 if blank is None else self.encode(np.full((1, height, width, 3), blank, np.uint8))
            return torch.stack([nothing if v is None else (self.encode(v) - zero).expand_as(nothing) for v in videos])

        guides = [
            nothing.new_zeros(frames, GUIDES, *cells)
            if brief.guides is None
            else functional.avg_pool2d(self._tensor(brief.guides).movedim(-1, 1), self.vae.stride)
            for brief in briefs
        ]
        return Conditions(
            *self.text([brief.prompt for brief in briefs]),
            pose=latents([brief.pose for brief in briefs], blank=255),
            ids=latents([brief.ids for brief in briefs], blank=0),
            scenery=latents([brief.scenery for brief in briefs]),
            carried=latents([brief.carried for brief in briefs]),
            guides=torch.stack(guides),
            frames=self._tensor([brief.frames for brief in briefs]),
            moments=self._tensor([brief.moments for brief in briefs]),
            corners=torch.tensor([(brief.window.top, brief.window.left) for brief in briefs]) // self.token_pixels,
        )

    def _tensor(self, numbers: Any) -> Tensor:
        return torch.as_tensor(np.asarray(numbers), dtype=torch.float32, device=self.device)
