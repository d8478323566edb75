"""`jostle generate`."""

from pathlib import Path
from typing import Annotated

import typer


def generate(
    tracks: Annotated[Path, typer.Argument(metavar="TRACKS", help="A track file, in any format that convert reads.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR")],
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="The world to draw, such as 'pool on a red table'.")],
    first_frame: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="A picture with each object where its track starts.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**64 - 1)] = 0,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own model.safetensors. Default: the one that ships.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, max=200, help="Default: the checkpoint's.")] = None,
    guidance: Annotated[
        float | None, typer.Option(min=0, max=30, help="How hard the prompt pulls. Default: the checkpoint's.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size, if TRACKS states none.")] = None,
) -> None:
    """Draw a video whose objects follow the tracks, with the InTraGen model."""
    from dataclasses import replace

    from app.converting import parse_size
    from pipelines.intragen.generating import generate_clip
    from pipelines.intragen.order import Order
    from pipelines.scene.track_files import read_tracks

    given = read_tracks(tracks, size=parse_size(size))
    order = Order.of_tracks(given, prompt, source=str(tracks), first_frame=first_frame)
    order = replace(order, seed=seed, checkpoint=checkpoint, steps=steps, guidance=guidance)
    inputs = [file for file in (tracks, first_frame, checkpoint) if file]

    from app.batch import watched

    with watched(tracks, given.frames) as show:
        generate_clip(order, out, inputs=inputs, on_event=show)
    typer.echo(out)
