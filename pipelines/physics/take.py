"""The physics engine's work in the worker process: lift, simulate and draw, frame by frame."""

from collections.abc import Generator

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.events import Progress, Stopwatch, Summary
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure, stage
from pipelines.physics.bodies import build_body
from pipelines.physics.engine import Shot
from pipelines.physics.model import Body
from pipelines.physics.solver import Followers, Solver
from pipelines.render.backdrop import Backdrop
from pipelines.render.renderer import Renderer
from pipelines.scene import Scene

_MOST_SUBSTEPS_PER_FRAME = 300  # for stiffness; flesh that needs more is softened, and the report says so


def perform(scene: Scene, cast: Cast) -> Generator[Progress | Shot | Summary, None, None]:
    clock = Stopwatch()
    frame_seconds = scene.speed / scene.fps
    yield Progress("Lifting to 3D")
    with clock("lift"):
        camera, figures = stage(scene, cast.framing, cast.cutouts)
        shortest = frame_seconds / _MOST_SUBSTEPS_PER_FRAME
        built = [build_body(figure, shortest_substep=shortest) for figure in figures]
        bodies = [body for body, _ in built]
        solver = Solver(bodies)
    yield Progress("Filling the background")
    with clock("fill"):
        backdrop = Backdrop(cast.photo, figures, scene.pitch_degrees)
    with clock("lift"):
        renderer = Renderer(cast.photo, camera, figures, backdrop)
        skins = [
            solver.follow(n, mesh.points, mesh.normals, in_core=_is_hard(bodies[n])[mesh.parts])
            for n, mesh in enumerate(renderer.meshes)
        ]
        markers = [_marker(solver, n, figure, bodies[n]) for n, figure in enumerate(figures)]

    routes = {n: figure.route for n, figure in enumerate(figures) if figure.route is not None}
    poses: dict[int, tuple[Floats, Floats]] = {}
    places: dict[int, Floats] = {}
    for frame in range(scene.frames):
        yield Progress("Simulating and drawing", frame, scene.frames)
        with clock("simulate"):
            grips = {n: route[frame] for n, route in routes.items() if frame < len(route)}
            moved = solver.advance(frame_seconds, grips) if frame else range(len(figures))
        if moved:
            with clock("draw"):
                poses |= {n: skins[n].now() for n in moved}
                places |= {n: markers[n].now()[0] for n in moved}
                window, pixels, seen = renderer.draw(list(poses.values()))
                points = {f.item.name: _pixel(camera, places[n]) if seen[n] else None for n, f in enumerate(figures)}
                interest = _interest(solver, points, frame / scene.frames)
        yield Shot(window, pixels, points, interest)

    details = {
        "particles": solver.particles,
        "substeps": solver.substeps,
        "notes": [note for _, notes in built for note in notes],
    }
    yield Summary(solver.device, clock.seconds, details)


def _is_hard(body: Body) -> Mask:
    return np.array([material.kind != "elastic" for material in body.materials])


def _marker(solver: Solver, index: int, figure: Figure, body: Body) -> Followers:
    """The point that is tracked: the grip, or else the centre."""
    point = (figure.relief.centre if body.grip is None else body.grip)[None]
    in_core = _is_hard(body)[figure.relief.sample(point)[1]]
    return solver.follow(index, point, point, in_core=in_core)


def _pixel(camera: Camera, point: Floats) -> tuple[float, float] | None:
    ((x, y),), (depth,) = camera.project(point)
    return (float(x), float(y)) if depth > 0 and 0 <= x <= camera.size[0] and 0 <= y <= camera.size[1] else None


def _interest(solver: Solver, points: dict[str, tuple[float, float] | None], share_of_clip: float) -> float:
    """Most for a frame with everything in view, things touching and flesh deformed; failing those, the middle one."""
    in_view = np.mean([point is not None for point in points.values()])
    strain = max(solver.strain(index) for index in range(len(points)))
    return float(4 * in_view + (solver.touch() > 0) + min(strain, 1) - 0.001 * abs(share_of_clip - 0.5))
