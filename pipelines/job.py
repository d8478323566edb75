"""One scene through its engine, into a result folder."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from importlib import import_module
from pathlib import Path

from pipelines import worker
from pipelines.events import Event
from pipelines.planner.frame_choice import Judge
from pipelines.result import Extras, Production, Result, write_result
from pipelines.scene import Scene


def render(
    scene: Scene,
    folder: str | Path,
    *,
    on_event: Callable[[Event], object] = lambda _: None,
    protect: Iterable[Path] = (),
    extras: Extras | None = None,
    judge: Judge | None = None,
) -> Result:
    """Render the scene into `folder`. An exception from `on_event` cancels the job and leaves the folder as it was.

    The result never replaces one of the scene's own files, nor one of those in `protect`. The `extras` are written
    with it, all or none. A `judge` picks the still from a shortlist; if it fails, the still is chosen without it.
    """
    with closing(perform(scene, on_event=on_event)) as running:
        return write_result(Production.of(scene, protect=protect), running, Path(folder), extras=extras, judge=judge)


def perform(scene: Scene, *, on_event: Callable[[Event], object], passes: bool = False) -> Generator[Event, None, None]:
    """The events of the scene's engine, each shown to `on_event` first."""
    if scene.engine == "physics":
        worker.start()  # First, so that Taichi starts up while the engine is imported.
    run = import_module(f"pipelines.{scene.engine}.engine").run
    with closing(run(scene, passes=passes)) as running:
        for event in running:
            on_event(event)
            yield event
