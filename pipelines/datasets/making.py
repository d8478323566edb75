"""Fills a folder with the clips that it lacks."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from pipelines.datasets.store import DatasetWriter
from pipelines.datasets.synthetic import Recipe, make_clip
from pipelines.events import Progress
from pipelines.parallel import Workers, spread


def simulate_dataset(folder: Path, recipe: Recipe, clips: int, workers: Workers) -> Generator[Progress, None, None]:
    writer = DatasetWriter(folder, recipe.settings())
    missing = [index for index in range(clips) if not writer.has(f"{index:07}")]
    yield Progress("Simulating", clips - len(missing), clips)
    with closing(spread(partial(make_clip, recipe), missing, workers)) as made:
        for done, (clip, index) in enumerate(zip(made, missing, strict=True), clips - len(missing) + 1):
            writer.write(f"{index:07}", clip)
            yield Progress("Simulating", done, clips)
