"""The kinds of value that documents are made of, each refusing bad input in words that a user can act on."""

import difflib
import os
import reprlib
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from pipelines import limits
from pipelines.inputs import locate


def unknown(what: str, word: object, known: Collection[str]) -> ValueError:
    """The error for a word that is not among the `known` ones."""
    close = difflib.get_close_matches(str(word)[:100].lower(), known, n=1)
    guess = f" did you mean {close[0]!r}?" if close else ""
    return ValueError(f"unknown {what} {reprlib.repr(word)};{guess} choose from: {', '.join(known)}")


def refuse_repeats(what: str, words: Iterable[str]) -> None:
    for word, count in Counter(words).items():
        if count > 1:
            raise ValueError(f"the {what} {reprlib.repr(word)} is used {count} times; use it only once")


class Document(BaseModel):
    """An immutable JSON object with fixed keys and finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise unknown("key", key, cls.model_fields)
        return data


def keyword(word: object) -> object:
    """Case, and spaces around it, mean nothing."""
    return word.strip().lower() if isinstance(word, str) else word


def one_of(what: str, *words: str) -> BeforeValidator:
    """Gives a `Literal` of these words a "did you mean"."""

    def check(word: object) -> object:
        if keyword(word) not in words:
            raise unknown(what, word, words)
        return keyword(word)

    return BeforeValidator(check)


def shaped(*names: str) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str | dict) or not isinstance(value, Collection) or len(value) != len(names):
            raise ValueError(f"should be [{', '.join(names)}], not {reprlib.repr(value)}")
        return value

    return BeforeValidator(check)


def _refuse_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")  # Pydantic lets TypeError out.
    return value


def _check_corners(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = box
    if x1 <= x0 or y1 <= y0:
        raise ValueError(
            f"[{x0:g}, {y0:g}, {x1:g}, {y1:g}] is empty; give the top-left corner and then the bottom-right one, "
            "[x0, y0, x1, y1]"
        )
    return box


def _locate(name: Path, info: ValidationInfo) -> Path:
    """A name in a scene file is relative to the context's `folder`, and must exist."""
    if len(str(name)) > limits.PATH_LETTERS or "\0" in str(name):
        raise ValueError(f"{reprlib.repr(str(name))} cannot be a file's name; check it")
    if info.context is None:
        return name.absolute()
    file = Path(os.path.realpath(locate(info.context["folder"], name)))
    if os.path.isdir(file):  # noqa: PTH112
        raise ValueError(f"{file} is a folder; name a file in it")
    if not os.path.isfile(file):  # noqa: PTH113  # Path.is_file raises on a name that is too long.
        raise ValueError(f"there is no file {file}; check the name, which is relative to the scene file")
    return file


Number = Annotated[float, BeforeValidator(_refuse_booleans)]
Whole = Annotated[int, BeforeValidator(_refuse_booleans)]
Coordinate = Annotated[float, Field(ge=-1_000_000, le=1_000_000), BeforeValidator(_refuse_booleans)]
"""Pixels of the upright picture: continuous, from the top-left corner of the top-left pixel."""
Length = Annotated[Number, Field(gt=0, le=1_000_000)]
"""Pixels."""
Seconds = Annotated[Number, Field(ge=0, le=1_000_000)]
"""Of video."""
Share = Annotated[Number, Field(ge=0, le=1)]
Point = Annotated[tuple[Coordinate, Coordinate], shaped("x", "y")]
Box = Annotated[
    tuple[Coordinate, Coordinate, Coordinate, Coordinate],
    shaped("x0", "y0", "x1", "y1"),
    AfterValidator(_check_corners),
]
SHORTEST_SIDE = 16
Side = Annotated[int, Field(ge=SHORTEST_SIDE, le=limits.RESULT_SIDE)]
Size = Annotated[tuple[Side, Side], shaped("width", "height")]
Support = Literal["floor", "air"]
On = Annotated[Support, one_of("support", *get_args(Support))]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LETTERS)]
File = Annotated[Path, AfterValidator(_locate)]
