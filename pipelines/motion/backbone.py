"""What the sampler and score distillation need of a video model, and the one place where one is chosen and loaded.

Noise is measured alike for every model. At a `level` from 0 to 1, latents are (1 - level) clean + level noise. That is
flow matching's own form. A model with EDM's noise converts, with σ = level / (1 - level).
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pipelines.arrays import Floats, Pixels
from pipelines.errors import InputError
from pipelines.events import Progress
from pipelines.machine import ZERO_GPU
from pipelines.motion.cost import PATIENCE, seconds_for
from pipelines.motion.weights import GB, Weights
from pipelines.scene.fields import unknown

if TYPE_CHECKING:
    import torch

    from pipelines.motion.borrowing import Borrowed

Denoiser = Callable[["torch.Tensor", float], "torch.Tensor"]
"""From noisy latents and their level, above 0, to the model's estimate of the clean ones."""


@dataclass(frozen=True)
class Traits:
    """What is known of a model before it is loaded."""

    name: str
    title: str
    sizes: tuple[tuple[int, int], ...]
    """The widths and heights that it was trained on."""
    multiple: int
    """Any other size has sides that are multiples of this."""
    frames: range
    """The lengths that a clip may have."""
    fps: tuple[float, float]
    """The least and the most frames of its own that pass for a second."""
    frames_per_latent: int
    """The first frame has a latent frame to itself. After it, this many share one."""
    steps: int
    seeds: int
    refine_levels: tuple[float, float]
    """Where Refine starts from the noised draft, and where it lets go of the objects."""
    operations: float
    """Floating-point operations in one step on its longest clip."""
    general: bool = True
    """It knows any photo, and at any zoom. Otherwise it is always shown the whole picture, at one of its `sizes`."""
    weights: Weights | None = None
    """None if they ship with Jostle."""


@dataclass(frozen=True, eq=False)
class Condition:
    """What a clip is to show. Places are in the pixels of `first_frame`. A model ignores what it cannot use."""

    first_frame: Pixels
    frames: int
    fps: float
    prompt: str = ""
    places: Floats | None = None
    """(objects, 2) where each is in the first frame; NaN if it is not seen."""
    tracks: Floats | None = None
    """(objects, frames, 2) where each should go; NaN where it is not seen, or is free to go anywhere."""
    box: tuple[float, float, float, float] | None = None
    """[x0, y0, x1, y1] of what may change."""
    scenery: Pixels | None = None
    """`first_frame` without the objects that move."""


class Backbone(Protocol):
    """Latents are float32 (latent frames, channels, rows, columns) on `device`, and carry no gradient."""

    @property
    def traits(self) -> Traits: ...

    @property
    def device(self) -> torch.device: ...

    def levels(self, steps: int) -> list[float]:
        """The falling level before each step of its own schedule. The last step ends at 0."""

    def encode(self, video: Pixels) -> torch.Tensor:
        """From (frames, height, width, 3) sRGB. The same video always gives the same latents."""

    def decode(self, latents: torch.Tensor) -> Pixels: ...

    def denoiser(self, condition: Condition, generator: torch.Generator) -> Denoiser:
        """With its guidance. Whatever is random in the conditioning comes from `generator`, which is on the CPU."""


def noised(clean: torch.Tensor, noise: torch.Tensor, level: float) -> torch.Tensor:
    return (1 - level) * clean + level * noise


def weight(level: float) -> float:
    """Score distillation's gradient is this times (clean - estimate).

    That equals w(t) (estimated noise - noise) with the usual w(t), the noise's share of the variance.
    """
    return level * (1 - level) / (level**2 + (1 - level) ** 2)


# Time-to-Move's published steps come to these levels on both models' schedules.
_TIME_TO_MOVE = 0.987, 0.968

MODELS = {
    traits.name: traits
    for traits in (
        Traits(
            name="wan",
            title="Wan 2.2 TI2V-5B",
            sizes=((1280, 704), (704, 1280)),
            multiple=32,
            frames=range(17, 122, 4),
            fps=(20, 24),
            frames_per_latent=4,
            steps=50,
            seeds=2,
            refine_levels=_TIME_TO_MOVE,
            operations=1.0e15,
            weights=Weights(
                "Wan-AI/Wan2.2-TI2V-5B-Diffusers",
                parts=("transformer", "text_encoder", "vae"),
                download_bytes=34.2 * GB,
                loaded_bytes=24.2 * GB,
                licence="Apache-2.0",
            ),
        ),
        Traits(
            name="svd",
            title="Stable Video Diffusion XT",
            sizes=((1024, 576),),
            multiple=64,
            frames=range(25, 26),
            fps=(6, 30),
            frames_per_latent=1,
            steps=25,
            seeds=3,
            refine_levels=_TIME_TO_MOVE,
            operations=1.6e14,
            weights=Weights(
                "stabilityai/stable-video-diffusion-img2vid-xt",
                parts=("unet", "image_encoder", "vae"),
                download_bytes=4.5 * GB,
                loaded_bytes=4.5 * GB,
                licence="Stability AI's own, which restricts use",
                variant="fp16",
            ),
        ),
        Traits(
            name="intragen",
            title="Jostle's small InTraGen model",
            sizes=((128, 128),),
            multiple=8,
            frames=range(2, 65),
            fps=(12, 16),
            frames_per_latent=1,
            steps=2,
            seeds=3,
            refine_levels=(0.75, 0.5),
            operations=7e10,
            general=False,
        ),
    )
}
"""Best first. The module of each one's name, beside this one, has `load(traits, folder) -> Backbone`."""

resident: dict[str, Borrowed] = {}
"""On ZeroGPU, the large model that was loaded at the start, by name. No other can be loaded there."""


def choose(name: str | None = None) -> Traits:
    """The model of this name. By default on a GPU, the best that is on disk, else Wan; without one, our own."""
    if name is None:
        name = next(_on_disk(), "wan") if has_gpu() else "intragen"
    if name not in MODELS:
        raise InputError(f"motion.backbone: {unknown('backbone', name, MODELS)}")
    return MODELS[name]


def can_run() -> bool:
    """Whether a general video model can run here without asking anything. Without one on disk, torch is not needed."""
    if not (any(_on_disk()) and has_gpu()):
        return False
    traits = choose()
    return seconds_for(traits.operations * traits.steps * traits.seeds) <= PATIENCE


def has_gpu() -> bool:
    import torch

    return bool(resident) if ZERO_GPU else torch.cuda.is_available()


def fetch(traits: Traits) -> Generator[Progress, None, None]:
    """Ask for the weights and download them, unless they are on disk. Closing this stops the download."""
    if traits.weights and not ZERO_GPU:
        yield from traits.weights.fetch(_source(traits), traits.title)
    elif traits.weights and traits.name not in resident:
        offered = " or ".join([*resident, "intragen"])
        raise InputError(f"motion.backbone: this Space has not loaded {traits.title}; choose {offered}")


def load(name: str | None = None) -> Backbone:
    """The model that `choose` gives, fetched if need be. It stays loaded until another is."""
    traits = choose(name)
    for _ in fetch(traits):
        pass
    return resident.get(traits.name) or _loaded(traits, traits.weights and traits.weights.folder(_source(traits)))


def load_weights(traits: Traits) -> Backbone:
    """A large model that is to be `resident`, fetched if need be."""
    assert traits.weights
    for _ in traits.weights.fetch(_source(traits), traits.title):
        pass
    return _loaded(traits, traits.weights.folder(_source(traits)))


def unload() -> None:
    _loaded.cache_clear()


@lru_cache(maxsize=1)
def _loaded(traits: Traits, folder: Path | None) -> Backbone:
    unload()  # Two would not fit.
    return import_module(f"pipelines.motion.{traits.name}").load(traits, folder)


def _source(traits: Traits) -> str:
    """A hub name or a folder: `JOSTLE_WAN`, `JOSTLE_SVD`, or the model's own repository."""
    assert traits.weights
    return os.environ.get(f"JOSTLE_{traits.name.upper()}") or traits.weights.repository


def _on_disk() -> Iterator[str]:
    for name, traits in MODELS.items():
        # ZeroGPU deletes a model's files once it has packed their tensors.
        if name in resident if ZERO_GPU else traits.weights and traits.weights.folder(_source(traits)):
            yield name
