"""A visitor's pictures: adding them, showing them, and selecting in them."""

import asyncio
import threading
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Response

from app.studio.arguments import Jobs, Modelling, Owner, Reading, Upload, Visitor
from app.studio.gates import Gate
from app.studio.jobs import Runner
from app.studio.sprites import encoded, first_crossed, shown, sprite
from app.studio.workspace import Workspace
from pipelines.errors import InputError, JostleError
from pipelines.media import write_png
from pipelines.perception.cutouts.segment import prepare, select
from pipelines.scene.document import Orientation
from pipelines.scene.fields import Point
from pipelines.scene.parsing import checked, parse_json

routes, links = APIRouter(prefix="/pictures"), APIRouter(prefix="/pictures")

_PORTRAITS = Gate(at_once=8, each=1)


@lru_cache(maxsize=1024)
def _is_drawn(_file: Path, _orientation: Orientation | None) -> threading.Event:
    return threading.Event()


async def _portray(runner: Runner, owner: Workspace, file: Path, orientation: Orientation | None) -> None:
    """The worker draws a 3D object, so that is a job. Outside the queue, another visitor's cancel could end it."""
    if file.suffix.lower() != ".ply" or _is_drawn(file, orientation).is_set():
        return
    faults: list[InputError] = []

    def draw(_: object) -> None:
        try:
            shown(file, orientation)
        except InputError as error:
            faults.append(error)

    async with _PORTRAITS.turn(owner):
        job = runner.job(owner, await asyncio.to_thread(runner.start, owner, draw))
        while not job.over:
            await asyncio.sleep(0.05)
    if (status := job.status(0))["state"] != "done" or faults:
        raise faults[0] if faults else JostleError(status.get("error", "the studio is stopping"))
    _is_drawn(file, orientation).set()


async def _picture(
    runner: Jobs, owner: Owner, name: str, orientation: str | None = None
) -> tuple[Path, Orientation | None]:
    """`orientation` is a 3D object's, in JSON."""
    file, stance = owner.picture(name), None
    if orientation is not None:
        data = parse_json(orientation.encode(), kind="scene", source="orientation")
        stance = checked(Orientation, data, source="orientation")
    await _portray(runner, owner, file, stance)
    return file, stance


async def _added(runner: Jobs, visitor: Visitor, file: Upload) -> Path:
    picture = visitor.picture(await asyncio.to_thread(visitor.keep, file))
    try:
        await _portray(runner, visitor, picture, None)
    except InputError:
        picture.unlink(missing_ok=True)
        raise
    return picture


Picture = Annotated[tuple[Path, Orientation | None], Depends(_picture)]


@routes.post("")
def add_picture(picture: Annotated[Path, Depends(_added)], _: Reading) -> str:
    try:
        shown(picture, None)
    except InputError:
        picture.unlink(missing_ok=True)
        raise
    return picture.name


@routes.get("/{name}")
def describe_picture(picture: Picture, _: Reading) -> dict[str, Any]:
    small = shown(*picture)
    return {"size": small.full_size, "transparent": small.pixels.shape[2] == 4}


@links.get("/{name}/shown")
def show_picture(picture: Picture, _: Reading) -> Response:
    content, kind = encoded(shown(*picture).pixels)
    return Response(content, media_type=kind, headers={"Cache-Control": "private, max-age=86400"})


@routes.post("/{name}/study", status_code=204)
def study_picture(picture: Picture, _: Modelling) -> None:
    """Have the model read the picture, so that the first click on it is as quick as the rest."""
    prepare(shown(*picture).whole)


@routes.post("/{name}/sprite")
def cut_out(
    visitor: Visitor, picture: Picture, selections: Annotated[list[Any], Body(embed=True, min_length=1)], _: Modelling
) -> Any:
    objects = [{"name": f"selection {n}", "select": selection} for n, selection in enumerate(selections)]
    scene = visitor.scene({"background": picture[0].name, "objects": objects}, to_run=False)
    return sprite(shown(*picture), [item.select for item in scene.objects])


@routes.post("/{name}/subject")
def mask_subject(visitor: Visitor, picture: Picture, _: Modelling) -> str:
    """A mask file of what the picture gives when nothing in it is selected. A part must have a selection."""
    with visitor.scratch() as scratch:
        write_png(scratch / "subject.png", select(shown(*picture).whole, None))
        return visitor.keep(scratch / "subject.png")


@routes.post("/{name}/crossed")
def find_crossed(picture: Picture, points: Annotated[list[Point], Body(embed=True, max_length=8)], _: Modelling) -> Any:
    return first_crossed(shown(*picture), points)
