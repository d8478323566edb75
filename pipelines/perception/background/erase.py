"""Computes a clean plate: widen the masks, relight the shadows, fill what is left."""

from collections.abc import Sequence

import numpy as np

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.perception.background.fill import fill
from pipelines.perception.background.fringe import with_fringe
from pipelines.perception.background.old_shadow import REACH, Ground, dark_neighbours, shadow_gain, shadow_zone
from pipelines.perception.background.plate import Hole
from pipelines.perception.background.shade import measure, shade_of
from pipelines.perception.masks import distance_to, grown, resized, scaled, size_of
from pipelines.window import Window

_SHADOW_SCALE = 100
"""Shadows are sought in a copy where the object is at most this many pixels in size."""
_MOST_GAIN = 1.45
"""A shadow that needs more has lost its texture, or has an edge too sharp to undo, and is filled instead."""


def erase(
    photo: Pixels, holes: Sequence[Hole], avoid: Mask, pitch_degrees: float
) -> tuple[Pixels, Ints, Pixels, Floats]:
    """The plate's pixels, their owners, their shade, and each hole's shadow as (x, y, darkness), all 0 for none."""
    visible = ~avoid
    for hole in holes:
        visible &= ~hole.mask
    bodies = {index: with_fringe(photo, hole.mask, visible) for index, hole in enumerate(holes) if hole.mask.any()}
    gap = np.zeros_like(avoid)
    for body in bodies.values():
        gap |= body
    casting = {index: body for index, body in bodies.items() if holes[index].shadow}
    neighbours = np.zeros_like(avoid)
    for body in casting.values():
        surroundings, ground = _ground(photo, body, visible & ~gap, pitch_degrees)
        neighbours[surroundings.index] |= _share(dark_neighbours(ground), surroundings.size) > 0.5
    avoid = avoid | (neighbours & ~gap)
    visible &= ~avoid
    # The pixels along the edge of a thing that stays are tinged with its colour.
    ignored = grown(avoid, 3)
    gains = _shadow_gains(photo, casting, ~(gap | ignored), pitch_degrees)

    relit = photo.copy()
    owner = np.full(avoid.shape, -1, np.int16)
    nearest = np.full(avoid.shape, np.inf, np.float32)
    shadows = np.zeros((len(holes), 3))
    shaded = np.zeros_like(avoid)
    for index, body in bodies.items():
        claim = body.copy()
        if index in gains:
            surroundings, gain = gains[index]
            window = surroundings.index
            strength = gain.mean(2)
            deep = _beyond_relighting(strength, body[window])
            gap[window] |= deep
            relit[window] = np.maximum(relit[window], np.rint(photo[window] * gain).clip(0, 255))
            claim[window] |= deep | (strength > 1)
            shaded[window] |= deep | (strength > 1)
            shadows[index] = measure(np.where(visible[window], strength, 1), surroundings)
        window = Window.around(claim).index
        distance = np.where(claim[window], distance_to(holes[index].mask[window]), np.inf)
        owner[window][distance < nearest[window]] = index
        nearest[window] = np.minimum(nearest[window], distance)

    gap &= ~avoid
    pixels = fill(relit, gap, avoid=ignored, pitch_degrees=pitch_degrees)
    owner[avoid | ~(gap | (pixels != photo).any(2))] = -1
    return pixels, owner, shade_of(photo, pixels, shaded, visible), shadows


def _shadow_gains(
    photo: Pixels, bodies: dict[int, Mask], visible: Mask, pitch_degrees: float
) -> dict[int, tuple[Window, Floats]]:
    """For each body, a window of the photo and the factors that undo its shadow there."""
    found = {}
    lit = visible.copy()
    for index, body in bodies.items():
        window, ground = _ground(photo, body, visible, pitch_degrees)
        zone = shadow_zone(ground)
        lit[window.index] &= _share(zone, window.size) < 0.5
        found[index] = window, ground, zone

    # Only now is it known which ground lies in no neighbour's shadow either.
    gains = {}
    for index, (window, ground, zone) in found.items():
        gain = shadow_gain(ground, zone, _share(~lit[window.index], size_of(zone)) == 0)
        gains[index] = window, 1 + resized(gain - 1, window.size).clip(0)
    return gains


def _ground(photo: Pixels, body: Mask, visible: Mask, pitch_degrees: float) -> tuple[Window, Ground]:
    size = np.sqrt(np.count_nonzero(body))
    window = Window.around(body).grown(REACH * size, within=photo)
    small = scaled(window.size, min(_SHADOW_SCALE / size, 1))
    colour = resized(photo[window.index].astype(np.float32), small) / 255
    hidden = _share(~visible[window.index], small) > 0
    return window, Ground(colour, _share(body[window.index], small) > 0, ~hidden, pitch_degrees)


def _beyond_relighting(gain: Floats, body: Mask) -> Mask:
    """The dark core of a shadow, and the seam under the object, where it changes too fast to be measured."""
    size = np.sqrt(np.count_nonzero(body))
    seam = (gain > np.sqrt(_MOST_GAIN)) & grown(body, 0.025 * size)
    return grown((gain > _MOST_GAIN) | seam, 1 + 0.03 * size)


def _share(mask: Mask, size: tuple[int, int]) -> Floats:
    return resized(mask.astype(np.float32), size)
