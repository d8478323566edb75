"""A reference, and how candidates are scored against it, be they tracks or videos."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pipelines import limits
from pipelines.errors import InputError
from pipelines.media.clips import VIDEO_SUFFIXES, Clip
from pipelines.metrics.drawn import drawn_tracks
from pipelines.metrics.look import look_drifts
from pipelines.metrics.mtem import Score, score_tracks
from pipelines.metrics.pictures import QUICK_MEASURES, compare_pictures
from pipelines.metrics.tracking import Tracker, track_clip
from pipelines.metrics.tracking.sightings import OnProgress
from pipelines.metrics.trajectories import Trajectories
from pipelines.result import Result
from pipelines.scene import Scene, Tracks, load_scene
from pipelines.scene.track_files import read_tracks


@dataclass(frozen=True)
class Options:
    tracker: Tracker = "fast"
    seeded: bool = True
    """Whether a video is tracked from the first points of the reference's tracks or paths, or is searched."""
    measures: tuple[str, ...] = QUICK_MEASURES
    """Of pictures, where both sides are videos."""
    format: str | None = None
    """Of track files, as is `size`."""
    size: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Reference:
    tracks: Trajectories
    seeds: Trajectories | None = None
    """Where tracking starts in a candidate video. With None, everything that moves is tracked."""
    drawn: bool = False
    clip: Clip | None = None
    options: Options = field(default_factory=Options)

    @classmethod
    def of_tracks(cls, tracks: Trajectories, options: Options, *, drawn: bool) -> Self:
        return cls(tracks, tracks if options.seeded else None, drawn=drawn, options=options)

    @classmethod
    def read(cls, path: Path, options: Options, *, seeds: Path | None = None) -> Self:
        """From a scene file, a track file, a video or a result folder."""
        starts = None if seeds is None else read_seeds(seeds, options)
        if clip := clip_at(path):
            return cls(track_clip(clip, starts, tracker=options.tracker)[0], starts, clip=clip, options=options)
        reference = cls.of_tracks(read_seeds(path, options), options, drawn=is_scene(path))
        return replace(reference, seeds=starts) if starts else reference

    def score(self, path: Path, on_progress: OnProgress = lambda _: None) -> Score:
        """Of a track file, a video, or a result folder's video."""
        clip = clip_at(path)
        if clip is None:
            if is_scene(path):
                raise InputError(f"{path}: a scene can only be the reference; put it first, and its video after it")
            tracks = read_tracks(path, format=self.options.format, size=self.options.size)
            return self._score_tracks(tracks)
        found, radii = track_clip(clip, self.seeds, tracker=self.options.tracker, on_progress=on_progress)
        drifts = look_drifts(clip, found, radii)
        if clip.size == tuple(side // 2 * 2 for side in self.tracks.size):
            found = replace(found, size=self.tracks.size)  # H.264 dropped an odd row or column, and scaled nothing.
        score = replace(score_tracks(self.tracks, found, drawn=self.drawn), look_drifts=drifts)
        return replace(score, pictures=compare_pictures(self.clip, clip, self.options.measures)) if self.clip else score

    def _score_tracks(self, tracks: Tracks) -> Score:
        score = score_tracks(self.tracks, tracks, drawn=self.drawn)
        if not (self.drawn and self.seeds and score.extra):
            return score
        # As in a video, only the drawn objects count: a perfect take must not be punished for those that it pushed.
        matched = {pair.candidate for pair in score.pairs}
        return self._score_tracks(
            tracks.model_copy(update={"tracks": tuple(t for t in tracks.tracks if t.id in matched)})
        )


def score_take(scene: Scene, video: Path) -> Score | None:
    """How well the video's pixels follow the scene's drawn paths. None if it has none."""
    drawn = drawn_tracks(scene)
    return None if drawn is None else Reference.of_tracks(Trajectories.of(drawn), Options(), drawn=True).score(video)


def video_at(path: Path) -> Path | None:
    """The video that a name stands for: itself, or a result folder's."""
    if path.is_dir():
        return Result(path).video if Result(path).video.is_file() else None
    return path if path.suffix.lower() in VIDEO_SUFFIXES else None


def clip_at(path: Path) -> Clip | None:
    video = video_at(path)
    return None if video is None else Clip.open(video)


def is_scene(path: Path) -> bool:
    try:
        readable = path.suffix.lower() == ".json" and path.stat().st_size <= limits.TRACK_BYTES
        data = json.loads(path.read_bytes()) if readable else None
    except (OSError, ValueError, RecursionError):
        return False  # Reading it as tracks will say what is wrong.
    return isinstance(data, dict) and ("background" in data or "objects" in data)


def read_seeds(path: Path, options: Options) -> Trajectories:
    """A track file's tracks or a scene's drawn paths, of which there must be some."""
    if is_scene(path):
        drawn = drawn_tracks(load_scene(path))
        if drawn is None:
            raise InputError(f"{path}: no object has a path in the picture, so there is nothing to follow; draw one")
        return Trajectories.of(drawn)
    tracks = Trajectories.of(read_tracks(path, format=options.format, size=options.size)).ever_seen()
    if not tracks.ids:
        raise InputError(f"{path}: there are no points in it, so there is nothing to follow; give tracks with points")
    return tracks
