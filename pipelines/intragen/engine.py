"""The intragen engine: an order becomes frames, and tracks of where its objects really went."""

import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from pipelines.arrays import Pixels
from pipelines.errors import InputError
from pipelines.events import Event, Frame, Progress, Stopwatch, Summary
from pipelines.export.spool import new_spool
from pipelines.intragen.checkpoint import load_model
from pipelines.intragen.control import Looks
from pipelines.intragen.letterbox import Letterbox
from pipelines.intragen.order import Order
from pipelines.intragen.sampling import Sampler
from pipelines.metrics import score_tracks
from pipelines.metrics.following import follow
from pipelines.metrics.trajectories import Trajectories
from pipelines.perception.masks import size_of
from pipelines.planner.frame_choice_terms import CONTACT, IN_VIEW, IN_VIEW_WEIGHT
from pipelines.scene import Scene

UNKNOWN_WORLD = (
    "This model knows only the worlds that it was trained on, and the picture shows none of them, so expect smears. "
    "The physics engine moves things in any photo."
)


def run(scene: Scene, *, passes: bool = False) -> Generator[Event, None, None]:
    if passes:
        raise InputError("engine: intragen draws whole frames, with no layers or depth; export mp4, gif or png")
    yield from perform(Order.of_scene(scene))


def perform(order: Order) -> Generator[Event, None, None]:
    clock = Stopwatch()
    yield Progress("Loading the model")
    with clock("load"):
        model = load_model(order.checkpoint)
    if order.picture is not None and not model.shape.first_frame:
        raise InputError(f"{order.checkpoint}: this model was trained without first frames; give only a prompt")
    box = Letterbox(order.tracks.size, model.shape.size)
    wanted = box.tracks_in(order.tracks).in_picture()
    sampler = Sampler(model, order.prompt, order.seed, order.steps, order.guidance, order.picture is not None)
    details: dict[str, object] = {"model_size": model.shape.size}

    yield Progress("Drawing the first frame")
    with clock("first frame"):
        looks = _looks(order, box, sampler) if model.shape.first_frame else None
    if looks and looks.behind is not None:
        view = model.worlds.find(looks.behind)
        details["world"] = None if view is None else model.worlds.kinds[view]
        if view is None and order.picture is not None:
            details["note"] = UNKNOWN_WORLD
    if order.picture is None and model.worlds.glossary and model.worlds.glossary.kind_of(order.prompt) is None:
        known = ", ".join(dict.fromkeys(model.worlds.kinds))
        details["note"] = f"The prompt names none of this model's worlds ({known}), so it draws the first."
    if "note" in details:
        logging.getLogger(__name__).warning(details["note"])

    with ExitStack() as files:
        frames = new_spool(files)
        yield Progress("Drawing", 0, wanted.frames)
        with clock("video"):
            for frame in sampler.video(wanted, looks):
                frames.add(frame)
                yield Progress("Drawing", len(frames), wanted.frames)
        yield Progress("Tracking")
        with clock("tracking"):
            found = follow(frames, wanted)
        details["mtem_percent"] = score_tracks(wanted, found, drawn=True).mtem_percent
        yield from _frames(frames, found, box, order.tracks.ids)
    yield Summary(model.device.type, clock.seconds, details)


def _looks(order: Order, box: Letterbox, sampler: Sampler) -> Looks:
    if order.picture is None:
        picture = sampler.scenery()
    else:
        picture = replace(box, size=size_of(order.picture)).picture_in(order.picture)
    if not any(order.generated):
        return Looks(first=picture)
    looks = sampler.cast(box.tracks_in(order.new_tracks).in_picture(), picture)
    return looks if all(order.generated) else Looks(first=looks.first)


def _frames(frames: Iterable[Pixels], found: Trajectories, box: Letterbox, names: tuple[str, ...]) -> Iterator[Frame]:
    """A frame is interesting where objects are in view and have moved, and two of them are near each other."""
    found = box.tracks_out(found)
    starts = found.held().points[:, 0]
    for pixels, points in zip(frames, found.points.swapaxes(0, 1), strict=True):
        seen = ~np.isnan(points[:, 0])
        moved = np.linalg.norm(points - starts, axis=1)[seen].sum() / found.diagonal
        gap = pdist(points[seen]).min(initial=found.diagonal) / found.diagonal
        terms = {IN_VIEW: IN_VIEW_WEIGHT * seen.sum() / len(names), CONTACT: np.tanh(10 * moved) * (1 - gap)}
        placed = {name: (x, y) for name, (x, y) in zip(found.ids, points.tolist(), strict=True) if not np.isnan(x)}
        yield Frame(box.picture_out(pixels), dict.fromkeys(names) | placed, sum(terms.values()), terms=terms)
