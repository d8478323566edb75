"""A take cropped, scaled and retimed to what the Wan models make: 81 frames of about 832x480."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.events import Frame, Passes
from pipelines.export.order import passes_of
from pipelines.export.pieces import STILL, continued, decoded, ground_flow, lay, pieces_of, rewound, shaded, shadow_flow
from pipelines.perception.masks import size_of
from pipelines.scene import Framing
from pipelines.scene.track_files.array_formats import WAN_FRAMES

_PATCH = 16  # pixels
_MOST_PATCHES = (832 // _PATCH) * (480 // _PATCH)
_PINS = (6, 4)  # background points along the long and the short side


@dataclass(frozen=True)
class Moment:
    """One frame of the retimed clip. The fields are those of `Passes`."""

    pixels: Pixels
    ids: Pixels
    depth: Floats
    flow: Floats
    surface: list[Floats]
    """Each object's points, and last some of the background's."""


def wan_framing(size: tuple[int, int]) -> Framing:
    """The middle of a picture of this size, in whole patches, as near its own shape as they allow."""
    aspect = max(size) / min(size)
    short = max(1, round(math.sqrt(_MOST_PATCHES / aspect)))
    long = min(round(short * aspect), _MOST_PATCHES // short)
    width, height = (_PATCH * side for side in ((long, short) if size[0] >= size[1] else (short, long)))
    scale = max(width / size[0], height / size[1])
    left, top = max(0.0, size[0] - width / scale) / 2, max(0.0, size[1] - height / scale) / 2
    return Framing((left, top, size[0] - left, size[1] - top), (width, height))


def moments(frames: Iterable[Frame], count: int) -> Iterator[Moment]:
    """`WAN_FRAMES` moments, evenly from the first of the `count` frames to the last."""
    step = Fraction(count - 1, WAN_FRAMES - 1)
    made, before = 0, None
    for index, frame in enumerate(frames):
        if before is None:
            framing = wan_framing(size_of(frame.pixels))
            pins = _pins(framing.size)
        now = _framed(passes_of(frame), framing)
        flow, pins_before = ground_flow(now), pins
        if flow is not None:
            pins = pins + _at(flow, pins + _at(flow, pins))
        while made < WAN_FRAMES and (back := float(index - made * step)) >= 0:
            if back and before is not None:
                pixels, ids, depth, motion = _between(before, now, flow, back)
                surface = [_mixed(before.surface[name], points, back) for name, points in now.surface.items()]
            else:
                pixels, ids, depth, motion = framing.apply(frame.pixels), now.ids, now.depth, now.flow
                surface = list(now.surface.values())
            ground = _mixed(pins_before, pins, back)
            ground[_at(ids, ground) > 0] = np.nan
            seen = [_within(points, framing.size) for points in (*surface, ground)]
            yield Moment(pixels, ids, depth, motion * float(step), seen)
            made += 1
        before = now


def _framed(passes: Passes, framing: Framing) -> Passes:
    left, top, *_ = framing.box
    width, height = framing.size
    rows, columns = (
        (start + (np.arange(n) + 0.5) / framing.scale).astype(int) for start, n in [(top, height), (left, width)]
    )
    ids, depth, flow = (
        picture.take(rows, axis=0).take(columns, axis=1) for picture in (passes.ids, passes.depth, passes.flow)
    )
    return Passes(
        background=framing.apply(passes.background),
        shadows=framing.apply(passes.shadows),
        objects=framing.apply(passes.objects),
        ids=ids.astype(np.uint8),
        depth=depth.astype(np.float32),
        flow=(flow * framing.scale).astype(np.float32),
        surface={name: framing.to_result(points) for name, points in passes.surface.items()},
    )


def _between(before: Passes, now: Passes, ground: Floats | None, back: float) -> tuple[Pixels, Pixels, Floats, Floats]:
    """Pixels, ids, depth and flow this share of a frame before `now`. Repeating or dropping frames would judder."""
    shadows = now.shadows.copy()
    if moved := shadow_flow(shadows, before.shadows):
        place, drift = moved[0].index, moved[1]
        later, earlier = rewound(shadows[place], drift, back), rewound(before.shadows[place], drift, back - 1)
        shadows[place] = cv2.addWeighted(later, 1 - back, earlier, back, 0)
    background, flow = now.background, np.zeros_like(now.flow)
    if ground is not None:
        background, flow = rewound(background, ground, back), ground.copy()
    pixels, ids = shaded(background, shadows), np.zeros_like(now.ids)
    depth = np.where(now.ids > 0, before.depth, now.depth)
    depth = continued(depth, (now.ids == 0) | (before.ids == 0))
    for piece in pieces_of(now, before):
        place = piece.window.index
        paint = decoded(piece.picture, 1)
        surface = np.dstack([piece.flow, piece.depth, piece.body]).astype(np.float32)
        if piece.travel * back > STILL:
            paint, surface = rewound(paint, piece.flow, back), rewound(surface, piece.flow, back, blend=False)
        lay(paint, pixels[place], 1)
        body = surface[..., 3] > 0
        ids[place][body], flow[place][body], depth[place][body] = piece.id, surface[body, :2], surface[body, 2]
    return pixels, ids, depth, flow


def _pins(size: tuple[int, int]) -> Floats:
    """Without points on the background, the models let the camera drift."""
    counts = _PINS if size[0] >= size[1] else _PINS[::-1]
    across, down = ((np.arange(count) + 0.5) * side / count for count, side in zip(counts, size, strict=True))
    return np.dstack(np.meshgrid(across, down)).reshape(-1, 2)


def _at(picture: Floats | Pixels, points: Floats) -> Floats:
    x, y = np.clip(points, 0, np.subtract(size_of(picture), 1)).astype(int).T
    return picture[y, x].astype(np.float64)


def _mixed(before: Floats, now: Floats, back: float) -> Floats:
    """A point counts as seen only where both frames show it."""
    return now + (before - now) * back


def _within(points: Floats, size: tuple[int, int]) -> Floats:
    return np.where(((points >= 0) & (points < size)).all(axis=1, keepdims=True), points, np.nan)
