"""The physics engine. Cut-outs are made in this process, where torch lives, and the rest in Taichi's."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace

from pipelines import worker
from pipelines.arrays import Pixels
from pipelines.events import Event, Frame, Progress, Stopwatch, Summary
from pipelines.perception.cutouts.cast import gather
from pipelines.scene import Scene
from pipelines.window import Window


@dataclass(frozen=True)
class Shot:
    """A frame as the worker sends it: only the window that differs from the photo."""

    window: Window
    pixels: Pixels
    points: dict[str, tuple[float, float] | None]
    interest: float

    def over(self, photo: Pixels) -> Frame:
        frame = photo.copy()
        frame[self.window.index] = self.pixels
        return Frame(frame, self.points, self.interest)


def run(scene: Scene) -> Generator[Event, None, None]:
    clock = Stopwatch()
    yield Progress("Cutting out")
    with clock("cut out"):
        cast = gather(scene)
    with closing(worker.stream("pipelines.physics.take:perform", scene, cast)) as events:
        for event in events:
            if isinstance(event, Shot):
                yield event.over(cast.photo)
            elif isinstance(event, Summary):
                yield replace(event, seconds=clock.seconds | event.seconds)
            else:
                yield event
