"""What a scene can be exported for, and the one function that does it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pipelines import job
from pipelines.errors import InputError, JostleError
from pipelines.events import Event, Frame, Progress
from pipelines.export import gif, guides, movies
from pipelines.export.blur import blurred
from pipelines.export.order import Order
from pipelines.scene import Scene
from pipelines.scene.fields import unknown
from pipelines.staging import refuse_replacing, staged


@dataclass(frozen=True)
class _Target:
    description: str
    write: Callable[[Order], None]
    passes: bool = False
    """It is made from the frames' passes, which are sharp, and not from their pixels."""
    series: str | None = None
    """A pattern for its numbered files, of which an earlier export may have left more."""


_TARGETS = {
    "mp4": _Target("An H.264 video", movies.write_mp4),
    "gif": _Target(f"A looping GIF, at most {gif.LONGEST_SIDE} pixels a side", gif.write_gif),
    "png": _Target("Every frame as a numbered PNG", movies.write_pngs, series=movies.PNG_SERIES),
    "layers": _Target("Objects, shadows and background in ProRes, for video editors", movies.write_layers, passes=True),
    "wan-move": _Target("First frame and point tracks for Wan-Move", guides.write_wan_move, passes=True),
    "ttm": _Target("First frame, draft and mask for Time-to-Move", guides.write_ttm, passes=True),
    "vace": _Target("Control video and mask for VACE", guides.write_vace, passes=True),
}
TARGETS = {name: target.description for name, target in _TARGETS.items()}
BLURRABLE = tuple(name for name, target in _TARGETS.items() if not target.passes)
"""The targets that take motion blur."""


def export(
    scene: Scene,
    target: str,
    folder: str | Path,
    *,
    motion_blur: float = 0,
    on_event: Callable[[Event], object] = lambda _: None,
    protect: Iterable[Path] = (),
) -> list[Path]:
    """Render the scene for one of `TARGETS` into `folder`, and return the files: all of them are written, or none.

    `motion_blur` is the share of each frame's time that the shutter is open; 0.5 is film's 180 degrees. An exception
    from `on_event` cancels the export. It never replaces one of the scene's own files, nor one of those in `protect`.
    """
    folder, chosen = Path(folder), _chosen(target, motion_blur)
    stale: list[Path] = []
    with (
        staged(folder, remove=stale) as scratch,
        closing(job.perform(scene, on_event=on_event, passes=chosen.passes or motion_blur > 0)) as events,
    ):
        frames = _frames(scene, events)
        if motion_blur:
            frames = blurred(frames, shutter=motion_blur)
        chosen.write(Order(scene, frames, scratch, lambda *progress: on_event(Progress(*progress))))
        files = sorted(folder / file.name for file in scratch.iterdir())
        stale.extend(folder.glob(chosen.series) if chosen.series else [])
        refuse_replacing([*files, *stale], inputs=[*scene.files, *protect])
    return files


def _chosen(target: str, motion_blur: float) -> _Target:
    if target not in _TARGETS:
        raise InputError(str(unknown("export", target, _TARGETS)))
    if not 0 <= motion_blur <= 1:
        raise InputError(
            f"motion blur: {motion_blur:g} is not a share of a frame; give 0 to 1, and 0.5 for 180 degrees"
        )
    if motion_blur and target not in BLURRABLE:
        raise InputError(f"motion blur: {target} is always sharp; leave it out, or export {', '.join(BLURRABLE)}")
    return _TARGETS[target]


def _frames(scene: Scene, events: Iterable[Event]) -> Iterator[Frame]:
    count = 0
    for event in events:
        if isinstance(event, Frame):
            count += 1
            yield event
    if count != scene.frames:
        raise JostleError(f"the {scene.engine} engine stopped early, after {count} of {scene.frames} frames")
