"""A jointed footballer, and the poses of running, kicking and diving. It faces +y, and its origin is at the waist."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipelines.arrays import Floats
from pipelines.datasets.world import TIMES, Colour, element, geom, slides

WAIST = 0.141
"""Above the ground, at scale 1."""
_SKIN, _HAIR = (238, 186, 146), (62, 40, 28)


def figure(kit: Colour, scale: float) -> str:
    """An MJCF body whose joints are in the order of `Poses.table`."""

    def part(radius: float, colour: Colour | Floats, *ends: float) -> str:
        place: dict[str, Any] = {"pos" if len(ends) == 3 else "fromto": np.multiply(ends, scale)}
        shape = "sphere" if len(ends) == 3 else "capsule"
        return geom(shape, radius * scale, colour, **place)

    def hinges(*axes: int) -> str:
        return "".join(element("joint", axis=np.eye(3)[axis], armature=100) for axis in axes)

    def limb(x: float, z: float, *children: str) -> str:
        return element("body", *children, pos=(x * scale, 0, z * scale))

    shorts, limbs = np.multiply(kit, 0.62), []
    for side in (-1, 1):
        shin = limb(0, -0.055, hinges(0), part(0.015, kit, 0, 0, 0, 0, 0.004, -0.056))
        forearm = limb(0, -0.036, hinges(0), part(0.0115, _SKIN, 0, 0, 0, 0, 0, -0.03))
        limbs += [
            limb(side * 0.019, -0.015, hinges(0), part(0.018, shorts, 0, 0, 0, 0, 0, -0.05), shin),
            limb(side * 0.037, 0.06, hinges(0, 1), part(0.014, kit, 0, 0, 0, 0, 0, -0.034), forearm),
        ]
    trunk = [
        part(0.033, kit, 0, 0, 0.008, 0, 0, 0.048),
        part(0.026, _SKIN, 0, 0.002, 0.104),
        part(0.025, _HAIR, 0, -0.004, 0.111),
    ]
    return element("body", slides(armature=100), hinges(2, 0, 1), *trunk, *limbs)


def _still(*shape: int) -> Floats:
    return np.zeros((*shape, len(TIMES)))


@dataclass
class Poses:
    """A figure at every tick, in metres and radians. Limbs are left then right, and swing forward when positive."""

    place: Floats = field(default_factory=lambda: _still(3))
    turn: Floats = field(default_factory=lambda: _still(3))
    """Yaw, lean back and roll to the right."""
    hip: Floats = field(default_factory=lambda: _still(2))
    knee: Floats = field(default_factory=lambda: _still(2))
    shoulder: Floats = field(default_factory=lambda: _still(2))
    spread: Floats = field(default_factory=lambda: _still(2))
    """How far each arm is raised sideways."""
    elbow: Floats = field(default_factory=lambda: _still(2))

    def table(self) -> Floats:
        """(ticks, joints)"""
        sides = np.stack([self.hip, self.knee, self.shoulder, self.spread * [[1], [-1]], self.elbow], 1)
        return np.vstack([self.place, self.turn, *sides]).T


def _eased(start: float, end: float) -> Floats:
    share = ((TIMES - start) / (end - start)).clip(0, 1)
    return share * share * (3 - 2 * share)


def run_and_kick(start: Floats, spot: Floats, *, when: float, follow: float, scale: float) -> Poses:
    """Run from `start`, swing the right foot through at `spot`, then slow down over `follow` seconds."""
    poses, way = Poses(), spot - start
    pace = 1 - _eased(when, when + follow)
    covered = np.cumsum(pace) - pace[0]
    covered /= np.interp(when, TIMES, covered)
    phase = (covered - 1) * np.linalg.norm(way) / (0.26 * scale) * 2 * np.pi + np.array([[np.pi], [0]])
    poses.place[:2] = start[:, None] + way[:, None] * covered
    poses.place[2] = (WAIST - 0.008 * pace * np.sin(phase[0]) ** 2) * scale
    poses.turn[0], poses.turn[1] = np.arctan2(-way[0], way[1]), -0.16 * pace
    poses.hip, poses.knee = 0.75 * pace * np.sin(phase), -pace * (0.6 + 0.55 * np.cos(phase))
    poses.shoulder, poses.elbow[:] = -0.8 * pace * np.sin(phase), 0.3 + 0.9 * pace
    kicking = _eased(when - 0.3, when - 0.14) - _eased(when + 0.14, when + 0.4)
    swing = _eased(when - 0.14, when + 0.1)
    poses.hip += kicking * (np.array([-0.15 * swing, 1.9 * swing - 0.8]) - poses.hip)
    poses.knee += kicking * (np.array([-0.1 * swing, 1.2 * swing - 1.3]) - poses.knee)
    poses.turn[1] += 0.3 * kicking * swing
    poses.spread[:] = 0.15 + 0.7 * kicking
    return poses


def dive(start: Floats, across: float, *, reach: float, when: float, scale: float) -> Poses:
    """Face -y, shuffle along x to `across`, then at `when` dive sideways until the waist is at x = `reach`."""
    poses, flight, stretch = Poses(), _eased(when, when + 0.6), _eased(when, when + 0.3)
    poses.place[0] = start[0] + (across - start[0]) * _eased(0, when) + (reach - across) * flight
    poses.place[1] = start[1]
    falling = _eased(when + 0.25, when + 0.75)
    poses.place[2] = (WAIST - 0.008 + 0.025 * stretch - 0.112 * falling) * scale
    poses.turn[0], poses.turn[2] = np.pi, -np.sign(reach - across) * 1.5 * _eased(when, when + 0.7)
    steps = 0.15 * np.sin(14 * TIMES + np.array([[0], [np.pi]]))
    poses.hip, poses.knee = (0.35 + steps) * (1 - stretch), (-0.7 - 2 * steps) * (1 - stretch) - 0.1
    poses.spread[:], poses.elbow[:] = 0.7 + 2 * stretch, 0.6 - 0.5 * stretch
    return poses
