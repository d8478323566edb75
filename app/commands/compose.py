"""`jostle compose`."""

from pathlib import Path
from typing import Annotated

import typer

from pipelines.errors import InputError

_PLANNERS = ("local", "hosted")


def compose(
    foreground: Annotated[Path, typer.Argument(metavar="FOREGROUND", help="A picture of the thing to insert.")],
    background: Annotated[Path, typer.Argument(metavar="BACKGROUND", help="The picture that it goes into.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR")],
    prompt: Annotated[str, typer.Option(metavar="TEXT", help='What should happen, such as "it melts".')] = "",
    planner: Annotated[
        str, typer.Option(metavar="local|hosted", help="Hosted uploads both pictures, and some frames, to a server.")
    ] = "local",
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A larger SmolVLM, or the hosted model.")] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The hosted planner's server. Default: OpenAI.")
    ] = None,
) -> None:
    """Plan how a thing from one picture goes into another, and render that. Also writes scene.json and plan.json."""
    from pipelines.scene.fields import unknown

    if planner not in _PLANNERS:
        raise InputError(f"--planner: {unknown('planner', planner, _PLANNERS)}")
    if planner == "local" and base_url is not None:
        raise InputError("--base-url: this is the hosted planner's server; add --planner hosted, or leave it out")
    if planner == "hosted" and not (model or "").strip():
        raise InputError("--model: the hosted planner needs a model that takes pictures; name one that its server has")

    from app.batch import watched
    from pipelines.planner.composing import compose_files
    from pipelines.planner.planning import planner_named
    from pipelines.scene import Scene

    with watched("compose", Scene.model_fields["frames"].default) as show:
        plan = compose_files(
            foreground,
            background,
            out,
            sentence=prompt,
            planner=planner_named(planner, model, base_url),
            on_event=show,
            on_note=lambda note: typer.echo(_printable(note), err=True),
        )
    typer.echo(_printable(plan.interaction), err=True)
    typer.echo(out)


def _printable(text: str) -> str:
    """A model's words must not drive the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
