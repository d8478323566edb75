"""Held bodies that bump: they stop at each other, slide round, and ease back on to their own paths."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from pipelines.arrays import Floats
from pipelines.perception.lifting.camera import UP
from pipelines.perception.lifting.meeting import Pair
from pipelines.perception.lifting.routes import Held, at

_RECOVERY = 2.5  # per second
_SLIDING = (3.5, 9.0)  # rad/s round each other, at the least and at most
_FORESIGHT_SECONDS = 0.15
_SETTLED, _OPPOSITE, _OVERSHOT = np.radians([35, 100, 280])  # from where the pair is to where its paths want it
_SOFT_GIVE = 0.1  # of the thinner one's thickness
_ROUNDS = 40
_LADDER = np.linspace(0, 1, 7)[1:]


def bumped(bodies: Sequence[Held], soft: Sequence[bool], fps: float) -> list[Floats]:
    """Their routes. One that meets no other is returned as it is."""
    crowd = _Crowd(bodies, soft, fps)
    routes = [body.route.copy() for body in bodies]
    for frame in range(1, max(map(len, routes))):
        crowd.advance(frame)
        for route, offset in zip(routes, crowd.offsets, strict=True):
            route[frame : frame + 1] += offset
    return routes


class _Encounter(Pair):
    """Two bodies and the plane in which they give way. Directions in that plane are complex numbers."""

    def __init__(self, bodies: Sequence[Held], numbers: tuple[int, int], *, soft: bool) -> None:
        first, second = (bodies[number] for number in numbers)
        bulky = {first.relief.shape, second.relief.shape} <= {"round", "ball"}
        super().__init__(first, second, give=_SOFT_GIVE * min(first.thickness, second.thickness) * (soft and bulky))
        self.numbers = numbers
        self.level = first.slides and second.slides
        across = np.array([1.0, 0.0, 0.0])
        self._axes = np.array([across, np.cross(UP if self.level else first.relief.camera.facing, across)])
        self.share = 0.5 if first.slides == second.slides else float(first.slides)
        """The second one's share of giving way."""
        self.engaged = False
        """They have touched, and are not back on their paths yet."""
        self.side = 0
        """Which way round they are going: 1 is anticlockwise, and 0 neither."""

    def in_space(self, directions: ArrayLike) -> Floats:
        flat = np.asarray(directions, complex)
        return np.asarray(np.stack([flat.real, flat.imag], -1) @ self._axes)

    def in_plane(self, vector: Floats) -> complex:
        return complex(*(self._axes @ vector))

    def between_centres(self, moment: float, apart: Floats) -> complex:
        first, second = (body.pose(moment) @ (body.relief.centre - body.route[0]) for body in (self.first, self.second))
        return self.in_plane(apart + second - first) or 1e-9j

    def normal(self, moment: float, apart: Floats) -> complex | None:
        """The direction in which they part soonest, if there is a clear one."""
        step = 1.5 * self.pixel
        right, left, up, down = self.gaps(moment, apart + self.in_space(step * np.array([1, -1, 1j, -1j])))
        slope = complex(right - left, up - down) / (2 * step)
        return slope / abs(slope) if abs(slope) > 0.2 else None

    def way_out(self, moment: float, apart: Floats, direction: complex, *, limit: float = math.inf) -> float | None:
        """How far they must part along a unit direction to only just touch; None if that is beyond the limit."""
        start, span = 0.0, 6 * self.pixel
        while start < limit:
            ways = start + span * _LADDER
            free = self.gaps(moment, apart + self.in_space(ways * direction)) > 0.1 * self.pixel
            if not free.any():
                start, span = ways[-1], 3 * span
            elif span <= 3 * self.pixel:
                return float(ways[free][0])
            else:
                start, span = ways[free][0] - span / len(ways), 1.001 * span / len(ways)
        return None


class _Crowd:
    def __init__(self, bodies: Sequence[Held], soft: Sequence[bool], fps: float) -> None:
        self._bodies, self._fps = bodies, fps
        self.offsets = np.zeros((len(bodies), 3))
        """How far each is off its path."""
        self._encounters = [
            _Encounter(bodies, (a, b), soft=soft[a] or soft[b]) for a, b in combinations(range(len(bodies)), 2)
        ]

    def advance(self, frame: int) -> None:
        encounters = [each for each in self._encounters if frame < each.frames]
        start = self._places(frame - 1)
        self.offsets = np.array([self._recovered(*pair) for pair in zip(self._bodies, self.offsets, strict=True)])
        moves = self._places(frame) - start
        steps = {}
        for each in encounters:
            a, b = each.numbers
            steps[each] = each.steps(frame, start[b] - start[a], start[b] + moves[b] - start[a] - moves[a])
        if not any(steps.values()):
            self._keep_off_floor(frame)
            return
        count, planned, places = max(steps.values()), self.offsets.copy(), start
        touched: dict[_Encounter, None] = {}
        for step in range(1, count + 1):
            moment = frame - 1 + step / count
            before, places = places, places + moves / count
            self.offsets = places - self._on_paths(moment)
            self._keep_off_floor(moment)
            pushed = self._part([each for each in encounters if steps[each] or touched], encounters, moment)
            for each in pushed:
                pair = list(each.numbers)
                if each.engaged:
                    self._slide(each, moment, before[pair[1]] - before[pair[0]], moves, count)
                else:  # They go on together for the rest of this frame, so that it shows them touch.
                    moves[pair] = moves[pair].mean(0)
            touched |= dict.fromkeys(pushed + self._part(pushed, encounters, moment, radially=True))
            places = self._places(moment)
        # Steps add rounding errors, which a route that met nothing must not get.
        self.offsets = np.where(np.abs(self.offsets - planned) < 1e-9, planned, self.offsets)
        for each in encounters:
            each.engaged = each in touched or (each.engaged and bool(self.offsets[list(each.numbers)].any()))
            each.side *= each.engaged

    def _on_paths(self, moment: float) -> Floats:
        return np.array([at(body.route, moment) for body in self._bodies])

    def _places(self, moment: float) -> Floats:
        return np.asarray(self._on_paths(moment) + self.offsets)

    def _apart(self, each: _Encounter, moment: float) -> Floats:
        a, b = each.numbers
        return np.asarray(
            at(each.second.route, moment) + self.offsets[b] - at(each.first.route, moment) - self.offsets[a]
        )

    def _recovered(self, body: Held, offset: Floats) -> Floats:
        """Shrunk in proportion while it is large, and brought to a gentle end."""
        size, scale = float(np.linalg.norm(offset)), 0.3 * body.reach
        left = max(math.asinh(math.sqrt(size / scale)) - _RECOVERY / self._fps, 0)
        return offset * (scale * math.sinh(left) ** 2 / size) if left else np.zeros(3)

    def _room_below(self, number: int, moment: float) -> float:
        body = self._bodies[number]
        return float(max(at(body.route, moment)[1] - at(body.lowest, moment), 0) + self.offsets[number, 1])

    def _keep_off_floor(self, moment: float) -> None:
        for number in np.flatnonzero(self.offsets[:, 1] < 0):
            self.offsets[number, 1] -= min(self._room_below(int(number), moment), 0)

    def _shift(self, each: _Encounter, moment: float, change: complex) -> None:
        """Change how far apart they are. What the floor keeps one from doing, the other does."""
        a, b = each.numbers
        self.offsets[a] -= (1 - each.share) * each.in_space(change)
        self.offsets[b] += each.share * each.in_space(change)
        self.offsets[[a, b], 1] -= min(self._room_below(a, moment), self._room_below(b, moment), 0)

    def _part(
        self,
        near: list[_Encounter],
        encounters: list[_Encounter],
        moment: float,
        *,
        radially: bool = False,
    ) -> list[_Encounter]:
        """Push apart whatever overlaps, starting with those that are `near`. Returns those that were pushed."""
        pushed: dict[_Encounter, None] = {}
        for attempt in range(_ROUNDS):
            disturbed: set[int] = set()
            for each in near:
                apart = self._apart(each, moment)
                if not each.overlaps(moment, apart):
                    continue
                outwards = each.between_centres(moment, apart)
                direction = None if radially or attempt > 5 else each.normal(moment, apart)
                way = each.way_out(moment, apart, direction, limit=0.5 * abs(outwards)) if direction else None
                if direction is None or way is None:
                    direction = outwards / abs(outwards)
                    way = each.way_out(moment, apart, direction) or 0.0
                self._shift(each, moment, way * direction)
                pushed[each] = None
                disturbed.update(each.numbers)
            near = [each for each in encounters if disturbed.intersection(each.numbers)] if len(encounters) > 1 else []
        return list(pushed)

    def _slide(self, each: _Encounter, moment: float, was_apart: Floats, moves: Floats, count: int) -> None:
        """Turn two that are in each other's way about one another, towards where their paths are taking them."""
        apart = self._apart(each, moment)
        now = each.between_centres(moment, apart)
        soon = min(moment + _FORESIGHT_SECONDS * self._fps, each.frames - 1)
        wanted = each.between_centres(soon, at(each.second.route, soon) - at(each.first.route, soon))
        angle = float(np.angle(wanted / now))
        if not each.side and abs(angle) > _OPPOSITE:
            each.side = self._side(each, moment, now, angle)
        if not _SETTLED < each.side * angle % math.tau < _OVERSHOT:
            each.side = 0
            return
        speed = float(np.linalg.norm(np.diff(moves[list(each.numbers)], axis=0))) * self._fps / abs(now)
        rate = np.clip(0.8 * speed, *_SLIDING) * np.clip(6 * abs(wanted / now) - 0.5, 0, 1)
        # Along a long flat side, a small angle is a long way.
        rate *= max(((each.normal(moment, apart) or now / abs(now)) / now * abs(now)).real, 0.3)
        turned = each.side * np.angle(now / each.between_centres(moment, was_apart))
        turn = min(rate / self._fps / count, _SETTLED) - turned
        if turn > 0:
            self._shift(each, moment, now * (np.exp(1j * each.side * turn) - 1))

    def _side(self, each: _Encounter, moment: float, now: complex, angle: float) -> int:
        """The shorter way round. If neither is, or the floor is in the way, the busier one goes over."""
        cramped = not each.level and all(self._room_below(n, moment) < 0.5 * abs(now) for n in each.numbers)
        if abs(angle) < 0.99 * math.pi and not (cramped and abs(now.real) > abs(now.imag)):
            return 1 if angle > 0 else -1
        span = slice(int(moment), int(moment + self._fps / 2) + 2)
        first, second = (np.ptp(body.route[span], axis=0).sum() for body in (each.first, each.second))
        second_goes_over = each.share == 1 or (each.share > 0 and second >= first)
        return 1 if second_goes_over == (now.real > 0) else -1
