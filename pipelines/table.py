"""Rows of named columns, for kernels and NumPy alike.

Taichi's arrays cannot hold structs, and each array that a kernel takes makes its launch slower. So each kind of thing
is one array of float rows, and a column is a slice that works in a kernel, `solids[i][Solid.spin]`, as it does in
NumPy, `solids[:, Solid.spin]`. Indices are stored as floats, which is exact up to 16 million.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from pipelines.arrays import Floats
from pipelines.taichi_runtime import ti


class Column:
    """Reads as the index or slice of its place in the row."""

    def __init__(self, width: int = 1) -> None:
        self.width = width

    def __set_name__(self, table: type["Table"], name: str) -> None:
        first = table.width
        table.width += self.width
        self.place = first if self.width == 1 else slice(first, table.width)

    def __get__(self, instance: None, table: type["Table"]) -> Any:
        return self.place


class Table:
    width: ClassVar[int] = 0

    @classmethod
    def rows(cls, count: int, **columns: ArrayLike) -> Floats:
        """`count` rows with these columns filled in and the others zero."""
        rows = np.zeros((count, cls.width), np.float32)
        for name, values in columns.items():
            rows[:, getattr(cls, name)] = values
        return rows

    @classmethod
    def array(cls) -> Any:
        return ti.types.ndarray(ti.types.vector(cls.width, ti.f32), 1)
