"""The `jostle` command. Subcommands import what they need when they run, so that help and mistakes answer at once."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated

import typer

from app import commands, scoring
from pipelines.errors import InputError, JostleError

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextmanager
def _failures_as_messages() -> Iterator[None]:
    try:
        yield
    except JostleError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from error


@cli.callback(invoke_without_command=True)
def studio(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The studio's port. Default: the first free one from 7860.")
    ] = None,
    scenes: Annotated[
        list[Path] | None,
        typer.Option("--scene", metavar="FILE", help="A scene or project to offer beside the examples."),
    ] = None,
) -> None:
    """Make the things in a photo move. Without a command, opens the studio on 127.0.0.1."""
    if context.invoked_subcommand is None:
        from app.studio import serve

        with _failures_as_messages():
            serve(scenes or [], port=port, open_browser=sys.stdout.isatty())


@cli.command()
def render(
    scenes: Annotated[list[Path], typer.Argument(metavar="SCENE...", help="Scene files or .jostle projects.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Several scenes get a subfolder each.")],
) -> None:
    """Render scenes, each to a video, a still, tracks and a report."""
    from app.batch import render_files

    with _failures_as_messages():
        render_files(scenes, out)


@cli.command()
def export(
    scene: Annotated[Path, typer.Argument(metavar="SCENE", help="A scene file or a .jostle project.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR")],
    target: Annotated[
        str, typer.Option("--for", metavar="TARGET", help="mp4, gif, png, layers, wan-move, ttm or vace.")
    ] = "mp4",
    motion_blur: Annotated[
        float, typer.Option(metavar="SHARE", help="How much of each frame the shutter is open, 0 to 1. Film has 0.5.")
    ] = 0,
) -> None:
    """Render a scene for the web, for a video editor, or to guide a large video model."""
    from app.batch import export_file

    with _failures_as_messages():
        for file in export_file(scene, target, out, motion_blur=motion_blur):
            typer.echo(file)


@cli.command()
def example(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Leave it out to list the examples.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Default: a folder NAME.")] = None,
) -> None:
    """Copy out a built-in scene and its pictures, ready to render or to edit."""
    from pipelines.examples import EXAMPLES, write_example

    if name is None:
        for known, description in EXAMPLES.items():
            typer.echo(f"{known:12}{description}")
        return
    with _failures_as_messages():
        typer.echo(write_example(name, out or Path(name)))


@cli.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A track file.")],
    out: Annotated[Path, typer.Argument(metavar="OUT")],
    source_format: Annotated[
        str | None, typer.Option("--from", metavar="FORMAT", help="Default: told from the file, where that is sure.")
    ] = None,
    out_format: Annotated[str | None, typer.Option("--to", metavar="FORMAT", help="Default: jostle.")] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The picture's size. If IN states another, it is scaled to this.")
    ] = None,
    frames: Annotated[int | None, typer.Option(min=1, max=100_000, help="Resample to this many frames.")] = None,
    fps: Annotated[float | None, typer.Option(min=1, max=1000, help="The frame rate of IN.")] = None,
) -> None:
    """Convert a track file: jostle, csv, mot, wanmove, wangp, ati, kjnodes, tora, motionctrl, sgi2v or kling."""
    from app.converting import convert_file, parse_size

    with _failures_as_messages():
        formats = {"source_format": source_format, "out_format": out_format}
        for file in convert_file(source, out, **formats, size=parse_size(size), frames=frames, fps=fps):
            typer.echo(file)


_commands: list[Callable[..., None]] = [scoring.track, scoring.score]
_commands += [getattr(import_module(f"app.commands.{name}"), name) for _, name, _ in iter_modules(commands.__path__)]
for _command in _commands:
    cli.command()(_failures_as_messages()(_command))
