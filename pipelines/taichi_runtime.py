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
from taichi.lang.ast.ast_transformer_utils import ASTTransformerContext

from pipelines.cache import cache_folder
from pipelines.machine import ZERO_GPU

__all__ = ["ON_GPU", "read", "start", "ti", "to_device", "write"]


def _place_in_source(context: Any, node: Any) -> str:
    return f'File "{context.file}", line {node.lineno + context.lineno_offset}, in {context.func.func.__name__}\n'


# Taichi typesets an excerpt for every expression in case it has an error, which is half of its time to read a kernel.
ASTTransformerContext.get_pos_info = _place_in_source
# Taichi frees only its arrays of scalars.
ti.VectorNdarray.__del__ = ti.MatrixNdarray.__del__ = ti.ScalarNdarray.__del__


@cache
def start() -> str:
    """Start Taichi on a CUDA GPU if there is one, else on the CPU, and return "cuda" or "cpu"."""
    threadpool_limits(1, "blas")  # Its idle threads spin, and would take a core from the kernels.
    ti.init(
        arch=ti.cpu if ZERO_GPU else [ti.cuda, ti.cpu],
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
    if table.any():  # It starts as zeros.
        write(array, table)
    return array


# Taichi's own copies unroll over a row, and take seconds to compile for long ones.
@ti.kernel  # type: ignore[untyped-decorator]
def _copy_rows(array: ti.types.ndarray(ndim=1), values: ti.types.ndarray(ndim=2), inwards: ti.i32):  # type: ignore[no-untyped-def, valid-type]  # noqa: ANN202
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            if inwards:
                array[row][column] = values[row, column]
            else:
                values[row, column] = array[row][column]


def write(array: Any, table: NDArray[Any]) -> None:
    """Overwrite an array from `to_device`."""
    if table.ndim == 1:
        array.from_numpy(table)
    else:
        _copy_rows(array, np.ascontiguousarray(table), True)


def read(array: Any) -> NDArray[np.float32]:
    """The rows of a float table from `to_device`."""
    table = np.empty((*array.shape, *array.element_shape), np.float32)
    _copy_rows(array, table, False)
    return table
