"""Closed-form matting (Levin, Lischinski and Weiss, 2008): the photo's colours say where an edge really lies."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse.linalg import cg

from pipelines.arrays import Floats, Ints, Mask

NOISE = 1e-4
"""Colour variance that is grain and not an edge, in sRGB from 0 to 1."""


def matte(colour: Floats, guess: Floats, unknown: Mask, trust: Floats | float) -> Floats:
    """Coverage that is locally a linear function of the colour, and near `guess`; outside `unknown` it is the guess.

    A `trust` in the guess of 0.01 lets the colours move an edge by many pixels, and one of 1 by about one.
    """
    padded = np.pad(unknown, 1)
    centres = cv2.dilate(padded.astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1] > 0
    # Each pixel's number, repeated past the border so that every window has nine.
    numbers = np.pad(np.arange(guess.size, dtype=np.int32).reshape(guess.shape), 1, mode="edge")
    used, windows = np.unique(sliding_window_view(numbers, (3, 3))[centres], return_inverse=True)
    laplacian = _laplacian(colour.reshape(-1, 3)[used].astype(np.float64), windows.reshape(-1, 9))

    free = unknown.ravel()[used]
    start = guess.ravel()[used].astype(np.float64)
    system = laplacian[free][:, free] + sparse.diags_array(np.broadcast_to(trust, guess.shape)[unknown])
    change, _ = cg(system, -(laplacian @ start)[free], rtol=1e-4, M=sparse.diags_array(1 / system.diagonal()))
    alpha = guess.astype(np.float32)
    alpha[unknown] += change
    return np.clip(alpha, 0, 1)


def _laplacian(colours: Floats, windows: Ints) -> sparse.csr_array:
    """The matting Laplacian of (n, 3) pixels, from (m, 9) windows of their numbers."""
    spread = colours[windows] - colours[windows].mean(axis=1, keepdims=True)  # (m, 9, 3)
    covariance = spread.mT @ spread / 9 + NOISE * np.eye(3)
    affinity = (1 + spread @ np.linalg.solve(covariance, spread.mT)) / 9  # (m, 9, 9)
    rows, columns = np.repeat(windows, 9, axis=1).ravel(), np.tile(windows, 9).ravel()
    return sparse.csr_array(((np.eye(9) - affinity).ravel(), (rows, columns)), shape=(len(colours),) * 2)
