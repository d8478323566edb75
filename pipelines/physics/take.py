"""The physics engine's work in the worker process: lift, simulate and draw, frame by frame."""

from collections.abc import Generator

import numpy as np

from pipelines.arrays import Floats
from pipelines.events import Progress, Stopwatch, Summary
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import stage
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.engine import Shot
from pipelines.physics.simulation import Simulation
from pipelines.render.backdrop import Backdrop
from pipelines.render.renderer import Renderer
from pipelines.scene import Scene


def perform(scene: Scene, cast: Cast) -> Generator[Progress | Shot | Summary, None, None]:
    clock = Stopwatch()
    yield Progress("Lifting to 3D")
    with clock("lift"):
        camera, figures = stage(scene, cast.framing, cast.cutouts)
        simulation = Simulation(scene, figures, Setting.of(scene, cast.framing, camera, figures))
    yield Progress("Filling the background")
    with clock("fill"):
        backdrop = Backdrop(cast.photo, figures, scene.pitch_degrees)
    with clock("lift"):
        renderer = Renderer(cast.photo, camera, figures, backdrop)
        skins = [simulation.follow(n, mesh.points, mesh.normals, mesh.parts) for n, mesh in enumerate(renderer.meshes)]

    poses: dict[int, tuple[Floats, Floats]] = {}
    places: dict[int, Floats] = {}
    for frame in range(scene.frames):
        yield Progress("Simulating and drawing", frame, scene.frames)
        with clock("simulate"):
            moved = simulation.advance(frame)
        if moved:
            with clock("draw"):
                poses |= {n: skins[n].now() for n in moved}
                places |= {n: simulation.place(n) for n in moved}
                window, pixels, seen = renderer.draw(list(poses.values()), simulation.layers(renderer.light))
                points = {f.item.name: _pixel(camera, places[n]) if seen[n] else None for n, f in enumerate(figures)}
                interest = _interest(simulation, points, frame / scene.frames)
        yield Shot(window, pixels, points, interest)

    yield Summary(simulation.device, clock.seconds, simulation.details())


def _pixel(camera: Camera, point: Floats) -> tuple[float, float] | None:
    (x, y), depth = camera.project(point)
    return (float(x), float(y)) if depth > 0 and 0 <= x <= camera.size[0] and 0 <= y <= camera.size[1] else None


def _interest(simulation: Simulation, points: dict[str, tuple[float, float] | None], share_of_clip: float) -> float:
    """Most for a frame with everything in view, things touching and flesh deformed; failing those, the middle one."""
    in_view = np.mean([point is not None for point in points.values()])
    return float(4 * in_view + simulation.drama() - 0.001 * abs(share_of_clip - 0.5))
