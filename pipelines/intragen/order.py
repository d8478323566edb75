"""What a clip is to show, from a tracks file or a scene. Nothing here needs torch, so mistakes answer at once."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.errors import InputError
from pipelines.media import read_mask, read_picture
from pipelines.metrics.trajectories import Trajectories
from pipelines.perception.cutouts.segment import flattened
from pipelines.perception.masks import size_of
from pipelines.scene import Framing, Scene, Tracks
from pipelines.scene.document import SceneObject
from pipelines.scene.fields import SHORTEST_SIDE
from pipelines.scene.framing import DEFAULT_LONG_SIDE

_SAME_SHAPE = 0.02


@dataclass(frozen=True, eq=False)
class Order:
    tracks: Trajectories
    """In the result's pixels."""
    prompt: str
    seed: int = 0
    picture: Pixels | None = None
    """What the clip starts from, of the result's shape."""
    generated: tuple[bool, ...] = ()
    """For each track, whether its object is missing from the picture."""
    checkpoint: Path | None = None
    steps: int | None = None
    guidance: float | None = None

    @classmethod
    def of_tracks(cls, tracks: Tracks, prompt: str, *, source: str, first_frame: Path | None = None) -> Self:
        scale = max(min(1, DEFAULT_LONG_SIDE / max(tracks.size)), SHORTEST_SIDE / min(tracks.size))
        width, height = (round(side * scale) for side in tracks.size)
        wanted = Trajectories.of(tracks).resized((width, height))
        if not wanted.in_picture().seen.any():
            raise InputError(f"{source}: no point lies in its {tracks.width}x{tracks.height} picture; check its size")
        picture = None if first_frame is None else flattened(read_picture(first_frame))
        if picture is not None and abs(np.log(np.divide(*size_of(picture)) * height / width)) > _SAME_SHAPE:
            raise InputError(
                f"{first_frame}: it is {picture.shape[1]}x{picture.shape[0]}, and the tracks are for a picture of "
                f"{tracks.width}x{tracks.height}; crop it to that shape"
            )
        return cls(wanted, prompt, picture=picture, generated=(picture is None,) * len(tracks.ids))

    @classmethod
    def of_scene(cls, scene: Scene) -> Self:
        photo = flattened(read_picture(scene.background))
        framing, times = Framing.of(scene, size_of(photo)), np.arange(scene.frames) / scene.fps
        paths = [_path_of(scene, item, size_of(photo)) for item in scene.objects]
        points = np.array([[np.interp(times, path[:, 0], path[:, axis]) for axis in (1, 2)] for path in paths])
        names = tuple(item.name for item in scene.objects)
        tracks = Trajectories(names, framing.to_result(points.swapaxes(1, 2)), framing.size, scene.fps)
        generated = tuple(item.generated for item in scene.objects)
        return cls(tracks, scene.prompt, scene.seed, framing.apply(photo), generated)

    @property
    def new_tracks(self) -> Trajectories:
        """The others keep their places in the list, which are their IDs, but are never seen."""
        return replace(self.tracks, points=np.where(np.c_[list(self.generated)][..., None], self.tracks.points, np.nan))


def _path_of(scene: Scene, item: SceneObject, size: tuple[int, int]) -> Floats:
    """Rows of [seconds, x, y]. An object without a path stays where it is."""
    if item.inserted:
        raise InputError(
            f"{item.name!r}: the intragen engine draws its own objects, and cannot insert a picture; "
            'give it a path and "generated": true, or use the physics engine'
        )
    if (path := scene.timed_path(item)) is not None:
        return path
    if item.select is None:
        raise InputError(f"{item.name!r}: the intragen engine needs to know where it is; add a path or a select")
    if item.select.mask:
        mask = read_mask(item.select.mask)
        if not mask.any():
            raise InputError(f"{item.select.mask}: the mask is all black; paint the object white")
        place = (np.argwhere(mask).mean(axis=0)[::-1] + 0.5) * np.divide(size, size_of(mask))
    else:
        place = np.reshape(item.select.point or item.select.box or (), (-1, 2)).mean(axis=0)
    return np.array([[0, *place]])
