"""How long sampling will take, told before a model is loaded."""

import time
from functools import cache

from pipelines.machine import ZERO_GPU
from pipelines.motion.consent import Question, ask

PATIENCE = 3600
"""Seconds. A longer run is asked about."""

_TRIFLE = 1e12  # operations that no computer needs long for
_EFFICIENCY = 0.6  # of a network, against a plain matrix product
_ZERO_GPU_RATE = 4e14  # Assumed for the 60 multiprocessors of an H200 in whose seconds `spaces` counts.


def seconds_for(operations: float) -> float:
    return operations / (_EFFICIENCY * _operations_per_second())


def ask_if_long(operations: float, title: str) -> None:
    if operations > _TRIFLE and (seconds := seconds_for(operations)) > PATIENCE:
        hours = seconds / 3600
        length = (
            f"{hours:.1f} hours" if hours < 10 else f"{hours:.0f} hours" if hours < 72 else f"{hours / 24:.0f} days"
        )
        text = f"{title} will take roughly {length} here (fewer motion.seeds, motion.steps or frames take less)"
        ask(Question("time", seconds, text))


@cache
def _operations_per_second() -> float:
    if ZERO_GPU:
        return _ZERO_GPU_RATE
    import torch

    side, device, dtype = (4096, "cuda", torch.float16) if torch.cuda.is_available() else (768, "cpu", torch.float32)
    matrix = torch.rand(side, side, device=device, dtype=dtype)
    times = []
    for _ in range(5):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # Reading a number waits for the GPU.
        times.append(time.perf_counter() - began)
    return 2 * side**3 / min(times)
