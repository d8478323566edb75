"""Plans for a visitor's scene. The browser gets what it shows of one, and the plan itself stays here."""

import json
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Body

from app.studio.arguments import Given, Jobs, Reading, Visitor
from app.studio.hosting import Hosting
from app.studio.job import Job
from app.studio.refusals import for_visitor
from app.studio.warming import import_models
from app.studio.workspace import Workspace, inside
from pipelines.errors import InputError
from pipelines.planner.frame_choice import Judge
from pipelines.scene import Scene
from pipelines.scene.fields import Document
from pipelines.scene.parsing import checked

if TYPE_CHECKING:
    from pipelines.planner.hosted import HostedPlanner
    from pipelines.planner.plan import Plan

routes = APIRouter()


class Overrides(Document):
    """What `revise` takes, which checks the names."""

    region: int | None = None
    method: str | None = None
    action: str | None = None
    subject: int | None = None
    target: int | None = None
    materials: dict[int, str] | None = None


def choices() -> dict[str, Any]:
    """Of the hosted planner, only what a visitor must know to agree to it. The rest of an address can hold secrets."""
    if not ((model := _hosted_model()) and Hosting.from_environment().allows("hosted")):
        return {"hosted": None}
    from pipelines.planner.hosted.server import OPENAI

    try:
        host = urlsplit(os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI).hostname
    except ValueError:
        host = None
    return {"hosted": {"model": model, "host": host} if host else None}


def judge_of(scene: Scene) -> Judge:
    """The hosted model, to choose a render's still."""
    planner = _hosted()
    return lambda pictures: planner.choose_still(pictures, scene.prompt)


def _hosted_model() -> str:
    return os.environ.get("JOSTLE_HOSTED_MODEL", "").strip()


def _hosted() -> "HostedPlanner":
    from pipelines.planner.hosted import HostedPlanner

    if not _hosted_model():
        raise InputError("this studio has no hosted planner; its owner can set JOSTLE_HOSTED_MODEL")
    Hosting.from_environment().require("hosted", because="The hosted planner spends its owner's key")
    return HostedPlanner(_hosted_model())


def require_local_model() -> None:
    """Raise if a plan would begin a download that the owner has not allowed. To name a model is to allow that."""
    hosting = Hosting.from_environment()
    if hosting.allows("downloads") or os.environ.get("JOSTLE_LOCAL_MODEL") or os.environ.get("JOSTLE_YES") == "1":
        return
    from huggingface_hub import try_to_load_from_cache

    from pipelines.planner.vlm import MODEL

    if not isinstance(try_to_load_from_cache(MODEL, "model.safetensors"), str):
        hosting.require("downloads", because="The planner's model is a download of 2 GB")


@routes.post("/jobs/plan")
def start_plan(
    runner: Jobs,
    visitor: Visitor,
    scene: Given,
    subject: Annotated[str, Body()],
    hosted: Annotated[bool, Body()] = False,
) -> str:
    from pipelines.planner.planning import plan_scene, planner_named

    given = visitor.scene(scene)
    planner = _hosted() if hosted else planner_named("local", os.environ.get("JOSTLE_LOCAL_MODEL"))

    def plan(job: Job) -> Any:
        import_models()
        require_local_model()
        made = plan_scene(given, planner, subject=subject, on_progress=job.report)
        return _kept(visitor, _folder(visitor) / secrets.token_hex(8), given, made)

    return runner.start(visitor, plan, watched=True)


@routes.post("/plans/{name}")
def revise_plan(visitor: Visitor, name: str, scene: Given, overrides: Given, _: Reading) -> Any:
    """`scene` is the one that was planned for, with whatever the visitor has set since."""
    return _revision(visitor, name, scene)(**dict(checked(Overrides, overrides, source="plan")))


@routes.post("/plans/{name}/rehearse")
def start_rehearsal(runner: Jobs, visitor: Visitor, name: str, scene: Given) -> str:
    revised = _revision(visitor, name, scene)
    return runner.start(visitor, lambda job: revised(rehearse=True, on_progress=job.report), watched=True)


def _folder(visitor: Workspace) -> Path:
    folder = visitor.folder / "plans"
    folder.mkdir(exist_ok=True)
    return folder


def _revision(visitor: Workspace, name: str, scene: Any) -> Callable[..., dict[str, Any]]:
    """`revise` for a stored plan."""
    from pipelines.planner.plan import Plan
    from pipelines.planner.planning import revise

    file, given = inside(_folder(visitor), name), visitor.scene(scene)
    stored = json.loads(file.read_bytes())
    plan = Plan.model_validate(stored["plan"])
    if not (plan.inserted < len(given.objects) and given.objects[plan.inserted].inserted):
        raise InputError("that plan is for another scene; plan again")
    return lambda **options: _kept(visitor, file, given, revise(given, plan, **options), stored["grounds"])


def _kept(
    visitor: Workspace, file: Path, given: Scene, plan: "Plan", first: dict[str, str] | None = None
) -> dict[str, Any]:
    """Stores the plan, and gives what the browser shows of it. `first` has its reasons' grounds before any override."""
    from app.studio.reasons import grounds_of, still_true
    from pipelines.planner.plan import ACTIONS
    from pipelines.planner.scenes import to_scene

    scene = to_scene(given, plan)
    grounds = grounds_of(plan, scene)
    visitor.write(file, json.dumps({"plan": plan.model_dump(mode="json"), "grounds": first or grounds}).encode())
    return plan.model_dump(mode="json", exclude={"objects", "placement", "trials"}) | {
        "id": file.name,
        "planner": for_visitor(plan.planner),
        "reasons": still_true(plan, first or grounds, grounds),
        "scene": visitor.adopt(scene),
        "actions": list(ACTIONS),
        "names": [body.name for body in plan.objects],
        "notes": [for_visitor(note) for note in plan.notes],
        "rehearsed": bool(plan.trials),
    }
