"""`jostle dataset`."""

import sys
from collections.abc import Generator
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipelines.errors import InputError

if TYPE_CHECKING:
    from pipelines.events import Progress

_SMALLEST, _LARGEST = 32, 2160


def dataset(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder, or one to carry on with.")],
    address: Annotated[
        str | None, typer.Argument(metavar="[ADDRESS]", help="After --ray: a cluster's HOST:PORT, or auto.")
    ] = None,
    clips: Annotated[
        int | None, typer.Option(min=1, max=10_000_000, help="How many clips the folder should hold. Default: 100.")
    ] = None,
    size: Annotated[str, typer.Option(metavar="N|WxH", help="In pixels.")] = "128",
    frames: Annotated[int, typer.Option(min=2, max=1000, help="In each clip of about two seconds.")] = 32,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: 0.")] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="pool, dominoes, football or movi; may be repeated. Default: all."),
    ] = None,
    videos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Cut the clips from these videos, in place of simulating them.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=100_000, help="Default: one for each core.")] = None,
    ray: Annotated[
        bool, typer.Option("--ray", help="Work on the Ray cluster at ADDRESS, or on a private one.")
    ] = False,
) -> None:
    """Make clips with tracks, masks, flow and captions to train on, by simulation or from videos."""
    from pipelines.parallel import LOCAL, Workers

    if address is not None and not ray:
        raise InputError(f"{address}: which option is this for? Put --kind, --videos or --ray before it")
    team = Workers(workers, (address or LOCAL) if ray else None)
    if videos is None:
        from pipelines.datasets.making import simulate_dataset
        from pipelines.datasets.synthetic import Recipe

        recipe = Recipe(_pixels(size), frames, seed or 0, _chosen(kinds))
        _show(simulate_dataset(out, recipe, clips or 100, team))
    else:
        from pipelines.datasets.real.importing import import_videos

        for option, value in {"--clips": clips, "--seed": seed, "--kind": kinds}.items():
            if value is not None:
                raise InputError(
                    f"{option}: this is for simulated clips, and --videos takes all; leave one of them out"
                )
        _show(import_videos(out, videos, size=_pixels(size), frames=frames, workers=team))
    typer.echo(out)


def _pixels(text: str) -> tuple[int, int]:
    sides = [side.strip() for side in text.lower().replace("×", "x").split("x")]
    if len(sides) > 2 or not all(side.isdecimal() and _SMALLEST <= float(side) <= _LARGEST for side in sides):
        raise InputError(f"--size: {text!r} is not a size of {_SMALLEST} to {_LARGEST} pixels; write 128 or 224x128")
    return int(sides[0]), int(sides[-1])


def _chosen(kinds: list[str] | None) -> tuple[str, ...]:
    from pipelines.datasets import KINDS

    names = {name.strip().lower() for kind in kinds or KINDS for name in kind.split(",")}
    if unknown := names - set(KINDS):
        raise InputError(f"--kind: {min(unknown)!r} is not a kind; choose from {', '.join(KINDS)}")
    return tuple(name for name in KINDS if name in names)


def _show(events: "Generator[Progress | str, None, None]") -> None:
    from rich.console import Console
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    with (
        redirect_stdout(sys.stderr),  # Ray prints its warnings there.
        Bars(console=console, transient=True, disable=not console.is_terminal) as bars,
        closing(events),
    ):
        bar = bars.add_task("")
        for event in events:
            if isinstance(event, str):
                console.print(event, markup=False, highlight=False, emoji=False, soft_wrap=True)
            else:
                bars.update(bar, description=event.stage, completed=event.done, total=event.total)
