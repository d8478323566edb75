"""The one place that imports and starts Taichi. Only the worker process imports this module."""

import os
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  # Loaded now, so that its BLAS is limited too.
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # Taichi otherwise reports to its makers' server.
os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "False"

import taichi as ti

from pipelines.cache import cache_folder

__all__ = ["ON_GPU", "start", "ti", "to_device"]


@cache
def start() -> str:
    """Start Taichi on a CUDA GPU if there is one, else on the CPU, and return "cuda" or "cpu"."""
    threadpool_limits(1, "blas")  # Its idle threads spin, and would take a core from the kernels.
    ti.init(
        arch=[ti.cuda, ti.cpu],
        log_level=ti.ERROR,
        unrolling_limit=0,  # no warnings about long vectors
        cfg_optimization=False,  # LLVM does as well alone, and the solver compiles several times sooner
        offline_cache_file_path=str(cache_folder() / "kernels"),
    )
    return "cuda" if ti.lang.impl.current_cfg().arch == ti.cuda else "cpu"


ON_GPU = start() != "cpu"


def to_device(table: NDArray[Any]) -> Any:
    """A float32 or int32 array in Taichi's memory. The rows of a 2D array become vectors.

    Taichi has no empty arrays, so an empty one gets a row of zeros.
    """
    if not len(table):
        table = np.zeros((1, *table.shape[1:]), table.dtype)
    element = ti.f32 if table.dtype == np.float32 else ti.i32
    array = ti.ndarray(element if table.ndim == 1 else ti.types.vector(table.shape[1], element), len(table))
    array.from_numpy(table)
    return array
