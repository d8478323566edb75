"""Which piece of each frame is which moving thing."""

from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats
from pipelines.metrics.tracking.blobs import SMALLEST_AREA
from pipelines.metrics.tracking.mover import Mover
from pipelines.metrics.tracking.pieces import Piece

_NO_MATCH = 12.0
"""A pairing that costs more than this is not made."""
_COLOUR_LEVELS = 22
"""A change of mean colour that costs as much as straying by one radius."""
_FEWEST_SIGHTINGS = 3
_SCRAP = 0.25
"""A piece that is less than this share of a thing beside it is taken for a part of that."""
_YOUNG = 12
"""Sightings."""
_HANDICAP = 8.0


class Linker:
    def __init__(self, *, diagonal: float, patience: int) -> None:
        """A thing that is not seen for `patience` frames is given up."""
        self._diagonal, self._patience = diagonal, patience
        self._active: list[Mover] = []
        self._gone: list[Mover] = []

    @property
    def movers(self) -> list[Mover]:
        return self._gone + self._active

    def see(self, pieces: list[Piece], frame: int) -> dict[Mover, Piece]:
        """Take in a frame, and say what was seen of whom."""
        owned = self._match(pieces, frame)
        spare = self._absorb([piece for piece in pieces if piece not in owned.values()], owned, frame)
        self._share(owned, frame)
        crowd = Counter(piece.blob for piece in [*owned.values(), *spare])
        for mover, piece in owned.items():
            mover.see(piece, frame, alone=crowd[piece.blob] == 1)
        self._recognise(owned)
        born = {Mover(piece, frame): piece for piece in spare if piece.area >= SMALLEST_AREA}
        waited, self._active = self._active, list(born)
        for mover in waited:
            if frame - mover.last_frame <= min(self._patience, 4 * (mover.sightings - 1) + 1):
                self._active.append(mover)
            elif mover.sightings >= _FEWEST_SIGHTINGS:
                self._gone.append(mover)
        return owned | born

    def _recognise(self, owned: dict[Mover, Piece]) -> None:
        """What comes out of hiding is at first a sliver, or far from where it was expected, and so starts as new."""
        lost = [mover for mover in self._active if mover not in owned and mover.sightings >= _FEWEST_SIGHTINGS]
        for young in [mover for mover in owned if mover.sightings <= _YOUNG] if lost else ():
            piece, unlike = owned[young], {}
            for old in lost:
                gap = young.first_frame - old.last_frame
                reach = 4 * old.radius + 1.5 * gap * max(np.hypot(*old.velocity), np.hypot(*young.velocity))
                if gap > 0 and np.hypot(*(young.trail[0, 1:3] - old.place)) < reach:
                    recoloured = np.linalg.norm(piece.mean[2:] - old.colour) / _COLOUR_LEVELS
                    unlike[old] = recoloured + 2 * abs(np.log(piece.area / old.area))
            if unlike and min(unlike.values()) < 1.8:
                old = min(unlike, key=unlike.__getitem__)
                old.carry_on_as(young)
                owned[old] = owned.pop(young)
                lost.remove(old)
                self._active.remove(young)

    def _match(self, pieces: list[Piece], frame: int) -> dict[Mover, Piece]:
        if not pieces or not self._active:
            return {}
        cost = np.minimum(self._costs(pieces, frame), _NO_MATCH)
        pairs = zip(*linear_sum_assignment(cost), strict=True)
        return {self._active[row]: pieces[column] for row, column in pairs if cost[row, column] < _NO_MATCH}

    def _costs(self, pieces: list[Piece], frame: int) -> Floats:
        movers = self._active
        means, areas = np.array([piece.mean for piece in pieces]), np.array([piece.area for piece in pieces])
        radius, speed, unseen, new, area = np.array(
            [(m.radius, np.hypot(*m.velocity), frame - m.last_frame - 1, m.sightings == 1, m.area) for m in movers]
        ).T[..., None]
        reach = np.maximum(radius, 0.012 * self._diagonal) + speed * (0.3 + 0.15 * unseen) + 0.01 * self._diagonal * new
        onward = cdist([mover.expected(frame) for mover in movers], means[:, :2]) / reach
        stopped = cdist([mover.place for mover in movers], means[:, :2]) / reach  # As after a collision.
        strayed = np.minimum(onward, stopped + 0.6)
        recoloured = cdist([mover.colour for mover in movers], means[:, 2:]) / _COLOUR_LEVELS
        return (
            straying_cost(strayed)
            + np.minimum(recoloured, 7)
            + 1.5 * np.abs(np.log(areas / area))
            + np.minimum(0.3 * unseen, 1)
        )

    def _absorb(self, spare: list[Piece], owned: dict[Mover, Piece], frame: int) -> list[Piece]:
        """Give each spare piece to a thing beside it that lacks about that much. Returns those that nothing took."""
        if not spare or not owned:
            return spare
        movers, left = list(owned), []
        centres = np.array([mover.centre_given(owned[mover], frame) for mover in movers])
        narrowness = np.linalg.inv(np.array([mover.covariance[:2, :2] for mover in movers]) + np.eye(2))
        usual, held, blobs = np.array([(mover.area, owned[mover].area, owned[mover].blob) for mover in movers]).T
        for piece in spare:
            offsets = piece.mean[:2] - centres
            deviations = np.sqrt(np.einsum("ni,nij,nj->n", offsets, narrowness, offsets))
            lacking = (held + piece.area / 2 < 1.1 * usual) | (piece.area < _SCRAP * usual)
            deviations[~lacking | (deviations > np.where(blobs == piece.blob, 4.5, 3))] = np.inf
            if np.isfinite(deviations[taker := deviations.argmin()]):
                owned[movers[taker]] = owned[movers[taker]].joined(piece)
                held[taker] += piece.area
            else:
                left.append(piece)
        return left

    def _share(self, owned: dict[Mover, Piece], frame: int) -> None:
        """Things that overlap, or touch without a neck, are one piece. Divide it by their shapes and colours."""
        guests: dict[Mover, list[Mover]] = {}
        hosts, centres = list(owned), np.array([piece.mean[:2] for piece in owned.values()])
        for mover in self._active if owned else ():
            if mover not in owned and mover.sightings >= _FEWEST_SIGHTINGS:
                place = mover.expected(frame)
                nearest = [hosts[n] for n in np.hypot(*(centres - place).T).argsort()[:3]]
                gaps = {host: owned[host].gap_to(place) for host in nearest}
                host = min(gaps, key=gaps.__getitem__)
                if gaps[host] < mover.radius:
                    guests.setdefault(host, []).append(mover)
        for host, visitors in guests.items():
            if others := [mover for mover in visitors if mover.was_alone or mover.area > 0.6 * host.area]:
                owned.update(_divide(owned.pop(host), [host, *others], frame))


def straying_cost(strayed: Floats) -> Floats:
    """Of being this many reaches from the expected place. It grows only linearly far out, since things get struck."""
    return np.where(strayed < 1, strayed**2, 2 * strayed - 1)


def _divide(piece: Piece, movers: list[Mover], frame: int) -> dict[Mover, Piece]:
    # Where the piece is no larger than its host, the others may be wholly hidden, and only their colours can show them.
    surplus = piece.area - movers[0].area
    handicaps = [0, *(0 if surplus > 0.2 * min(mover.area, movers[0].area) else _HANDICAP for mover in movers[1:])]
    centres = {mover: mover.expected(frame) for mover in movers}
    for _ in range(4):
        strangeness = np.column_stack([mover.strangeness(piece.pixels, centres[mover]) for mover in movers])
        owner = (strangeness + handicaps).argmin(axis=1)
        parts = {mover: piece.part(owner == n) for n, mover in enumerate(movers)}
        parts = {mover: part for mover, part in parts.items() if part.area > 0.12 * mover.area}
        centres |= {mover: mover.centre_given(part, frame) for mover, part in parts.items()}
    return parts
