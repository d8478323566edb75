"""What the stage may ask of the server. Every address of a visitor's begins with their secret token."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from plotly.offline import get_plotlyjs
from pydantic import PositiveInt

from app.studio import engines, exchange, fits, plans
from app.studio.arguments import Given, Jobs, Visitor
from app.studio.gallery import Gallery
from app.studio.jobs import Job, Runner
from app.studio.sprites import Shown, encoded, first_crossed, shown, sprite
from app.studio.takes import Take
from app.studio.warming import warm_up
from app.studio.workspace import Workspace, for_visitor, inside, plain_name
from components.stage import SCRIPTS
from pipelines.errors import InputError, JostleError
from pipelines.media import write_png
from pipelines.perception.cutouts.segment import prepare, select
from pipelines.scene import PRESETS
from pipelines.scene.document import Orientation
from pipelines.scene.fields import Point
from pipelines.scene.parsing import checked, parse_json

LARGEST_UPLOAD = 500_000_000
"""Bytes."""


async def _receive(request: Request, visitor: Visitor, name: str) -> AsyncIterator[Path]:
    """The request's body, as a file that lasts as long as the request."""
    with tempfile.TemporaryDirectory(dir=visitor.folder) as scratch:
        file = Path(scratch, plain_name(name))
        with file.open("wb") as sink:
            async for chunk in request.stream():
                sink.write(chunk)
                if sink.tell() > LARGEST_UPLOAD:
                    raise InputError(f"{file.name}: larger than {LARGEST_UPLOAD // 10**6} MB; use a smaller file")
        yield file


def _picture(visitor: Visitor, name: str, orientation: str | None = None) -> Shown:
    """`orientation` is a 3D object's, in JSON."""
    file = visitor.picture(name)
    if orientation is None:
        return shown(file, None)
    data = parse_json(orientation.encode(), kind="scene", source="orientation")
    return shown(file, checked(Orientation, data, source="orientation"))


Upload = Annotated[Path, Depends(_receive)]
Picture = Annotated[Shown, Depends(_picture)]
NamedTake = Annotated[Take, Depends(lambda token, take: Take.named(Workspace.of(token), take))]

_pictures = APIRouter(prefix="/pictures")
_files = APIRouter()
_takes = APIRouter(prefix="/takes/{take}")
_jobs = APIRouter(prefix="/jobs")


@_pictures.post("")
def add_picture(visitor: Visitor, file: Upload) -> str:
    picture = visitor.picture(visitor.keep(file))
    try:
        shown(picture, None)
    except InputError:
        picture.unlink()
        raise
    return picture.name


@_pictures.get("/{name}")
def describe_picture(picture: Picture) -> dict[str, Any]:
    return {"size": picture.full_size, "transparent": picture.pixels.shape[2] == 4}


@_pictures.get("/{name}/shown")
def show_picture(picture: Picture) -> Response:
    content, kind = encoded(picture.pixels)
    return Response(content, media_type=kind, headers={"Cache-Control": "private, max-age=86400"})


@_pictures.post("/{name}/study", status_code=204)
def study_picture(picture: Picture) -> None:
    """Have the model read the picture, so that the first click on it is as quick as the rest."""
    prepare(picture.whole)


@_pictures.post("/{name}/sprite")
def cut_out(
    visitor: Visitor, picture: Picture, selections: Annotated[list[Any], Body(embed=True, min_length=1)]
) -> Any:
    objects = [{"name": f"selection {n}", "select": selection} for n, selection in enumerate(selections)]
    scene = visitor.scene({"background": picture.file.name, "objects": objects})
    return sprite(picture, [item.select for item in scene.objects])


@_pictures.post("/{name}/subject")
def mask_subject(visitor: Visitor, picture: Picture) -> str:
    """A mask file of what the picture gives when nothing in it is selected. A part must have a selection."""
    with tempfile.TemporaryDirectory(dir=visitor.folder) as scratch:
        file = Path(scratch, "subject.png")
        write_png(file, select(picture.whole, None))
        return visitor.keep(file)


@_pictures.post("/{name}/crossed")
def find_crossed(picture: Picture, points: Annotated[list[Point], Body(embed=True, max_length=8)]) -> Any:
    return first_crossed(picture, points)


@_files.post("/floor")
def draw_floor(visitor: Visitor, scene: Given) -> Any:
    from app.studio.floor import floor_grid

    parsed = visitor.scene(scene)
    return floor_grid(parsed, shown(parsed.background, None).full_size)


@_files.post("/examples/{index}")
def open_example(request: Request, visitor: Visitor, index: int) -> Any:
    return visitor.adopt(request.app.state.gallery.scene(index))


@_files.post("/project/open")
def open_project(visitor: Visitor, file: Upload) -> Any:
    return exchange.open_project(visitor, file)


@_files.post("/project/save")
def save_project(visitor: Visitor, scene: Given) -> str:
    return exchange.save_project(visitor, visitor.scene(scene))


@_files.post("/imports")
def hold_import(visitor: Visitor, file: Upload) -> str:
    """Keep a file until it is used: a video to fit to, or tracks, of which some formats are two files."""
    return file.replace(visitor.imports / file.name).name


@_files.post("/tracks/import")
def import_tracks(
    visitor: Visitor,
    names: Annotated[list[str], Body()],
    kind: Annotated[str | None, Body()] = None,
    size: Annotated[tuple[PositiveInt, PositiveInt] | None, Body()] = None,
) -> Any:
    return exchange.import_tracks([inside(visitor.imports, name) for name in names], kind, size)


@_files.post("/tracks/export")
def export_tracks(visitor: Visitor, scene: Given, kind: Annotated[str, Body()]) -> str:
    return exchange.export_tracks(visitor, visitor.scene(scene), kind)


@_files.get("/downloads/{name}")
def download(visitor: Visitor, name: str) -> Response:
    file = next(inside(visitor.downloads, name).iterdir())
    return FileResponse(file, filename=file.name, media_type="application/octet-stream")


@_takes.get("/scores")
def chart_scores(take: NamedTake) -> Response:
    return HTMLResponse(take.chart(script="../../../../plotly.js"))


@_takes.get("/{name}")
def take_file(take: NamedTake, name: Literal["video.mp4", "still.png", "tracks.json"]) -> Response:
    return FileResponse(take.result.folder / name)


@_takes.post("/still")
def pick_still(take: NamedTake, frame: Annotated[int, Body(embed=True)]) -> Any:
    take.pick_still(frame)
    return take.card


@_takes.post("/score")
def score(take: NamedTake) -> Any:
    take.score()
    return take.card["score"]


@_takes.post("/delete", status_code=204)
def delete_take(take: NamedTake) -> None:
    take.delete()


@_jobs.post("/render")
def start_render(runner: Jobs, visitor: Visitor, scene: Given, hosted: Annotated[bool, Body()] = False) -> str:
    """With `hosted`, that planner's model picks the still."""
    parsed = visitor.scene(scene)  # Refused now, and not after a wait.
    judge = plans.judge_of(parsed) if hosted else None

    def render(job: Job) -> Any:
        engines.get_ready(parsed)
        return Take.render(visitor, scene, job.report, judge).card

    return runner.start(visitor, render)


@_jobs.post("/preview")
def start_preview(runner: Jobs, visitor: Visitor, scene: Given) -> str:
    parsed = visitor.scene(scene)

    def preview(job: Job) -> None:
        from pipelines.physics.engine import run

        with closing(run(parsed, preview=True)) as events:
            for event in events:
                job.report(event)

    return runner.start(visitor, preview, preview=True)


@_jobs.post("/export")
def start_export(
    runner: Jobs, visitor: Visitor, take: Given, target: Annotated[str, Body()], blur: Annotated[bool, Body()]
) -> str:
    source = Take.named(visitor, take)

    def export(job: Job) -> str:
        engines.get_ready(source.scene)
        return exchange.export_take(source, target, blur=blur, on_event=job.report)

    return runner.start(visitor, export)


@_jobs.get("/{name}")
def watch_job(runner: Jobs, visitor: Visitor, name: str, seen: int = 0) -> Any:
    return runner.job(visitor, name).status(seen)


@_jobs.post("/{name}/agree", status_code=204)
def agree_to_job(runner: Jobs, visitor: Visitor, name: str, kind: Annotated[str, Body(embed=True)]) -> None:
    runner.job(visitor, name).agree(kind)


@_jobs.post("/{name}/cancel", status_code=204)
def cancel_job(runner: Jobs, visitor: Visitor, name: str) -> None:
    runner.cancel(runner.job(visitor, name))


class _Scripts(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        """Checked at every load, so that modules of two versions never meet."""
        response = super().file_response(*args, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def make_api(gallery: Gallery, runner: Runner) -> FastAPI:
    api = FastAPI(openapi_url=None)
    api.state.gallery, api.state.runner = gallery, runner
    api.mount("/scripts", _Scripts(directory=SCRIPTS))
    for router in (_pictures, _files, _takes, _jobs, engines.routes, plans.routes, fits.routes):
        api.include_router(router, prefix="/visitors/{token}")

    @api.exception_handler(JostleError)
    def explain(_: Request, error: JostleError) -> Response:
        return JSONResponse({"error": for_visitor(error)}, 400 if isinstance(error, InputError) else 503)

    @api.post("/visit")
    def visit(token: Annotated[str, Body(embed=True)]) -> Any:
        visitor = Workspace.resume(token)
        return {
            "token": visitor.token,
            "takes": Take.cards(visitor),
            "presets": PRESETS,
            "examples": gallery.entries,
            **exchange.choices(),
            **engines.choices(),
            **plans.choices(),
        }

    @api.post("/warm", status_code=204)
    def warm() -> None:
        warm_up(runner)

    @api.get("/plotly.js")
    def chart_library() -> Response:
        return Response(get_plotlyjs(), media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})

    @api.get("/examples/{index}")
    def show_example(index: int) -> Response:
        content, kind = encoded(gallery.thumbnail(index))
        return Response(content, media_type=kind)

    return api
