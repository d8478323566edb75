"""The motion engine: several takes from a video model, of which the best goes back into the photo."""

import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from pipelines.arrays import Pixels
from pipelines.errors import InputError, JostleError
from pipelines.events import Event, Frame, Progress, Stopwatch, Summary
from pipelines.export.spool import Spool, new_spool
from pipelines.media import picture_size
from pipelines.metrics.mtem import score_tracks
from pipelines.metrics.trajectories import Trajectories
from pipelines.motion import backbone, reference
from pipelines.motion.borrowing import Borrowed
from pipelines.motion.cost import ask_if_long
from pipelines.motion.following import followed
from pipelines.motion.memory import advice_on_memory
from pipelines.motion.rating import Rating, rate, unrated
from pipelines.motion.shoot import Shoot
from pipelines.motion.timing import Timing
from pipelines.perception.cutouts.cast import gather
from pipelines.render.lens import Lens, drawn_size
from pipelines.scene import Framing, Scene
from pipelines.scene.viewport import Viewport


def run(scene: Scene, *, passes: bool = False) -> Generator[Event, None, None]:
    if passes:
        raise InputError(
            "engine: the motion engine paints whole frames, so it has no layers, masks or flow; "
            'export mp4, gif or png without motion blur, or set "engine": "physics"'
        )
    clock, traits = Stopwatch(), backbone.choose(scene.motion.backbone)
    count = scene.motion.seeds or (1 if scene.motion_method == "refine" else traits.seeds)
    seeds = [(scene.seed + n) % 2**64 for n in range(count)]
    with advice_on_memory(traits), ExitStack() as files:
        shoot = yield from set_up(scene, files, clock, takes=count)
        ratings: list[Rating] = []
        takes, notes = [], []
        for number, seed in enumerate(seeds, 1):
            takes.append(new_spool(files))
            with clock("sample"):
                yield from shoot.sample(seed, takes[-1], stage=f"Sampling take {number} of {count}")
        with clock("choose"):
            try:
                for take in takes:
                    yield Progress("Choosing the best take", len(ratings), count)
                    ratings.append(rate(shoot, take, rivals=count > 1))
            except JostleError as error:  # The takes may have cost an hour.
                ratings = [unrated(shoot)]
                notes.append(f"The first take was kept without being rated: {error}")
                logging.getLogger(__name__).warning(notes[-1])
        best = int(np.argmax([rating.score for rating in ratings]))
        details = yield from _deliver(scene, shoot, takes[best], ratings[best], new_spool(files), clock)
        scores = [{"seed": seed, "score": rating.score} for seed, rating in zip(seeds, ratings, strict=False)]
        details |= {"takes": scores, "chosen_seed": seeds[best], "notes": notes}
        model = shoot.backbone.model if isinstance(shoot.backbone, Borrowed) else shoot.backbone
        yield Summary(str(model.device), clock.seconds, details)


def set_up(scene: Scene, files: ExitStack, clock: Stopwatch, *, takes: int) -> Generator[Progress, None, Shoot]:
    """Everything before sampling, with the camera standing still. Input is checked before any question is asked."""
    settings, traits = scene.motion, backbone.choose(scene.motion.backbone)
    refine = scene.motion_method == "refine"
    yield Progress("Cutting out")
    with clock("cut out"):
        standing = scene.model_copy(
            update={"camera": (), "size": _framings(scene)[1].size if scene.camera else scene.size}
        )
        cast = gather(standing)
        reference.given_box(scene, cast.framing)
        pasted = None if refine else reference.composite(standing, cast)
    timing = Timing.of(scene.frames, scene.fps, traits, on_frames=refine)
    share = timing.length / traits.frames[-1] * settings.resolution**2
    ask_if_long(traits.operations * share * (settings.steps or traits.steps) * timing.clips * takes, traits.title)
    yield from backbone.fetch(traits)
    with clock("reference"):
        if pasted and not traits.general:
            pasted = replace(pasted, scenery=reference.scenery(standing, cast))
        kept = pasted or (yield from reference.draft(standing, cast.framing, new_spool(files), new_spool(files)))
    yield Progress(f"Loading {traits.title}")
    with clock("load"):
        shoot = Shoot(standing, kept, timing, backbone.load(traits.name), files)
    with clock("encode"):
        yield from shoot.encode()
    return shoot


def _deliver(
    scene: Scene, shoot: Shoot, take: Spool, rating: Rating, patches: Spool, clock: Stopwatch
) -> Generator[Event, None, dict[str, object]]:
    """The take's frames at full size, and what the report says of them."""
    canvas = shoot.canvas
    with clock("paste"):
        for index, (_, pixels) in enumerate(shoot.frames(take, range(scene.frames))):
            patches.add(pixels[canvas.box.index])
            yield Progress("Pasting into the photo", index, scene.frames)

    def pictures() -> Iterator[Pixels]:
        for picture, patch in zip(shoot.reference.pictures, patches, strict=True):
            whole = picture.copy()
            whole[canvas.box.index] = patch
            yield whole

    yield Progress("Tracking")
    with clock("track"):
        tracks = followed(pictures(), shoot.reference.places, canvas, scene.fps)
    framing, drawn = _framings(scene)
    viewport, names = Viewport.of(scene, framing), tuple(item.name for item in scene.objects)
    for index, pixels in enumerate(pictures()):
        places = zip(names, tracks[:, index].tolist(), strict=True)
        points = {name: None if np.isnan(x) else (x, y) for name, (x, y) in places}
        frame = Frame(pixels, points, rating.interest[index], terms=rating.terms[index])
        if viewport.zooms.max() > 1 or drawn != framing:
            lens = Lens(viewport, framing, drawn, index)
            yield replace(frame, pixels=lens.picture(pixels), points={n: lens.point(at) for n, at in points.items()})
        else:
            yield replace(frame, boxes=shoot.reference.draft[index].boxes) if shoot.reference.draft else frame

    details: dict[str, object] = {
        "method": scene.motion_method,
        "backbone": shoot.backbone.traits.name,
        "box": framing.to_result(canvas.box.box.reshape(2, 2) / drawn.scale + drawn.box[:2]).ravel().round(2),
        "backbone_size": canvas.size,
        "backbone_fps": round(shoot.timing.fps, 3),
        "clips": shoot.timing.clips,
        "clip_frames": shoot.timing.length,
        "steps": len(shoot.levels),
    }
    if shoot.reference.draft:
        pair = (Trajectories(names, at, drawn.size, scene.fps) for at in (shoot.reference.places, tracks))
        details["mtem_percent_from_draft"] = score_tracks(*pair).mtem_percent
    return details


def _framings(scene: Scene) -> tuple[Framing, Framing]:
    """The result's, and that of the picture which is worked on. That is larger if the camera zooms in."""
    full_size = picture_size(scene.background)
    framing = Framing.of(scene, full_size)
    size = drawn_size(framing, max((key.zoom for key in scene.camera), default=1))
    return framing, framing if size == framing.size else Framing.of(scene.model_copy(update={"size": size}), full_size)
