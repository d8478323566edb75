"""The worker's side of `warming_for`: tiny scenes that use the kernels of a real one."""

from collections.abc import Generator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pipelines.perception.background.fill import fill
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.physics import take
from pipelines.physics.model import FLOWING
from pipelines.scene import Framing, Material, Scene, SceneObject
from pipelines.scene.material import HARD

_SIZE = (400, 160)
_PHOTO = np.random.default_rng(0).integers(100, 140, (*_SIZE[::-1], 3), np.uint8)
_DISC = np.hypot(*(np.indices((64, 64)) - 31.5)) < 28
_MOST_SOFT = 5  # So many bodies are enough for the solver to choose the kernels that it would for more.


def perform(presets: Sequence[str]) -> Generator[None, None, None]:
    """`presets` has one for each part of each object."""
    _fill()
    yield
    _drop(*[preset for preset in presets if Material.of(preset).kind not in {*HARD, *FLOWING}][:_MOST_SOFT])
    for preset in {preset for preset in presets if Material.of(preset).kind in FLOWING}:
        yield
        _drop(preset)


@cache
def _fill() -> None:
    hole = np.pad(_DISC, 24)
    fill(_PHOTO[: len(hole), : len(hole)], hole, avoid=np.zeros_like(hole), pitch_degrees=0)


@cache
def _drop(*presets: str) -> None:
    """A rigid disc falls beside one of each material. No file is read."""
    materials = list(enumerate(map(Material.of, ("rigid", *presets))))
    items = tuple(SceneObject(name=str(n), image=Path(), material=material) for n, material in materials)
    scene = Scene(background=Path(), objects=items, frames=2, speed=0.01)
    colour, parts = np.full((*_DISC.shape, 3), 0.5, np.float32), np.zeros(_DISC.shape, np.uint8)
    cutouts = tuple(Cutout(n * len(_DISC), 40, colour, _DISC.astype(np.float32), parts) for n, _ in materials)
    for _ in take.perform(scene, Cast(_PHOTO, Framing.of(scene, _SIZE), cutouts)):
        pass
