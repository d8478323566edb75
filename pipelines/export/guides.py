"""The folders that drive large video models. All three hold the same clip, and each adds what its model reads."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.errors import InputError
from pipelines.export.order import Order
from pipelines.export.retiming import Moment, moments
from pipelines.export.spool import spool_in
from pipelines.media import VideoWriter, write_png
from pipelines.media.false_colour import flow_colours, grey, id_colours
from pipelines.perception.masks import size_of
from pipelines.scene import Tracks
from pipelines.scene.track_files import write_tracks
from pipelines.scene.track_files.array_formats import WAN_FPS, WAN_FRAMES

_MOST_OBJECT_POINTS = 176  # With the background's, 200.


def write_wan_move(order: Order) -> None:
    for _ in _clip(order, draft="draft.mp4"):
        pass


def write_ttm(order: Order) -> None:
    for _ in _clip(order, draft="motion_signal.mp4"):
        pass


def write_vace(order: Order) -> None:
    """The first frame is kept, and the rest are made from the flow. Depth would flatten the photo's background."""
    with _video(order.folder, "src_video.mp4") as video, _video(order.folder, "src_mask.mp4") as mask:
        for index, moment in enumerate(_clip(order, draft="draft.mp4")):
            video.write(flow_colours(moment.flow) if index else moment.pixels)
            mask.write(np.full_like(moment.pixels, 255 if index else 0))


def _video(folder: Path, name: str) -> VideoWriter:
    return VideoWriter(folder / name, fps=WAN_FPS)


def _clip(order: Order, *, draft: str) -> Iterator[Moment]:
    """Write the files that the three share, yielding each moment on the way."""
    folder, surfaces, extremes = order.folder, [], []
    with ExitStack() as stack:
        names = draft, "mask.mp4", "flow.mp4", "ids.mp4", "depth.mp4"
        video, mask, flow, ids, depth = (stack.enter_context(_video(folder, name)) for name in names)
        nearnesses = stack.enter_context(spool_in(folder))
        for index, moment in enumerate(moments(order.frames, order.scene.frames)):
            order.progress("Writing the guides", index, WAN_FRAMES)
            if index == 0:
                write_png(folder / "first_frame.png", moment.pixels)
                size, chosen = size_of(moment.pixels), _choose(moment.surface)
            surfaces.append(np.concatenate([points[kept] for points, kept in zip(moment.surface, chosen, strict=True)]))
            video.write(moment.pixels)
            # A moving camera is motion to follow too.
            mask.write(grey(((moment.ids > 0) | bool(order.scene.camera)).astype(np.float32)))
            flow.write(flow_colours(moment.flow))
            ids.write(id_colours(moment.ids))
            nearness = 1 / np.maximum(moment.depth, 1e-6)
            nearnesses.add(nearness)
            extremes += [nearness.min(), nearness.max()]
            yield moment
        for index, nearness in enumerate(nearnesses):
            order.progress("Writing the depth", index, WAN_FRAMES)
            depth.write(grey((nearness - min(extremes)) / (np.ptp(extremes) or 1)))
    if not len(surfaces[0]):
        raise InputError("the first frame shows no point to follow; bring an object into the middle of the picture")
    tracks = Tracks.from_array(np.stack(surfaces, axis=1), size=size, fps=WAN_FPS)
    write_tracks(tracks, folder / "tracks.npy", format="wanmove")
    (folder / "prompt.txt").write_text(f"{order.scene.prompt}\n", encoding="utf-8")


def _choose(surface: list[Floats]) -> list[Ints]:
    """Which of each thing's points to keep. Wan-Move carries along what the first frame shows, so it must show them."""
    *objects, ground = (np.flatnonzero(~np.isnan(points[:, 0])) for points in surface)
    quota = max(1, _MOST_OBJECT_POINTS // max(1, len(objects)))
    return [*(seen[:quota] for seen in objects), ground]
