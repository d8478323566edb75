"""Which kernels are worth Taichi's own optimiser."""

from collections.abc import Callable
from functools import wraps

from pipelines.taichi_runtime import ti


def long_kernel(function: Callable[..., None]) -> Callable[..., None]:
    """As `ti.kernel`, but optimised by LLVM alone. Taichi's passes take time that grows faster than a kernel does."""
    kernel = ti.kernel(function)

    @wraps(function)
    def launch(*args: object) -> None:
        settings = ti.lang.impl.current_cfg()
        before, settings.advanced_optimization = settings.advanced_optimization, False
        try:
            kernel(*args)
        finally:
            settings.advanced_optimization = before

    return launch
