"""A scene's figures in motion, frame by frame."""

import numpy as np

from pipelines.arrays import Floats, Ints, Mask
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.bodies import build_body
from pipelines.physics.solver import Followers, Solver
from pipelines.render.layer import Layer
from pipelines.render.light import Light
from pipelines.scene import Scene

_MOST_SUBSTEPS_PER_FRAME = 300  # for stiffness; flesh that needs more is softened, and the report says so


class Simulation:
    def __init__(
        self, scene: Scene, figures: list[Figure], setting: Setting | None = None, *, preview: bool = False
    ) -> None:
        self._setting, self._preview = setting, preview
        self._figures, self._frame_seconds = figures, scene.speed / scene.fps
        shortest = self._frame_seconds / _MOST_SUBSTEPS_PER_FRAME
        built = [build_body(figure, shortest_substep=shortest) for figure in figures]
        self._bodies = [body for body, _ in built]
        self._notes = [note for _, notes in built for note in notes]
        self._solver = Solver(self._bodies, gravity=scene.gravity)
        self.device = self._solver.device
        points = [figure.relief.centre[None] if figure.route is None else figure.route[:1] for figure in figures]
        self._markers = [self.follow(n, at, at, figures[n].relief.sample(at)[1]) for n, at in enumerate(points)]

    def follow(self, index: int, points: Floats, normals: Floats, parts: Ints) -> Followers:
        """Tie (n, 3) rest points of these parts to a figure."""
        return self._solver.follow(index, points, normals, in_core=self._is_hard(index)[parts])

    def advance(self, frame: int) -> list[int]:
        """Go on to this frame, the next. Returns the figures that may have moved."""
        if not frame:
            return list(range(len(self._figures)))
        routes = {n: figure.route for n, figure in enumerate(self._figures) if figure.route is not None}
        return self._solver.advance(self._frame_seconds, {n: at[frame] for n, at in routes.items() if frame < len(at)})

    def place(self, index: int) -> Floats:
        """(3,) where a figure is tracked: at its grip, or else at its centre."""
        return self._markers[index].now()[0][0]

    def layers(self, light: Light) -> list[Layer]:  # noqa: ARG002
        """What flows, drawn as it is now."""
        return []

    def drama(self) -> float:
        """From 0 to 2: more while things touch, and the more they are deformed."""
        strain = max(self._solver.strain(index) for index in range(len(self._figures)))
        return (self._solver.touch() > 0) + min(strain, 1)

    def details(self) -> dict[str, object]:
        return {"particles": self._solver.particles, "substeps": self._solver.substeps, "notes": self._notes}

    def _is_hard(self, index: int) -> Mask:
        return np.array([material.kind != "elastic" for material in self._bodies[index].materials])
