"""One figure within the solver: its body of the moment, what has poured out of it, and the points that follow it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pipelines.arrays import Floats, Ints, Mask
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.bodies import Shapes, build_body
from pipelines.physics.flow.pour import Fineness, Pour
from pipelines.physics.flow.solver import Flow
from pipelines.physics.flow.tables import Grain
from pipelines.physics.handover import inherit, motion_of
from pipelines.physics.life import Life, Stage
from pipelines.physics.model import FLOWING, Body
from pipelines.physics.rigging import as_hull, rig
from pipelines.physics.solver import Followers, Solver
from pipelines.physics.tables import Solid
from pipelines.scene import Material, Scene

_MOST_SUBSTEPS_PER_FRAME = 300  # for stiffness; flesh that needs more is softened, and the report says so


@dataclass
class Player:
    scene: Scene
    setting: Setting
    figure: Figure
    life: Life
    shapes: Shapes = field(default_factory=dict)
    body: int | None = None
    """Its number in the solver; None once all of it flows."""
    pours: list[Pour] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """A sentence for each material that was simulated otherwise than it was given."""

    def __post_init__(self) -> None:
        first = self.life.stage(-1, held=True)
        self.stage = Stage(first.materials, (False,) * len(first.materials))
        relief, route = self.figure.relief, self.figure.route
        self._mark = relief.centre[None] if route is None else route[:1]
        self._marked_part = relief.sample(self._mark)[1]
        self._marker: Skin | None = None
        self.let_go = 0.0 if route is None else (len(route) - 1) / self.scene.fps
        """The last second of video at which it is held."""
        self._marked_grains: tuple[Pour, Ints, Floats] | None = None

    def held(self, frame: int) -> bool:
        return self.figure.route is not None and frame < len(self.figure.route)

    def build(self, frame: int) -> Body | None:
        """The body for the parts that do not flow at this stage."""
        silhouette, scene = self.figure.relief.silhouette, self.scene
        present = ~np.array(self.stage.flowing)
        if not present[silhouette.part_at(silhouette.pixels)].any():
            return None
        materials = [as_hull(material, self.figure, self.setting) for material in self.stage.materials]
        shortest = scene.speed / scene.fps / _MOST_SUBSTEPS_PER_FRAME
        body = build_body(self.figure, materials, present, shortest_substep=shortest, shapes=self.shapes)
        for part, (wanted, used) in enumerate(zip(self.stage.materials, body.materials, strict=True)):
            if wanted.kind not in FLOWING:
                self._note(part, wanted, used)
        held = self.held(frame) and bool(present[self._marked_part[0]])
        return rig(body, self.figure, scene, self.setting, held=held)

    def enter(self, stage: Stage, frame: int, solver: Solver, flowing: Callable[[], tuple[Flow, Fineness]]) -> None:
        """Change to another stage, before this frame is simulated."""
        before, self.stage, old = self.stage, stage, self.body
        seconds, now_flowing = frame / self.scene.fps, np.array(stage.flowing)
        for pour in self.pours:
            part = int(pour.parts.argmax())
            if stage.materials[part] != before.materials[part]:
                pour.recast(flowing()[1].steppable(stage.materials[part]))
                self._schedule(pour, seconds)
        if old is None:
            return
        place = self.place(solver)
        fresh = np.flatnonzero(now_flowing & ~np.array(before.flowing))
        # Parts pour together only if they will also change together.
        fates = [(stage.materials[part], self.life.item.changes[part]) for part in range(len(now_flowing))]
        for fate in dict.fromkeys(fates[part] for part in fresh):
            parts = np.isin(np.arange(len(fates)), [part for part in fresh if fates[part] == fate])
            self._pour(parts, old, solver, *flowing())
            self._schedule(self.pours[-1], seconds)
            if parts[self._marked_part[0]] and len(rest := self.pours[-1].rest):
                apart = np.linalg.norm(rest - self._mark, axis=1)
                chosen = np.arange(len(rest)) if self.figure.route is None else np.argsort(apart)[:8]
                offset = place - self.pours[-1].grains[chosen, Grain.position].mean(0)
                self._marked_grains = self.pours[-1], chosen, offset
        body = self.build(frame)
        self.body = None if body is None else solver.add([body])[0]
        if self.body is not None:
            inherit(solver, old, self.body)
        solver.remove(old)

    def place(self, solver: Solver) -> Floats:
        """(3,) where it is tracked: at its grip, or else at its centre."""
        if self._marked_grains is not None:
            pour, chosen, offset = self._marked_grains
            return np.asarray(pour.grains[chosen, Grain.position].mean(0) + offset)
        self._marker = self._marker or Skin(self, solver, self._mark, self._mark, self._marked_part)
        return np.asarray(self._marker.now()[0][0])

    def _pour(self, parts: Mask, old: int, solver: Solver, flow: Flow, fineness: Fineness) -> None:
        wanted = self.stage.materials[int(parts.argmax())]
        used, solids = fineness.steppable(wanted), solver.solids[solver.bodies[old].solids]
        for part in np.flatnonzero(parts).tolist():
            self._note(part, wanted, used)
        at_rest = self.figure.standing and np.allclose(
            solids[:, Solid.centre], solids[:, Solid.rest_centre], atol=flow.cell
        )
        self.pours.append(
            Pour(
                flow,
                self.figure,
                parts,
                used,
                motion_of=partial(motion_of, solver, old),
                scale=float(solids[-1, Solid.size]),
                weight=self.scene.gravity * at_rest,
                random=np.random.default_rng([self.scene.seed, len(flow.grains)]),
            )
        )

    def _schedule(self, pour: Pour, seconds: float) -> None:
        part = int(pour.parts.argmax())
        start = self.life.gives_way(part, self.stage.materials[part], changed=self.life.changed(part, seconds))
        if np.isfinite(start):
            pour.give_way(start, clip_seconds=self.scene.frames / self.scene.fps)

    def _note(self, part: int, wanted: Material, used: Material) -> None:
        item = self.figure.item
        name = f"{item.name}, {item.parts[part].name}" if item.parts else item.name
        if used.kind != wanted.kind:
            self.notes[f"{name}: too stiff to deform visibly, so it was simulated as rigid"] = None
        elif (used.youngs_modulus, used.poisson_ratio) != (wanted.youngs_modulus, wanted.poisson_ratio):
            values = f"E = {used.youngs_modulus:.3g} Pa and ν = {used.poisson_ratio:.3f}"
            self.notes[f"{name}: too stiff for its size, so it was simulated with {values}"] = None
        if used.density != wanted.density:
            self.notes[f"{name}: stands on water, so it was taken to be hollow, at {used.density:g} kg/m³"] = None


class Skin:
    """Rest points of a figure, which follow whatever body it has. Once it has none, they stay where they were."""

    def __init__(self, player: Player, solver: Solver, points: Floats, normals: Floats, parts: Ints) -> None:
        self._player, self._solver, self._rest, self._parts = player, solver, (points, normals), parts
        self._pose = self._rest
        self._followers: dict[int, Followers] = {}

    def now(self) -> tuple[Floats, Floats]:
        """Their (n, 3) positions and unit normals."""
        if followers := self._following():
            self._pose = followers.now()
        return self._pose

    def motions(self) -> Floats | None:
        """Their rows of `Motion`, or None once the figure has no body."""
        followers = self._following()
        return None if followers is None else self._solver.probe(followers.anchors)

    def _following(self) -> Followers | None:
        body, solver = self._player.body, self._solver
        if body is not None and body not in self._followers:
            in_core = solver.bodies[body].body.hard[self._parts]
            self._followers = {body: solver.follow(body, *self._rest, in_core=in_core)}
        return None if body is None else self._followers[body]
