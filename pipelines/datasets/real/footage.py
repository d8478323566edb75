"""A user's videos, with the tracks and captions that lie beside them."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from pipelines.cache import fingerprint
from pipelines.errors import InputError
from pipelines.media.clips import VIDEO_SUFFIXES, Clip
from pipelines.metrics.trajectories import Trajectories
from pipelines.scene.track_files import SUFFIXES, read_tracks


def find_videos(folder: Path) -> list[Path]:
    """In the folder and below it, but for hidden files and folders."""
    if not folder.is_dir():
        raise InputError(f"--videos: {folder} is not a folder; give the folder that holds the videos")
    videos = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in VIDEO_SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not videos:
        raise InputError(f"--videos: {folder} holds no videos; they end in {', '.join(VIDEO_SUFFIXES)}")
    return videos


@dataclass(frozen=True, eq=False)
class Footage:
    clip: Clip
    tracks: Trajectories | None
    """The user's, in the video's pixels and frames."""
    captions: tuple[str, ...]
    family: str
    """What the names of this video's clips begin with, whatever its tracks and captions."""

    @classmethod
    def open(cls, video: Path) -> Self:
        clip = Clip.open(video)
        with video.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        tracks = [
            f"{video.stem}{tail}{suffix}" for tail in ("", ".tracks", "_tracks") for suffix in SUFFIXES - {".txt"}
        ]
        if video.name == "video.mp4":
            tracks.append("tracks.json")  # A result folder of Jostle's own.
        track_file = _beside(video, tracks, "track")
        caption_file = _beside(video, [f"{video.stem}.txt", f"{video.name}.txt"], "caption")
        return cls(
            clip,
            _read_tracks(track_file, clip) if track_file else None,
            _read_captions(caption_file) if caption_file else (),
            re.sub(r"\W", "_", video.stem)[:40] + f"-{digest[:12]}-",
        )

    @cached_property
    def edition(self) -> str:
        """The family, and a mark that changes with the tracks and captions."""
        tracks = () if self.tracks is None else (self.tracks.ids, self.tracks.points)
        return f"{self.family}{fingerprint(self.captions, *tracks)[:6]}-"


def _beside(video: Path, names: list[str], what: str) -> Path | None:
    wanted = {name.casefold() for name in names}
    found = sorted(path for path in video.parent.iterdir() if path.name.casefold() in wanted)
    if len(found) > 1:
        raise InputError(f"{video}: both {found[0].name} and {found[1].name} could be its {what} file; keep one")
    return found[0] if found else None


def _read_tracks(file: Path, clip: Clip) -> Trajectories:
    try:
        tracks = Trajectories.of(read_tracks(file, size=clip.size))
    except InputError as error:
        raise InputError(f"{error}. `jostle convert` can turn it into Jostle's own format first") from error
    if not tracks.seen.any():
        raise InputError(f"{file}: there are no points in it; add some, or remove it to have the video tracked")
    if abs(tracks.size[0] * clip.size[1] / (tracks.size[1] * clip.size[0]) - 1) > 0.03:
        raise InputError(
            f"{file}: made for a picture of {tracks.size[0]}x{tracks.size[1]}, but its video is "
            f"{clip.size[0]}x{clip.size[1]}; give tracks of the same shape"
        )
    as_long = abs((tracks.frames - 1) / tracks.fps - clip.times[-1]) <= 1 / min(tracks.fps, clip.fps)
    if tracks.frames == clip.count:
        tracks = replace(tracks, points=tracks.points[:, clip.spread(clip.count)])
    elif not as_long:
        raise InputError(
            f"{file}: has {tracks.frames} frames, but its video has {clip.count}; give a point or a gap for every "
            f"frame, or stretch it with `jostle convert --frames {clip.count}`"
        )
    return tracks.resized(clip.size).stretched(clip.count)


def _read_captions(file: Path) -> tuple[str, ...]:
    try:
        content = file.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InputError(f"{file}: cannot read the captions ({error.strerror}); check the file") from error
    except UnicodeError as error:
        raise InputError(f"{file}: the captions are not Unicode text; save them as UTF-8") from error
    if not text.strip():
        raise InputError(f"{file}: there is no caption in it; write one, or remove it to have the video captioned")
    return tuple(line.strip() for line in text.splitlines() if line.strip())
