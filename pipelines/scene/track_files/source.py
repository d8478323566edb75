"""A user's track file, seen as JSON, as an array or as a table. None of these runs code from it."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines import inputs, limits
from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene.parsing import parse_json
from pipelines.scene.track_files.sheet import Sheet

_TRACKS = inputs.Input(
    "track file", (inputs.ZIP,), "give one of the formats that `jostle convert --help` lists", limits.TRACK_BYTES
)


@dataclass(frozen=True)
class Source:
    path: Path
    given_size: tuple[int, int] | None = None

    def fault(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message}")

    @property
    def size(self) -> tuple[int, int]:
        """The picture's size, for a format that does not store it."""
        if self.given_size is None:
            raise self.fault("the file does not say its picture's size; give it, as in --size 832x480")
        return self.given_size

    @cached_property
    def content(self) -> bytes:
        content = _TRACKS.read(self.path)
        if content.isspace():
            raise self.fault("the file is empty; save or copy it again")
        return content

    @cached_property
    def json(self) -> Any:
        return parse_json(self.content, kind="track", source=str(self.path))

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.content, source=str(self.path))

    @cached_property
    def array(self) -> Floats:
        content = self.content
        try:
            stored = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        except Exception as error:  # A damaged header fails in many ways.
            raise self.fault("not a whole NumPy array of plain numbers; save it again with numpy.save") from error
        return self.floats(stored)

    def floats(self, stored: NDArray[Any]) -> Floats:
        if not np.can_cast(stored.dtype, np.float64, "same_kind"):
            raise self.fault("not a NumPy array of plain numbers; save it again with numpy.save")
        if not stored.size:
            raise self.fault("holds no points; check that it is the right file")
        if stored.size > 3 * limits.TRACK_POINTS:
            raise self.fault(f"holds over {limits.TRACK_POINTS:,} points; use a shorter clip, or fewer tracks")
        return stored.astype(np.float64)

    def shaped(self, array: Floats, *axes: int | str) -> Floats:
        """The array, if its shape fits. A named axis may have any length."""
        if array.ndim != len(axes) or any(
            isinstance(axis, int) and axis != length for axis, length in zip(axes, array.shape, strict=True)
        ):
            wanted = ", ".join(map(str, axes))
            raise self.fault(f"the array's shape is {array.shape}, not ({wanted}); check the format given by --from")
        return array
