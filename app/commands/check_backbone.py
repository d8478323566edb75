"""`jostle check-backbone`: whether a video model does its job, for those who have its weights and a GPU."""

from pathlib import Path
from typing import Annotated

import typer


def check_backbone(
    backbone: Annotated[str, typer.Argument(metavar="BACKBONE", help="wan, svd or intragen.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR")],
    scene: Annotated[Path | None, typer.Option("--scene", metavar="FILE", help="Default: the jelly example.")] = None,
) -> None:
    """Run InteractMotion, Refine and unmasked sampling on a video model, and say whether the results are sound."""
    from app.batch import watched
    from pipelines.errors import JostleError
    from pipelines.examples import write_example
    from pipelines.motion.checking import check
    from pipelines.scene import load_scene
    from pipelines.scratch import temporary_folder

    with temporary_folder() as folder:
        file = scene or write_example("jelly", folder / "jelly")
        loaded = load_scene(file)
        with watched(scene or backbone, loaded.frames) as show:
            verdicts = check(loaded, backbone, out, on_event=show, protect=[file])
    for verdict in verdicts:
        typer.echo(verdict)
    if not all(verdict.passed for verdict in verdicts):
        raise JostleError(f"{backbone} did not pass every check; the videos and figure9.png in {out} show why")
