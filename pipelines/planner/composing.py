"""Two picture files to a result folder that also holds the scene and the plan."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pipelines import job
from pipelines.events import Event
from pipelines.planner.brief import Planner
from pipelines.planner.plan import Plan
from pipelines.planner.planning import plan_scene
from pipelines.planner.scenes import to_scene
from pipelines.result import Result
from pipelines.scene import Material, Scene, SceneObject, check_files
from pipelines.staging import refuse_replacing, staged

SCENE, PLAN = "scene.json", "plan.json"


def compose_files(
    foreground: Path,
    background: Path,
    folder: Path,
    *,
    sentence: str = "",
    planner: Planner | None = None,
    on_event: Callable[[Event], object] = lambda _: None,
    on_note: Callable[[str], object] = lambda _: None,
) -> Plan:
    """Plans and renders, and writes all six files or none. `on_note` gets each of the plan's notes."""
    with staged(folder):  # A folder that will not do is refused before the models have worked.
        refuse_replacing([*Result(folder).files, folder / SCENE, folder / PLAN], inputs=[foreground, background])
    given = Scene(
        background=background, objects=(SceneObject(name="object 1", image=foreground),), prompt=sentence.strip()
    )
    check_files(given)
    plan = plan_scene(given, planner, on_progress=on_event)
    for note in plan.notes:
        on_note(note)
    scene = to_scene(given, plan)
    # A planner that has just failed is not sent the frames too.
    choose = getattr(planner, "choose_still", None) if planner and plan.planner == planner.name else None
    documents = {SCENE: scene.file_data(), PLAN: plan.model_dump()}
    job.render(
        scene,
        folder,
        on_event=on_event,
        extras={name: partial(_write, data, folder) for name, data in documents.items()},
        judge=choose and (lambda pictures: choose(pictures, scene.prompt)),
    )
    return plan


def _write(data: object, folder: Path, file: Path) -> None:
    def name_of(picture: Path) -> str:
        try:
            return Path(os.path.relpath(picture.resolve(), folder.resolve())).as_posix()
        except ValueError:  # It is on another of Windows' drives.
            return str(picture)

    file.write_text(json.dumps(_with_preset_names(data), indent=1, default=name_of) + "\n", encoding="utf-8")


def _with_preset_names(data: Any) -> Any:
    """A material that is just its preset is written as the name, which is easier to edit."""
    if isinstance(data, dict):
        if "preset" in data and Material.model_validate(data) == Material.of(data["preset"]):
            return data["preset"]
        return {key: _with_preset_names(value) for key, value in data.items()}
    return [_with_preset_names(each) for each in data] if isinstance(data, list | tuple) else data
