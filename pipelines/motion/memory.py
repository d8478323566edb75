"""Fitting a model's parts into the memory that is free, and advice where they do not fit."""

import gc
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

import psutil  # type: ignore[import-untyped]
import torch

from pipelines.errors import JostleError
from pipelines.motion.backbone import Traits, unload

Place = Literal["stay", "visit", "stream"]
"""A part is on the GPU always, or while it is in use, or one layer at a time."""

_HEADROOM = 1.2  # The allocator wastes some, and convolutions want room of their own.


def free_bytes(device: torch.device) -> float:
    if device.type == "cpu":
        return psutil.virtual_memory().available
    gc.collect()
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


def places(weights: Sequence[float], work: Sequence[float], free: float) -> list[Place]:
    """The fastest that fits, given the bytes of each part's weights and those that it needs while it runs."""
    if sum(weights) + _HEADROOM * max(work) <= free:
        return ["stay"] * len(weights)
    return ["visit" if own + _HEADROOM * more <= free else "stream" for own, more in zip(weights, work, strict=True)]


class Offloader:
    """Call it with a part before using that part.

    Diffusers' own offloading expects the parts in one order, once each. Takes and distillation go back and forth.
    """

    def __init__(self, work: Mapping[torch.nn.Module, float], device: torch.device) -> None:
        """`work` has the least bytes that each part needs while it runs."""
        self._device = device
        self._visitor: torch.nn.Module | None = None
        self._weights = {part: sum(values.nbytes for values in part.parameters()) for part in work}
        self._free = free_bytes(device)
        chosen = places(list(self._weights.values()), list(work.values()), self._free)
        self.places = dict(zip(work, chosen, strict=True)) if device.type != "cpu" else {}
        for part, place in self.places.items():
            if place == "stay":
                part.to(device)
            elif place == "stream":
                stream(part, device)

    def __call__(self, part: torch.nn.Module) -> None:
        if part is not self._visitor:
            if self._visitor is not None:
                self._visitor.to("cpu")
            self._visitor = part if self.places.get(part) == "visit" else None
            if self._visitor is not None:
                part.to(self._device)

    def room(self, part: torch.nn.Module) -> float:
        """The bytes that a part may use while it runs."""
        taken = {"stay": sum(self._weights.values()), "visit": self._weights[part]}.get(self.places.get(part, ""), 0)
        return (self._free - taken) / _HEADROOM


def stream(part: torch.nn.Module, device: torch.device) -> None:
    from accelerate import cpu_offload

    cpu_offload(part, device, offload_buffers=any(True for _ in part.parameters(recurse=False)))


@contextmanager
def advice_on_memory(traits: Traits) -> Iterator[None]:
    """Running out of memory in the block lets go of the model, so that the next try measures what is free afresh."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only the GPU's allocator has a class of its own for this.
        worded = any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator", "_ALLOC_FAILED"))
        if not (isinstance(error, MemoryError | torch.OutOfMemoryError) or worded):
            raise
        traceback.clear_frames(error.__traceback__)
        unload()
        smaller = 'lower motion.resolution (such as "motion": {"resolution": 0.6}), ' if traits.general else ""
        raise JostleError(
            f"{traits.title} ran out of memory, and the scene is unchanged; close other programs that use much of it, "
            f"{smaller}shorten the scene, or choose a smaller motion.backbone or the physics engine"
        ) from None
