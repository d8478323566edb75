"""Simulated clips, each of which depends only on the settings and its number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipelines.datasets.drawing.camera import Camera
from pipelines.datasets.drawing.caster import SUB, Solids
from pipelines.datasets.drawing.film import Backdrop, draw_backdrop, film
from pipelines.datasets.kinds import CATALOGUE, KINDS
from pipelines.datasets.store import ClipPacker
from pipelines.datasets.world import SECONDS, Setting
from pipelines.errors import InputError

_CACHED_RAYS = 12_000_000
"""About 100 MB: every backdrop at 128 pixels, or one at 1080."""
_backdrops: dict[tuple[str, Camera], Backdrop] = {}


@dataclass(frozen=True)
class Recipe:
    size: tuple[int, int] = (128, 128)
    frames: int = 32
    seed: int = 0
    kinds: tuple[str, ...] = KINDS

    def __post_init__(self) -> None:
        if max(self.size) > 2 * min(self.size):
            raise InputError(
                "--size: one side of a simulated clip can be at most twice the other; choose a squarer size"
            )

    @property
    def fps(self) -> float:
        return (self.frames - 1) / SECONDS

    def settings(self) -> dict[str, Any]:
        return {"source": "simulation", **vars(self), "fps": self.fps}


def make_clip(recipe: Recipe, index: int) -> bytes:
    """The file of this clip. Kinds are dealt in turn."""
    from pipelines.datasets.simulation import simulate

    name = recipe.kinds[index % len(recipe.kinds)]
    kind, rng = CATALOGUE[name], np.random.default_rng([recipe.seed, index])
    view, surface = str(rng.choice(list(kind.views))), str(rng.choice(list(kind.surfaces)))
    camera = Camera(recipe.size, *kind.views[view])
    scale = float(np.clip((128 / min(recipe.size)) ** 0.4, 0.45, 1.35))
    layout = kind.lay_out(Setting(rng, camera, kind.surfaces[surface], scale))
    motion = simulate(layout, recipe.frames)

    backdrop = _backdrop(layout.scenery, motion.scenery, camera)
    packer = ClipPacker(backdrop.picture)
    visible = np.zeros((len(layout.objects), recipe.frames), bool)
    for frame, layers in enumerate(film(motion.solids, motion.owners, backdrop)):
        packer.add(layers)
        visible[layers.mask[layers.mask > 0] - 1, frame] = True
    return packer.finish(
        kind=name,
        captions=kind.captions(rng, count=len(layout.objects), surface=surface, view=view),
        names=list(layout.objects),
        points=camera.project(motion.centres),
        visible=visible,
        fps=recipe.fps,
    )


def _backdrop(description: str, scenery: Solids, camera: Camera) -> Backdrop:
    if (description, camera) not in _backdrops:
        if sum(np.prod(held.size) * SUB**2 for _, held in [*_backdrops, ("", camera)]) > _CACHED_RAYS:
            _backdrops.clear()
        _backdrops[description, camera] = draw_backdrop(scenery, camera)
    return _backdrops[description, camera]
