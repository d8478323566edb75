"""What an engine yields while it works. Closing its generator cancels it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pipelines.arrays import Floats, Pixels
from pipelines.window import Window


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a stage are finished. The stage's name is shown to the user."""

    stage: str
    done: int = 0
    total: int = 1


@dataclass(frozen=True)
class Passes:
    """What a frame is made of, all at its size. The frame is `objects` over `background` times `shadows`."""

    background: Pixels
    """(h, w, 3) without the objects that move, and without their shadows."""
    shadows: Pixels
    """(h, w, 3) factors out of 255 on the background's sRGB values."""
    objects: Pixels
    """(h, w, 4) with straight alpha."""
    ids: Pixels
    """(h, w) 0 where no object is, else its place in the scene's list, from 1."""
    depth: Floats
    """(h, w) metres along the lens's axis, to the objects or the floor; infinite above the horizon."""
    flow: Floats
    """(h, w, 2) the pixels that what is seen here has moved since the frame before; 0 in the first."""
    surface: dict[str, Floats]
    """For each object, (n, 2) places of the same n points of its surface in every frame; NaN where one is not seen."""


@dataclass(frozen=True)
class Frame:
    """The next frame of the video."""

    pixels: Pixels
    points: dict[str, tuple[float, float] | None]
    """Each object's tracked point in the result's pixels, or None where it is not seen."""
    interest: float
    """How well the frame shows the interaction. The still is chosen among the frames with the most."""
    passes: Passes | None = None
    """Only where they were asked for."""
    terms: dict[str, float] = field(default_factory=dict)
    """What `interest` is the sum of, by name, for the report."""
    boxes: dict[str, Window] = field(default_factory=dict)
    """Where each object that is seen lies, so that its likeness to its photo can be measured."""


@dataclass(frozen=True)
class Summary:
    """An engine's last event: what goes into the report."""

    device: str
    seconds: dict[str, float]
    details: dict[str, object] = field(default_factory=dict)


Event = Progress | Frame | Summary


class Stopwatch:
    """Adds up the seconds spent in each stage: `with clock("draw"): ...`."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0.0) + time.perf_counter() - began
