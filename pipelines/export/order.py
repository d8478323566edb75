"""What every export is handed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipelines.errors import JostleError
from pipelines.events import Frame, Passes
from pipelines.scene import Scene


@dataclass(frozen=True)
class Order:
    scene: Scene
    frames: Iterator[Frame]
    """Rendered as they are asked for."""
    folder: Path
    """Empty. Whatever is left in it is the export."""
    progress: Callable[[str, int, int], object]
    """Takes a stage, and how much is done of how much, for work after the last frame. It raises to cancel."""


def passes_of(frame: Frame) -> Passes:
    if frame.passes is None:
        raise JostleError("this scene's engine gives finished frames only; export mp4, gif or png without motion blur")
    return frame.passes
