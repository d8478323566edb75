"""What the sampler keeps to: InteractMotion's pasted composite, or Refine's physics draft."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import numpy as np
from scipy import ndimage

from pipelines import worker
from pipelines.arrays import Floats, Mask, Pixels
from pipelines.errors import InputError
from pipelines.events import Frame, Progress
from pipelines.export.order import passes_of
from pipelines.export.spool import Spool
from pipelines.perception.background.plate import Hole
from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.physics import engine as physics
from pipelines.scene import Framing, Scene, SceneObject
from pipelines.window import Window

_LEAST_MARGIN = 4  # pixels


@dataclass(frozen=True, eq=False)
class Reference:
    pictures: Iterable[Pixels]
    """One for each frame of the scene. This and `masks` can be gone through again, but only once at a time."""
    masks: Iterable[Mask]
    """Where the objects are in each."""
    box: Window
    places: Floats
    """(objects, frames, 2) where the objects are in the pictures, NaN if they are not seen."""
    tracks: Floats | None
    """The same for where they should go, NaN if anywhere will do."""
    draft: list[Frame] | None = None
    """The draft's frames without their pixels, or None for a composite, which stands still."""
    scenery: Pixels | None = None
    """The first picture without the objects that move, if that is known."""


def given_box(scene: Scene, framing: Framing) -> Window | None:
    if scene.motion.box is None:
        return None
    box = Window.spanning(framing.to_result(np.reshape(scene.motion.box, (2, 2))), framing.size)
    if not box:
        raise InputError("motion.box: it lies outside what the result shows; move it onto the objects, or remove it")
    return box


def composite(scene: Scene, cast: Cast) -> Reference:
    picture, mask = cast.photo.copy(), np.zeros(cast.photo.shape[:2], np.bool_)
    places, tracks = np.full((2, len(scene.objects), scene.frames, 2), np.nan)
    reach = []
    for n, (item, cutout) in enumerate(zip(scene.objects, cast.cutouts, strict=True)):
        window, alpha = _lay(cutout, picture, source=None if item.inserted else picture)
        body = alpha > alpha.max(initial=0) / 2
        if not body.any():
            continue
        mask[window.index] |= body
        pixels = np.argwhere(body)[:, ::-1] + window.box[:2]
        corners = np.array([pixels.min(0), pixels.max(0) + 1])
        places[n] = pixels.mean(0) + 0.5
        if (path := scene.timed_path(item)) is not None:
            times = np.arange(scene.frames) / scene.fps
            route = cast.framing.to_result(np.column_stack([np.interp(times, path[:, 0], axis) for axis in path.T[1:]]))
            places[n], tracks[n] = route[0], route
            tracks[n, (times > path[-1, 0] + 1e-9) & (item.after == "release")] = np.nan
            swept = corners + np.array([route.min(0), route.max(0)]) - route[0]
        else:
            swept = corners
        if _moves(scene, item):
            reach.append(_loose(scene, Window.covering(swept.ravel()), np.ptp(corners, axis=0).max(), picture))
        else:
            tracks[n] = places[n]
    for front in cast.fronts:
        _lay(front, picture, source=cast.photo)
    box, directed = _box(scene, cast.framing, reach), not np.isnan(tracks).all()
    return Reference([picture] * scene.frames, [mask] * scene.frames, box, places, tracks if directed else None)


def scenery(scene: Scene, cast: Cast) -> Pixels:
    """The composite without the objects that move."""
    picture, staying, leaving = cast.photo.copy(), np.zeros(cast.photo.shape[:2], np.bool_), []
    for item, cutout in zip(scene.objects, cast.cutouts, strict=True):
        if not _moves(scene, item):
            window, alpha = _lay(cutout, picture, source=None if item.inserted else picture)
            staying[window.index] |= alpha > 0.5
        elif not item.inserted:
            window, alpha = _lay(cutout, picture, source=picture)
            if alpha.any():
                leaving.append(Hole(alpha > 0, shadow=True, corner=(window.left, window.top)))
    if leaving:
        (picture,) = worker.stream(
            "pipelines.motion.scenery:emptied", picture, leaving, staying, scene.pitch_degrees, cast.clean
        )
    return picture


def draft(scene: Scene, framing: Framing, pictures: Spool, masks: Spool) -> Generator[Progress, None, Reference]:
    frames, reach, behind = [], [], None
    moving = [_moves(scene, item) for item in scene.objects]
    with closing(physics.run(scene, passes=True)) as events:
        for event in events:
            if isinstance(event, Frame):
                ids = passes_of(event).ids
                behind = passes_of(event).background if behind is None else behind
                pictures.add(event.pixels)
                masks.add(ids > 0)
                frames.append(replace(event, pixels=np.empty((0, 0, 3), np.uint8), passes=None))
                for moves, found in zip(moving, ndimage.find_objects(ids), strict=False):
                    if moves and found:
                        window = Window(found[1].start, found[0].start, found[1].stop, found[0].stop)
                        reach.append(_loose(scene, window, max(window.size), ids))
            elif isinstance(event, Progress):
                yield event
    unseen = np.nan, np.nan
    places = np.array([[frame.points[item.name] or unseen for frame in frames] for item in scene.objects], float)
    return Reference(pictures, masks, _box(scene, framing, reach), places, places, frames, behind)


def _lay(cutout: Cutout, picture: Pixels, *, source: Pixels | None = None) -> tuple[Window, Floats]:
    """Paint the cut-out, or `source` through it. Returns its window within the picture, and its alpha there."""
    height, width = cutout.alpha.shape
    whole = Window(cutout.left, cutout.top, cutout.left + width, cutout.top + height)
    window = whole.grown(0, within=picture)
    if not window:
        return Window(), np.zeros((0, 0))
    own = window.within(whole).index
    colour, under = 255 * cutout.colour[own] if source is None else source[window.index], picture[window.index]
    under[:] = np.rint(under + cutout.alpha[own][..., None] * (colour - under.astype(np.float32)))
    return window, cutout.alpha[own]


def _moves(scene: Scene, item: SceneObject) -> bool:
    """A fixed thing, such as a table, would only widen the box, unless there is nothing else."""

    def still(other: SceneObject) -> bool:
        return not (other.path or any(other.changes)) and all(material.kind == "fixed" for material in other.materials)

    return not still(item) or all(map(still, scene.objects))


def _loose(scene: Scene, window: Window, size: float, picture: Pixels) -> Window:
    return window.grown(max(scene.motion.margin * size, _LEAST_MARGIN), within=picture)


def _box(scene: Scene, framing: Framing, reach: list[Window]) -> Window:
    box = given_box(scene, framing) or reduce(or_, reach, Window())
    if not box:
        raise InputError("objects: nothing that can move is in the picture; move an object in, or give motion.box")
    return box
