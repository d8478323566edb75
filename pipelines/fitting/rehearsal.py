"""Fitting's work in the worker: one staged scene, simulated again and again, of which a few frames are drawn small."""

import pickle
from collections.abc import Collection, Generator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.fitting.unknowns import Extent, Subject, with_materials
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.lifting.placing import Figure, stage
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.bodies import RIGID_WAVE_SPEED, Shapes, size_of
from pipelines.physics.crew import Crew
from pipelines.physics.life import Life
from pipelines.physics.player import Player
from pipelines.physics.simulation import Pace, Simulation
from pipelines.render.backdrop import Backdrop
from pipelines.render.light import Light
from pipelines.render.renderer import Renderer
from pipelines.render.shrinking import Shrinker
from pipelines.render.water import Water
from pipelines.scene import Framing, Material, Scene

Materials = Mapping[Subject, Material]


class _Rehearsal:
    """All that does not depend on the materials' numbers."""

    def __init__(self, scene: Scene, cast: Cast, drawn: Framing) -> None:
        camera, self.figures = stage(scene, cast.framing, cast.cutouts)
        self.scene, self.setting = scene, Setting.of(scene, cast.framing, camera, self.figures)
        self.shapes: list[Shapes] = [{} for _ in self.figures]
        shrinker = Shrinker(cast.framing, drawn)
        small = shrinker.cast(cast)
        self.photo, self.small_figures = small.photo, [shrinker.figure(figure) for figure in self.figures]
        self._small_setting = shrinker.setting(self.setting)
        self._backdrop = Backdrop(
            self.photo, self.small_figures, scene.pitch_degrees, fronts=small.fronts, clean=small.clean
        )
        self._light = None if scene.light is None else Light.given(scene.light)

    def made_of(self, materials: Materials) -> list[Figure]:
        items = with_materials([figure.item for figure in self.figures], materials)
        return [replace(figure, item=item) for figure, item in zip(self.figures, items, strict=True)]

    def simulation(self, materials: Materials, frozen: Pace | None = None) -> Simulation:
        return Simulation(self.scene, self.made_of(materials), self.setting, frozen=frozen, shapes=self.shapes)

    def renderer(self) -> Renderer:
        setting, figures, backdrop = self._small_setting, self.small_figures, deepcopy(self._backdrop)
        water = None if setting.pool is None else Water(self.scene, setting.pool, figures, self.photo, backdrop.still)
        renderer = Renderer(
            self.photo, setting.camera, figures, backdrop, light=self._light, shelves=setting.shelves, water=water
        )
        self._light = renderer.light
        return renderer


@lru_cache(maxsize=1)
def _staged(script: bytes) -> _Rehearsal:
    return _Rehearsal(*pickle.loads(script))  # From our own parent.


def measure(script: bytes, subjects: Sequence[Subject]) -> Generator[Extent, None, None]:
    rehearsal = _staged(script)
    for subject in subjects:
        material = subject.material(rehearsal.figures[subject.index].item)
        stiff = material.model_copy(update={"youngs_modulus": 0.9 * material.density * RIGID_WAVE_SPEED**2})
        figure = rehearsal.made_of({replace(subject, becomes=False): stiff})[subject.index]
        life, shapes = Life(figure.item, None), rehearsal.shapes[subject.index]
        body = Player(rehearsal.scene, rehearsal.setting, figure, life, shapes).build(0)
        yield Extent(size_of(figure), (body.materials[subject.part] if body else stiff).youngs_modulus)


def survey(script: bytes, materials: Materials, frames: int) -> Generator[Floats, None, None]:
    """For each frame, how deformed each object is; 1 once it flows. Draws nothing."""
    rehearsal = _staged(script)
    simulation = rehearsal.simulation(materials)
    for frame in range(frames):
        simulation.advance(frame)
        flowing = {index for index, _ in simulation.pours}
        yield np.array([1 if n in flowing else simulation.strain(n) for n in range(len(rehearsal.figures))])
        if all(subject.index in flowing for subject in materials):
            return


def film(
    script: bytes, materials: Materials, frames: Collection[int], frozen: Pace | None
) -> Generator[tuple[Pixels, Floats] | Pace, None, None]:
    """Each of these frames' picture and its objects' places, and then the time steps that were taken."""
    rehearsal = _staged(script)
    simulation, renderer = rehearsal.simulation(materials, frozen), rehearsal.renderer()
    figures = rehearsal.small_figures
    crew = Crew(simulation, renderer, figures, rehearsal.photo)
    for frame in range(max(frames) + 1):
        simulation.advance(frame)
        # Ripples, and the change from a solid to what flows, go on from one drawn frame to the next.
        if not (frame in frames or renderer.restless or simulation.pours):
            continue
        window, pixels, _ = crew.draw(range(len(figures)))
        if frame in frames:
            picture = rehearsal.photo.copy()
            picture[window.index] = pixels
            places = np.array([simulation.place(n) for n in range(len(figures))])
            yield picture, figures[0].relief.camera.project(places)[0]
    yield simulation.pace
