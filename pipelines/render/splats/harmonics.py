"""Real spherical harmonics of any degree, with the order and signs that 3D Gaussian splatting uses."""

import math

import numpy as np

from pipelines.arrays import Floats


def harmonics(directions: Floats, count: int) -> Floats:
    """(n, count) from degree 1 on, at (n, 3) unit vectors."""
    degree = math.isqrt(count + 1) - 1
    x, y, z = np.ascontiguousarray(directions.T, np.float32)
    values = np.empty((count + 1, len(z)), np.float32)
    cosine, sine = np.ones_like(z), np.zeros_like(z)  # of (x + iy) to the order's power
    for order in range(degree + 1):
        before, legendre = np.zeros_like(z), np.full_like(z, (-1) ** order * math.prod(range(1, 2 * order, 2)))
        for band in range(order, degree + 1):
            norm = (2 * band + 1) / (4 * math.pi) * math.factorial(band - order) / math.factorial(band + order)
            scaled = math.sqrt(norm * (2 if order else 1)) * legendre
            values[band * (band + 1) - order] = scaled * sine
            values[band * (band + 1) + order] = scaled * cosine
            before, legendre = legendre, ((2 * band + 1) * z * legendre - (band + order) * before) / (band - order + 1)
        cosine, sine = x * cosine - y * sine, x * sine + y * cosine
    return np.ascontiguousarray(values[1:].T)
