"""Scores and progress in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console

from pipelines.metrics.tables import COLUMNS, Row, columns_of, ranked, shown


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share that is done."""
    console = Console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeRemainingColumn()
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


def scores_table(rows: list[Row]) -> str:
    keys = columns_of(rows)
    lines = [[row["candidate"], *(shown(row, key) for key in keys)] for row in ranked(rows)]
    return _aligned([["Candidate", *(COLUMNS[key].title for key in keys)], *lines])


def methods_table(methods: list[Row]) -> str:
    keys = columns_of(methods)
    lines = [[row["method"], str(row["scored"]), str(row["failed"]), *(_mean(row, k) for k in keys)] for row in methods]
    return _aligned([["Method", "Scored", "Failed", *(COLUMNS[key].title for key in keys)], *lines])


def _mean(row: Row, key: str) -> str:
    high = row.get(f"{key}_high")
    return shown(row, key) + ("" if high is None else f" ±{high - row[key]:.{max(2, COLUMNS[key].decimals)}f}")


def _aligned(lines: list[list[str]]) -> str:
    """Rich's tables would cut names and numbers short in a narrow terminal."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([name + " " * (widths[0] - cell_len(name)), *map(str.rjust, cells, widths[1:])])
        for name, *cells in lines
    )
