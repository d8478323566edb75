"""What the stage may ask of the server.

Under /mine, a request has its visitor's secret token in a header. A picture or a video on the page cannot send one, so
it has an address under /links, which leads to that one file.
"""

from contextlib import closing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from plotly.offline import get_plotlyjs
from pydantic import Field

from app.studio import engines, exchange, fits, pictures, plans
from app.studio.arguments import Given, Jobs, Modelling, Owner, Reading, Tracking, Upload, Visitor
from app.studio.gallery import Gallery
from app.studio.guard import guard
from app.studio.hosting import Hosting
from app.studio.job import Job
from app.studio.jobs import Runner
from app.studio.sprites import encoded, shown
from app.studio.takes import Take
from app.studio.warming import warm_up
from app.studio.workspace import Workspace, inside
from components.stage import SCRIPTS
from pipelines.scene import PRESETS


def _take(owner: Owner, take: str) -> Take:
    return Take.named(owner, take)


NamedTake = Annotated[Take, Depends(_take)]
Side = Annotated[int, Field(gt=0, le=1_000_000)]

_files = APIRouter()
_links = APIRouter()
_takes = APIRouter(prefix="/takes/{take}")
_jobs = APIRouter(prefix="/jobs")


@_files.post("/floor")
def draw_floor(visitor: Visitor, scene: Given, _: Modelling) -> Any:
    from app.studio.floor import floor_grid

    parsed = visitor.scene(scene)
    return floor_grid(parsed, shown(parsed.background, None).full_size)


@_files.post("/examples/{index}")
def open_example(request: Request, visitor: Visitor, index: int, _: Reading) -> Any:
    return visitor.adopt(request.app.state.gallery.scene(index))


@_files.post("/project/open")
def open_project(visitor: Visitor, file: Upload, _: Reading) -> Any:
    return exchange.open_project(visitor, file)


@_files.post("/project/save")
def save_project(visitor: Visitor, scene: Given, _: Reading) -> str:
    return exchange.save_project(visitor, visitor.scene(scene, to_run=False))


@_files.post("/imports")
def hold_import(visitor: Visitor, file: Upload) -> str:
    """Keep a file until it is used: a video to fit to, or tracks, of which some formats are two files."""
    return file.replace(visitor.imports / file.name).name


@_files.post("/tracks/import")
def import_tracks(
    visitor: Visitor,
    names: Annotated[list[str], Body(min_length=1, max_length=200)],
    _: Reading,
    kind: Annotated[str | None, Body()] = None,
    size: Annotated[tuple[Side, Side] | None, Body()] = None,
) -> Any:
    return exchange.import_tracks([inside(visitor.imports, name) for name in names], kind, size)


@_files.post("/tracks/export")
def export_tracks(visitor: Visitor, scene: Given, kind: Annotated[str, Body()], _: Reading) -> str:
    return exchange.export_tracks(visitor, visitor.scene(scene), kind)


@_links.get("/downloads/{name}")
def download(owner: Owner, name: str) -> Response:
    file = next(inside(owner.downloads, name).iterdir())
    return FileResponse(file, filename=file.name, media_type="application/octet-stream")


@_links.get("/takes/{take}/scores")
def chart_scores(take: NamedTake, _: Reading) -> Response:
    return HTMLResponse(take.chart(script="../../../../plotly.js"))


@_links.get("/takes/{take}/{name}")
def take_file(take: NamedTake, name: Literal["video.mp4", "still.png", "tracks.json"]) -> Response:
    return FileResponse(take.result.folder / name)


@_takes.post("/still")
def pick_still(take: NamedTake, frame: Annotated[int, Body(embed=True)], _: Reading) -> Any:
    take.pick_still(frame)
    return take.card


@_takes.post("/score")
def score(take: NamedTake, _: Tracking) -> Any:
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

    return runner.start(visitor, render, watched=True)


@_jobs.post("/preview")
def start_preview(runner: Jobs, visitor: Visitor, scene: Given) -> str:
    parsed = visitor.scene(scene)

    def preview(job: Job) -> None:
        from pipelines.physics.engine import run

        with closing(run(parsed, preview=True)) as events:
            for event in events:
                job.report(event)

    return runner.start(visitor, preview, preview=True, watched=True)


@_jobs.post("/export")
def start_export(
    runner: Jobs, visitor: Visitor, take: Given, target: Annotated[str, Body()], blur: Annotated[bool, Body()]
) -> str:
    source = Take.named(visitor, take)

    def export(job: Job) -> str:
        engines.get_ready(source.scene)
        return exchange.export_take(source, target, blur=blur, on_event=job.report)

    return runner.start(visitor, export, watched=True)


@_jobs.get("/{name}")
def watch_job(runner: Jobs, visitor: Visitor, name: str, seen: Annotated[int, Query(ge=0)] = 0) -> Any:
    return runner.job(visitor, name).status(seen)


@_jobs.post("/{name}/agree", status_code=204)
def agree_to_job(runner: Jobs, visitor: Visitor, name: str, kind: Annotated[str, Body(embed=True)]) -> None:
    runner.job(visitor, name).agree(kind)


@_jobs.post("/{name}/leave", status_code=204)
def leave_job(runner: Jobs, visitor: Visitor, name: str) -> None:
    runner.job(visitor, name).leave()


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
    for router in (pictures.routes, _files, _takes, _jobs, engines.routes, plans.routes, fits.routes):
        api.include_router(router, prefix="/mine")
    for router in (pictures.links, _links):
        api.include_router(router, prefix="/links/{home}")
    guard(api)

    @api.post("/visit")
    def visit(token: Annotated[str, Body(embed=True)]) -> Any:
        visitor = Workspace.resume(token)
        return {
            "token": visitor.token,
            "home": visitor.home,
            "public": Hosting.from_environment().public,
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
