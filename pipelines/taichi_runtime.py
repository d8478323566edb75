"""The one place that imports and starts Taichi. Only the worker process imports this module."""

import os
from functools import cache

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # Taichi otherwise reports to its makers' server.
os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "False"

import taichi as ti

from pipelines.cache import cache_folder

__all__ = ["start", "ti"]


@cache
def start() -> str:
    """Start Taichi on a CUDA GPU if there is one, else on the CPU, and return "cuda" or "cpu"."""
    ti.init(
        arch=[ti.cuda, ti.cpu],
        log_level=ti.ERROR,
        offline_cache_file_path=str(cache_folder() / "kernels"),
    )
    return "cuda" if ti.lang.impl.current_cfg().arch == ti.cuda else "cpu"
