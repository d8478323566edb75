"""From a scene, and a video or a backbone, to the tuned scene."""

from collections.abc import Generator, Sequence
from pathlib import Path

from pipelines import worker
from pipelines.errors import InputError
from pipelines.events import Progress
from pipelines.fitting.events import FitEvent, Fitted
from pipelines.fitting.matching import FEWEST_FRAMES, to_video
from pipelines.fitting.trials import Trials
from pipelines.fitting.unknowns import Subject, Unknowns, nothing_to_fit, tunable
from pipelines.media.clips import Clip
from pipelines.motion import backbone as backbones
from pipelines.scene import Scene


def fit(
    scene: Scene,
    *,
    video: str | Path | None = None,
    video_speed: float | None = None,
    backbone: backbones.Backbone | str | None = None,
    only: str | None = None,
) -> Generator[FitEvent, None, None]:
    """Tune the materials of every object, or of the one named `only`. The last event is `Fitted`.

    `video_speed` is the real seconds in a second of the video; by default the scene's `speed` or 1, whichever matches.
    Without a video, the `backbone` is distilled; by default the scene's, or else the best for the machine.
    """
    subjects = tunable(scene, only)
    if not subjects:
        raise nothing_to_fit(only)
    _check(scene, video, video_speed, backbone)
    if video is None:
        model = backbones.choose(backbone or scene.motion.backbone) if isinstance(backbone, str | None) else backbone
        traits = model if isinstance(model, backbones.Traits) else model.traits
        unknowns, trials = yield from prepare(scene, subjects, side=max(map(max, traits.sizes)))
        if backbone is None and not traits.general:
            yield _unchanged(unknowns, traits)
            return
        from pipelines.fitting.distillation import distil

        yield from distil(unknowns, trials, model)
        return
    clip = Clip.open(video)
    if clip.count < FEWEST_FRAMES:
        raise InputError(f"{clip.path}: {clip.count} frames are too few to show a material; choose a longer video")
    unknowns, trials = yield from prepare(scene, subjects)
    yield from to_video(unknowns, trials, clip, video_speed)


def prepare(
    scene: Scene, subjects: Sequence[Subject], *, side: int | None = None
) -> Generator[Progress, None, tuple[Unknowns, Trials]]:
    worker.start()
    yield Progress("Cutting out")
    trials = Trials(scene, subjects, side=side)
    yield Progress("Lifting to 3D")
    return Unknowns(scene, trials.extents()), trials


def _unchanged(unknowns: Unknowns, traits: backbones.Traits) -> Fitted:
    """Our own model has never seen a soft thing, and distilling it makes every one far too soft."""
    start = unknowns.start
    note = (
        f"Nothing was changed: {traits.title} knows nothing of materials. "
        "Fit to a video of the real thing, or name a large video model as the backbone."
    )
    findings = unknowns.findings(start, ["undetermined"] * len(start))
    details: dict[str, object] = {"backbone": traits.name, "simulations": 0}
    return Fitted(unknowns.scene, "distillation", unknowns.values(start), findings, (note,), details)


def _check(scene: Scene, video: object, video_speed: float | None, backbone: object) -> None:
    if video is not None and backbone is not None:
        raise InputError("a fit follows either a video or a backbone; leave one of them out")
    if video_speed is not None and video is None:
        raise InputError("the video's speed is given, but no video; add one, or leave the speed out")
    if video_speed is not None and not 1e-3 <= video_speed <= 100:
        raise InputError(f"the video's speed cannot be {video_speed:g}; give 0.001 to 100, where 0.25 is slow motion")
    if scene.frames < FEWEST_FRAMES:
        raise InputError(f"frames: {scene.frames} are too few to show a material; use at least {FEWEST_FRAMES}")
    for index, item in enumerate(scene.objects):
        if item.generated:
            raise InputError(f"objects[{index}] (in {item.name!r}): a generated object cannot be simulated; remove it")
