"""A frame taken apart into things that each move their own way, so that they can be put back a little in time."""

from dataclasses import dataclass
from typing import Any, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.events import Passes
from pipelines.perception.masked import spread
from pipelines.perception.masks import size_of
from pipelines.window import Window

STILL = 0.25
"""Pixels of travel that do not show."""

_Picture = TypeVar("_Picture", bound=NDArray[Any])
_GROUND_STEP = 8  # pixels between samples of the background's flow
_WIDEST_SMOOTHING = 12  # pixels each way
_FAINT = 1  # of 255
_SHADOW_MARGIN = 8  # pixels
_SHADOW_GRID = (128, 128)


@dataclass(frozen=True)
class Piece:
    """One object, in a window that holds it and the way that it came."""

    id: int
    window: Window
    picture: Pixels
    """(h, w, 4) with straight alpha, continued behind nearer objects."""
    body: Mask
    flow: Floats
    """(h, w, 2), continued beyond its outline, as `depth` is."""
    depth: Floats
    travel: float
    """Pixels that its fastest point has moved since the frame before."""


def pieces_of(passes: Passes, before: Passes) -> list[Piece]:
    """From far to near. First come any parts that are tucked behind an object that is, on the whole, farther."""
    ids, whole = passes.ids, Window.around((passes.objects[..., 3] > 0) | (passes.ids > 0))
    if not ids.any():
        return []
    owners = np.zeros_like(ids)
    owners[whole.index] = continued(ids[whole.index], ids[whole.index] > 0)
    owners[(passes.objects[..., 3] == 0) & (ids == 0)] = 0
    boxes = {number: box for number, box in enumerate(ndimage.find_objects(owners), 1) if box}
    depths = {number: passes.depth[box][ids[box] == number].mean() for number, box in boxes.items()}
    order = sorted(boxes, key=lambda number: -depths[number])
    tucked, pieces = [], []
    for place, number in enumerate(order):
        rows, columns = box = boxes[number]
        travel = longest(passes.flow[box][ids[box] == number])
        window = Window(columns.start, rows.start, columns.stop, rows.stop).grown(travel + 2, within=ids)
        ids_now = ids[window.index]
        body, nearer = ids_now == number, order[place + 1 :]
        flow, depth = (
            continued(values[window.index], body).astype(np.float32) for values in (passes.flow, passes.depth)
        )
        # At a grazing edge the flow jumps from pixel to pixel, which would tear the outline.
        flow = np.asarray(
            cv2.blur(flow, (2 * min(int(travel / 4), _WIDEST_SMOOTHING) + 1,) * 2, borderType=cv2.BORDER_REPLICATE),
            np.float32,
        )
        picture = passes.objects[window.index] * (owners[window.index] == number)[..., None]
        hidden, under = _covered(ids_now, nearer), _covered(ids_now, order[:place])
        if hidden.any() or under.any():  # What is hidden now was often in view a frame ago.
            then = _places(flow) + np.array([window.left, window.top], np.float32) - flow
            ids_then = _gather(before.ids, then, cv2.INTER_NEAREST)
            body_then = ids_then == number
            picture_then = _gather(before.objects, then, cv2.INTER_NEAREST) * body_then[..., None]
            if (under := under & body_then).any():
                tucked.append(Piece(number, window, picture_then * under[..., None], under, flow, depth, travel))
            picture[hidden], body[hidden] = picture_then[hidden], (body | body_then)[hidden]
            picture = continued(picture, ~(hidden & _covered(ids_then, nearer)))
        pieces.append(Piece(number, window, picture, body, flow, depth, travel))
    return tucked + pieces


def _covered(ids: Pixels, by: list[int]) -> Mask:
    """With the rim, where colours are mixed."""
    return cv2.dilate(np.isin(ids, by).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def shadow_flow(shadows: Pixels, before: Pixels) -> tuple[Window, Floats] | None:
    """Where the shadows have changed, and how they have moved there. No pass says so, hence it is estimated."""
    change = cv2.absdiff(shadows, before)[..., 1] > _FAINT
    if not change.any():
        return None
    window = Window.around(change).grown(_SHADOW_MARGIN, within=shadows)
    now, then = (
        cv2.resize(both[window.index][..., 1], _SHADOW_GRID, interpolation=cv2.INTER_AREA) for both in (shadows, before)
    )
    back = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(now, then, None)  # type: ignore[call-overload]
    return window, cv2.resize(-back * np.divide(window.size, _SHADOW_GRID, dtype=np.float32), window.size)


def ground_flow(passes: Passes) -> Floats | None:
    """(h, w, 2) how the background has moved, behind the objects too; None if it stands still."""
    step = np.s_[_GROUND_STEP // 2 :: _GROUND_STEP, _GROUND_STEP // 2 :: _GROUND_STEP]
    flow, bare = passes.flow[step], (passes.ids[step] == 0) & (passes.objects[step][..., 3] == 0)
    if not flow[bare].any():
        return None
    return np.asarray(cv2.resize(spread(flow.astype(np.float32), bare), size_of(passes.ids)), np.float32)


def longest(flow: Floats) -> float:
    return float(np.hypot(flow[..., 0], flow[..., 1]).max(initial=0))


def continued(picture: _Picture, known: Mask) -> _Picture:
    """Each pixel that is not `known` takes the value of the nearest that is."""
    if known.all() or not known.any():
        return picture
    unknown = (~known).astype(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    values: NDArray[Any] = picture[known]
    return cast("_Picture", values.take(np.asarray(nearest, np.int32) - 1, axis=0))


def rewound(picture: _Picture, flow: Floats, share: float, *, blend: bool = True) -> _Picture:
    """The picture as it was this share of a frame earlier: each pixel gathers what has since moved on from it."""
    here = _places(flow)
    there = here + np.float32(share) * flow
    for _ in range(2):  # The flow is known where things are now, so look it up there.
        there = here + np.float32(share) * _gather(flow, there, cv2.INTER_NEAREST)
    return _gather(picture, there, cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST)


def _places(picture: Floats) -> Floats:
    height, width = picture.shape[:2]
    places = np.empty((height, width, 2), np.float32)
    places[..., 0], places[..., 1] = np.arange(width), np.arange(height)[:, None]
    return places


def _gather(picture: _Picture, places: Floats, interpolation: int) -> _Picture:
    return cv2.remap(picture, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[return-value]


def shaded(background: Pixels, shadows: Pixels) -> Pixels:
    return np.asarray(cv2.multiply(background, shadows, scale=1 / 255), np.uint8)


def decoded(picture: Pixels, gamma: float) -> Floats:
    """Values from 0 to 1 to the power `gamma`. With alpha, the colours are multiplied by it."""
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    light = np.asarray(cv2.LUT(picture, levels ** np.float32(gamma)), np.float32)
    if picture.shape[2] == 4:
        alpha = levels[picture[..., 3]]
        light *= alpha[..., None]
        light[..., 3] = alpha
    return light


def encoded(light: Floats, gamma: float) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(cv2.pow(light, 1 / gamma), alpha=255), np.uint8)


def lay(paint: Floats, canvas: Pixels, gamma: float) -> None:
    """Put `decoded` paint over the canvas, in place."""
    canvas[:] = encoded(paint[..., :3] + (1 - paint[..., 3:]).clip(0) * decoded(canvas, gamma), gamma)
