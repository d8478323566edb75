"""What a host grants this program. Nothing here imports a numerical library, since those count cores as they load."""

import os

ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in {"1", "t", "true"}
"""A Space where torch claims to have a GPU, which is there only during calls through `spaces.GPU`."""

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",
    "TI_CPU_MAX_NUM_THREADS",
)


def keep_to_granted_cores() -> None:
    """A container sees all of its host's cores, and a thread for each would spend its share of time on waiting."""
    if (cores := os.environ.get("CPU_CORES", "")).isdecimal():
        for name in _THREAD_COUNTS:
            os.environ.setdefault(name, cores)
