"""`jostle dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from pipelines.errors import InputError


def dataset(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder, or one to carry on with.")],
    clips: Annotated[int, typer.Option(min=1, max=10_000_000, help="How many clips the folder should hold.")] = 100,
    size: Annotated[int, typer.Option(min=32, max=2160)] = 128,
    frames: Annotated[int, typer.Option(min=2, max=1000)] = 32,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    kind: Annotated[list[str] | None, typer.Option(help="pool, dominoes, football or movi. Default: all.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one for each core.")] = None,
) -> None:
    """Make clips with tracks, masks, flow and captions, to train on."""
    from rich.console import Console
    from rich.progress import Progress

    from pipelines.datasets import KINDS
    from pipelines.datasets.making import simulate_dataset
    from pipelines.datasets.synthetic import Recipe

    if unknown := set(kind or ()) - set(KINDS):
        raise InputError(f"--kind: {min(unknown)!r} is not a kind; choose from {', '.join(KINDS)}")
    recipe = Recipe((size, size), frames, seed, tuple(name for name in KINDS if name in (kind or KINDS)))
    with Progress(console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task("")
        for step in simulate_dataset(out, recipe, clips, workers=workers):
            bars.update(bar, description=step.stage, completed=step.done, total=step.total)
    typer.echo(out)
