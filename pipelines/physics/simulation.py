"""A scene's figures in motion, frame by frame."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Setting, point_on
from pipelines.physics.bodies import Shapes
from pipelines.physics.flow.pour import Fineness, Pour
from pipelines.physics.flow.solver import Flow
from pipelines.physics.flow.tables import Grain
from pipelines.physics.ledges import ledge_body
from pipelines.physics.life import Life
from pipelines.physics.medium import Medium
from pipelines.physics.player import Player, Skin
from pipelines.physics.rigging import turn_of, velocity_in_metres
from pipelines.physics.solver import Solver
from pipelines.physics.steering import Grip
from pipelines.physics.tables import Solid
from pipelines.physics.weather import Weather
from pipelines.scene import Scene
from pipelines.scene.paths import keyed

Pace = Mapping[int, tuple[tuple[int, int] | None, float | None]]
"""The time steps of each frame: the solver's split of it, and the flow's substep."""


class Simulation:
    def __init__(
        self,
        scene: Scene,
        figures: Sequence[Figure],
        setting: Setting,
        *,
        frozen: Pace | None = None,
        shapes: Sequence[Shapes] | None = None,
    ) -> None:
        """With another run's `pace` as `frozen`, the two differ only by their materials, and not by their time steps.

        Runs of the same figures can share `shapes`, one for each figure, to save sampling them again.
        """
        self.pace, self._frozen = dict(frozen or {}), frozen or {}
        self._scene, self._figures, self._setting = scene, figures, setting
        self._frame_seconds = scene.speed / scene.fps
        self._weather = Weather(scene, setting, figures)
        self._players = [
            Player(scene, setting, figure, Life(figure.item, self._weather.reaches(figure)), known)
            for figure, known in zip(figures, shapes or [{} for _ in figures], strict=True)
        ]
        bodies = [body for player in self._players if (body := player.build(0))]
        for index, player in enumerate(self._players):
            player.body = index
        ledges = [ledge_body(shelf, figures) for shelf in setting.shelves]
        self._solver = Solver([*bodies, *ledges], gravity=scene.gravity)
        self.device = self._solver.device
        self._medium = Medium(self._solver)
        if scene.wind or scene.water or any(f.item.pokes or f.relief.shape == "sheet" for f in figures):
            self._solver.couplings.append(self._medium)
        self._flow: Flow | None = None

    def follow(self, index: int, points: Floats, normals: Floats, parts: Ints) -> Skin:
        """Tie (n, 3) rest points of these parts to a figure."""
        return Skin(self._players[index], self._solver, points, normals, parts)

    def advance(self, frame: int) -> list[int]:
        """Go on to this frame, the next. Returns the figures that may have moved."""
        if not frame:
            return list(range(len(self._players)))
        seconds = frame / self._scene.fps
        for player in self._players:
            if self._pokes(player, frame):
                player.life.touched = min(player.life.touched, seconds)
        changed = self._change(frame)
        # What changes on contact must have changed before the blow, so a frame with a first blow is simulated again.
        while True:
            undo = self._solver.checkpoint() if any(self._waits(player, frame) for player in self._players) else None
            moved = self._step(frame)
            struck = [player for player in self._players if np.isinf(player.life.touched) and self._struck(player)]
            again = any(self._waits(player, frame) for player in struck)
            for player in struck:
                player.life.touched = seconds
            if undo is None or not again:
                break
            undo()
            changed |= self._change(frame)
        stirred = self._flow is not None and self._flow.stepped
        return [n for n, p in enumerate(self._players) if changed or p.body in moved or (stirred and p.pours)]

    def place(self, index: int) -> Floats:
        """(3,) where a figure is tracked: at its grip, or else at its centre."""
        return self._players[index].place(self._solver)

    def strain(self, index: int) -> float:
        """How far a figure's flesh is from its rest shape, as `Solver.strain`."""
        body = self._players[index].body
        return 0.0 if body is None else self._solver.strain(body)

    @property
    def pours(self) -> list[tuple[int, Pour]]:
        """What flows, with its figure's number."""
        return [(index, pour) for index, player in enumerate(self._players) for pour in player.pours]

    def drama(self) -> float:
        """From 0 to 2: more while things touch, and the more they are deformed. What flows is best half gone."""
        strains = [self._solver.strain(index) for index in self._solver.present]
        for _, pour in self.pours:
            gone = float(np.sum(pour.grains[:, Grain.worked] > 1) / max(len(pour.rest), 1))
            strains.append(min(gone / 0.4, (1 - gone) / 0.6))
        # An object that is alone has only the floor to meet.
        landed = len(self._players) == 1 and self._struck(self._players[0])
        return (landed or bool(self._solver.solids[:, Solid.touch].any())) + min(max(strains, default=0), 1)

    def details(self) -> dict[str, object]:
        flow = self._flow
        return {
            "particles": self._solver.particles + (len(flow.grains) if flow else 0),
            "substeps": max(self._solver.substeps, flow.substeps if flow else 0),
            "notes": [note for player in self._players for note in player.notes],
        }

    @cached_property
    def _fineness(self) -> Fineness:
        return Fineness.of(self._scene, self._setting, self._figures, [p.life.may_flow for p in self._players])

    def _flowing(self) -> tuple[Flow, Fineness]:
        self._flow = self._flow or self._fineness.flow(self._solver, self._setting)
        return self._flow, self._fineness

    def _change(self, frame: int) -> bool:
        changed = False
        for player in self._players:
            stage = player.life.stage(frame / self._scene.fps, held=player.held(frame), before=player.stage)
            if stage != player.stage:
                player.enter(stage, frame, self._solver, self._flowing)
                changed = True
        return changed

    def _waits(self, player: Player, frame: int) -> bool:
        """Whether a touch now would change it."""
        if player.body is None or np.isfinite(player.life.touched):
            return False
        life, seconds = Life(player.life.item, player.life.heated, touched=0), frame / self._scene.fps
        return life.stage(seconds, held=player.held(frame), before=player.stage) != player.stage

    def _struck(self, player: Player) -> bool:
        if player.body is None:
            return False
        solids = self._solver.solids[self._solver.bodies[player.body].solids]
        return bool(solids[:, Solid.touch].any() or (solids[:, Solid.landing].any() and not player.figure.standing))

    def _pokes(self, player: Player, frame: int) -> list[tuple[Floats, Floats]]:
        """Where it is poked in this frame, at rest, and with what velocity."""
        figure, scene, setting = player.figure, self._scene, self._setting
        return [
            (
                point_on(figure, setting.framing.to_result(poke.at)),
                velocity_in_metres(figure, scene, setting, poke.push),
            )
            for poke in figure.item.pokes
            if math.floor(poke.time * scene.fps) + 1 == frame
        ]

    def _step(self, frame: int) -> list[int]:
        solver, seconds, grips = self._solver, frame / self._scene.fps, {}
        self._medium.surround = self._weather.at(seconds)
        for player in self._players:
            figure, body, pokes = player.figure, player.body, self._pokes(player, frame)
            for pour in player.pours:
                pour.flow.surround = self._medium.surround
                melts = pour.material.kind == "fluid" and self._scene.heat
                pour.soften(seconds, 1 / self._scene.fps, partial(self._weather.warmth, seconds) if melts else None)
                for poke in pokes:
                    pour.poke(*poke)
            if body is None:
                continue
            for poke in pokes:
                self._medium.poke(body, *poke)
            rows = solver.bodies[body]
            moments = np.array([seconds - 1 / self._scene.fps, seconds])
            scales = keyed(figure.item.scale, np.minimum(moments, player.let_go), at_rest=1)
            before, now = (scale * player.life.sizes(t) for scale, t in zip(scales, moments, strict=True))
            if (before != now).any() or (frame == 1 and (now != 1).any()):
                solver.resize(body, now, self._frame_seconds)
            if figure.route is not None and player.held(frame) and rows.held is not None:
                grips[body] = Grip(figure.route[frame], turn_of(figure, keyed(figure.item.turn, moments, at_rest=0)[1]))
            solver.solids[rows.solids, Solid.ground] = self._weather.ground(
                solver.solids[rows.solids.stop - 1, Solid.centre]
            )
        solver.frozen_split, flow_substep = self._frozen.get(frame, (None, None))
        if self._flow:
            self._flow.frozen_substep = flow_substep
        moved = solver.advance(self._frame_seconds, grips)
        self.pace[frame] = solver.split, self._flow.substep if self._flow and self._flow.stepped else None
        return moved
