"""Drawn paths and their timing."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from pipelines.arrays import Floats
from pipelines.scene.fields import Coordinate

Rows = tuple[tuple[float, ...], ...]


def _check_rows(rows: Rows) -> Rows:
    widths = {len(row) for row in rows}
    if widths not in ({2}, {3}):
        raise ValueError("give one or more points, either all as [seconds, x, y] or all as [x, y]")
    if widths == {3}:
        if rows[0][0] < 0:
            raise ValueError(f"starts at {rows[0][0]:g} s, before the video; points are [seconds, x, y], from 0 s on")
        for earlier, later in pairwise(rows):
            if later[0] <= earlier[0]:
                raise ValueError(
                    f"times must rise, but {later[0]:g} s follows {earlier[0]:g} s; points are [seconds, x, y]"
                )
    return rows


DrawnPath = Annotated[tuple[tuple[Coordinate, ...], ...], Field(max_length=100_000), AfterValidator(_check_rows)]


def with_times(rows: Rows, *, seconds: float) -> Floats:
    """(n, 3) rows of [seconds, x, y]. Points without times are spread over `seconds` at even speed."""
    points = np.array(rows, dtype=np.float64)
    if points.shape[1] == 3:
        return points
    travelled = np.concatenate([[0.0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
    # A repeated point would repeat a time, so only its first copy is kept.
    times, kept = np.unique(travelled / (travelled[-1] or 1.0) * seconds, return_index=True)
    return np.column_stack([times, points[kept]])
