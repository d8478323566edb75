"""The block that every solver is timed on. It needs only NumPy, since the peer's environment imports it too."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

CELL = 1 / 64
PARTICLES_ACROSS = 40
SIDE = PARTICLES_ACROSS * CELL / 2
DROP = 3 * CELL
DENSITY, YOUNGS_MODULUS, POISSON_RATIO = 1000.0, 2e4, 0.3
FRICTION = 0.58
"""Within the sand. The floor has none."""
KINDS = ("elastic", "sand")
SUBSTEP = 2e-4
SUBSTEPS_PER_CALL = 60
CALLS = 25
FALLING_CALLS = 8
"""The block lands after these. They compile the kernels, and are not timed."""


def measure(advance: Callable[[], int], particles: Callable[[], np.ndarray], calls: int = CALLS) -> dict[str, Any]:
    """Drop the block on a slippery floor and time it while it squashes and springs back, or spreads.

    `advance` simulates one call's time and returns its substeps; `particles` gives (n, 3) places with z up.
    """
    start = particles()
    seconds, substeps, shapes = 0.0, 0, []
    for call in range(calls):
        began = time.perf_counter()
        taken = advance()
        if call >= FALLING_CALLS:
            seconds, substeps = seconds + time.perf_counter() - began, substeps + taken
        now = particles()
        size = now.std(0) * np.sqrt(12)  # the sides of a box with the same spread
        shapes.append({"fallen_m": start[:, 2].mean() - now[:, 2].mean(), "height_m": size[2], "width_m": size[0]})
    flattest = min(shapes, key=lambda shape: shape["height_m"])
    return {
        "rate": len(start) * substeps / seconds,
        "particles": len(start),
        "substeps": substeps,
        "seconds": seconds,
        "flattest": {name: float(value) for name, value in flattest.items()},
        "end": {name: float(value) for name, value in shapes[-1].items()},
    }
