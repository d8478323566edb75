"""Velocities that take solids to where they are wanted by the end of a frame."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats
from pipelines.physics.model import Body
from pipelines.physics.tables import Solid

_STILL = 1e-2  # voxels, or hundredths of a radian


@dataclass(frozen=True)
class Grip:
    place: Floats
    turn: Rotation = field(default_factory=Rotation.identity)
    """From the rest pose."""


def steer(held: Floats, body: Body, grip: Grip, voxel: float, seconds: float) -> bool:
    """Set a held solid's velocity and spin. Returns whether it moves."""
    size = held[Solid.size] * np.exp(held[Solid.growth] * seconds)
    rest_centre, turn = held[Solid.rest_centre].astype(float), grip.turn
    if body.faces is not None:
        turn = _between(body.faces - rest_centre, body.faces - held[Solid.centre]) * turn
    way = grip.place + size * turn.apply(rest_centre - body.grip) - held[Solid.centre]
    turning = (turn * Rotation.from_quat(held[Solid.turn]).inv()).as_rotvec()
    moves = bool(np.linalg.norm(way) > _STILL * voxel or np.linalg.norm(turning) > _STILL * 0.01)
    held[Solid.velocity], held[Solid.spin] = moves * way / seconds, moves * turning / seconds
    return moves


def keep_facing(core: Floats, place: Floats, seconds: float) -> None:
    """Turn a free core's first side back towards a place, and leave its spin about that line alone."""
    side = Rotation.from_quat(core[Solid.turn]).apply(place - core[Solid.rest_centre])
    side /= np.linalg.norm(side)
    back = _between(side, place - core[Solid.centre] - seconds * core[Solid.velocity]).as_rotvec()
    core[Solid.spin] = side * (side @ core[Solid.spin]) + back / seconds


def _between(first: Floats, second: Floats) -> Rotation:
    return Rotation.align_vectors([second], [first])[0]
