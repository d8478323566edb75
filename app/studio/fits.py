"""Fitting one object's materials, to a video of the visitor's or by distillation."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Body

from app.studio.arguments import Given, Jobs, Visitor
from app.studio.hosting import Hosting
from app.studio.job import Job
from app.studio.refusals import for_visitor
from app.studio.warming import import_models
from app.studio.workspace import inside
from pipelines.errors import JostleError
from pipelines.events import Progress
from pipelines.scene import PRESETS, Scene
from pipelines.scene.motion import BackboneName

if TYPE_CHECKING:
    from pipelines.fitting import Fitted

routes = APIRouter()


@routes.get("/fittable")
def fittable_presets(_: Visitor) -> list[str]:
    from pipelines.fitting.unknowns import KEYS

    return [name for name, preset in PRESETS.items() if preset["kind"] in KEYS]


@routes.post("/jobs/fit")
def start_fit(
    runner: Jobs,
    visitor: Visitor,
    scene: Given,
    name: Annotated[str, Body()],
    video: Annotated[str | None, Body()] = None,
    speed: Annotated[float | None, Body(gt=0, le=100)] = None,
    backbone: Annotated[BackboneName | None, Body()] = None,
) -> str:
    """`video` is the name of an import, which is deleted afterwards."""
    given, file = visitor.scene(scene), None if video is None else inside(visitor.imports, video)
    if file is None:
        Hosting.from_environment().check_backbone(backbone or given.motion.backbone)

    def work(job: Job) -> Any:
        try:
            return _outcome(_fitted(job, given, name, file, speed, backbone))
        finally:
            if file:
                file.unlink(missing_ok=True)

    return runner.start(visitor, work, watched=True)


def _fitted(
    job: Job, scene: Scene, name: str, video: Path | None, speed: float | None, backbone: str | None
) -> "Fitted":
    import_models()
    from pipelines.fitting import Fitted, Step, fit

    losses: list[tuple[str, float]] = []
    with closing(fit(scene, video=video, video_speed=speed, backbone=backbone, only=name)) as events:
        for event in events:
            if isinstance(event, Fitted):
                return event
            if isinstance(event, Step):
                losses = [*losses, (event.stage, event.loss)]
                job.live = {"losses": losses, "values": [vars(values) for values in event.values]}
            elif isinstance(event, Progress):
                job.report(event)
    raise JostleError("the fit stopped early")


def _outcome(fitted: "Fitted") -> dict[str, Any]:
    """Each material's `numbers`, and for those that have changed what they were `before`."""
    changed = [finding for finding in fitted.findings if finding.after != finding.before]
    values = [
        vars(each) | {"before": {finding.key: finding.before for finding in changed if finding.label == each.label}}
        for each in fitted.values
    ]
    return {"values": values, "notes": list(map(for_visitor, fitted.notes))}
