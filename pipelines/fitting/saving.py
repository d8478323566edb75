"""A fit's folder: the tuned scene with the pictures that it needs, and the report."""

import hashlib
import json
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pipelines.errors import JostleError
from pipelines.fitting.events import FitEvent, Fitted, Step
from pipelines.media.metadata import without_metadata
from pipelines.scene import Scene
from pipelines.staging import refuse_replacing, staged

SCENE, REPORT = "scene.json", "fit.json"


def write_fit(events: Iterable[FitEvent], folder: Path, *, protect: Iterable[Path] = ()) -> Fitted:
    """Write all files or none. The folder is checked before the first event is asked for."""
    began, steps, fitted = time.perf_counter(), [], None
    with staged(folder) as scratch:
        refuse_replacing([folder / SCENE, folder / REPORT], inputs=protect)
        for event in events:
            if isinstance(event, Step):
                steps.append(event)
            elif isinstance(event, Fitted):
                fitted = event
        if fitted is None:
            raise JostleError("the fit stopped early")
        _write_scene(fitted.scene, folder, scratch)
        report = {
            "method": fitted.method,
            "findings": [asdict(finding) for finding in fitted.findings],
            "notes": fitted.notes,
            "details": fitted.details,
            "total_seconds": round(time.perf_counter() - began, 3),
            "steps": [asdict(step) for step in steps],
        }
        (scratch / REPORT).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    return fitted


def _write_scene(scene: Scene, folder: Path, scratch: Path) -> None:
    data = scene.file_data()
    text = json.dumps(data, indent=2, default=partial(_brought, folder=folder.resolve(), scratch=scratch))
    (scratch / SCENE).write_text(text + "\n", encoding="utf-8")


def _brought(picture: Path, *, folder: Path, scratch: Path) -> str:
    """Its name from `folder`. One from elsewhere is copied, under a name that no other content can have."""
    if picture.is_relative_to(folder):
        return picture.relative_to(folder).as_posix()
    content, suffix = without_metadata(picture)
    name = f"{picture.stem[:48]}-{hashlib.sha256(content).hexdigest()[:10]}{suffix}"
    (scratch / name).write_bytes(content)
    return name
