"""`jostle render` and `jostle export`: scene files to folders, with progress in the terminal."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer
from rich import progress as bars
from rich.console import Console

from pipelines import job
from pipelines.errors import InputError, JostleError
from pipelines.events import Event, Frame, Progress
from pipelines.motion.consent import Question, answering
from pipelines.scene import load_scene


def render_files(files: Sequence[Path], out: Path) -> None:
    """Render every scene that can be rendered, printing each result's folder. Then raise for those that could not."""
    folders = [out / name for name in folder_names(files)] if len(files) > 1 else [out]
    failures: list[JostleError] = []
    for file, folder in zip(files, folders, strict=True):
        try:
            _render_file(file, folder, protect=files)
        except JostleError as error:
            failures.append(type(error)(str(error)))  # Its traceback would keep a model in memory.
        else:
            typer.echo(folder)
    if failures:
        kind = InputError if any(isinstance(error, InputError) for error in failures) else JostleError
        heading = [f"{len(failures)} of {len(files)} scenes were not rendered."] if len(files) > 1 else []
        raise kind("\n".join([*heading, *map(str, failures)]))


def folder_names(files: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems repeat, the file's own folder goes in front, and if need be a number behind."""
    # Windows and macOS do not tell names apart by case.
    repeats = Counter(file.stem.casefold() for file in files)
    names: dict[str, str] = {}
    for file in files:
        plain = repeats[file.stem.casefold()] == 1 and file.stem.strip(".")
        name = base = file.stem if plain else f"{file.absolute().parent.name}-{file.stem}"
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{base}-{number}"
        names[name.casefold()] = name
    return list(names.values())


def export_file(file: Path, target: str, folder: Path, *, motion_blur: float) -> list[Path]:
    from pipelines.export import export

    scene = load_scene(file)
    with watched(file, scene.frames) as show:
        return export(scene, target, folder, motion_blur=motion_blur, on_event=show, protect=[file])


def _render_file(file: Path, folder: Path, *, protect: Sequence[Path]) -> None:
    scene = load_scene(file)
    with watched(file, scene.frames) as show:
        job.render(scene, folder, on_event=show, protect=protect)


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
