"""JSON into documents, with every fault put into words."""

import json
import re
import reprlib
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pipelines import limits
from pipelines.errors import InputError
from pipelines.scene.document import Scene
from pipelines.scene.fields import refuse_repeats

_Model = TypeVar("_Model", bound=BaseModel)

_MOST_FAULTS_SHOWN = 5
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_IN_JSON_TERMS = {
    "model_type": "should be an object in {braces}",
    "tuple_type": "should be a list in [brackets]",
    "list_type": "should be a list in [brackets]",
    "path_type": "should be a file name in quotes",
    "string_type": "should be text in quotes",
}


def parse_scene(data: object, *, folder: Path, source: str = "scene") -> Scene:
    """Check a scene's JSON data. File names are relative to `folder`, and messages begin with `source`."""
    return checked(Scene, data, source=source, context={"folder": folder})


def parse_json(text: bytes, *, kind: str, source: str) -> Any:
    """The data in a `kind` of file, such as a "scene"."""
    try:
        decoded = text.decode(json.detect_encoding(text))
        _check_brackets(decoded.encode(), kind)
        return json.loads(decoded, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            raise InputError(f"{source}: not valid JSON, as it ends too early; save or copy it again") from error
        raise InputError(
            f"{source}: line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}); "
            "check the commas, quotes and brackets there"
        ) from error
    except UnicodeError as error:
        raise InputError(f"{source}: not a {kind} file; a {kind} file is JSON text, saved as UTF-8") from error
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error


def checked(model: type[_Model], data: object, *, source: str, context: dict[str, Any] | None = None) -> _Model:
    """JSON data as a document, or an `InputError` that lists its faults."""
    try:
        return model.model_validate(data, context=context)
    except ValidationError as error:
        faults = error.errors()
        lines = [f"{source}: {_place(fault, data)}{_cause(fault)}" for fault in faults[:_MOST_FAULTS_SHOWN]]
        if len(faults) > len(lines):
            lines.append(f"{source}: and {len(faults) - len(lines)} more")
        raise InputError("\n".join(lines)) from error


def _check_brackets(text: bytes, kind: str) -> None:
    """Before anything is built from them: a list or an object takes thirty times the memory of its text."""
    steps = np.frombuffer(_STRING.sub(b"", text).translate(_DEPTH_STEPS, _NOT_BRACKETS), np.int8)
    if len(steps) > 2 * (most := limits.TRACK_POINTS + 2 * limits.TRACKS):
        raise ValueError(f"it holds over {most:,} lists and objects; use a smaller {kind} file")
    if steps.cumsum(dtype=np.int32).max(initial=0) > limits.JSON_DEPTH:
        raise ValueError(f"not a {kind} file; its brackets are nested over {limits.JSON_DEPTH} deep")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    data = dict(pairs)
    if len(data) < len(pairs):
        refuse_repeats("key", (key for key, _ in pairs))
    return data


def _place(fault: ErrorDetails, data: Any) -> str:
    """Such as `objects[1].material (in 'duck'): `, or nothing for the scene as a whole."""
    steps = fault["loc"]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
    if len(steps) > 1 and steps[0] == "objects":
        item = data["objects"][steps[1]]
        if isinstance(item, dict) and isinstance(item.get("name"), str):
            place += f" (in {reprlib.repr(item['name'])})"
    return f"{place}: " if place else ""


def _cause(fault: ErrorDetails) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] == "missing":
        return "is missing; add it"
    if fault["type"] in {"too_long", "string_too_long"}:
        unit = "entries" if fault["type"] == "too_long" else "characters"
        return f"has over {fault['ctx']['max_length']:,} {unit}, which is the limit; use fewer"
    rule = _IN_JSON_TERMS.get(fault["type"], fault["msg"].removeprefix("Input "))
    return f"{rule}, not {reprlib.repr(fault['input'])}"
