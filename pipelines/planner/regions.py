"""The split ratio: a picture cut into rows, and each row into columns."""

import math
import re
from itertools import accumulate, pairwise

MOST_REGIONS = 36

Rectangle = tuple[float, float, float, float]


def split(ratio: str, box: Rectangle = (0, 0, 1, 1)) -> list[Rectangle]:
    """The regions of `box` in reading order, or a `ValueError` that says what is wrong with the ratio.

    `;` separates rows. A row's first number weighs its height and the others its columns; with one number it is as
    wide as the box. With no `;`, all numbers are columns. Brackets mean nothing.
    """
    rows = [_weights(row, ratio) for row in re.sub(r"[()\[\]]", " ", ratio).strip().removesuffix(";").split(";")]
    if ";" not in ratio:
        rows = [[1, *rows[0]]]
    x0, y0, x1, y1 = box
    regions = [
        (left, top, right, bottom)
        for row, (top, bottom) in zip(rows, _spans([row[0] for row in rows], y0, y1), strict=True)
        for left, right in _spans(row[1:] or [1], x0, x1)
    ]
    if len(regions) > MOST_REGIONS:
        raise ValueError(f"the split ratio makes {len(regions)} regions; make at most {MOST_REGIONS}")
    return regions


def region_at(regions: list[Rectangle], x: float, y: float) -> int:
    """The number of the region that holds a point, or else of the nearest."""
    away = [math.hypot(max(x0 - x, 0, x - x1), max(y0 - y, 0, y - y1)) for x0, y0, x1, y1 in regions]
    return away.index(min(away))


def _weights(row: str, ratio: str) -> list[float]:
    try:
        weights = [float(word) for word in row.split(",")]
    except ValueError:
        weights = []
    if not weights or not all(0.001 <= weight <= 1000 for weight in weights):
        raise ValueError(f"{ratio[:60]!r} is no split ratio; give numbers from 0.001 to 1000, such as '1,(1,1); 2'")
    return weights


def _spans(weights: list[float], start: float, end: float) -> list[tuple[float, float]]:
    inner = [start + (end - start) * part / sum(weights) for part in accumulate(weights[:-1])]
    return list(pairwise([start, *inner, end]))
