"""Video files as the user sees them: upright, with square pixels, in sRGB, and one frame in memory at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from pipelines import inputs, limits
from pipelines.arrays import Floats, Ints, Pixels
from pipelines.errors import InputError
from pipelines.media.colour_tags import ColourTags
from pipelines.media.video_ends import is_cut_short

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif", ".mpg", ".mpeg", ".ts", ".mts", ".ogv")

# FFmpeg opens more, but some of those are playlists, which would make it read other files and addresses.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,gif,mpeg,mpegts,ogg",
    "protocol_whitelist": "file",
    "max_pixels": str(limits.VIDEO_PIXELS),
}
_VIDEO = inputs.Input("video", (inputs.VIDEO, inputs.ANIMATION), "choose an MP4, MOV or WebM file", limits.VIDEO_BYTES)
_UNTAGGED = 2
_UNDECODABLE_FRAMES = 4
"""A video that was cut without encoding it again can hold a few frames that depend on ones it lost."""


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    size: tuple[int, int]
    """Width and height, upright."""
    fps: float
    """The mean rate, where it varies."""
    times: Floats
    """(frames,) seconds from the first frame."""

    @classmethod
    def open(cls, path: str | Path) -> Self:
        path = Path(path)
        _VIDEO.check(path)
        with _opened(path) as (container, stream):
            _check(path, container, stream)
            first = next(container.decode(stream), None)
            if first is None:
                raise InputError(f"{path}: the video has no frames; export it again")
            size = max(1, round(first.width * (stream.sample_aspect_ratio or 1))), first.height
            _check_size(path, *size)
            nominal = float(stream.guessed_rate or 25)
        with _opened(path) as (container, stream):
            times = _frame_times(container, stream, path, nominal)
        even = np.arange(len(times)) / nominal
        size = size[::-1] if _orientation(first)[0] else size
        if np.abs(times - even).max() < 0.25 / nominal:  # Some containers round times to the millisecond.
            return cls(path, size, nominal, even)
        return cls(path, size, float((len(times) - 1) / times[-1]), times)

    @property
    def count(self) -> int:
        return len(self.times)

    def spread(self, count: int) -> Ints:
        """The frames that are nearest to `count` evenly spaced moments, from the first frame to the last."""
        moments = np.linspace(0, self.times[-1], count)
        return np.rint(np.interp(moments, self.times, np.arange(self.count))).astype(int)

    def size_within(self, pixels: float) -> tuple[int, int]:
        """The size, scaled down if need be to about this many pixels."""
        shrink = min(1.0, (pixels / (self.size[0] * self.size[1])) ** 0.5)
        return max(2, round(self.size[0] * shrink)), max(2, round(self.size[1] * shrink))

    def frames(self, size: tuple[int, int] | None = None, indices: Iterable[int] | None = None) -> Iterator[Pixels]:
        """(h, w, 3) frames, stretched to `size`. `indices` may skip and repeat frames, but not go back."""
        reformatter = VideoReformatter()
        with _opened(self.path) as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            decoded = container.decode(stream)
            frame, reached = next(decoded), 0
            orientation = _orientation(frame)
            for index in range(self.count) if indices is None else indices:
                while reached < index and (following := next(decoded, None)) is not None:
                    frame, reached = following, reached + 1
                if index - reached > _UNDECODABLE_FRAMES:
                    raise InputError(f"{self.path}: the video is damaged after frame {reached}; export it again")
                yield _upright_rgb(frame, reformatter, size or self.size, orientation)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # FFmpeg would read a relative name with a colon in it as an address.
        with av.open(str(path.absolute()), options=_OPTIONS) as container:
            moving = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
            if not moving:
                raise InputError(f"{path}: there is no picture in this file, or it is cut short; choose a whole video")
            if moving[0].codec_context is None:
                raise InputError(f"{path}: its codec is unknown, or it is cut short; export it again as H.264")
            moving[0].codec_context.options["max_pixels"] = _OPTIONS["max_pixels"]
            yield container, moving[0]
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot read the video ({error.strerror}); check its name") from error
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: not a video, or one that is damaged or cut short; export it again as MP4, MOV or WebM"
        ) from error


def _check(path: Path, container: InputContainer, stream: av.VideoStream) -> None:
    _check_size(path, stream.codec_context.width, stream.codec_context.height)
    _check_length(path, len(stream.index_entries))
    if is_cut_short(path, container):
        raise _cut_short(path)


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > limits.VIDEO_PIXELS:
        raise InputError(f"{path}: {width}x{height} is over {limits.VIDEO_PIXELS:,} pixels a frame; scale it down")


def _check_length(path: Path, frames: int) -> None:
    if frames > limits.VIDEO_FRAMES:
        raise InputError(f"{path}: the video has over {limits.VIDEO_FRAMES:,} frames; trim it")


def _cut_short(path: Path) -> InputError:
    return InputError(f"{path}: the video is cut short; copy or export it again")


def _frame_times(container: InputContainer, stream: av.VideoStream, path: Path, nominal_fps: float) -> Floats:
    """Read from the packets, without decoding them."""
    stamps, stored = [], 0
    for packet in container.demux(stream):
        stored += bool(packet.size) and not packet.is_corrupt
        _check_length(path, stored)
        if packet.size and not packet.is_discard:
            stamps.append(packet.pts)
    if not stamps or ("mp4" in container.format.name and stored < len(stream.index_entries)):
        raise _cut_short(path)
    if None in stamps or len(set(stamps)) < len(stamps) or stream.time_base is None:
        return np.arange(len(stamps)) / nominal_fps
    times = np.sort(np.array(stamps, np.float64)) * float(stream.time_base)
    return times - times[0]


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap the axes, and then the step along x and along y: 1, or -1 to mirror."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swap = abs(b) > abs(a)
    return swap, -1 if (c if swap else a) < 0 else 1, -1 if (b if swap else d) < 0 else 1


def _upright_rgb(
    frame: av.VideoFrame, reformatter: VideoReformatter, size: tuple[int, int], orientation: tuple[bool, int, int]
) -> Pixels:
    swap, step_x, step_y = orientation
    width, height = size[::-1] if swap else size
    # Players take an untagged video for BT.709 if it is high definition. FFmpeg alone would take it for BT.601.
    guess_709 = frame.colorspace == _UNTAGGED and (frame.width >= 1280 or frame.height > 576)
    tags = ColourTags(frame.color_primaries, frame.color_trc)
    pixels = reformatter.reformat(
        frame,
        width,
        height,
        "rgb24" if tags.plain else "rgb48le",
        src_colorspace=Colorspace.ITU709 if guess_709 else None,
        src_color_range=frame.color_range,
        interpolation=Interpolation.AREA if width <= frame.width else Interpolation.BICUBIC,
        threads=1,
    ).to_ndarray()
    if not tags.plain:
        pixels = tags.to_srgb(pixels)
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if swap else pixels)[::step_y, ::step_x], np.uint8)
