"""A player runs up and shoots, and a keeper dives. The figures are posed; the ball, once kicked, flies freely."""

import math
from typing import Any

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.datasets.drawing.finishes import Finish
from pipelines.datasets.kinds.figure import WAIST, dive, figure, run_and_kick
from pipelines.datasets.world import TICK, Kind, Layout, Setting, element, geom, heading, ornament, slides

LINE, POST, DEPTH = 0.42, 0.34, 0.15
"""The goal line's y, a post's x, and how deep the goal is."""
TOP_SPEED = 1.2
GRAVITY = 1.7
"""The Earth's, for people of this height."""


def _pitch(setting: Setting, bar: float) -> str:
    grass, white, back = np.array(setting.surface), (232, 234, 236), LINE + DEPTH
    chalk = 0.5 * grass + 0.5 * 235
    lines: list[tuple[float, ...]] = [
        (0, LINE, 2, 0),
        (0, LINE - 0.24, 0.48, 0),
        (0, -0.42, 0.9, 0),
        (0, -0.14, 0.008, 0.008),
    ]
    parts = [
        geom("plane", (0, 0, 0.28), setting.surface, Finish.STRIPED),
        ornament("box", (POST, DEPTH / 2, 0.0005), 0.75 * grass, pos=(0, LINE + DEPTH / 2, 0)),
        geom("capsule", 0.011, white, fromto=(-POST, LINE, bar, POST, LINE, bar)),
        ornament("capsule", 0.006, chalk, fromto=(-POST, back, 0.006, POST, back, 0.006)),
    ]
    net: dict[str, Any] = {"solref": (-2500, -140), "priority": 1}
    parts.append(geom("box", (POST, 0.02, bar / 2), None, pos=(0, back + 0.02, bar / 2), **net))
    for side in (-1, 1):
        x = side * POST
        lines += [(side * 0.48, LINE - 0.12, 0, 0.12), (side * 0.9, (LINE - 0.42) / 2, 0, (LINE + 0.42) / 2)]
        parts += [
            geom("capsule", 0.011, white, fromto=(x, LINE, 0, x, LINE, bar)),
            ornament("capsule", 0.006, chalk, fromto=(x, LINE, bar, x, back, 0.006)),
            geom("box", (0.005, DEPTH / 2, bar / 2), None, pos=(x, LINE + DEPTH / 2, bar / 2), **net),
        ]
    parts += [ornament("box", (wide + 0.008, long + 0.008, 0.001), chalk, pos=(x, y, 0)) for x, y, wide, long in lines]
    return "".join(parts)


def _approach(
    setting: Setting, target: Floats, *, radius: float, scale: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """Where the ball starts and is kicked, and where the player starts and kicks it, all in view."""
    rng = setting.rng
    for attempt in range(10_000):
        spot = rng.uniform((-0.6, -0.65), (0.6, 0))
        shot = target - spot
        ahead = heading(np.arctan2(shot[1], shot[0]) + rng.uniform(-1, 1))
        stance = spot - ahead * (radius + 0.05 * scale) + np.array([-ahead[1], ahead[0]]) * 0.019 * scale
        start = stance - ahead * rng.uniform(0.25, 0.6) * 0.998**attempt
        passed = heading(np.arctan2(ahead[1], ahead[0]) + rng.choice((-1, 1)) * rng.uniform(0.6, 2))
        origin = spot + passed * rng.uniform(0.15, 0.5) * (rng.random() < 0.5)
        people, balls = np.insert([start, stance], 2, WAIST * scale, 1), np.insert([origin, spot], 2, radius, 1)
        seen = setting.camera.sees(people, margin_m=0.13).all() and setting.camera.sees(balls, margin_m=0.05).all()
        apart = np.linalg.norm(np.diff(setting.camera.project(np.array([people[0], balls[0]])), axis=0))
        if seen and origin[1] < LINE - 0.2 and apart > 0.13 * scale * min(setting.camera.size):
            return origin, spot, start, stance
    raise AssertionError("a short run-up fits in any picture")


def _player(model: Any) -> Mask:
    """Which geoms are the player's, whose body follows the world's and the ball's."""
    return model.body_rootid[model.geom_bodyid] == 2


def _lay_out(setting: Setting) -> Layout:
    rng, scale, radius = setting.rng, max(setting.scale**0.6, 0.8), 0.035 * setting.scale
    bar = 0.27 * scale
    target = np.array([rng.uniform(-1.15, 1.15) * POST, LINE - 0.07])
    origin, spot, start, stance = _approach(setting, target, radius=radius, scale=scale)
    kick = round(np.clip(np.linalg.norm(stance - start) / rng.uniform(0.38, 0.55), 0.55, 1.05) / TICK)
    flight = max(float(np.linalg.norm(target - spot)) / rng.uniform(0.75, 1.15), 0.35)
    rise = min(rng.uniform(0, 0.6) * bar / flight + GRAVITY * flight / 2, 0.75) * rng.uniform(0.3, 1)

    across = np.clip(0.3 * spot[0] + rng.normal(0, 0.04), -0.15, 0.15)
    side = np.sign(target[0] - across) * (1 if rng.random() < 0.8 else -1)
    reach = across + side * np.clip(abs(target[0] - across) + rng.normal(-0.05, 0.05), 0.1, 0.26)
    stand = np.array([rng.uniform(-0.2, 0.2), target[1] - rng.uniform(0, 0.06)])
    player = run_and_kick(start, stance, when=kick * TICK, follow=rng.uniform(0.4, 0.8), scale=scale)
    keeper = dive(stand, across, reach=reach, when=kick * TICK + max(flight - 0.45, 0), scale=scale)
    poses = np.hstack([player.table(), keeper.table()])
    rates = np.gradient(poses, TICK, axis=0)

    def steer(tick: int, model: Any, data: Any) -> None:
        data.qpos[3:], data.qvel[3:] = poses[tick], rates[tick]
        if tick == 0:
            data.qvel[:2] = (spot - origin) / (kick * TICK)
            model.geom_conaffinity[_player(model)] = 0
        elif tick == kick:
            data.qvel[:3] = (*(target - spot) / flight, rise)
            model.dof_damping[:2] = 0.25
        elif tick == kick + round(0.25 / TICK):
            # The ball has left the boot, and may now rebound off the player.
            model.geom_conaffinity[_player(model)] = 1
        # A posed limb hits with no give, and would send the ball off faster than any shot.
        data.qvel[:3] *= TOP_SPEED / max(math.hypot(*data.qvel[:3]), TOP_SPEED)

    ball, shirt, jersey = setting.colours(3)
    sphere = geom("sphere", radius, ball, Finish.GLOSSY, mass=1, contype=1)
    objects = {
        "ball": element("body", slides(), sphere, pos=(*origin, radius)),
        "player": figure(shirt, scale),
        "keeper": figure(jersey, scale),
    }
    # Nothing but the ball has a contype, so the figures pass through the ground and posts.
    contact = 'condim="1" contype="0" solref="-14000 -45"'
    return Layout(_pitch(setting, bar), objects, steer, contact, gravity=GRAVITY, steps_per_tick=2)


KIND = Kind(
    _lay_out,
    views={
        "from behind the player": (0, 36, 0.08),
        "from the side": (-72, 34, 0.1),
        "from a corner": (38, 34, 0.1),
        "from above": (0, 54, 0.1),
    },
    surfaces={"green": (52, 128, 58), "blue": (44, 92, 138), "brown": (136, 88, 60)},
    noun=("thing", "things"),
    caption="A football player kicks one ball at one goalkeeper on a {surface} pitch, seen {view}.",
    paraphrases=(
        "a soccer player shoots at the goal",
        "a penalty kick on a {surface} field",
        "soccer seen {view}",
        "the goalkeeper dives for the ball",
        "football on a {surface} pitch {view}",
        "a footballer runs up and kicks the ball",
        "a shot on goal {view}",
        "a striker, a keeper and a soccer ball on a {surface} field",
    ),
    titles=("football", "soccer", "a football match", "penalty kick"),
)
