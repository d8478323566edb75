"""Computes a clean plate: widen the masks, relight the shadows, fill what is left."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.perception.background.fill import fill
from pipelines.perception.background.fringe import bodies_of
from pipelines.perception.background.old_shadow import REACH, Ground, dark_neighbours, shadow_gain, shadow_zone
from pipelines.perception.background.plate import Hole
from pipelines.perception.background.shade import measure, shade_of
from pipelines.perception.masked import grey_of
from pipelines.perception.masks import distance_to, grown, resized, scaled, size_of
from pipelines.perception.region import Region
from pipelines.window import Window

_SHADOW_SCALE = 100
"""Shadows are sought in a copy where the object is at most this many pixels in size."""
_SPILL = 0.15
"""Of the object's size: what is filled can pass the shadow's zone by less than this."""
_MOST_GAIN = 1.45
"""A shadow that needs more has lost its texture, or has an edge too sharp to undo, and is filled instead."""


def erase(
    photo: Pixels, holes: Sequence[Hole], avoid: Mask, pitch_degrees: float
) -> tuple[Pixels, Ints, Pixels, Floats]:
    """The plate's pixels, their owners, their shade, and each hole's shadow as (x, y, darkness), all 0 for none."""
    bodies, gap, visible = bodies_of(photo, holes, avoid)
    casting = {index: body for index, body in bodies.items() if holes[index].shadow}
    neighbours, bare = np.zeros_like(avoid), visible & ~gap
    for body in casting.values():
        surroundings, ground = _ground(photo, body, bare, pitch_degrees)
        if (dark := dark_neighbours(ground)).any():
            neighbours[surroundings.index] |= _share(dark, surroundings.size) > 0.5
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
        surroundings, gain = gains.get(index, (body.window, None))
        window, claim = surroundings.index, body.over(surroundings)
        if gain is not None:
            strength = grey_of(gain)
            deep = _beyond_relighting(strength, claim)
            gap[window] |= deep
            relit[window] = np.maximum(relit[window], np.rint(photo[window] * gain).clip(0, 255))
            claim |= deep | (strength > 1)
            shaded[window] |= deep | (strength > 1)
            shadows[index] = measure(np.where(visible[window], strength, 1), surroundings)
        distance = np.where(claim, distance_to(holes[index].region.over(surroundings)), np.inf)
        owner[window][distance < nearest[window]] = index
        nearest[window] = np.minimum(nearest[window], distance)

    gap &= ~avoid
    pixels = fill(relit, gap, avoid=ignored, pitch_degrees=pitch_degrees)
    owner[avoid | (~gap & (cv2.inRange(cv2.absdiff(pixels, photo), (0, 0, 0), (0, 0, 0)) > 0))] = -1
    return pixels, owner, shade_of(photo, pixels, shaded, visible), shadows


def _shadow_gains(
    photo: Pixels, bodies: dict[int, Region], visible: Mask, pitch_degrees: float
) -> dict[int, tuple[Window, Floats]]:
    """For each body, a window of the photo and the factors that undo its shadow there."""
    found = {}
    lit = visible.copy()
    for index, body in bodies.items():
        window, ground = _ground(photo, body, visible, pitch_degrees)
        zone = shadow_zone(ground)
        lit[window.index] &= _share(zone, window.size) < 0.5
        found[index] = window, zone

    # Only now is it known which ground lies in no neighbour's shadow either.
    gains = {}
    for index, (window, zone) in found.items():
        _, ground = _ground(photo, bodies[index], visible, pitch_degrees)
        gain = shadow_gain(ground, zone, _share(~lit[window.index], size_of(zone)) == 0)
        part = Window.around(zone | ground.body).grown(_SPILL * ground.size, within=zone)
        gains[index] = _enlarged(gain, part, window)
    return gains


def _enlarged(gain: Floats, part: Window, window: Window) -> tuple[Window, Floats]:
    """A part of the gain over a whole window, in the photo's own pixels."""
    scale = np.divide(window.size, size_of(gain))
    place = Window.covering(np.minimum(part.box * np.tile(scale, 2), np.tile(window.size, 2)))
    warp = np.column_stack([np.diag(1 / scale), (place.box[:2] + 0.5) / scale - 0.5])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    more = cv2.warpAffine(gain - 1, warp, place.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return place.within(Window(-window.left, -window.top)), 1 + more.clip(0)


def _ground(photo: Pixels, body: Region, visible: Mask, pitch_degrees: float) -> tuple[Window, Ground]:
    window = body.window.grown(REACH * body.size, within=photo)
    small = scaled(window.size, min(_SHADOW_SCALE / body.size, 1))
    colour = resized(photo[window.index].astype(np.float32), small) / np.float32(255)
    hidden = _share(~visible[window.index], small) > 0
    return window, Ground(colour, _share(body.over(window), small) > 0, ~hidden, pitch_degrees)


def _beyond_relighting(gain: Floats, body: Mask) -> Mask:
    """The dark core of a shadow, and the seam under the object, where it changes too fast to be measured."""
    size = np.sqrt(np.count_nonzero(body))
    seam = (gain > np.sqrt(_MOST_GAIN)) & grown(body, 0.025 * size)
    return grown((gain > _MOST_GAIN) | seam, 1 + 0.03 * size)


def _share(mask: Mask, size: tuple[int, int]) -> Floats:
    return resized(mask.astype(np.float32), size)
