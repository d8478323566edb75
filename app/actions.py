"""What the page's controls do: each takes the visitor's draft and gives back the next one."""

from dataclasses import replace
from pathlib import Path

from app.draft import Draft
from app.preview import object_at, shown
from pipelines.errors import InputError
from pipelines.examples import write_example
from pipelines.scene import load_scene

SELECT, PLACE, SEND = "Select", "Place", "Send"


def open_example(_: Draft, name: str, folder: Path) -> Draft:
    return Draft.of(load_scene(write_example(name, folder / name)))


def set_background(draft: Draft, file: str) -> Draft:
    """Start again on another picture. Objects that were dropped in before any background come along."""
    fresh = Draft(background=Path(file))
    for waiting in draft.waiting:
        fresh = drop_object(fresh, str(waiting))
    return fresh


def drop_object(draft: Draft, file: str) -> Draft:
    shown(Path(file))  # Refuses a bad file now, even if it has to wait.
    if draft.background is None:
        return replace(draft, waiting=(*draft.waiting, Path(file)))
    width, height = shown(draft.background).full_size
    return draft.add("dropped", image=file, at=(width / 2, height / 4), width=min(width, height) / 4)


def click_stage(draft: Draft, tool: str, pixel: tuple[int, int]) -> Draft:
    if draft.background is None:
        return draft
    point = shown(draft.background).to_full(*pixel)
    if tool == PLACE:
        return draft.place(point)
    if tool == SEND:
        return draft.send(point)
    known = object_at(draft, point)
    return draft.choose(known.name) if known else draft.add("object", select={"point": point})


def click_source(draft: Draft, pixel: tuple[int, int]) -> Draft:
    if draft.chosen is None or draft.chosen.image is None:
        raise InputError("Choose a dropped object first.")
    return draft.edit(select={"point": shown(draft.chosen.image).to_full(*pixel)})


def set_material(draft: Draft, preset: str) -> Draft:
    """Of an object with parts, the fixed ones stay fixed: they are what holds it."""
    parts = draft.chosen.parts if draft.chosen else ()
    kept = [
        part if part.material and part.material.kind == "fixed" else part.model_copy(update={"material": None})
        for part in parts
    ]
    return draft.edit(material=preset, parts=tuple(kept))


def set_width(draft: Draft, percent: float) -> Draft:
    if draft.background is None:
        return draft
    return draft.edit(width=shown(draft.background).full_size[0] * percent / 100)


def set_pitch(draft: Draft, degrees: float) -> Draft:
    """An example's floor was set for its own view, so it goes too."""
    settings = {key: value for key, value in draft.settings.items() if key != "ground"}
    return replace(draft, pitch_degrees=degrees, settings=settings)
