"""Held bodies that pass: the later one comes nearer along the camera's rays, so its place in the picture is exact."""

import math
from collections.abc import Sequence

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.lifting.camera import UP
from pipelines.perception.lifting.meeting import Pair
from pipelines.perception.lifting.routes import Held, at

_EASING_SECONDS = 0.45
_NEAREST = 0.15  # of its own depth
_CLEARANCE_PX = 3


def passed(bodies: Sequence[Held], fps: float) -> list[Floats]:
    """Their routes."""
    routes: list[Floats] = []
    for body in bodies:
        eye, route = body.relief.camera.position, body.route
        needed = np.ones(len(route))
        while True:
            before = needed.copy()
            for other, its_route in zip(bodies, routes, strict=False):
                pair = Pair(other, body)
                for moment in pair.clashes(route[: pair.frames] - its_route[: pair.frames]):
                    around = slice(max(math.floor(moment), 1), math.ceil(moment) + 1)
                    needed[around] = np.minimum(needed[around], _in_front(body, other, at(its_route, moment), moment))
            if np.array_equal(needed, before):
                break
            shares = _eased(needed, _EASING_SECONDS * fps)[:, None]
            route = np.where(shares < 1, eye + (body.route - eye) * shares, body.route)
        routes.append(route)
    return routes


def _in_front(body: Held, other: Held, its_grip: Floats, moment: float) -> float:
    """The share of its depth at which a plane that faces the camera separates the body from the other."""
    camera = body.relief.camera
    own, ahead = at(body.route, moment) - camera.position, its_grip - camera.position
    axes = np.array([ahead / np.linalg.norm(ahead), camera.forward, -camera.facing, -UP]).T
    far_side = (body.corners @ body.pose(moment).T @ axes).max(0)
    near_side = ((ahead + other.corners @ other.pose(moment).T) @ axes).min(0)
    room = near_side - far_side - _CLEARANCE_PX * body.relief.metres_per_pixel
    shares = np.where(own @ axes > 0, room / np.maximum(own @ axes, 1e-9), 0)
    return float(np.clip(shares.max(), _NEAREST, 1))


def _eased(needed: Floats, frames: float) -> Floats:
    """At most `needed`: level throughout each meeting, with a smooth way in and out. The first frame stays 1."""
    shares, now = np.ones(len(needed)), np.arange(len(needed))
    (meetings,) = np.nonzero(needed < 1)
    for meeting in np.split(meetings, np.flatnonzero(np.diff(meetings) > frames) + 1):
        away = np.maximum((meeting[0] - now) / min(frames, meeting[0]), (now - meeting[-1]) / frames).clip(0, 1)
        shares = np.minimum(shares, 1 - (1 - needed[meeting].min()) * (1 - away * away * (3 - 2 * away)))
    return shares
