"""Which candidates of a set go with which references: from a manifest, or from folders with matching names."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelines.errors import InputError
from pipelines.media.clips import VIDEO_SUFFIXES
from pipelines.metrics.judging import video_at
from pipelines.scene.parsing import parse_json
from pipelines.scene.track_files import SUFFIXES

_COLUMNS = "reference and candidate, and if you like method, name and seeds"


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
        if not folder.is_dir():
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
            files.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
    return files


def _fault(folder: Path, name: str, files: list[Path]) -> str | None:
    if len(files) > 1:
        return f"{folder}: {' and '.join(file.name for file in files)} share a name; keep one, or use a manifest"
    return None if files else f"{folder}: nothing in it is named {name!r}; add that, or remove its counterpart"


def _from_manifest(file: Path, seeds: Path | None) -> list[Entry]:
    entries = []
    for number, record in enumerate(_records(file), 1):
        cells = {str(key).strip().lower(): "" if value is None else str(value).strip() for key, value in record.items()}
        if not {"reference", "candidate"} <= cells.keys():
            raise InputError(f"{file}: not a manifest; it needs the columns {_COLUMNS}")
        lacking = " and ".join(key for key in ("reference", "candidate") if not cells[key])
        entries.append(
            Entry(
                cells.get("method") or "all",
                cells.get("name") or Path(cells["reference"]).stem,
                file.parent / cells["reference"],
                file.parent / cells["candidate"],
                file.parent / cells["seeds"] if cells.get("seeds") else seeds,
                f"{file}: entry {number} has no {lacking}; fill it in" if lacking else None,
            )
        )
    if not entries:
        raise InputError(f"{file}: the manifest lists nothing; give it rows with the columns {_COLUMNS}")
    return entries


def _records(file: Path) -> list[dict[str, object]]:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: cannot read the manifest ({error.strerror}); check its name") from error
    if file.suffix.lower() == ".json":
        records = parse_json(content, kind="manifest", source=str(file))
        if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
            raise InputError(f"{file}: not a manifest; it should be a list of objects with the keys {_COLUMNS}")
        return records
    try:
        text = content.decode(json.detect_encoding(content)).lstrip()
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        rows = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{file}: not a table in UTF-8 text; save the manifest as CSV UTF-8") from error
    return [row for row in rows if any(str(cell or "").strip() for cell in row.values())]
