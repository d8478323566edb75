"""Drawn paths and their timing."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from pipelines import limits
from pipelines.arrays import Floats
from pipelines.scene.fields import Coordinate, Number, Seconds, shaped

Rows = tuple[tuple[float, ...], ...]
Ease = Literal["linear", "in", "out", "in-out"]

_EASING_SAMPLES = 48


def refuse_unordered(times: Sequence[float], hint: str = "") -> None:
    for earlier, later in pairwise(times):
        if later <= earlier:
            raise ValueError(f"times must rise, but {later:g} s follows {earlier:g} s{hint}")


def _check_keys(keys: Rows) -> Rows:
    refuse_unordered([key[0] for key in keys])
    return keys


def _check_rows(rows: Rows) -> Rows:
    widths = {len(row) for row in rows}
    if widths not in ({2}, {3}):
        raise ValueError("give one or more points, either all as [seconds, x, y] or all as [x, y]")
    if widths == {3}:
        if rows[0][0] < 0:
            raise ValueError(f"starts at {rows[0][0]:g} s, before the video; points are [seconds, x, y], from 0 s on")
        refuse_unordered([row[0] for row in rows], "; points are [seconds, x, y]")
    return rows


_Row = Annotated[tuple[Coordinate, ...], Field(max_length=3)]
DrawnPath = Annotated[
    tuple[_Row, ...], Field(max_length=limits.PATH_POINTS, fail_fast=True), AfterValidator(_check_rows)
]
_Turn = Annotated[tuple[Seconds, Annotated[Number, Field(ge=-100_000, le=100_000)]], shaped("seconds", "degrees")]
_Scale = Annotated[tuple[Seconds, Annotated[Number, Field(ge=0.05, le=10)]], shaped("seconds", "factor")]
Turns = Annotated[tuple[_Turn, ...], Field(max_length=limits.PATH_KEYS, fail_fast=True), AfterValidator(_check_keys)]
Scales = Annotated[tuple[_Scale, ...], Field(max_length=limits.PATH_KEYS, fail_fast=True), AfterValidator(_check_keys)]


def with_times(rows: Rows, *, seconds: float) -> Floats:
    """(n, 3) rows of [seconds, x, y]. Points without times are spread over `seconds` at even speed."""
    points = np.array(rows, dtype=np.float64)
    if points.shape[1] == 3:
        return points
    travelled = np.concatenate([[0.0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
    # A repeated point would repeat a time, so only its first copy is kept.
    times, kept = np.unique(travelled / (travelled[-1] or 1.0) * seconds, return_index=True)
    return np.column_stack([times, points[kept]])


def eased(path: Floats, ease: Ease) -> Floats:
    """The (n, 3) path with each stretch between two pauses eased. Every stretch keeps its start, end and points."""
    if ease == "linear" or len(path) < 2:
        return path
    rows = []
    for stretch in np.split(path, np.flatnonzero((path[1:, 1:] == path[:-1, 1:]).all(1)) + 1):
        start, end = stretch[[0, -1], 0]
        even = np.linspace(0, 1, _EASING_SAMPLES + 1)
        done = {"in": even**2, "out": even * (2 - even), "in-out": even**2 * (3 - 2 * even)}[ease]
        drawn = np.union1d(stretch[:, 0], np.interp(done, (0, 1), (start, end)))
        times = np.interp(drawn, start + done * (end - start), start + even * (end - start))
        rows.append(np.column_stack([times, *(np.interp(drawn, stretch[:, 0], stretch[:, n]) for n in (1, 2))]))
    path = np.concatenate(rows)
    return path[np.diff(path[:, 0], prepend=-1) > 1e-9]


def keyed(keys: Rows, times: Floats, *, at_rest: float) -> Floats:
    """The value of [seconds, value] keys at these times. It starts from `at_rest` unless there is a key at 0 s."""
    rows = np.array([*([] if keys and keys[0][0] == 0 else [(0, at_rest)]), *keys], float)
    return np.asarray(np.interp(times, rows[:, 0], rows[:, 1]))
