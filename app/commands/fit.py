"""`jostle fit`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pipelines.events import Event
    from pipelines.fitting import FitEvent


def fit(
    scene: Annotated[Path, typer.Argument(metavar="SCENE", help="A scene file or a .jostle project.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR")],
    video: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The real thing, doing what the scene does, from the same place."),
    ] = None,
    video_speed: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Real seconds in a second of the video. Default: the scene's speed, or 1."),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The video model to distil without --video: wan, svd or intragen."),
    ] = None,
    only: Annotated[str | None, typer.Option("--object", metavar="NAME", help="Tune only this object.")] = None,
) -> None:
    """Tune a scene's materials to a video, or to what a video model expects. Writes the tuned scene and a report."""
    from app.batch import watched
    from pipelines import fitting
    from pipelines.fitting.saving import SCENE, write_fit
    from pipelines.scene import load_scene

    given = load_scene(scene)
    events = fitting.fit(given, video=video, video_speed=video_speed, backbone=backbone, only=only)
    with watched(scene, given.frames) as show, closing(events):
        fitted = write_fit(_shown(events, show), out, protect=[scene, *given.files, *filter(None, [video])])
    for finding in fitted.findings:
        if finding.after != finding.before:
            typer.echo(f"{finding.label}: {finding.key} {finding.before:g} -> {finding.after:g}", err=True)
    for note in fitted.notes:
        typer.echo(note, err=True)
    typer.echo(out / SCENE)


def _shown(events: Iterable["FitEvent"], show: Callable[["Event"], None]) -> Iterator["FitEvent"]:
    from pipelines.events import Progress
    from pipelines.fitting import Step

    step = ""
    for event in events:
        if isinstance(event, Step):
            step = f"{event.stage}, loss {event.loss:.3g}. "
        elif isinstance(event, Progress):
            show(replace(event, stage=step + event.stage))
        yield event
