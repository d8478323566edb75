"""H.264 video, written frame by frame."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from pipelines.arrays import Pixels


class VideoWriter:
    """An MP4 that plays everywhere: yuv420p in BT.709, with its index at the front. Use it as a context manager.

    The first frame sets the size. Chroma is stored per 2x2 block, so an odd last row or column is dropped.
    """

    def __init__(self, path: str | Path, *, fps: float) -> None:
        # FFmpeg would read a relative name with a colon in it as an address.
        self._container = av.open(str(Path(path).absolute()), "w", format="mp4", options={"movflags": "+faststart"})
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate=rate, options={"preset": "veryfast", "crf": "18"})
        codec = self._stream.codec_context
        codec.pix_fmt = "yuv420p"
        codec.colorspace = Colorspace.ITU709
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.BT709
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "FRAME"  # x264 then works on in the background while the next frame is made.
        self._reformatter = VideoReformatter()
        self._count = 0

    def write(self, pixels: Pixels) -> None:
        """Add an (h, w, 3) sRGB frame."""
        height, width = pixels.shape[0] // 2 * 2, pixels.shape[1] // 2 * 2
        if self._count == 0:
            self._stream.width, self._stream.height = width, height
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels[:height, :width]), format="rgb24"),
            format="yuv420p",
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
