"""A rehearsal's work in the worker process."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipelines.errors import DivergedError
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting.placing import stage
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.simulation import Simulation
from pipelines.physics.tables import Solid
from pipelines.planner.rehearsal import Outcome
from pipelines.scene import Framing, Scene


class _Watched(Simulation):
    def feels(self, index: int, column: int) -> bool:
        """Whether a figure took this kind of impulse in the last frame."""
        body = self._players[index].body
        return body is not None and bool(self._solver.solids[self._solver.bodies[body].solids, column].any())


def perform(
    scene: Scene, framing: Framing, cutouts: Sequence[Cutout], subject: int, target: int | None
) -> Iterator[Outcome]:
    camera, figures = stage(scene, framing, cutouts)
    setting = Setting.of(scene, framing, camera, figures)
    simulation, figure, pool = _Watched(scene, figures, setting), figures[subject], setting.pool
    draught = figure.relief.centre[1] - figure.relief.lowest
    touched, margins = None, []
    for frame in range(scene.frames):
        try:
            simulation.advance(frame)
        except DivergedError:  # This placement will not do.
            yield Outcome(None, [-1.0])
            return
        place = simulation.place(subject)
        if target is not None:
            meets = simulation.feels(subject, Solid.touch) and simulation.feels(target, Solid.touch)
        elif pool:
            meets = bool(pool.covers(place)) and place[1] - draught <= pool.level
        else:
            meets = figure.standing or simulation.feels(subject, Solid.landing)
        if meets and touched is None:
            touched = frame / scene.frames
        shares = camera.project(place)[0] / framing.size
        margins.append(float(np.min([shares, 1 - shares])))
    yield Outcome(touched, margins)
