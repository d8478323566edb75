"""The physics engine. Cut-outs are made in this process, where torch lives, and the rest in Taichi's."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from pipelines import worker
from pipelines.arrays import Floats, Pixels
from pipelines.events import Event, Frame, Passes, Progress, Stopwatch, Summary
from pipelines.media import picture_size
from pipelines.perception.cutouts.cast import Cast, gather
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.masks import size_of
from pipelines.physics.warming import warming_for
from pipelines.planner.frame_choice_terms import simulated_terms
from pipelines.render.lens import Lens, drawn_size
from pipelines.render.passes import whole
from pipelines.scene import Framing, Scene
from pipelines.scene.viewport import Viewport
from pipelines.window import Window


@dataclass(frozen=True)
class Shot:
    """A frame as the worker sends it: only the window that differs from the photo."""

    window: Window
    pixels: Pixels
    points: dict[str, tuple[float, float] | None]
    drama: float
    """1 while things touch, plus their strain, from 0 to 1."""
    passes: tuple[Camera, Window, Passes] | None = None
    spans: dict[str, Floats] = field(default_factory=dict)
    """(2, 2) the corners of each object's box, which may reach outside the picture."""

    def over(self, photo: Pixels, lens: Lens | None = None) -> Frame:
        frame, points, spans, passes = photo.copy(), self.points, self.spans, None
        frame[self.window.index] = self.pixels
        if self.passes:
            camera, window, patch = self.passes
            passes = whole(patch, window, photo, camera)
        if lens:
            frame, points = lens.picture(frame), {name: lens.point(point) for name, point in points.items()}
            passes = lens.passes(passes, frame) if passes else None
            to_result = lens.result.scale / lens.drawn.scale
            spans = {name: lens.viewport.to_view(span * to_result, lens.frame) for name, span in spans.items()}
        boxes = {name: box for name, span in spans.items() if (box := Window.spanning(span, size_of(frame)))}
        shares = {
            name: min(np.prod(box.size) / max(np.ptp(spans[name], 0).prod(), 1), 1) for name, box in boxes.items()
        }
        in_view = [None if point is None else float(shares.get(name, 1)) for name, point in points.items()]
        touching = self.drama >= 1
        terms = simulated_terms(in_view, touching=touching, strain=self.drama - touching)
        return Frame(frame, points, sum(terms.values()), passes, terms, boxes)


def run(scene: Scene, *, passes: bool = False, preview: bool = False) -> Generator[Event, None, None]:
    """With `passes`, each frame has its `Passes`.

    A `preview` has at most `preview.SIDE` pixels on its long side, and its points are in those pixels.
    """
    clock = Stopwatch()
    yield Progress("Cutting out")
    zoom = max((key.zoom for key in scene.camera), default=1)
    with clock("cut out"):
        if preview:
            from pipelines.physics.preview import casts

            framing, cast, drawn = casts(scene, lambda: _cast(scene, zoom))
        else:
            framing, cast = _cast(scene, zoom)
            drawn = cast
    viewport, frame = Viewport.of(scene, framing), 0
    with closing(
        worker.stream("pipelines.physics.take:perform", scene, cast, passes, drawn if preview else None)
    ) as events:
        for event in events:
            if isinstance(event, Shot):
                yield event.over(drawn.photo, Lens(viewport, framing, drawn.framing, frame) if zoom > 1 else None)
                frame += 1
            elif isinstance(event, Summary):
                yield replace(event, seconds=clock.seconds | event.seconds)
            else:
                yield event


def _cast(scene: Scene, zoom: float) -> tuple[Framing, Cast]:
    """The framing of the frames, and the cast that they are drawn from, which is larger if they zoom in."""
    if zoom == 1:
        cast = gather(scene, warming_for(scene))
        return cast.framing, cast
    framing = Framing.of(scene, picture_size(scene.background))
    size = drawn_size(framing, zoom)
    drawn = scene if size == framing.size else scene.model_copy(update={"size": size})
    return framing, gather(drawn, warming_for(scene))
