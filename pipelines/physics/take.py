"""The physics engine's work in the worker process: lift, simulate and draw, frame by frame."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.events import Progress, Stopwatch, Summary
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure, stage
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.crew import Crew
from pipelines.physics.engine import Shot
from pipelines.physics.player import Skin
from pipelines.physics.preview import staged
from pipelines.physics.simulation import Simulation
from pipelines.render.backdrop import Backdrop
from pipelines.render.layer import Layer
from pipelines.render.light import Light
from pipelines.render.renderer import Renderer
from pipelines.render.shrinking import Shrinker
from pipelines.render.strings import Cord
from pipelines.render.water import Water
from pipelines.scene import Scene

_SPAN_POINTS = 500  # of a mesh, which are enough to find its box


def perform(
    scene: Scene, cast: Cast, passes: bool = False, preview: Cast | None = None
) -> Generator[Progress | Shot | Summary, None, None]:
    """`preview` is the cast on a smaller picture, on which the same simulation is then drawn."""
    clock = Stopwatch()
    shrinker = preview and Shrinker(cast.framing, preview.framing)
    yield Progress("Lifting to 3D")
    with clock("lift"):
        if shrinker:
            camera, figures, small = staged(scene, cast, shrinker)
        else:
            camera, figures = stage(scene, cast.framing, cast.cutouts)
        setting = Setting.of(scene, cast.framing, camera, figures)
        simulation = Simulation(scene, figures, setting)
        cords = _cords(simulation, figures, cast)
        if preview and shrinker:
            cast, figures, setting = preview, small, shrinker.setting(setting)
            camera = setting.camera
    yield Progress("Filling the background")
    with clock("fill"):
        backdrop = Backdrop(
            cast.photo, figures, scene.pitch_degrees, fronts=cast.fronts, clean=cast.clean, any_materials=bool(preview)
        )
    with clock("lift"):
        light = None if scene.light is None else Light.given(scene.light)
        water = None if setting.pool is None else Water(scene, setting.pool, figures, cast.photo, backdrop.still)
        renderer = Renderer(cast.photo, camera, figures, backdrop, light=light, shelves=setting.shelves, water=water)
        crew = Crew(simulation, renderer, figures, cast.photo)

    places: dict[int, Floats] = {}
    for frame in range(scene.frames):
        yield Progress("Simulating and drawing", frame, scene.frames)
        with clock("simulate"):
            moved = simulation.advance(frame)
        with clock("draw"):
            if moved or renderer.restless:
                places |= {n: simulation.place(n) for n in moved}
                strings = [cord.pane(camera, end.now()[0][0]) for cord, end in cords]
                window, pixels, seen = crew.draw(moved, strings)
                points = {f.item.name: _pixel(camera, places[n]) if seen[n] else None for n, f in enumerate(figures)}
                spans = {
                    figures[n].item.name: span
                    for n, (posed, _) in crew.poses.items()
                    if seen[n] and (span := _span(camera, n, posed, renderer.meshes[n].parts, crew.layers)) is not None
                }
                drawn = (camera, *renderer.passes()) if passes else None
                shot = Shot(window, pixels, points, float(simulation.drama()), drawn, spans)
            elif shot.passes:
                still = replace(shot.passes[2], flow=0 * shot.passes[2].flow)
                shot = replace(shot, passes=(camera, shot.passes[1], still))
        yield shot

    yield Summary(simulation.device, clock.seconds, simulation.details())


def _cords(simulation: Simulation, figures: list[Figure], cast: Cast) -> list[tuple[Cord, Skin]]:
    """Each visible string, and its end on the object."""
    cords = []
    for index, figure in enumerate(figures):
        for string in figure.item.strings:
            if string.visible:
                cord = Cord.of(string, figure, cast.framing, cast.photo)
                tied = cord.tied[None]
                cords.append((cord, simulation.follow(index, tied, tied, figure.relief.sample(tied)[1])))
    return cords


def _span(camera: Camera, figure: int, points: Floats, parts: Ints, layers: list[Layer]) -> Floats | None:
    """(2, 2) the corners of the box around a figure's mesh and the layers that stand for parts of it."""
    some = slice(None, None, 1 + len(points) // _SPAN_POINTS)
    pixels, depths = camera.project(points[some])
    drawn, corners = depths > 0, []
    for layer in layers:
        if layer.window and figure in layer.replaces:
            drawn &= ~layer.replaces[figure][parts[some]]
            corners.append(layer.window.box.reshape(2, 2))
    pixels = np.concatenate([pixels[drawn], *corners])
    return np.stack([pixels.min(0), pixels.max(0)]) if len(pixels) else None


def _pixel(camera: Camera, point: Floats) -> tuple[float, float] | None:
    (x, y), depth = camera.project(point)
    return (float(x), float(y)) if depth > 0 and 0 <= x <= camera.size[0] and 0 <= y <= camera.size[1] else None
