"""A job's progress and questions in the terminal, and `jostle export`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from rich import progress as bars
from rich.console import Console

from pipelines.errors import JostleError
from pipelines.events import Event, Frame, Progress
from pipelines.motion.consent import Question, answering
from pipelines.scene import load_scene


def export_file(file: Path, target: str, folder: Path, *, motion_blur: float) -> list[Path]:
    from pipelines.export import export

    scene = load_scene(file)
    with watched(file, scene.frames) as show:
        return export(scene, target, folder, motion_blur=motion_blur, on_event=show, protect=[file])


@contextmanager
def watched(file: Path | str, frames: int) -> Iterator[Callable[[Event], None]]:
    """Yield a function that shows events on a progress bar. A failure in the block gets the file's name.

    A question in the block, such as before a large download, is asked in the terminal, if there is one.
    """
    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[stage]}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(Path(file).name, total=frames, stage="")

        def show(event: Event) -> None:
            if isinstance(event, Frame):
                bar.advance(task)
            elif isinstance(event, Progress):
                count = "" if event.total in {1, frames} else f" ({event.done}/{event.total})"
                bar.update(task, stage=event.stage + count)

        def answer(question: Question) -> bool:
            if not (sys.stdin.isatty() and console.is_terminal):
                return False
            bar.stop()
            agreed = typer.confirm(f"{question.text}. Go ahead?", err=True)
            bar.start()
            return agreed

        try:
            with answering(answer):
                yield show
        except JostleError as error:
            raise type(error)(f"{file}: {error}") from error
