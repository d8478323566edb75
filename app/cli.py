"""The `jostle` command. Subcommands import what they need when they run, so that help and mistakes answer at once."""

import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from app import commands, scoring
from app.ending import failures_as_messages, whole_process
from pipelines.scratch import clear_temporary_folders

_CLUSTER = re.compile(r"auto|.+:\d+")


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with failures_as_messages():
            clear_temporary_folders()
            return super().invoke(ctx)


class _Program(typer.Typer):
    def __call__(self, *args: Any, **options: Any) -> Any:
        with whole_process():
            return super().__call__(*args, **options)


cli = _Program(cls=_Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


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

        serve(scenes or [], port=port, open_browser=sys.stdout.isatty())


@cli.command()
def render(
    scenes: Annotated[
        list[str], typer.Argument(metavar="SCENE...", help="Scene files or .jostle projects. * and ? are wildcards.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Several scenes get a subfolder each.")],
    force: Annotated[bool, typer.Option("--force", help="Also render scenes whose results are up to date.")] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="Scenes at once. Default: by cores and memory, up to 4.")
    ] = None,
    ray: Annotated[
        bool, typer.Option("--ray", help="Work on a private Ray, or on the cluster after it: HOST:PORT, or auto.")
    ] = False,
) -> None:
    """Render scenes, each to a video, a still, tracks and a report. Run it again to resume a batch."""
    from app.rendering import find_scenes, render_files
    from pipelines.parallel import LOCAL, Workers

    address = next((word for word in scenes if ray and _CLUSTER.fullmatch(word)), None)
    team = Workers(workers, (address or LOCAL) if ray else None)
    render_files(find_scenes([word for word in scenes if word != address]), out, team, force=force)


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

    formats = {"source_format": source_format, "out_format": out_format}
    for file in convert_file(source, out, **formats, size=parse_size(size), frames=frames, fps=fps):
        typer.echo(file)


_commands: list[Callable[..., None]] = [scoring.track, scoring.score]
_commands += [getattr(import_module(f"app.commands.{name}"), name) for _, name, _ in iter_modules(commands.__path__)]
for _command in _commands:
    cli.command()(_command)
