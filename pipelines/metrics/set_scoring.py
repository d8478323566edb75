"""Scoring a whole set into a folder, in a run that can be stopped and taken up again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from pipelines.arrays import Floats
from pipelines.cache import fingerprint
from pipelines.errors import InputError, JostleError
from pipelines.metrics.judging import Options, Reference, is_scene, video_at
from pipelines.metrics.pictures import is_available
from pipelines.metrics.set_listing import Entry
from pipelines.metrics.tables import COLUMNS, Row, rows_as_csv, rows_as_json
from pipelines.metrics.tracking.sightings import OnProgress
from pipelines.scene import load_scene
from pipelines.staging import staged

_CONFIDENCE = 0.95
_OUTPUTS = ("scores.csv", "scores.json", "methods.csv", "methods.json")


@dataclass(frozen=True)
class SetScores:
    rows: list[Row]
    """One for each entry. A failed one has an `error` and no scores."""
    methods: list[Row]
    """Best first."""


def score_set(
    entries: Sequence[Entry], folder: Path, options: Options, *, on_progress: OnProgress = lambda _: None
) -> SetScores:
    """Each finished row is kept in the folder, and used again for as long as its files and the options are the same."""
    _check_replaceable(folder)
    store = _Store(folder / "rows", options)
    rows: list[Row] = [{} for _ in entries]
    # Methods that share a reference follow each other, so that it is tracked only once.
    for done, n in enumerate(sorted(range(len(entries)), key=lambda n: entries[n].reference)):
        rows[n] = store.row(entries[n])
        on_progress((done + 1) / len(entries))
    methods = []
    for method in dict.fromkeys(entry.method for entry in entries):
        own = [(entry, row) for entry, row in zip(entries, rows, strict=True) if entry.method == method]
        summary = _summary(method, [row for _, row in own])
        if "fid" in options.measures:
            summary["fid"] = store.pooled_fid([entry for entry, row in own if not row["error"]])
        methods.append(summary)
    # A method must not rise by failing on the hard videos.
    methods.sort(key=lambda row: (not row["scored"], row["failed"], row.get("strict_percent") or 0))
    methods = [{"rank": rank, **row} for rank, row in enumerate(methods, 1)]
    contents = rows_as_csv(rows), rows_as_json(rows), rows_as_csv(methods), rows_as_json(methods)
    with staged(folder) as scratch:
        for name, content in zip(_OUTPUTS, contents, strict=True):
            (scratch / name).write_bytes(content)
    return SetScores(rows, methods)


def _check_replaceable(folder: Path) -> None:
    """Tables of an earlier run may be replaced. A user's own files of the same names, such as the manifest, may not."""
    for name in _OUTPUTS:
        if (folder / name).exists() and not (folder / "rows").is_dir():
            raise InputError(f"{folder / name}: the scores would replace this file; choose another output folder")
    try:
        (folder / "rows").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot use this as a folder ({error.strerror}); choose another") from error


class _Store:
    def __init__(self, folder: Path, options: Options) -> None:
        self._folder, self._options = folder, options
        self._reference = lru_cache(maxsize=1)(lambda path, seeds: Reference.read(path, options, seeds=seeds))

    def row(self, entry: Entry) -> Row:
        names = {"method": entry.method, "name": entry.name}
        names |= {"reference": str(entry.reference), "candidate": str(entry.candidate)}
        try:
            return names | ({"error": entry.fault} if entry.fault else self._scores(entry) | {"error": None})
        except JostleError as error:
            return names | {"error": str(error)}

    def pooled_fid(self, entries: list[Entry]) -> float | None:
        """Over the frames of all the videos, in which a reference that several entries share counts once."""
        wanted: dict[Path, Floats] = {}
        given = []
        for entry in entries:
            if (file := self._file(entry).with_suffix(".npy")).exists():
                wanted[entry.reference], features = np.load(file, allow_pickle=False)
                given.append(features)
        if not given:
            return None
        from pipelines.metrics.networks import frechet_distance

        return frechet_distance(np.concatenate(list(wanted.values())), np.concatenate(given))

    def _scores(self, entry: Entry) -> Row:
        file = self._file(entry)
        kept = json.loads(file.read_bytes()) if file.exists() else None
        if kept and not any(map(is_available, kept["unavailable"])):
            return kept
        score = self._reference(entry.reference, entry.seeds).score(entry.candidate)
        row = score.details()
        for pair in row["matching"]:
            del pair["error_percent"]
        with staged(self._folder) as scratch:
            if score.pictures.features is not None:
                np.save((scratch / file.name).with_suffix(".npy"), score.pictures.features)
            (scratch / file.name).write_text(json.dumps(row), encoding="utf-8")
        return row

    def _file(self, entry: Entry) -> Path:
        sources = [video_at(path) or path for path in (entry.reference, entry.candidate, entry.seeds) if path]
        sources += [load_scene(path).background for path in sources if is_scene(path)]
        sources += [file for path in sources if path.is_dir() for file in sorted(path.iterdir())]
        stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in sources if path.exists()]
        return self._folder / f"{fingerprint(stamps, self._options)}.json"


def _summary(method: str, rows: list[Row]) -> Row:
    """Means over the scored videos, each with Student's confidence interval."""
    scored = [row for row in rows if not row["error"]]
    summary: Row = {"method": method, "scored": len(scored), "failed": len(rows) - len(scored)}
    for key in (*COLUMNS, "sum_squared"):
        if values := [row[key] for row in scored if row.get(key) is not None]:
            mean, low, high = float(np.mean(values)), None, None
            if len(values) > 1:
                error = np.std(values, ddof=1) / np.sqrt(len(values))
                margin = float(stdtrit(len(values) - 1, (1 + _CONFIDENCE) / 2) * error)
                low, high = mean - margin, mean + margin
            summary |= {key: mean, f"{key}_low": low, f"{key}_high": high}
    unavailable = {name: why for row in scored for name, why in row["unavailable"].items()}
    return summary | dict.fromkeys(unavailable) | {"unavailable": unavailable}
