"""Fills a folder with the clips of some videos that it lacks."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from pipelines.arrays import Pixels
from pipelines.datasets.real.excerpts import Draft, cut_excerpts, plan_excerpts
from pipelines.datasets.real.footage import Footage, find_videos
from pipelines.datasets.store import DatasetWriter
from pipelines.datasets.world import SECONDS
from pipelines.errors import InputError
from pipelines.events import Progress
from pipelines.parallel import Workers, spread

_PIXELS_PER_TASK = 16_000_000
"""A task decodes its video from the start, so it takes many clips; but it holds them all in memory."""


def describe_locally(picture: Pixels) -> str:
    from pipelines.planner.vlm import describe

    return describe(picture)


def import_videos(
    folder: Path,
    videos: Path,
    *,
    size: tuple[int, int],
    frames: int,
    workers: Workers,
    describe: Callable[[Pixels], str] = describe_locally,
) -> Generator[Progress | str, None, None]:
    """Import every video that can be, then raise for those that could not. Yields a note where part of one is left out.

    `describe` runs in this process alone, so that there is one copy of its model.
    """
    files = find_videos(videos.absolute())  # A cluster's workers start in another folder.
    writer = DatasetWriter(folder, {"source": "videos", "size": size, "frames": frames, "fps": (frames - 1) / SECONDS})
    failures: dict[Path, str] = {}
    sources: dict[str, Footage] = {}
    tasks: list[tuple[Footage, list[range]]] = []
    share = max(min(_PIXELS_PER_TASK // (size[0] * size[1] * frames), 30), 1)
    for done, file in enumerate(files):
        yield Progress("Reading videos", done, len(files))
        try:
            footage = Footage.open(file)
            missing = [part for part in plan_excerpts(footage.clip, frames) if not writer.has(_name(footage, part))]
        except InputError as error:
            failures[file] = str(error)
            continue
        sources[footage.edition] = footage
        tasks += [(footage, missing[first : first + share]) for first in range(0, len(missing), share)]

    done, total = 0, sum(len(excerpts) for _, excerpts in tasks)
    skipped: dict[str, Counter[str]] = {edition: Counter() for edition in sources}
    with closing(spread(partial(_cut, size), tasks, workers)) as made:
        for drafts, (footage, excerpts) in zip(made, tasks, strict=True):
            if isinstance(drafts, InputError):
                failures[footage.clip.path] = str(drafts)
                continue
            for draft, excerpt in zip(drafts, excerpts, strict=True):
                if isinstance(draft, str):
                    skipped[footage.edition][draft] += 1
                else:
                    writer.write(_name(footage, excerpt), draft.finish(footage.captions or [describe(draft.picture)]))
                done += 1
                yield Progress("Importing", done, total)

    stored = {name.rpartition("-")[0] + "-" for name in writer.names()}
    for edition, footage in sources.items():
        file, reasons = footage.clip.path, "; ".join(skipped[edition])
        if edition not in stored:
            failures.setdefault(file, f"{file}: {reasons}; put suitable tracks in {file.stem}.json, or leave it out")
        elif reasons:
            yield f"{file}: left out {skipped[edition].total()} of its clips: {reasons}"
    # Clips that were made with earlier tracks or captions give way to the new ones.
    renewed = {new.family for edition, new in sources.items() if edition in stored and new.clip.path not in failures}
    for name in writer.names():
        edition = name.rpartition("-")[0] + "-"
        if edition not in sources and name.rsplit("-", 2)[0] + "-" in renewed:
            writer.remove(name)
    if failures:
        raise InputError("\n".join([f"{len(failures)} of {len(files)} videos were not imported.", *failures.values()]))


def _name(footage: Footage, excerpt: range) -> str:
    return f"{footage.edition}{excerpt.start:07}"


def _cut(size: tuple[int, int], task: tuple[Footage, list[range]]) -> list[Draft | str] | InputError:
    try:
        return list(cut_excerpts(*task, size))
    except InputError as error:
        return error
