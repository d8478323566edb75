"""The named API, for `gradio_client`. Each function checks a call, and gives the work that answers it."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from app.studio import engines
from app.studio.endpoints_calls import Work, as_listener
from app.studio.endpoints_files import is_project, received, scene_data
from app.studio.hosting import Hosting
from app.studio.job import Job
from app.studio.jobs import Runner
from app.studio.plans import require_local_model
from app.studio.warming import import_models
from app.studio.workspace import Workspace
from pipelines.errors import InputError
from pipelines.events import Progress
from pipelines.intragen.generating import generate_clip
from pipelines.intragen.order import Order
from pipelines.job import render as render_scene
from pipelines.media import read_picture
from pipelines.metrics import Options, Reference
from pipelines.metrics.judging import clip_at, is_scene
from pipelines.scene import Scene
from pipelines.scene.project import SUFFIX, save_project
from pipelines.scene.track_files import read_tracks

_RESULT = ("video", "still", "tracks", "report")
_SEEDS = range(2**64)


def render(visitor: Workspace, scene: str | None, pictures: list[str] | None = None) -> Work:
    """Render a .jostle project, or a scene file and the pictures that it names."""
    given = visitor.scene(scene_data(visitor, received(visitor, scene, argument="scene"), pictures or []))
    return lambda job: _rendered(visitor, given, job)


def compose(visitor: Workspace, foreground: str | None, background: str | None, prompt: str | None = "") -> Work:
    """Plan how a thing from one picture goes into another, and render that."""
    from pipelines.planner.planning import plan_scene, planner_named
    from pipelines.planner.scenes import to_scene

    files = received(visitor, foreground, argument="foreground"), received(visitor, background, argument="background")
    thing, photo = map(visitor.keep, files)
    for file in files:
        read_picture(file)
    given = visitor.scene({"background": photo, "objects": [{"image": thing}], "prompt": (prompt or "").strip()})

    def work(job: Job) -> tuple[Path, ...]:
        import_models()
        require_local_model()
        plan = plan_scene(given, planner_named("local", os.environ.get("JOSTLE_LOCAL_MODEL")), on_progress=job.report)
        planned, project = visitor.scene(visitor.adopt(to_scene(given, plan))), visitor.downloads / f"scene{SUFFIX}"
        save_project(planned, project)
        return *_rendered(visitor, planned, job), project

    return work


def generate(
    visitor: Workspace, tracks: str | None, prompt: str | None, first_frame: str | None = None, seed: int | None = 0
) -> Work:
    """Draw a video whose objects follow the tracks, with the InTraGen model."""
    if (seed := seed or 0) not in _SEEDS:
        raise InputError(f"seed: should be from 0 to {_SEEDS[-1]}, not {seed}")
    file = received(visitor, tracks, argument="tracks")
    picture = visitor.picture(visitor.keep(Path(first_frame))) if first_frame else None
    order = replace(Order.of_tracks(read_tracks(file), prompt or "", source=file.name, first_frame=picture), seed=seed)
    Hosting.from_environment().check_video(file.name, order.tracks.frames, order.tracks.size)

    def work(job: Job) -> tuple[Path, ...]:
        import_models("pipelines.intragen.engine")
        return generate_clip(order, visitor.takes / "result", inputs=[], on_event=job.report).files

    return work


def score(visitor: Workspace, reference: str | None, candidate: str | None) -> Work:
    """Score how well a video or tracks follow a reference: tracks, a video, or a .jostle project's paths."""
    wanted = received(visitor, reference, argument="reference")
    found = received(visitor, candidate, argument="candidate")
    for clip in filter(None, map(clip_at, (wanted, found))):
        Hosting.from_environment().check_video(clip.path.name, clip.count, clip.size)
    if is_project(wanted) or is_scene(wanted):
        data = scene_data(visitor, wanted, [])
        visitor.scene(data)
        wanted = visitor.pictures / f"{wanted.stem}.json"
        wanted.write_text(json.dumps(data), encoding="utf-8")

    def work(job: Job) -> dict[str, Any]:
        def show(share: float) -> None:
            job.report(Progress("Tracking", round(100 * share), 100))

        return {
            "candidate": Path(str(candidate)).name,
            **Reference.read(wanted, Options()).score(found, show).details(),
        }

    return work


def _rendered(visitor: Workspace, scene: Scene, job: Job) -> tuple[Path, ...]:
    engines.get_ready(scene)
    return render_scene(scene, visitor.takes / "result", on_event=job.report).files


def add_endpoints(runner: Runner) -> None:
    """Call it inside an open `gr.Blocks`."""

    def files(*labels: str) -> list[gr.File]:
        return [gr.File(label=label) for label in labels]

    def add(prepare: Callable[..., Work], inputs: list[Any], outputs: list[Any]) -> None:
        listener = as_listener(prepare, runner, outputs[0].move_resource_to_block_cache)
        never.click(listener, inputs, outputs, api_name=prepare.__name__, concurrency_limit=None)

    with gr.Column(visible=False):
        never = gr.Button()
        pictures, seed = gr.File(label="pictures", file_count="multiple"), gr.Number(0, label="seed", precision=0)
        sentence, world = gr.Textbox("", label="prompt"), gr.Textbox(label="prompt")
        add(render, [*files("scene"), pictures], files(*_RESULT))
        add(compose, [*files("foreground", "background"), sentence], files(*_RESULT, "project"))
        add(generate, [*files("tracks"), world, *files("first_frame"), seed], files(*_RESULT))
        add(score, files("reference", "candidate"), [gr.JSON(label="scores")])
