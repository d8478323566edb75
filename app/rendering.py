"""`jostle render`: one scene, or a batch that carries on past bad scenes and skips finished ones."""

import glob
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

import psutil  # type: ignore[import-untyped]
from rich import progress as bars
from rich.console import Console

from app.batch import watched
from app.ending import in_words
from pipelines import job
from pipelines.errors import InputError, JostleError
from pipelines.parallel import LOCAL, Needs, Workers, as_finished
from pipelines.parcels import Parcel, deliver, is_current, render_parcel
from pipelines.result import Result
from pipelines.scene import Scene, load_scene
from pipelines.staging import RESERVED_NAME, refuse_replacing, staged

_SCENE_BYTES = 2.5e9  # An allowance for one scene's two processes, with SAM loaded.
_MOST_WORKERS = 4  # By default. Each one's simulator uses every core, or the one GPU.


def find_scenes(words: Sequence[str]) -> list[Path]:
    """Fill in `*`, `?` and `**` where the shell has not. What matches nothing stays, to be reported as missing."""
    files: list[Path] = []
    for word in words:
        pattern = "" if os.path.lexists(word) else word.replace("[", "[[]")
        files += map(Path, sorted(glob.glob(pattern, recursive=True)) or [word])  # noqa: PTH207  # It may be absolute.
    if not files:
        raise InputError("SCENE: name at least one scene file or project")
    return files


def render_files(files: Sequence[Path], out: Path, workers: Workers, *, force: bool = False) -> None:
    """Render every scene that can be rendered, printing each result's folder. Then raise for those that could not."""
    if len(files) == 1 and workers.ray is None:
        scene = load_scene(files[0])
        with watched(files[0], scene.frames) as show:
            job.render(scene, out, on_event=show, protect=files)
        print(out, flush=True)
        return
    with staged(out):  # A folder that will not do is refused once.
        pass
    batch = _Batch(files, [out / name for name in folder_names(files)] if len(files) > 1 else [out])
    scenes = batch.due(force=force or len(files) == 1)
    light = {number: scene for number, scene in scenes.items() if scene.engine != "motion"}
    heavy = {number: scene for number, scene in scenes.items() if number not in light}
    if workers.ray is None and len(scenes) == 1:
        batch.render_here(scenes)
    else:
        batch.render_apart(light, _sized(workers, len(light)), Needs(0 if workers.count else _SCENE_BYTES))
        if workers.ray in {None, LOCAL}:  # One video model fills a computer, and may have a question to ask.
            batch.render_here(heavy)
        else:
            batch.render_apart(heavy, workers, Needs(_SCENE_BYTES, gpus=1))
    batch.raise_failures()


def folder_names(files: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems repeat, the file's own folder goes in front, and if need be a number behind."""
    # Windows and macOS do not tell names apart by case.
    repeats = Counter(file.stem.casefold() for file in files)
    names: dict[str, str] = {}
    for file in files:
        plain = repeats[file.stem.casefold()] == 1 and file.stem.strip(".")
        name = file.stem if plain else f"{file.absolute().parent.name}-{file.stem}"
        # Windows drops a last dot or space from a folder's name.
        name = base = re.sub(r"[. ]$", "_", f"_{name}" if RESERVED_NAME.fullmatch(name) else name)
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{base}-{number}"
        names[name.casefold()] = name
    return list(names.values())


def _sized(workers: Workers, scenes: int) -> Workers:
    if workers.ray is not None:
        return workers
    usual = min(os.cpu_count() or 1, int(psutil.virtual_memory().available // _SCENE_BYTES), _MOST_WORKERS)
    return replace(workers, count=max(min(workers.count or usual, scenes), 1))


class _Batch:
    """Scenes go by their number in the list. Their folders are printed in that order, whichever finishes first."""

    def __init__(self, files: Sequence[Path], folders: Sequence[Path]) -> None:
        self._files, self._folders = files, folders
        self._outcomes: dict[int, JostleError | None] = {}
        self._printed = 0
        # On the progress bar's terminal, lines must go through the stream that the bar puts in place.
        self._listing = None if sys.stdout.isatty() and sys.stderr.isatty() else sys.stdout

    def due(self, *, force: bool) -> dict[int, Scene]:
        """The scenes that are sound, and whose results are not up to date."""
        scenes = {}
        for number, file in enumerate(self._files):
            with self._attempt(number):
                scenes[number] = load_scene(file)
        inputs = {*self._files, *(file for scene in scenes.values() for file in scene.files)}
        names = {file.name for file in Result(Path()).files}
        at_risk = [file for file in inputs if Path(os.path.realpath(file)).name.casefold() in names]
        due, skipped = {}, 0
        for number, scene in scenes.items():
            folder, current = self._folders[number], False
            with self._attempt(number):
                with staged(folder):  # This also clears up after a run that was killed.
                    pass
                current = not force and is_current(folder, scene)
                if not current:
                    refuse_replacing(Result(folder).files, inputs=at_risk)
                    due[number] = scene
            if current:
                skipped += 1
                self._settle(number, None)
        if skipped:
            count = f"{skipped} of {len(self._files)}"
            print(f"Skipped {count} scenes, whose results are up to date; --force renders them.", file=sys.stderr)
        return due

    def render_here(self, scenes: dict[int, Scene]) -> None:
        for number, scene in scenes.items():
            with self._attempt(number), watched(self._files[number], scene.frames) as show:
                deliver(render_parcel(Parcel.of(scene), on_event=show), self._folders[number])
            self._settle(number, None)

    def render_apart(self, scenes: dict[int, Scene], workers: Workers, needs: Needs) -> None:
        if not scenes:
            return
        console = Console(stderr=True)
        columns = bars.TextColumn("Scenes"), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
        with (
            redirect_stdout(sys.stderr),  # Ray prints its warnings there.
            bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as shown,
            closing(as_finished(render_parcel, self._parcels(scenes), workers, needs)) as finished,
        ):
            bar = shown.add_task("", total=len(self._files), completed=len(self._outcomes))
            for number, answer in finished:
                with self._attempt(number):
                    deliver(answer(), self._folders[number])
                self._settle(number, None)
                shown.update(bar, completed=len(self._outcomes))

    def raise_failures(self) -> None:
        if failures := [failure for _, failure in sorted(self._outcomes.items()) if failure]:
            kind = InputError if any(isinstance(error, InputError) for error in failures) else JostleError
            total = len(self._files)
            heading = [f"{len(failures)} of {total} scenes were not rendered."] if total > 1 else []
            raise kind("\n".join([*heading, *map(str, failures)]))

    def _parcels(self, scenes: dict[int, Scene]) -> Iterator[tuple[int, Parcel]]:
        for number, scene in scenes.items():
            parcel = None
            with self._attempt(number):
                parcel = Parcel.of(scene)
            if parcel:
                yield number, parcel

    @contextmanager
    def _attempt(self, number: int) -> Iterator[None]:
        """A failure in the block is this scene's alone. Only its words are kept: its traceback may hold a model."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            file, folder = self._files[number], self._folders[number]
            cause = str(error).strip().partition("\n")[0]
            words = in_words(error) or f"unexpected {type(error).__name__} ({cause}); render it alone for the details"
            words = words if words.startswith(f"{file}:") else f"{file}: {words}"
            if os.path.exists(Result(folder).video):  # noqa: PTH110  # Path.exists raises on a name that is too long.
                words += f" ({folder} still holds an earlier result)"
            self._settle(number, (InputError if isinstance(error, InputError) else JostleError)(words))

    def _settle(self, number: int, failure: JostleError | None) -> None:
        """A scene's first outcome stands."""
        self._outcomes.setdefault(number, failure)
        while self._printed in self._outcomes:
            if self._outcomes[self._printed] is None:
                print(self._folders[self._printed], file=self._listing, flush=True)
            self._printed += 1
