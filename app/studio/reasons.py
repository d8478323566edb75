"""A plan's reasons, kept true while its decisions are overridden."""

from pipelines.planner.local.explaining import reasons
from pipelines.planner.plan import Plan, told
from pipelines.scene import PRESETS, Scene

_METHODS = {"physics": "by physics", "motion": "by a video model"}


def grounds_of(plan: Plan, scene: Scene) -> dict[str, str]:
    """What each of the four reasons rests on, in words that can take its place. `scene` has the plan applied."""
    items = {item.name: item for item in scene.objects}
    pieces = [
        (name, material.preset)
        for item in (items[body.name] for body in plan.objects if body.name in items)
        for name, material in zip([part.name for part in item.parts] or [item.name], item.materials, strict=True)
    ]
    story = told(
        plan.action, plan.subject.name, plan.target.name if plan.target else "water" if plan.water else "ground"
    )
    shape = reasons(plan.action, plan.method, plan.subject, None, plan.proposal(plan.subject.proposal), "", "").shape
    forces = [text for force, text in ((scene.wind, "Wind moves it."), (scene.water, "Water bears it.")) if force]
    return {
        "complexity": f"Your choice: {story[0].lower()}{story[1:-1]}, {_METHODS[plan.method]}.",
        "materials": " ".join(f"{name.capitalize()}: {preset}. {PRESETS[preset]['about']}" for name, preset in pieces),
        "shape": f"It is now the {plan.subject.name}. {shape}",
        "environment": " ".join(forces) or "There is no wind or water.",
    }


def still_true(plan: Plan, first: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """The planner's own words stay wherever the grounds are as they were at `first`."""
    return {key: words if first[key] == now[key] else now[key] for key, words in plan.reasons}
