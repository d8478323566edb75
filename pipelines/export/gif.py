"""A GIF with one palette for the whole clip, so that what stands still does not flicker."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
from av.filter import Graph
from av.filter.context import FilterContext

from pipelines.arrays import Pixels
from pipelines.export.order import Order
from pipelines.export.spool import spool_in
from pipelines.perception.masks import resized, scaled, size_of

LONGEST_SIDE = 960

_TICK = Fraction(1, 100)  # seconds: a GIF's unit of time
_MOST_FPS = 50  # Browsers show a frame of one tick for ten.
_PALETTE_SAMPLES = 24  # frames


def write_gif(order: Order) -> None:
    ticks = _timetable(order.scene.frames, order.scene.fps)
    with spool_in(order.folder) as spool:
        for index, frame in enumerate(order.frames):
            if index in ticks:
                size = size_of(frame.pixels)
                size = scaled(size, min(1, LONGEST_SIDE / max(size)))
                spool.add(resized(frame.pixels, size))

        def pictures(stage: str, every: int = 1) -> Iterator[Pixels]:
            for done, picture in enumerate(spool):
                order.progress(stage, done, len(spool))
                if done % every == 0:
                    yield picture

        palette = _palette(pictures("Choosing colours", every=1 + len(spool) // _PALETTE_SAMPLES), size)
        with av.open(str((order.folder / "video.gif").absolute()), "w", format="gif") as container:
            stream = container.add_stream("gif", 1 / _TICK)
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = *size, "pal8"
            dithered = _dithered(pictures("Writing the GIF"), palette, size)
            for picture, (start, end) in zip(dithered, pairwise(ticks.values()), strict=True):
                picture.pts = start
                for packet in stream.encode(picture):
                    packet.duration = end - start
                    container.mux(packet)


def _timetable(frames: int, fps: float) -> dict[int, int]:
    """The tick at which each frame that is shown starts, and last the clip's end. Rounding does not add up."""
    rate = min(fps, _MOST_FPS)
    shown = np.arange(max(1, round(frames * rate / fps)) + 1)
    indices = [*np.floor(shown[:-1] * fps / rate + 0.5).astype(int).tolist(), frames]
    return dict(zip(indices, np.floor(shown / rate * _TICK.denominator + 0.5).astype(int).tolist(), strict=True))


def _source(graph: Graph, size: tuple[int, int], layout: str = "rgb24") -> FilterContext:
    return graph.add("buffer", video_size=f"{size[0]}x{size[1]}", pix_fmt=layout, time_base=str(_TICK))


def _timed(pictures: Iterable[Pixels]) -> Iterator[av.VideoFrame]:
    for index, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        frame.pts, frame.time_base = index, _TICK
        yield frame


def _palette(pictures: Iterable[Pixels], size: tuple[int, int]) -> av.VideoFrame:
    graph = Graph()
    graph.link_nodes(_source(graph, size), graph.add("palettegen"), graph.add("buffersink")).configure()
    for frame in _timed(pictures):
        graph.vpush(frame)
        with suppress(av.BlockingIOError):  # Asking is what makes the filter count the frame and let go of it.
            graph.vpull()
    graph.vpush(None)
    return graph.vpull()


def _dithered(pictures: Iterable[Pixels], palette: av.VideoFrame, size: tuple[int, int]) -> Iterator[av.VideoFrame]:
    """An ordered dither, since diffused errors would make the whole picture shimmer when anything moves."""
    graph = Graph()
    source, colours = _source(graph, size), _source(graph, (palette.width, palette.height), palette.format.name)
    use = graph.add("paletteuse", dither="bayer", bayer_scale="3", diff_mode="rectangle")
    source.link_to(use, 0, 0)
    colours.link_to(use, 0, 1)
    graph.link_nodes(use, graph.add("buffersink")).configure()
    palette.pts = 0
    colours.push(palette)
    colours.push(None)
    for frame in _timed(pictures):
        source.push(frame)
        yield graph.vpull()
