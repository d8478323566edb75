"""Video, written frame by frame."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self, cast

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from pipelines.arrays import Pixels


@dataclass(frozen=True)
class Encoding:
    """In FFmpeg's names."""

    container: str
    codec: str
    pixels: str
    options: dict[str, str]


H264 = Encoding("mp4", "libx264", "yuv420p", {"preset": "veryfast", "crf": "18"})
PRORES_4444 = Encoding("mov", "prores_aw", "yuva444p10le", {"profile": "4", "vendor": "apl0"})


class VideoWriter:
    """A video in BT.709 with its index at the front; by default an MP4 that plays everywhere. A context manager.

    The first frame sets the size. Chroma is stored per 2x2 block, so an odd last row or column is dropped.
    """

    def __init__(self, path: str | Path, *, fps: float, encoding: Encoding = H264) -> None:
        # FFmpeg would read a relative name with a colon in it as an address.
        name = str(Path(path).absolute())
        self._container = av.open(name, "w", format=encoding.container, options={"movflags": "+faststart"})
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = cast("av.VideoStream", self._container.add_stream(encoding.codec, rate, dict(encoding.options)))
        codec = self._stream.codec_context
        codec.pix_fmt = self._pixels = encoding.pixels
        codec.colorspace = Colorspace.ITU709
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.BT709
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "FRAME"  # The encoder then works on in the background while the next frame is made.
        self._reformatter = VideoReformatter()
        self._count = 0

    def write(self, pixels: Pixels) -> None:
        """Add an (h, w, 3) sRGB frame, or (h, w, 4) with straight alpha."""
        height, width = pixels.shape[0] // 2 * 2, pixels.shape[1] // 2 * 2
        if self._count == 0:
            self._stream.codec_context.width, self._stream.codec_context.height = width, height
        layout = "rgba" if pixels.shape[2] == 4 else "rgb24"
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels[:height, :width]), format=layout),
            format=self._pixels,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.AREA,  # The default, bilinear, rounds chroma down.
            threads=1,
        )
        frame.pts = self._count
        self._container.mux(self._stream.encode(frame))
        self._count += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._container:
            if failure is None:
                self._container.mux(self._stream.encode(None))
