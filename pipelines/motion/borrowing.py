"""A backbone on a GPU that is only borrowed: each call waits its turn, and runs in a forked process for a stated time.

The model is loaded before any fork. Arguments and answers cross as bytes, and their tensors arrive on the other side's
device.
"""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from pipelines.arrays import Pixels
from pipelines.errors import JostleError
from pipelines.motion.backbone import Backbone, Condition, Denoiser, Traits
from pipelines.motion.cost import seconds_for
from pipelines.motion.memory import advice_on_memory

Lender = Callable[[bytes, float], Generator[bytes, None, None]]
"""Runs `Borrowed.answer` where the GPU is, given a request and the seconds that it may take."""

_Item = TypeVar("_Item")

_SPARE_SECONDS = 20  # for the weights to reach the GPU, and a clip to be encoded and decoded


def run(
    backbone: Backbone, work: Callable[..., Iterator[_Item]], *arguments: object, steps: float = 0
) -> Iterator[_Item]:
    """`work(backbone, *arguments)`, in one turn if the GPU is borrowed. `steps` is its cost, on the longest clip."""
    return backbone.run(work, arguments, steps) if isinstance(backbone, Borrowed) else work(backbone, *arguments)


@dataclass(frozen=True)
class Borrowed:
    """Each method takes a turn of its own, so `run` is the way to sample."""

    model: Backbone
    lender: Lender

    @property
    def traits(self) -> Traits:
        return self.model.traits

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    def levels(self, steps: int) -> list[float]:
        return self.model.levels(steps)

    def encode(self, video: Pixels) -> torch.Tensor:
        (latents,) = self.run(_encode, (video,), 0)
        return latents

    def decode(self, latents: torch.Tensor) -> Pixels:
        (video,) = self.run(_decode, (latents,), 0)
        return video

    def denoiser(self, condition: Condition, generator: torch.Generator) -> Denoiser:
        seed = int(torch.randint(2**31, (), generator=generator))

        def denoise(latents: torch.Tensor, level: float) -> torch.Tensor:
            (estimate,) = self.run(_denoise, (condition, seed, latents, level), 1)
            return estimate

        return denoise

    def run(self, work: Callable[..., Iterator[_Item]], arguments: tuple[object, ...], steps: float) -> Iterator[_Item]:
        seconds = _SPARE_SECONDS + seconds_for(steps * self.traits.operations)
        with closing(self.lender(_packed((work, arguments)), seconds)) as answers:
            for answer in answers:
                if isinstance(item := _unpacked(answer, self.device), JostleError):
                    raise item
                yield item

    def answer(self, request: bytes) -> Iterator[bytes]:
        """In the forked process. A failure goes back as an answer, since the lender keeps only an error's class."""
        try:
            with advice_on_memory(self.traits):
                work, arguments = _unpacked(request, self.model.device)
                yield from map(_packed, work(self.model, *arguments))
        except JostleError as error:
            yield _packed(error)


def _encode(model: Backbone, video: Pixels) -> Iterator[torch.Tensor]:
    yield model.encode(video)


def _decode(model: Backbone, latents: torch.Tensor) -> Iterator[Pixels]:
    yield model.decode(latents)


def _denoise(
    model: Backbone, condition: Condition, seed: int, latents: torch.Tensor, level: float
) -> Iterator[torch.Tensor]:
    yield model.denoiser(condition, torch.Generator().manual_seed(seed))(latents, level)


def _packed(value: object) -> bytes:
    """Plain pickling between processes would share a tensor's memory, which the side without a GPU cannot open."""
    torch.save(value, file := io.BytesIO(), pickle_protocol=5)
    return file.getvalue()


def _unpacked(content: bytes, device: torch.device) -> Any:
    return torch.load(io.BytesIO(content), map_location=str(device), weights_only=False)  # From our own process.
