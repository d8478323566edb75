"""One moving thing as the tracker remembers it: where it is heading, its size, shape and colours, and its trail."""

from array import array

import numpy as np

from pipelines.arrays import Floats
from pipelines.metrics.tracking.pieces import Piece

_NOISE = np.diag([1.0, 1.0, 100.0, 100.0, 100.0])
"""Variances of x, y, red, green and blue that even one flat pixel has."""


class Mover:
    def __init__(self, piece: Piece, frame: int) -> None:
        self.place, self.velocity = piece.mean[:2].astype(float), np.zeros(2)
        self.area, self.colour, self.covariance = float(piece.area), piece.mean[2:], piece.covariance
        self.first_frame, self.last_frame, self.sightings = frame, frame, 0
        self.was_alone = False
        """Whether it has been seen clear of everything else for a while, as a mere part never is."""
        self._frames_alone = 0
        self._trail = array("f")
        self._record(piece)

    @property
    def radius(self) -> float:
        return (self.area / np.pi) ** 0.5

    @property
    def trail(self) -> Floats:
        """(sightings, 5): frame, x, y, visible area, blob."""
        return np.array(self._trail).reshape(-1, 5)

    def expected(self, frame: int) -> Floats:
        return self.place + self.velocity * (frame - self.last_frame)

    def centre_given(self, piece: Piece, frame: int) -> Floats:
        """The more of it is hidden, the farther its centre may lie from the middle of what is seen."""
        slack = 1.1 * self.radius * max(0, 0.93 - piece.area / self.area) * (self.sightings > 1)
        towards = self.expected(frame) - piece.mean[:2]
        return piece.mean[:2] + towards * min(1, slack / (np.hypot(*towards) + 1e-9))

    def strangeness(self, pixels: Floats, centre: Floats) -> Floats:
        """For (n, 5) pixels, how unlikely each is to be its own if it is at `centre`: twice a negative log density."""
        spread = self.covariance + _NOISE
        offsets, tints = pixels[:, :2] - centre, pixels[:, 2:] - self.colour
        far = (offsets @ np.linalg.inv(spread[:2, :2]) * offsets).sum(axis=1)
        odd = (tints @ np.linalg.inv(spread[2:, 2:]) * tints).sum(axis=1)
        return far + np.minimum(odd + np.linalg.slogdet(spread[2:, 2:])[1], 40)

    def see(self, piece: Piece, frame: int, *, alone: bool) -> None:
        """Its size and look are learnt only while it is `alone`, since a neighbour may hide it or lend it pixels."""
        place = self.centre_given(piece, frame)
        whole = min(1, piece.area / self.area)
        trust = 1 if self.sightings == 1 else (0.8 if alone else 0.5) * whole**2
        self.velocity += trust * ((place - self.place) / (frame - self.last_frame) - self.velocity)
        self.place, self.last_frame = place, frame
        self._frames_alone = self._frames_alone + 1 if alone else 0
        self.was_alone |= self._frames_alone >= 3
        rate = (0.3 if whole > 0.85 else 0.08) if alone else 0.02
        self.area += rate * (piece.area - self.area)
        self.colour = self.colour + rate * whole * (piece.mean[2:] - self.colour)
        self.covariance = self.covariance + rate * (piece.covariance - self.covariance)
        self._record(piece)

    def carry_on_as(self, other: "Mover") -> None:
        """Take over the trail and the motion of a later one, which has turned out to be the same thing."""
        self.place, self.velocity, self.last_frame = other.place, other.velocity, other.last_frame
        self._trail += other._trail
        self.sightings += other.sightings

    def _record(self, piece: Piece) -> None:
        self._trail.extend([self.last_frame, *self.place, piece.area, piece.blob])
        self.sightings += 1
