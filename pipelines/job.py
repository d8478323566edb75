"""One scene through its engine, into a result folder."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from importlib import import_module
from pathlib import Path

from pipelines import worker
from pipelines.events import Event
from pipelines.result import Result, write_result
from pipelines.scene import Scene


def render(
    scene: Scene,
    folder: str | Path,
    *,
    on_event: Callable[[Event], object] = lambda _: None,
    protect: Iterable[Path] = (),
) -> Result:
    """Render the scene into `folder`. An exception from `on_event` cancels the job and leaves the folder as it was.

    The result never replaces one of the scene's own files, nor one of those in `protect`.
    """
    with closing(perform(scene, on_event=on_event)) as running:
        return write_result(scene, running, Path(folder), protect=protect)


def perform(scene: Scene, *, on_event: Callable[[Event], object], passes: bool = False) -> Generator[Event, None, None]:
    """The events of the scene's engine, each shown to `on_event` first."""
    if scene.engine == "physics":
        worker.start()  # First, so that Taichi starts up while the engine is imported.
    run = import_module(f"pipelines.{scene.engine}.engine").run
    with closing(run(scene, passes=passes)) as running:
        for event in running:
            on_event(event)
            yield event
