"""Cuts a video into clips: each is tracked, cropped to where its objects are, and packed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from pipelines.arrays import Floats, Ints, Pixels
from pipelines.datasets.real.estimates import estimate_layers, median_frame
from pipelines.datasets.real.footage import Footage
from pipelines.datasets.store import MOST_OBJECTS, ClipPacker
from pipelines.datasets.world import SECONDS
from pipelines.errors import InputError
from pipelines.media.clips import Clip
from pipelines.metrics.tracking import track_clip
from pipelines.metrics.trajectories import Trajectories

_TRACKED_PIXELS = 640 * 360


@dataclass(frozen=True)
class Draft:
    """A clip that lacks only its captions."""

    packer: ClipPacker
    tracks: Trajectories
    picture: Pixels
    """Its middle frame, as large as it was decoded."""

    def finish(self, captions: Sequence[str]) -> bytes:
        tracks = self.tracks
        return self.packer.finish(
            kind="real",
            captions=captions,
            names=tracks.ids,
            points=tracks.held().points,
            visible=tracks.seen,
            fps=tracks.fps,
        )


@dataclass(frozen=True, eq=False)
class _Decoded(Clip):
    """Frames in memory, for the tracker, which goes through them several times."""

    pictures: Sequence[Pixels]

    def frames(self, size: tuple[int, int] | None = None, indices: Iterable[int] | None = None) -> Iterator[Pixels]:
        for index in range(self.count) if indices is None else indices:
            yield _resized(self.pictures[index], size or self.size)


def plan_excerpts(clip: Clip, frames: int) -> list[range]:
    """The frames of each clip, at a whole stride that makes it about as long as a simulated one."""
    if clip.count < frames:
        raise InputError(f"{clip.path}: has only {clip.count} frames; leave it out, or ask for fewer --frames")
    stride = max(min(round(clip.fps * SECONDS / (frames - 1)), (clip.count - 1) // (frames - 1)), 1)
    span = stride * (frames - 1) + 1
    return [range(first, first + span, stride) for first in range(0, clip.count - span + 1, span)]


def cut_excerpts(footage: Footage, excerpts: Sequence[range], size: tuple[int, int]) -> Iterator[Draft | str]:
    """For each excerpt its draft, or the reason why it makes no clip."""
    clip = footage.clip
    zoom = max(np.divide(size, clip.size))
    cover = round(clip.size[0] * zoom), round(clip.size[1] * zoom)
    small, even = clip.size_within(_TRACKED_PIXELS), clip.spread(clip.count)
    decoded = clip.frames(max(cover, small), (even[n] for part in excerpts for n in range(part.start, part.stop)))
    for excerpt in excerpts:
        # The tracker gets the frames between those that are kept too, as short steps are easier to follow.
        every, kept = [], []
        for index, frame in enumerate(islice(decoded, excerpt.stop - excerpt.start)):
            every.append(_resized(frame, small))
            if index % excerpt.step == 0:
                kept.append(frame)
        if footage.tracks is not None:
            tracks = replace(footage.tracks, points=footage.tracks.points[:, excerpt.start : excerpt.stop])
        else:
            try:
                tracks, _ = track_clip(_Decoded(clip.path, small, clip.fps, np.arange(len(every)) / clip.fps, every))
            except InputError:
                yield "nearly all of the picture moves, so objects cannot be told from their background"
                continue
        tracks = replace(tracks, points=tracks.points[:, :: excerpt.step], fps=clip.fps / excerpt.step)
        yield _draft(kept, tracks.resized(cover), size)


def _draft(pictures: Sequence[Pixels], tracks: Trajectories, size: tuple[int, int]) -> Draft | str:
    cover, corner = tracks.size, _busiest_corner(tracks.in_picture().points, tracks.size, size)
    tracks = replace(tracks, points=tracks.points - corner, size=size).in_picture().ever_seen()
    if not tracks.ids:
        return "there is no moving object to be seen"
    if len(tracks.ids) > MOST_OBJECTS:
        return f"it has {len(tracks.ids)} tracks, and a clip holds at most {MOST_OBJECTS}"

    def cropped(picture: Pixels) -> Pixels:
        (left, top), (right, bottom) = np.rint([corner, corner + size] * np.divide(picture.shape[1::-1], cover)).astype(
            int
        )
        return picture[top:bottom, left:right]

    frames = np.array([cropped(_resized(picture, cover)) for picture in pictures])
    packer = ClipPacker(median_frame(frames))
    for layers in estimate_layers(frames, tracks.points):
        packer.add(layers)
    return Draft(packer, tracks, cropped(pictures[len(pictures) // 2]))


def _busiest_corner(points: Floats, cover: tuple[int, int], size: tuple[int, int]) -> Ints:
    """The top left of the crop that shows the most points; of equals, the middle one."""
    corner = []
    for places, whole, part in zip(np.sort(points.reshape(-1, 2), axis=0).T, cover, size, strict=True):
        starts = np.arange(whole - part + 1)
        shown = np.searchsorted(places, starts + part) - np.searchsorted(places, starts)
        best = starts[shown == shown.max()]
        corner.append(best[len(best) // 2])
    return np.array(corner)


def _resized(picture: Pixels, size: tuple[int, int]) -> Pixels:
    method = cv2.INTER_AREA if size[0] <= picture.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)
