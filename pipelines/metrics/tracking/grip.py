"""Following one point of an object by the patch around it, as that shifts, turns and changes size.

Places are complex numbers here, x + iy, so that one multiplication turns and scales.
"""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.metrics.tracking.blobs import Raster, without_holes

_HALF = 14
"""A patch has this many cells on each side of its middle one."""
_CELLS = (np.arange(-_HALF, _HALF + 1) + 1j * np.arange(-_HALF, _HALF + 1)[:, None]).astype(np.complex64)
_RADII = (0.022, 0.032, 0.045, 0.065, 0.09)
"""Of the diagonal: the patches that are tried, smallest first, where the object's outline is not known."""
_ENOUGH_TEXTURE = 12.0
"""Squared levels per cell, in the direction that has least."""
_LOST, _FOUND, _SURE = 0.45, 0.62, 0.9
"""Shares of the usual likeness."""


@dataclass(frozen=True)
class Pose:
    centre: complex
    cell: complex
    """One cell's step along the patch's x, in pixels."""


class Pyramid:
    """A frame, from which patches of any size are cut without aliasing."""

    def __init__(self, frame: Raster) -> None:
        self._levels = [cv2.GaussianBlur(frame, (3, 3), 0)]
        self.diagonal = float(np.hypot(*frame.shape[:2]))
        self.size = frame.shape[1], frame.shape[0]

    def cut(self, pose: Pose, half: int = _HALF) -> Floats:
        level = int(np.clip(np.log2(abs(pose.cell)) + 0.5, 0, 4))
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        return _cut(self._levels[level], Pose(pose.centre / 2**level, pose.cell / 2**level), half)

    def shows(self, pose: Pose) -> Floats:
        """Which cells of the patch lie in the picture."""
        places = pose.centre + pose.cell * _CELLS
        return (places.real >= 0) & (places.imag >= 0) & (places.real < self.size[0]) & (places.imag < self.size[1])


class Grip:
    def __init__(self, frame: Pyramid, point: complex, pose: Pose, weights: Floats) -> None:
        self._pose, self._offset = pose, (point - pose.centre) / pose.cell
        self._velocity, self._spin, self._unseen = 0j, 0.0, 0
        self._patch, self._weights = frame.cut(pose), (weights * frame.shows(pose) + 1e-6).astype(np.float32)
        self._usual, self._from_outline = 0.85, 0j
        mean = np.average(self._patch, axis=(0, 1), weights=self._weights)
        deviation = np.sqrt(np.average(((self._patch - mean) ** 2).mean(axis=2), weights=self._weights))
        self._tolerance = float(np.clip(0.5 * deviation, 7, 22))
        self.radius = abs(pose.cell) * _HALF

    @classmethod
    def on_shape(cls, frame: Pyramid, point: complex, pixels: Floats) -> Self:
        """On an object that covers these (n, 2) pixels. Of a large one, only the part around the point is used."""
        shape = np.zeros(frame.size[::-1], np.uint8)
        shape[pixels[:, 1].astype(int), pixels[:, 0].astype(int)] = 1
        places = pixels[:, 0] + 1j * pixels[:, 1]
        centre, largest = complex(places.mean()), _RADII[-1] * frame.diagonal
        radius = float(np.quantile(abs(places - centre), 0.98)) + 2
        pose = Pose(point, largest / _HALF) if radius > largest else Pose(centre, radius / _HALF)
        weights: Raster = cv2.GaussianBlur(_cut(without_holes(shape), pose, _HALF), (3, 3), 0)
        grip = cls(frame, point, pose, weights)
        grip._from_outline = (pose.centre - centre) / pose.cell
        return grip

    @classmethod
    def around(cls, frame: Pyramid, point: complex) -> Self:
        """On the smallest patch that has texture enough."""
        weights = np.exp(-2 * abs(_CELLS / _HALF) ** 2) * (abs(_CELLS) <= _HALF)
        for share in _RADII:
            pose = Pose(point, share * frame.diagonal / _HALF)
            slopes = np.array(np.gradient(frame.cut(pose), axis=(0, 1))).reshape(2, -1)
            if np.linalg.eigvalsh(slopes * weights.repeat(3) @ slopes.T)[0] > _ENOUGH_TEXTURE * 3 * weights.sum():
                break
        return cls(frame, point, pose, weights)

    def follow(self, frame: Pyramid, hint: complex | None = None) -> complex | None:
        """The point in the next frame, or None if it is not seen.

        `hint` is where the object's outline was seen to be centred. It counts unless the patch fits better elsewhere.
        """
        expected = Pose(self._pose.centre + self._velocity, self._pose.cell * np.exp(1j * self._spin))
        pose, likeness = self._align(frame, expected)
        if (
            hint is not None
            and abs((hinted := hint + expected.cell * self._from_outline) - pose.centre) > 0.2 * self.radius
        ):
            other, other_likeness = self._align(frame, replace(expected, centre=hinted))
            if abs(other.centre - hinted) > 0.4 * self.radius:  # It slid off, as on a ball that rolls.
                other = replace(expected, centre=hinted)
            if other_likeness > likeness - 0.05 or likeness < _FOUND * self._usual:
                pose, likeness = other, other_likeness
            else:
                hint = None
        if hint is None and likeness < _SURE * self._usual:
            reach = frame.diagonal * min(0.07 + 0.02 * self._unseen, 0.6)
            for start in self._search(frame, expected, reach):
                other, other_likeness = self._align(frame, start)
                jump = abs(other.centre - expected.centre) / reach
                if other_likeness > max(likeness, _LOST * self._usual) + 0.03 + 0.25 * jump:
                    pose, likeness = other, other_likeness
        if hint is None and likeness < (_FOUND if self._unseen else _LOST) * self._usual:
            self._unseen, self._spin = self._unseen + 1, 0.0
            self._pose = replace(self._pose, centre=complex(*np.clip(_xy(expected.centre), 0, frame.size)))
            return None
        if not self._unseen:
            self._velocity += 0.7 * (pose.centre - self._pose.centre - self._velocity)
            self._spin += 0.5 * (0.9 * float(np.angle(pose.cell / self._pose.cell)) - self._spin)
        self._pose, self._unseen = pose, 0
        self._learn(frame, likeness)
        return self._point

    @property
    def _point(self) -> complex:
        return self._pose.centre + self._pose.cell * self._offset

    def _agreement(self, residual: Floats) -> Floats:
        """From 1 for a cell that is as remembered, to 0."""
        return 1 / (1 + (np.einsum("ijk,ijk->ij", residual, residual) / (3 * self._tolerance**2)) ** 2)

    def _align(self, frame: Pyramid, pose: Pose) -> tuple[Pose, float]:
        """Gauss-Newton steps in which cells that disagree, being hidden or background, count for little."""
        down, across = (slope.reshape(-1) for slope in np.gradient(self._patch, axis=(0, 1)))
        x, y = _CELLS.real.repeat(3) / _HALF, _CELLS.imag.repeat(3) / _HALF
        slopes = np.stack([across, down, across * x + down * y, down * x - across * y])
        weights = self._weights * frame.shows(pose)
        # Without this stiffness, noise would turn and shrink an object that has no marks on it.
        stiffness = np.diag([0.1, 0.1, 6, 1.5]) * self._weights.sum()
        moved = np.zeros(4)
        for attempt in range(12):
            residual = frame.cut(pose) - self._patch
            weighted = slopes * (weights * self._agreement(residual / max(1, 3 - attempt))).repeat(3)
            step = -np.linalg.solve(weighted @ slopes.T + stiffness, weighted @ residual.ravel() + stiffness @ moved)
            moved += step
            pose = Pose(pose.centre + pose.cell * complex(*step[:2]), pose.cell * np.exp(complex(*step[2:]) / _HALF))
            if np.abs(step).max() < 0.03:
                break
        agreeing = (weights * self._agreement(frame.cut(pose) - self._patch)).sum()
        return pose, float(agreeing / max(weights.sum(), 0.6 * self._weights.sum()))

    def _search(self, frame: Pyramid, expected: Pose, reach: float) -> list[Pose]:
        """The few places within `reach` pixels that look most like the patch."""
        cells = int(np.clip(reach / abs(expected.cell), 2, 160))
        area = frame.cut(expected, _HALF + cells)
        unlike = cv2.matchTemplate(area, self._patch, cv2.TM_SQDIFF, mask=np.sqrt(self._weights))
        y, x = np.nonzero(unlike == cv2.erode(unlike, np.ones((7, 7), np.uint8)))
        steps = (x - cells) + 1j * (y - cells)
        best = np.argsort((unlike[y, x] + 100 * self._weights.sum()) * (1 + abs(steps) / cells))[:2]
        return [replace(expected, centre=expected.centre + expected.cell * complex(step)) for step in steps[best]]

    def _learn(self, frame: Pyramid, likeness: float) -> None:
        """Slowly, so that the patch follows changes of light and shape but not what passes in front."""
        if likeness > 0.7 * self._usual:
            residual = (frame.cut(self._pose) - self._patch) * frame.shows(self._pose)[..., None]
            self._patch += 0.12 * residual * self._agreement(residual / 2)[..., None]
            self._weights *= 0.96 + 0.04 * self._agreement(residual)
            self._weights /= self._weights.max()
        self._usual += 0.08 * (likeness - self._usual)


def _xy(place: complex) -> tuple[float, float]:
    return place.real, place.imag


def _cut(picture: Raster, pose: Pose, half: int) -> Floats:
    corner = pose.centre - pose.cell * complex(half, half)
    matrix = np.column_stack([_xy(pose.cell), _xy(1j * pose.cell), _xy(corner)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    side = 2 * half + 1
    return cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE).astype(
        np.float32
    )
