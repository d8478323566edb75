"""Motion blur as a camera makes it: light averaged while the shutter is open, which closes at the frame's time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pipelines.arrays import Floats, Pixels
from pipelines.colour import GAMMA
from pipelines.events import Frame, Passes
from pipelines.export.order import passes_of
from pipelines.export.pieces import (
    STILL,
    decoded,
    encoded,
    ground_flow,
    lay,
    longest,
    pieces_of,
    rewound,
    shaded,
    shadow_flow,
)

_OUTRIGHT = 6  # moments


def blurred(frames: Iterable[Frame], *, shutter: float) -> Iterator[Frame]:
    before = None
    for frame in frames:
        passes = passes_of(frame)
        yield replace(frame, pixels=_exposure(passes, before, shutter)) if before and passes.flow.any() else frame
        before = passes


def _exposure(passes: Passes, before: Passes, shutter: float) -> Pixels:
    """Each object is smeared alone, so it spills over what is behind it and lets that show through."""
    flow, shadows = ground_flow(passes), passes.shadows.copy()
    if flow is None and (moved := shadow_flow(shadows, before.shadows)):
        place, drift = moved[0].index, moved[1]
        shadows[place] = encoded(_smeared(decoded(shadows[place], 1), drift, max(longest(drift), 1), shutter), 1)
    canvas = shaded(passes.background, shadows)
    if flow is not None and (travel := longest(flow)) * shutter > STILL:
        canvas = encoded(_smeared(decoded(canvas, GAMMA), flow, travel, shutter), GAMMA)
    for piece in pieces_of(passes, before):
        if piece.travel * shutter > STILL:
            paint = _smeared(decoded(piece.picture, GAMMA), piece.flow, piece.travel, shutter)
            lay(paint, canvas[piece.window.index], GAMMA)
        else:
            lay(decoded(piece.picture, 1), canvas[piece.window.index], 1)
    return canvas


def _smeared(light: Floats, flow: Floats, travel: float, shutter: float) -> Floats:
    """The average of moments about a pixel apart.

    Each round of the loop doubles their number for the price of one. That would bend a turning body's path if it
    reached far, so it only fills the gaps between a few moments that are gathered outright.
    """
    gap = shutter / _OUTRIGHT
    for halvings in range(math.ceil(math.log2(travel * gap)), 0, -1):
        light = (light + rewound(light, flow, gap / 2**halvings)) / 2
    return sum((rewound(light, flow, n * gap) for n in range(1, _OUTRIGHT)), light) / _OUTRIGHT
