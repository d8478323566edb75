"""The camera's drift, from corners spread over the whole picture."""

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.metrics.tracking.blobs import Raster

_CELLS = 10
"""A side. Each gives one corner at most, so that a richly textured object cannot outvote the background."""
_FEWEST_AGREEING = 22
_FAINTEST_CORNER = 2e-5
_AGREEMENT_PIXELS = 0.6


class CameraFollower:
    """Where too little of the picture has texture that moves as one, the camera is taken to stand still."""

    def __init__(self, first: Raster) -> None:
        self._corners: Raster
        self._since_key: Floats
        self._take_key(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY), np.eye(3))

    def see(self, frame: Raster) -> Floats:
        """The (3, 3) similarity from the first frame's pixel indices to this frame's."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        agreeing = self._follow_corners(grey) if len(self._corners) >= _FEWEST_AGREEING else 0
        view = self._since_key @ self._key_view
        self._age += 1
        if agreeing < 0.6 * len(self._corners) and (agreeing or self._age >= 8):
            self._take_key(grey, view)
        return view

    def _follow_corners(self, grey: Raster) -> int:
        guess = cv2.transform(self._corners, self._since_key[:2])
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._key, grey, self._corners, guess, winSize=(13, 13), maxLevel=2, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        found = status.ravel() > 0
        if found.sum() < _FEWEST_AGREEING:
            return 0
        fit, agree = cv2.estimateAffinePartial2D(
            self._corners[found], moved[found], ransacReprojThreshold=_AGREEMENT_PIXELS, maxIters=200
        )
        if fit is None or agree.sum() < _FEWEST_AGREEING:
            return 0
        self._since_key = np.vstack([fit, (0, 0, 1)])
        return int(agree.sum())

    def _take_key(self, grey: Raster, view: Floats) -> None:
        self._key, self._key_view, self._since_key, self._age = grey, view, np.eye(3), 0
        strength = cv2.cornerMinEigenVal(cv2.blur(grey, (3, 3)), 5)
        tall, wide = max(1, (grey.shape[0] - 16) // _CELLS), max(1, (grey.shape[1] - 16) // _CELLS)
        corners = []
        for top in range(8, grey.shape[0] - 7 - tall, tall):
            for left in range(8, grey.shape[1] - 7 - wide, wide):
                _, best, _, (x, y) = cv2.minMaxLoc(strength[top : top + tall, left : left + wide])
                if best > _FAINTEST_CORNER:
                    corners.append((left + x, top + y))
        self._corners = np.array(corners, np.float32).reshape(-1, 1, 2)


def travel(view: Floats, size: tuple[int, int]) -> float:
    """The farthest that this view moves a corner of the picture, in pixels."""
    corners = corners_of(size)
    return float(np.linalg.norm((view @ corners - corners)[:2], axis=0).max())


def corners_of(size: tuple[int, int]) -> Floats:
    """(3, 4) homogeneous."""
    return np.array([[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]], float)
