"""The local planner's regions and reasons, put together from what it found."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from pipelines.perception.masks import size_of
from pipelines.planner.brief import Survey
from pipelines.planner.plan import Action, Method, Proposal, Reasons, Thing
from pipelines.planner.regions import region_at, split
from pipelines.scene import PRESETS
from pipelines.window import Window

_HARD_TO_SIMULATE: dict[Action, str] = {
    "float": "Ripples, reflections and refraction are hard to simulate.",
    "fly": "Flight is no matter of contact.",
    "blow": "Moving air, and what it carries, is hard to simulate.",
    "melt": "Melting changes the whole shape.",
    "pour": "A flow changes its shape throughout.",
}
_COMPACT = 0.8  # of its convex hull


def regions_of(
    survey: Survey,
    support: Proposal | None,
    place: str,
    names: Mapping[Proposal, str],
    target: Proposal | None,
    *,
    aloft: bool,
) -> dict[str, Any]:
    """The split ratio, the captions and the chosen region: two rows that meet where the support begins."""
    x0, y0, x1, y1 = survey.frame
    edge = (support.box[1] - y0) / (y1 - y0) if support else 0
    upper = round(10 * edge) if 0.2 < edge < 0.85 else 7 if aloft else 4
    left = right = 3
    if target:
        left = int(np.clip(10 * (target.box[0] - x0) / (x1 - x0), 1, 7))
        right = int(np.clip(10 * (x1 - target.box[2]) / (x1 - x0), 1, 8 - left))
    columns = f"({left},{10 - left - right},{right})"
    ratio = f"{upper},{columns}; {10 - upper},{columns}"
    boxes = split(ratio, survey.frame)

    windows = [Window.covering(np.array(box)) for box in split(ratio, (0, 0, *size_of(survey.picture)))]
    borne = [survey.mask(support)[window.index].mean() if support else 1.0 for window in windows]
    captions = []
    for number, share in enumerate(borne):
        here = [name for thing, name in names.items() if region_at(boxes, *thing.point) == number]
        captions.append(", ".join(here) or (place if share > 0.4 else "backdrop"))
    if target:
        chosen = region_at(boxes, *target.point)
    elif aloft:
        chosen = 1
    else:
        # The most open support, and the middle if that is nearly as good.
        chosen = int(np.argmax(np.add(borne, [0, 0.15, 0, 0.1, 0.3, 0.1])))
    return {"split_ratio": ratio, "captions": captions, "region": chosen}


def reasons(
    action: Action, method: Method, subject: Thing, target: Thing | None, outline: Proposal, place: str, nature: str
) -> Reasons:
    ring = np.array(max(outline.outline, key=len), np.float32)
    compact = cv2.contourArea(ring) > _COMPACT * cv2.contourArea(cv2.convexHull(ring))
    pieces = [piece for thing in (subject, target) if thing for piece in (thing, *thing.parts)]
    surroundings = {"water": "Water bears it.", "sky": "It is in the open air."}.get(nature)
    return Reasons(
        complexity="A local contact, which the simulator resolves exactly."
        if method == "physics"
        else _HARD_TO_SIMULATE.get(action, "Splashes, flame, smoke and light are beyond the simulator."),
        materials=" ".join(f"{p.name.capitalize()}: {p.material}. {PRESETS[p.material]['about']}" for p in pieces),
        shape="Its outline is compact, and lifts well to 3D."
        if compact
        else "Its outline is intricate, so its depth is a rougher guess.",
        environment="Wind moves it." if action == "blow" else surroundings or f"Gravity acts, over the {place}.",
    )
