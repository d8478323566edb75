"""What one visitor is comparing. Every change makes a new `Comparison`, so a failed one leaves the old as it was."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self

from pipelines.errors import JostleError
from pipelines.media.clips import Clip
from pipelines.metrics import Options, Reference, Score
from pipelines.metrics.side_by_side import Strip
from pipelines.metrics.tables import Row, ranked
from pipelines.metrics.trajectories import Trajectories
from pipelines.scene import Tracks

MOST_VIDEOS = 4
PATHS, FILE = "paths", "file"


@dataclass(frozen=True, eq=False)
class Video:
    name: str
    clip: Clip
    paths: Tracks | None = None

    @property
    def key(self) -> str:
        return f"video {self.name}"


@dataclass(frozen=True)
class Comparison:
    videos: tuple[Video, ...] = ()
    track_file: tuple[str, Tracks] | None = None
    preferred: str | None = None
    """The key of the reference that the visitor chose."""
    options: Options = field(default_factory=Options)
    chosen: int = 0
    """The video that the charts are about."""
    point: tuple[float, float] | None = None
    """That the slice passes through, as shares of the width and height. With this or `upright` None, motion decides."""
    upright: bool | None = None
    strip: Strip | None = None
    outcomes: dict[tuple[Video, object, Options], Score | str] = field(default_factory=dict)
    """A score or why there is none, by what it depends on."""

    def with_video(self, name: str, file: Path, paths: Tracks | None = None) -> Self:
        """If there is no room, the oldest that is not the reference makes way."""
        kept = list(self.videos)
        if len(kept) == MOST_VIDEOS:
            kept.remove(next(video for video in kept if video.key != self.against))
        names = (name if n == 1 else f"{name} ({n})" for n in count(1))
        video = Video(next(each for each in names if all(each != old.name for old in kept)), Clip.open(file), paths)
        return replace(self, videos=(*kept, video), chosen=len(kept), strip=None)

    def without_video(self, index: int) -> Self:
        videos = self.videos[:index] + self.videos[index + 1 :]
        return replace(self, videos=videos, chosen=max(0, self.chosen - (index <= self.chosen)), strip=None)

    def without_lost(self) -> Self:
        """Without the files that have been cleared away since."""
        videos = tuple(video for video in self.videos if video.clip.path.exists())
        if videos == self.videos and (self.strip is None or self.strip.path.exists()):
            return self
        return replace(self, videos=videos, chosen=0, strip=None)

    @property
    def references(self) -> dict[str, str]:
        """What the videos can be scored against: titles by key, the likeliest first."""
        titles = {FILE: self.track_file[0]} if self.track_file else {}
        if any(video.paths for video in self.videos):
            titles[PATHS] = "the drawn paths"
        return titles | {video.key: video.name for video in self.videos}

    @property
    def against(self) -> str | None:
        return self.preferred if self.preferred in self.references else next(iter(self.references), None)

    def scored(self, on_progress: Callable[[float], None]) -> Self:
        """With an outcome for every video. Those that are known are kept."""
        outcomes = {}
        references: dict[Video | Tracks, Reference] = {}
        for n, video in enumerate(self.videos):
            key, source = self._outcome_key(video), self._source_for(video)
            show = partial(_report, on_progress, n, len(self.videos))
            try:
                if key not in self.outcomes and source not in references:
                    show(0)
                    references[source] = self._reference(source)
                outcomes[key] = self.outcomes.get(key) or references[source].score(video.clip.path, show)
            except JostleError as error:
                outcomes[key] = self._in_own_words(error)
        return replace(self, outcomes=outcomes)

    def outcome(self, video: Video) -> Score | str:
        return self.outcomes[self._outcome_key(video)]

    @property
    def scores(self) -> dict[Video, Score]:
        return {video: outcome for video in self.videos if isinstance(outcome := self.outcome(video), Score)}

    def ranking(self) -> list[Row]:
        """The reference itself is not ranked."""
        about = {"reference": self.references.get(self.against or "")}
        scores = {video: score for video, score in self.scores.items() if video.key != self.against}
        return ranked([{"candidate": video.name, **about, **score.details()} for video, score in scores.items()])

    def _in_own_words(self, error: JostleError) -> str:
        """The message, with each video's name in place of where the server keeps it."""
        message = str(error)
        for video in self.videos:
            message = message.replace(str(video.clip.path), video.name)
        return message

    def _outcome_key(self, video: Video) -> tuple[Video, object, Options]:
        return video, self._source_for(video), self.options

    def _source_for(self, video: Video) -> Video | Tracks:
        """A video without paths of its own is held to those of the first take that has some."""
        if self.track_file and self.against == FILE:
            return self.track_file[1]
        if self.against == PATHS:
            return next(each.paths for each in (video, *self.videos) if each.paths)
        return next(each for each in self.videos if each.key == self.against)

    def _reference(self, source: Video | Tracks) -> Reference:
        if isinstance(source, Video):
            return Reference.read(source.clip.path, self.options)
        return Reference.of_tracks(Trajectories.of(source), self.options, drawn=self.against == PATHS)


def _report(on_progress: Callable[[float], None], done: int, total: int, share: float) -> None:
    on_progress((done + share) / total)
