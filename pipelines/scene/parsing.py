"""JSON into documents, with every fault put into words."""

import json
import reprlib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pipelines.errors import InputError
from pipelines.scene.document import Scene
from pipelines.scene.fields import refuse_repeats

_Model = TypeVar("_Model", bound=BaseModel)

_MOST_FAULTS_SHOWN = 5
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
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}: line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}); "
            "check the commas, quotes and brackets there"
        ) from error
    except (UnicodeDecodeError, RecursionError) as error:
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


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    refuse_repeats("key", (key for key, _ in pairs))
    return dict(pairs)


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
    rule = _IN_JSON_TERMS.get(fault["type"], fault["msg"].removeprefix("Input "))
    return f"{rule}, not {reprlib.repr(fault['input'])}"
