"""Fitting the small VAE to a data set, before the transformer sees it."""

import numpy as np
import torch

from pipelines.arrays import Pixels
from pipelines.datasets import Dataset
from pipelines.intragen.training.recipe import Recipe
from pipelines.intragen.vae import SmallVae, from_pixels

_PICTURES = 400
_BATCH = 24
_CROP = 32
_POSTERIOR = 0.02
"""The deviation of the latents round the encoder's mean, which teaches the decoder to ignore small errors."""


def fit_vae(vae: SmallVae, data: Dataset, recipe: Recipe) -> None:
    random, device = np.random.default_rng(recipe.seed), vae.encoder.weight.device
    side = min(_CROP, *(side - side % vae.stride for side in data.size))
    crops: list[Pixels] = []
    for index in random.integers(len(data) - recipe.held_out, size=_PICTURES):
        sample, frame = data[int(index)], int(random.integers(data.frames))
        picture, objects = sample.video([frame])[0], sample.points[sample.visible[:, frame], frame]
        for centre in [*random.permutation(objects)[:3], *random.random((3, 2)) * data.size]:
            corner = np.clip(centre - side * random.uniform(0.2, 0.8, 2), 0, np.subtract(data.size, side))
            x, y = corner.astype(int)
            # Shuffled channels, so that no hue is favoured: the control maps pass through it too.
            crops.append(picture[y : y + side, x : x + side, random.permutation(3) if len(crops) % 2 else range(3)])
    pictures = from_pixels(np.stack(crops)).to(device)
    vae.solve(pictures)

    optimizer = torch.optim.AdamW(vae.detail.parameters(), 0.004, weight_decay=0)
    cooling = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, recipe.vae_steps)
    for _ in range(recipe.vae_steps):
        batch = pictures[random.integers(len(pictures), size=_BATCH)]
        latents = vae.encode(batch)
        error = vae.decode(latents + _POSTERIOR * torch.randn_like(latents)) - batch
        (error.square() + 1e-3).sqrt().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        cooling.step()
