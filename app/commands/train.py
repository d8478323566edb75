"""`jostle train`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    data: Annotated[Path, typer.Argument(metavar="DATASET", help="A folder that `jostle dataset` made.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The same command resumes the run in it.")],
    config: Annotated[str, typer.Option(metavar="NAME", help="small, paper, ablation or a JSON file.")] = "small",
    steps: Annotated[int | None, typer.Option(min=1, max=9_999_999, help="Default: the configuration's.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="CHECKPOINT", help="Fine-tune this file, or `shipped`.")
    ] = None,
) -> None:
    """Train an InTraGen model."""
    from pipelines.datasets import open_dataset
    from pipelines.intragen.training.recipe import read_recipe

    recipe, clips = read_recipe(config), open_dataset(data)
    recipe = recipe.model_copy(update={"steps": steps or recipe.steps})

    from pipelines.intragen.checkpoint import SHIPPED
    from pipelines.intragen.training import trainer

    def show(record: trainer.Record) -> None:
        typer.echo("  ".join(f"{key} {value:g}" for key, value in record.items() if value is not None), err=True)

    checkpoint = None if start is None else SHIPPED if start == "shipped" else Path(start)
    typer.echo(trainer.train(recipe, clips, out, start=checkpoint, on_record=show))
