"""Which candidates of a set go with which references: from a manifest, or from folders with matching names."""

import csv
import io
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pipelines import inputs, limits
from pipelines.errors import InputError
from pipelines.media.clips import VIDEO_SUFFIXES
from pipelines.metrics.judging import video_at
from pipelines.scene.parsing import parse_json
from pipelines.scene.track_files import SUFFIXES

_COLUMNS = "reference and candidate, and if you like method, name and seeds"
_MANIFEST = inputs.Input("manifest", (), f"give a CSV or JSON file with the columns {_COLUMNS}", limits.MANIFEST_BYTES)
_MOST_TITLES = 5  # lines above the header that use its words
_HEADER = re.compile(r"(?i)(?<![^\r\n])(?=[^\r\n]*reference)(?=[^\r\n]*candidate)[^\r\n]*")


@dataclass(frozen=True)
class Entry:
    method: str
    name: str
    reference: Path
    candidate: Path
    seeds: Path | None = None
    fault: str | None = None
    """Why it cannot be scored, where the listing already shows that."""


def list_set(reference: Path, candidates: Sequence[Path], *, seeds: Path | None = None) -> list[Entry]:
    """From a manifest alone, or from a folder of references and a folder for each method."""
    if not candidates:
        return _from_manifest(reference, seeds)
    for folder in (reference, *candidates):
        if not os.path.isdir(folder):  # noqa: PTH112  # Path.is_dir raises on a name that is too long.
            raise InputError(f"{folder}: not a folder; with -o, give a manifest alone, or folders of files named alike")
    references = _by_name(reference)
    if not references:
        raise InputError(f"{reference}: there are no videos, scenes or track files in it; check the folder's name")
    repeats = Counter(folder.resolve().name for folder in candidates)
    entries = []
    for folder in dict.fromkeys(candidates):
        method, given = str(folder) if repeats[folder.resolve().name] > 1 else folder.resolve().name, _by_name(folder)
        for name, wanted in references.items():
            found = given.get(name, [])
            fault = _fault(reference, name, wanted) or _fault(folder, name, found)
            entries.append(Entry(method, name, wanted[0], found[0] if found else folder / name, seeds, fault))
        for name in sorted(given.keys() - references.keys()):
            entries.append(Entry(method, name, reference / name, given[name][0], seeds, _fault(reference, name, [])))  # noqa: PERF401
    return entries


def _by_name(folder: Path) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        usable = video_at(path) if path.is_dir() else path.suffix.lower() in {*SUFFIXES, *VIDEO_SUFFIXES}
        if usable and not path.name.startswith("."):
            name = unicodedata.normalize("NFC", path.name if path.is_dir() else path.stem)  # macOS parts accents.
            files.setdefault(name, []).append(path)
    return files


def _fault(folder: Path, name: str, files: list[Path]) -> str | None:
    if len(files) > 1:
        return f"{folder}: {' and '.join(file.name for file in files)} share a name; keep one, or use a manifest"
    return None if files else f"{folder}: nothing in it is named {name!r}; add that, or remove its counterpart"


def _from_manifest(file: Path, seeds: Path | None) -> list[Entry]:
    entries = []
    records = _records(file)
    if len(records) > limits.MANIFEST_ENTRIES:
        raise InputError(f"{file}: the manifest has over {limits.MANIFEST_ENTRIES:,} entries; split it")
    for number, record in enumerate(records, 1):
        cells = {str(key).strip().lower(): "" if value is None else str(value).strip() for key, value in record.items()}
        if not {"reference", "candidate"} <= cells.keys():
            raise InputError(f"{file}: not a manifest; it needs the columns {_COLUMNS}")
        for key in ("method", "name", "reference", "candidate", "seeds"):
            if len(text := cells.get(key, "")) > limits.PATH_LETTERS or re.search(r"[\0\ud800-\udfff]", text):
                raise InputError(f"{file}: entry {number}: its {key} is too long, or is not text; correct it")
        lacking = " and ".join(key for key in ("reference", "candidate") if not cells[key])
        entries.append(
            Entry(
                cells.get("method") or "all",
                cells.get("name") or unicodedata.normalize("NFC", Path(cells["reference"].replace("\\", "/")).stem),
                inputs.locate(file.parent, cells["reference"]),
                inputs.locate(file.parent, cells["candidate"]),
                inputs.locate(file.parent, cells["seeds"]) if cells.get("seeds") else seeds,
                f"{file}: entry {number} has no {lacking}; fill it in" if lacking else None,
            )
        )
    if not entries:
        raise InputError(f"{file}: the manifest lists nothing; give it rows with the columns {_COLUMNS}")
    return entries


def _records(file: Path) -> list[dict[str, object]]:
    content = _MANIFEST.read(file)
    if file.suffix.lower() == ".json":
        records = parse_json(content, kind="manifest", source=str(file))
        if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
            raise InputError(f"{file}: not a manifest; it should be a list of objects with the keys {_COLUMNS}")
        return records
    try:
        text = content.decode(json.detect_encoding(content))
        for header in islice(_HEADER.finditer(text), _MOST_TITLES):
            delimiter = max(",;\t|", key=header[0].count)
            reader = csv.reader(
                io.StringIO(text[header.start() :], newline=""), delimiter=delimiter, skipinitialspace=True
            )
            names = [name.strip().lower() for name in next(reader)]
            if {"reference", "candidate"} <= set(names):
                rows = islice((row for row in reader if "".join(row).strip()), limits.MANIFEST_ENTRIES + 1)
                return [{"reference": "", "candidate": ""} | dict(zip(names, row, strict=False)) for row in rows]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{file}: not a table in UTF-8 text; save the manifest as CSV UTF-8") from error
    raise InputError(f"{file}: not a manifest; it needs the columns {_COLUMNS}")
