"""What a kind of scene is: its views, surfaces and words, and how it lays out one clip for MuJoCo."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipelines.arrays import Floats
from pipelines.datasets.drawing.camera import Camera
from pipelines.datasets.drawing.finishes import Finish

SECONDS = 31 / 16
"""From a simulated clip's first frame to its last."""
TICK = 1 / 160
"""Seconds between the moments at which a layout may steer its objects."""
TIMES = np.arange(round(SECONDS / TICK) + 1) * TICK

Colour = tuple[float, float, float]
PALETTE: dict[str, Colour] = {
    "red": (235, 35, 40),
    "orange": (255, 135, 15),
    "yellow": (255, 222, 25),
    "lime": (130, 230, 40),
    "cyan": (30, 215, 230),
    "blue": (35, 90, 250),
    "purple": (150, 60, 235),
    "pink": (255, 90, 185),
    "white": (245, 245, 240),
}


@dataclass(frozen=True)
class Setting:
    """What a layout is given."""

    rng: np.random.Generator
    camera: Camera
    surface: Colour
    scale: float
    """How large to make the objects: 1 at 128 pixels, more in smaller pictures."""

    def colours(self, count: int) -> list[Colour]:
        """Colours that stand out from the surface, in a random order that repeats when they run out."""
        tints = np.array([self.surface, *PALETTE.values()], float)
        tints -= tints.mean(1, keepdims=True)
        strengths = np.linalg.norm(tints, axis=1)
        alike = (
            (tints[1:] @ tints[0] > 0.84 * strengths[1:] * strengths[0]) & (strengths[1:] > 20) & (strengths[0] > 20)
        )
        bold = [colour for colour, lost in zip(PALETTE.values(), alike, strict=True) if not lost]
        return [bold[index] for index in np.resize(self.rng.permutation(len(bold)), count)]


@dataclass(frozen=True)
class Layout:
    """One clip, ready to simulate."""

    scenery: str
    """MJCF geoms that never move. The same for every clip of a view, surface and size."""
    objects: dict[str, str]
    """Each tracked object's MJCF body, by name. It is tracked at the body's origin."""
    steer: Callable[[int, Any, Any], None]
    """Called with the tick, the `MjModel` and the `MjData` before each tick."""
    contact: str
    """MJCF attributes that geoms have by default."""
    gravity: float
    steps_per_tick: int = 1


@dataclass(frozen=True)
class Kind:
    lay_out: Callable[[Setting], Layout]
    views: Mapping[str, tuple[float, float, float]]
    """Words for each view, and its camera's azimuth, elevation and aim height."""
    surfaces: Mapping[str, Colour]
    noun: tuple[str, str]
    """One object, and several."""
    caption: str
    """In full, with {things}, {surface} and {view}."""
    paraphrases: tuple[str, ...]
    titles: tuple[str, ...]
    """Captions that name only the kind."""

    def captions(self, rng: np.random.Generator, *, count: int, surface: str, view: str) -> list[str]:
        """The full caption, two shorter ones and a title."""
        shorter = [*rng.choice(self.paraphrases, 2, replace=False), rng.choice(self.titles)]
        return [self.worded(text, count=count, surface=surface, view=view) for text in (self.caption, *shorter)]

    def worded(self, text: str, *, count: int, surface: str, view: str) -> str:
        filled = text.format(things=f"{_NUMBERS[count - 1]} {self.noun[count > 1]}", surface=surface, view=view)
        return filled[0].upper() + filled[1:] if text.endswith(".") else filled


_NUMBERS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)


def element(tag: str, *children: str, **attributes: Any) -> str:
    """An MJCF element, whose attributes are words, numbers or rows of numbers."""
    written = (
        f'{name}="{value if isinstance(value, str) else " ".join(f"{x:.6g}" for x in np.ravel(value).tolist())}"'
        for name, value in attributes.items()
    )
    return f"<{tag} {' '.join(written)}>{''.join(children)}</{tag}>"


def geom(shape: str, size: Any, colour: Colour | Floats | None, finish: Finish = Finish.MATT, **attributes: Any) -> str:
    """A solid. One without a colour is felt but not seen."""
    rgba = (0, 0, 0, 0) if colour is None else (*np.divide(colour, 255), 1)
    return element("geom", type=shape, size=size, rgba=rgba, user=int(finish), **attributes)


def ornament(shape: str, size: Any, colour: Colour | Floats, finish: Finish = Finish.MATT, **attributes: Any) -> str:
    """A solid that is seen but not felt."""
    return geom(shape, size, colour, finish, contype=0, conaffinity=0, **attributes)


def slides(**attributes: Any) -> str:
    """Joints that let a body move along x, y and z without turning."""
    return "".join(element("joint", type="slide", axis=axis, **attributes) for axis in np.eye(3))


def heading(angle: float | Floats) -> Floats:
    """(..., 2) unit vectors, from radians anticlockwise of +x."""
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def spaced(candidates: Floats, count: int, gap: float) -> Floats:
    """The first `count` of these points that keep this far apart, or as many as do."""
    chosen: list[Floats] = []
    while len(candidates) and len(chosen) < count:
        chosen.append(candidates[0])
        candidates = candidates[np.linalg.norm(candidates[:, :2] - candidates[0, :2], axis=1) > gap]
    return np.array(chosen)
