"""A winding run of up to 20 dominoes that topple in turn."""

from typing import Any

import numpy as np

from pipelines.arrays import Floats
from pipelines.datasets.drawing.finishes import Finish
from pipelines.datasets.world import Kind, Layout, Setting, element, geom, heading

HALF = np.array([0.014, 0.043, 0.082])
"""Half a domino's thickness, width and height."""
PUSH = 1.3
"""The first domino's spin, in radians per the time that a domino takes to fall half its height."""


def _run(setting: Setting, count: int, half: Floats) -> tuple[Floats, Floats]:
    """The dominoes' places and headings, along a random curve that is in view and keeps clear of itself."""
    rng, height = setting.rng, 2 * half[2]
    for attempt in range(10_000):
        number = max(count - attempt // 60, 2)
        # Two more places keep the ground clear where the last one falls.
        steps = np.arange(number + 2)
        bends = rng.uniform(-0.26, 0.26) + rng.uniform(0, 0.26) * np.sin(
            steps * rng.uniform(0.15, 0.6) + rng.uniform(0, 7)
        )
        angles = rng.uniform(0, 2 * np.pi) + np.cumsum(bends.clip(-0.29, 0.29))
        places = np.cumsum(heading(angles - bends.clip(-0.29, 0.29) / 2), axis=0) * height * rng.uniform(0.56, 0.66)
        gaps = np.linalg.norm(places[:, None] - places, axis=-1)
        if (gaps[np.abs(steps[:, None] - steps) > 2] < 0.9 * height).any():
            continue
        middles = setting.camera.scatter(rng, 40, height=half[2], margin_m=0.15)
        runs = middles[:, None] + np.insert(places - places.mean(0), 2, 0, axis=1)
        fits = setting.camera.sees(runs[:, :-1], margin_m=half[2]).all(1)
        if fits.any():
            return runs[fits.argmax(), :number], angles[:number]
    raise AssertionError("two dominoes fit in any picture")


def _lay_out(setting: Setting) -> Layout:
    rng, half = setting.rng, HALF * max(setting.scale, 0.8)
    places, angles = _run(setting, int(rng.integers(3, 21)), half)
    # Short runs are filmed in slow motion, so that every run fills its clip.
    beat = rng.uniform(1.75, 1.95) / (0.44 * len(places) + 1.0)
    order, colours = rng.permutation(len(places)), setting.colours(len(places))

    def steer(tick: int, _model: Any, data: Any) -> None:
        if tick == 0:
            spin = PUSH / beat
            # It turns about its front bottom edge. A free joint's spin is in the body's own axes.
            data.qvel.reshape(-1, 6)[order.argmin()] = (
                *heading(angles[0]) * spin * half[2],
                spin * half[0],
                0,
                spin,
                0,
            )

    dominoes = {
        f"domino {number}": element(
            "body",
            "<freejoint/>",
            geom("box", half, colours[index], Finish.PIPS),
            pos=places[index],
            euler=(0, 0, angles[index]),
        )
        for number, index in enumerate(order, 1)
    }
    # A contact takes the greater friction, so dominoes grip the table and slide on each other.
    table = geom("plane", (0, 0, 0.36), setting.surface, Finish.STRIPED, friction=0.9)
    return Layout(table, dominoes, steer, 'friction="0.2" solref="0.0125 1"', gravity=2 * half[2] / beat**2)


KIND = Kind(
    _lay_out,
    views={
        "from the front": (0, 42, 0.05),
        "from a corner": (40, 46, 0.05),
        "from the side": (90, 36, 0.05),
        "from above": (-20, 58, 0.05),
    },
    surfaces={"brown": (118, 84, 58), "grey": (98, 102, 110), "green": (44, 92, 74)},
    noun=("domino", "dominoes"),
    caption="A row of {things} topples on a {surface} table, seen {view}.",
    paraphrases=(
        "dominoes falling on a {surface} table",
        "a domino run {view}",
        "dominoes knock each other over",
        "a chain of dominoes falls one by one",
        "{things} falling",
        "domino chain reaction on a {surface} surface",
        "toppling dominoes seen {view}",
        "a line of colourful dominos tips over",
    ),
    titles=("dominoes", "domino", "falling dominoes", "domino effect"),
)
