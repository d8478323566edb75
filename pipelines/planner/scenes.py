"""A plan as an ordinary scene."""

from typing import Any

from pipelines.planner.plan import Body, Plan
from pipelines.scene import Scene
from pipelines.scene.fields import Document


def to_scene(scene: Scene, plan: Plan) -> Scene:
    """The scene that was planned for, with the plan's values wherever the user has set none."""
    data = set_in(scene)
    objects = [set_in(item) for item in scene.objects]
    subject, *target = plan.objects
    objects[plan.inserted] = plan.placement.model_dump(exclude_defaults=True) | _merged(objects[plan.inserted], subject)
    for body in target:
        names = [item.name for item in scene.objects]
        given = plan.proposal(body.proposal).given
        if given in names:
            objects[names.index(given)] = _merged(objects[names.index(given)], body)
        else:
            objects.append(_merged({}, body))
    planned = plan.forces.model_dump(exclude_defaults=True) | {"prompt": plan.interaction, "engine": plan.engine}
    planned["still"] = "likeness"
    if not scene.prompt:
        data.pop("prompt", None)
    return Scene.model_validate(planned | data | {"objects": objects})


def set_in(document: Document) -> dict[str, Any]:
    """What the user has set. A place or a selection that is given as null is left open."""
    values = {key: getattr(document, key) for key in type(document).model_fields if key in document.model_fields_set}
    return {key: value for key, value in values.items() if value is not None or key not in {"at", "width", "select"}}


def _merged(item: dict[str, Any], body: Body) -> dict[str, Any]:
    item = ({} if item.get("parts") else {"material": body.material}) | item | {"name": body.name}
    if body.parts:
        item.pop("select", None)
        rest = {"name": body.name, "select": body.select}
        item["parts"] = [rest, *({"name": p.name, "select": p.select, "material": p.material} for p in body.parts)]
    elif body.select and not item.get("parts"):
        item["select"] = body.select
    return item
