"""Up to 16 balls on a table with cushions and six pockets. The table is nearly square, to fill the picture."""

from itertools import product
from typing import Any

import numpy as np

from pipelines.arrays import Floats
from pipelines.datasets.drawing.finishes import Finish
from pipelines.datasets.world import Kind, Layout, Setting, element, geom, heading, ornament, slides, spaced

HALF = np.array([0.55, 0.5])
"""From the table's middle to its cushions."""
POCKETS = np.array(
    [(x * (HALF[0] + 0.002), y * (HALF[1] + (0.002 if x else 0.012))) for x in (-1, 0, 1) for y in (-1, 1)]
)
CUSHION, RAIL, HEIGHT = 0.035, 0.05, 0.03
DRAG = 0.3
"""The share of its speed that a ball loses in a second."""


def _table(setting: Setting, mouth: float) -> str:
    cloth, wood, (x, y) = setting.surface, (112, 66, 38), HALF
    parts = [
        ornament("plane", (0, 0, 1), (52, 48, 54), pos=(0, 0, -0.15)),
        ornament("box", (*HALF + CUSHION + RAIL / 2, 0.01), cloth, pos=(0, 0, -0.01)),
        *(ornament("cylinder", (mouth, 0.001), (12, 12, 14), pos=(*pocket, 0)) for pocket in POCKETS),
    ]
    rubber, out = np.multiply(cloth, 0.8), CUSHION + RAIL / 2
    for side in (-1, 1):
        parts += [
            ornament("box", (x + out + RAIL / 2, RAIL / 2, 0.05), wood, pos=(0, side * (y + out), HEIGHT - 0.048)),
            ornament("box", (RAIL / 2, y + CUSHION, 0.05), wood, pos=(side * (x + out), 0, HEIGHT - 0.048)),
            ornament("box", (CUSHION / 2, y - mouth, HEIGHT), rubber, pos=(side * (x + CUSHION / 2), 0, 0)),
            geom("plane", (0, 0, 1), None, pos=(side * x, 0, 0), zaxis=(-side, 0, 0)),
            geom("plane", (0, 0, 1), None, pos=(0, side * y, 0), zaxis=(0, -side, 0)),
        ]
    parts += [
        ornament("box", (x / 2 - mouth, CUSHION / 2, HEIGHT), rubber, pos=(end * x / 2, side * (y + CUSHION / 2), 0))
        for end, side in product((-1, 1), repeat=2)
    ]
    return "".join(parts)


def _places(setting: Setting, radius: float) -> tuple[Floats, bool]:
    """Where the balls start, and whether all but the first are racked."""
    rng = setting.rng
    count = int(rng.integers(1, 17))
    places = rng.uniform(-HALF + 1.1 * radius, HALF - 1.1 * radius, (400, 2))
    racked = count > 3 and rng.random() < 0.2
    if racked:
        ahead = heading(rng.uniform(0, 2 * np.pi))
        rack = np.array([(row * 0.866, seat - row / 2) for row in range(5) for seat in range(row + 1)])[: count - 1]
        rack = np.vstack([(-rng.uniform(0.3, 0.42), rng.uniform(-0.15, 0.15)), rack * 2.04 * radius])
        places = np.vstack([rack @ [ahead, (-ahead[1], ahead[0])] + rng.uniform(-0.06, 0.06, 2), places])
    free = (np.abs(places) < HALF - radius).all(1)
    free &= np.linalg.norm(places[:, None] - POCKETS, axis=-1).min(1) > 2.2 * radius
    free &= setting.camera.sees(np.insert(places, 2, radius, axis=1), margin_m=radius)
    return spaced(places[free], count, (2.02 if racked else 2.3) * radius), racked


def _shots(rng: np.random.Generator, places: Floats, radius: float, *, racked: bool) -> Floats:
    """(balls, 2) metres a second. Most shots are aimed at another ball, and some at a pocket."""
    count = len(places)
    velocities = np.zeros((count, 2))
    struck = 1 if racked or rng.random() < 0.2 else int(rng.integers((count + 2) // 3, count + 1))
    for ball in range(struck):
        luck = rng.random()
        if count > 1 and (racked or luck < 0.6 or struck == 1):
            target = places[1 if racked else (ball + rng.integers(1, count)) % count] + rng.normal(0, radius / 2, 2)
        else:
            target = rng.choice(POCKETS) if luck > 0.92 else places[ball] + heading(rng.uniform(0, 2 * np.pi))
        speed = rng.uniform(1.1, 1.5) if racked else rng.uniform(0.7, 1.1) if ball == 0 else rng.uniform(0.25, 0.95)
        velocities[ball] = speed * (target - places[ball]) / np.linalg.norm(target - places[ball])
    return velocities


def _lay_out(setting: Setting) -> Layout:
    radius = 0.05 * setting.scale
    mouth = min(1.3 * radius, 0.072)
    places, racked = _places(setting, radius)
    order = setting.rng.permutation(len(places))
    places, velocities = places[order], _shots(setting.rng, places, radius, racked=racked)[order]
    pocketed = np.zeros(len(places), bool)

    def steer(tick: int, model: Any, data: Any) -> None:
        shift, velocity = data.qpos.reshape(-1, 3), data.qvel.reshape(-1, 3)
        if tick == 0:
            velocity[:, :2] = velocities
        to_pockets = POCKETS - (places + shift[:, :2])[:, None]
        distances = np.hypot(to_pockets[..., 0], to_pockets[..., 1])
        pocketed[distances.min(1) < 1.65 * radius] = True
        for ball in np.flatnonzero(pocketed):
            solid = model.ngeom - len(places) + ball
            model.geom_contype[solid] = model.geom_conaffinity[solid] = 0
            sinking = max(velocity[ball, 2] - 0.5 * radius, -12 * radius)
            falls = shift[ball, 2] > -2.1 * radius
            velocity[ball] = (*12 * to_pockets[ball, distances[ball].argmin()], sinking) if falls else 0

    balls = {
        f"ball {number}": element(
            "body", slides(damping=DRAG), geom("sphere", radius, colour, Finish.GLOSSY, mass=1), pos=(*place, radius)
        )
        for number, (place, colour) in enumerate(zip(places, setting.colours(len(places)), strict=True), 1)
    }
    contact = 'condim="1" solref="-60000 -12"'
    return Layout(_table(setting, mouth), balls, steer, contact, gravity=0, steps_per_tick=4)


KIND = Kind(
    _lay_out,
    views={
        "from above": (0, 90, 0),
        "from the side": (0, 58, -0.02),
        "from the end": (90, 52, -0.02),
        "from a corner": (35, 55, 0),
    },
    surfaces={"green": (24, 122, 72), "blue": (30, 88, 140), "red": (122, 30, 44)},
    noun=("ball", "balls"),
    caption="A game of pool with {things} on a {surface} table, seen {view}.",
    paraphrases=(
        "billiard balls on a {surface} table",
        "a {surface} pool table {view}",
        "snooker on {surface} cloth",
        "pool balls collide",
        "billiards seen {view}",
        "balls rolling on a pool table",
        "{things} on a billiard table",
        "a pool shot, balls bounce off the cushions",
    ),
    titles=("pool", "billiards", "snooker", "a game of pool"),
)
