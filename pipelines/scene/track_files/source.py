"""A user's track file, seen as JSON, as an array or as a table. None of these runs code from it."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene.parsing import parse_json
from pipelines.scene.track_files.sheet import Sheet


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
        try:
            content = self.path.read_bytes()
        except OSError as error:
            raise self.fault(f"cannot read the track file ({error.strerror}); check its name") from error
        if not content.strip():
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
        try:
            stored = np.lib.format.read_array(io.BytesIO(self.content), allow_pickle=False)
            return stored.astype(np.float64, casting="same_kind")
        except Exception as error:  # A damaged header fails in many ways.
            raise self.fault("not a whole NumPy array of plain numbers; save it again with numpy.save") from error

    def shaped(self, array: Floats, *axes: int | str) -> Floats:
        """The array, if its shape fits. A named axis may have any length."""
        if array.ndim != len(axes) or any(
            isinstance(axis, int) and axis != length for axis, length in zip(axes, array.shape, strict=True)
        ):
            wanted = ", ".join(map(str, axes))
            raise self.fault(f"the array's shape is {array.shape}, not ({wanted}); check the format given by --from")
        return array
