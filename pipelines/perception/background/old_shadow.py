"""Finds the shadow that a photographed object throws, by comparing the ground by its foot with the ground beyond."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import reconstruction

from pipelines.arrays import Floats, Mask
from pipelines.perception.background.fill_guide import features, guide
from pipelines.perception.background.straight_edges import hidden_edges
from pipelines.perception.masked import blurred, grey_of, spread
from pipelines.perception.masks import distance_to, grown, pieces
from pipelines.window import Window

# Lengths are shares of the object's size, the square root of its area. Brightness is in sRGB.
REACH = 2.5
"""No shadow is followed further than this."""
_CONTACT_REACH = 0.3
_PENUMBRA = 0.2
_CAST_BRIGHTNESS = 0.55
"""Beyond the contact shadow's reach, only what is this much darker than the ground counts as shadow."""
_LEAST_GRAIN = 0.015
"""In log brightness. Smoother ground does not show whether it goes on under something dark."""
_GRAIN_IN_SHADE = 0.35
"""Shade keeps more than this share of the ground's grain, unless it is black."""
_ONE_GROUND = 0.65
"""The spread of log brightness that one kind of ground stays within."""
_EDGE_PX = 80
"""Ground beyond the shadow, along which an edge that runs into it is traced."""
_ENOUGH_LIT = 0.15
"""With less of that ground lit, all of the surroundings are asked."""
_FAINTEST = 0.015
_BLACK = 0.02
"""Added to both sides of a ratio of brightness, so that noise in black does not count."""


@dataclass(frozen=True)
class Ground:
    """The surroundings of one object."""

    colour: Floats
    """(h, w, 3) sRGB from 0 to 1."""
    body: Mask
    visible: Mask
    """The pixels that belong to no object."""
    pitch_degrees: float

    def part(self, index: tuple[slice, slice]) -> "Ground":
        return Ground(self.colour[index].copy(), self.body[index], self.visible[index], self.pitch_degrees)

    @cached_property
    def size(self) -> float:
        """The object's size in pixels."""
        return float(np.sqrt(np.count_nonzero(self.body)))

    @cached_property
    def foot(self) -> Mask:
        """The part of the object that may touch the ground: its bottom from the side, all of it from above."""
        bounds = Window.around(self.body)
        foot = self.body.copy()
        foot[: bounds.top + int(0.7 * bounds.size[1] * (1 - abs(np.sin(np.radians(self.pitch_degrees)))))] = False
        return foot

    @cached_property
    def near(self) -> Mask:
        """Where a contact shadow may lie."""
        return grown(self.foot, _CONTACT_REACH * self.size)


def dark_neighbours(ground: Ground) -> Mask:
    """Dark things at the object's foot. Unlike a shadow, they hide the ground's grain or cross many things."""
    if not (dark := _dark_at_foot(ground)).any():
        return dark
    brightness = grey_of(ground.colour) + _BLACK
    level = np.log(brightness)
    grain = np.abs(level - cv2.medianBlur(level, 5))
    labels, areas = pieces(dark)
    things = dark & _crosses_many_things(ground, dark)
    for label in np.flatnonzero(areas > 0.02 * ground.size**2):
        piece = labels == label
        inside = ~grown(~piece, 2) & (brightness > 3 * _BLACK)
        around = grown(piece, 0.15 * ground.size) & ~grown(piece | ~ground.visible, 0.04 * ground.size)
        if inside.any() and around.any():
            usual = np.median(grain[around])
            things |= piece & (usual > _LEAST_GRAIN) & (np.median(grain[inside]) < _GRAIN_IN_SHADE * usual)
    return grown(things, 0.04 * ground.size)


def _crosses_many_things(ground: Ground, dark: Mask) -> bool:
    """A long shadow lies on one ground, which is about equally bright all round it."""
    around = grown(dark, 0.25 * ground.size) & ~grown(dark, 0.08 * ground.size) & ground.visible
    if np.count_nonzero(dark & ~ground.near) < 0.05 * ground.size**2 or not around.any():
        return False
    level = np.log(blurred(ground.colour, ground.visible, max(0.05 * ground.size, 0.7))[around].mean(1) + _BLACK)
    return bool(np.ptp(np.percentile(level, [15, 85])) > _ONE_GROUND)


def shadow_zone(ground: Ground) -> Mask:
    """Where the object's shadow may lie: close to its foot, and along a dark cast shadow if it has one."""
    return ground.near | grown(_cast_shadow(ground), _PENUMBRA * ground.size)


def shadow_gain(ground: Ground, zone: Mask, lit: Mask) -> Floats:
    """(h, w, 3) factors that undo the shadow in `zone`, judged by the `lit` pixels. Exactly 1 where there is none."""
    gain = np.ones_like(ground.colour)
    if (zone & ground.visible).any() and lit.any():
        part = Window.around(zone | ground.body).grown(0.2 * ground.size + _EDGE_PX, within=zone).index
        part = part if lit[part].mean() > _ENOUGH_LIT else np.s_[:, :]
        gain[part] = _gain(ground.part(part), zone[part], lit[part].copy())
    return gain


def _gain(ground: Ground, zone: Mask, lit: Mask) -> Floats:
    levelness = float(np.cos(np.radians(ground.pitch_degrees)) ** 2)
    doubtful = ~lit & grown(zone | ground.body, 0.2 * ground.size)
    edges = hidden_edges(ground.colour, lit, doubtful)
    unshaded = guide(features(ground.colour, lit), lit, doubtful, edges, levelness)[..., :3]
    # Where the guess misplaces an edge by a pixel or two, its dark side must not pass for shadow.
    unshaded = np.asarray(cv2.erode(np.ascontiguousarray(unshaded), np.ones((3, 3), np.uint8)), np.float32)
    gain = np.ones_like(unshaded)
    part = Window.around(zone | ground.body).grown(0.2 * ground.size + 4, within=zone).index  # the widest blur's reach
    gain[part] = _undoing(ground.part(part), zone[part], unshaded[part])
    return gain


def _undoing(ground: Ground, zone: Mask, unshaded: Floats) -> Floats:
    seen = zone & ground.visible
    loss = _loss(ground, unshaded, seen)
    # Shade darkens all three colours; a change in only one or two is the ground's own.
    grey = np.minimum(grey_of(loss), 1.3 * np.minimum.reduce(cv2.split(loss))).clip(0)
    depth = seen * np.minimum(grey, _deepest(ground, zone))

    # A shadow starts at the foot and fades from there; whatever darkens again further out is the ground's own.
    contact = grown(ground.foot, max(0.04 * ground.size, 1.5))
    attached = reconstruction(depth * contact, depth)
    share = (attached / grey.clip(1e-6)) * (attached / _FAINTEST - 1).clip(0, 1)
    # Shade has a tint, but a strong one comes from a wrong guess at the ground's colour.
    gain = np.exp(share[..., None] * loss.clip(0, 1.3 * grey[..., None])).astype(np.float32)
    return spread(gain, ~(zone & ~ground.visible))


def _deepest(ground: Ground, zone: Mask) -> Floats:
    """The most that a shadow can take off log brightness: it falls to nothing at the edge of its zone."""
    inside = (distance_to(~zone) / (_CONTACT_REACH * ground.size)).clip(0, 2)
    return 0.2 * inside + 2 * inside**4


def _loss(ground: Ground, unshaded: Floats, seen: Mask) -> Floats:
    """What each colour's logarithm lacks of the unshaded ground's, without the grain."""

    def over(pixels: Mask, blur: float) -> Floats:
        sigma = max(blur * ground.size, 0.7)
        return np.log((blurred(unshaded, pixels, sigma) + _BLACK) / (blurred(ground.colour, pixels, sigma) + _BLACK))

    # Shadows soften away from the foot, so the blur widens there, but it must not carry a hard core past its edge.
    fine, broad = over(seen, 0.015), over(seen, 0.05)
    core = grown((grey_of(np.minimum(fine, broad)) > -np.log(_CAST_BRIGHTNESS)) & seen, 0.03 * ground.size + 1)
    broad = np.where(core[..., None], broad, over(seen & ~core, 0.05))
    away = (distance_to(ground.foot) / (0.2 * ground.size)).clip(0, 1)[..., None]
    return fine + away * (broad - fine)


def _cast_shadow(ground: Ground) -> Mask:
    """The dark area at the foot, if it runs off to one side only."""
    cast = _dark_at_foot(ground)
    offsets = np.argwhere(cast & ~ground.near) - ndimage.center_of_mass(ground.foot)
    if not len(offsets):
        return cast
    agreement = np.linalg.norm((offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1)).mean(0))
    return cast if agreement > 0.75 else np.zeros_like(cast)


def _dark_at_foot(ground: Ground) -> Mask:
    """What has the colour of shade, starts at the foot and has lit ground on both flanks."""
    near = ground.near & ground.visible
    if not near.any():
        return near
    colour = blurred(ground.colour, ground.visible, max(0.025 * ground.size, 0.7))
    brightness = grey_of(colour) + _BLACK
    usual = np.percentile(brightness[near], 65)
    foot = grown(ground.foot, 0.05 * ground.size + 1) & ground.visible
    if not (brightness[foot] < _CAST_BRIGHTNESS * usual).any():
        return np.zeros_like(near)
    walled = np.where(ground.visible, brightness, usual)
    span = 2 * int(0.5 * ground.size) + 1
    flanks = np.maximum(*(cv2.morphologyEx(walled, cv2.MORPH_CLOSE, np.ones(line)) for line in ((span, 1), (1, span))))
    dark = ground.visible & (brightness < _CAST_BRIGHTNESS * np.minimum(flanks, usual))
    # Shade is duller or bluer than the lit ground; what is warmer is another material.
    warmth = np.maximum(colour[..., 0], colour[..., 1]) - colour[..., 2]
    dark &= warmth < max(float(np.median(warmth[near & (brightness >= usual)])), 0) + 0.05
    dark = ndimage.binary_opening(dark, iterations=max(round(0.03 * ground.size), 1))
    return np.asarray(ndimage.binary_propagation(dark & foot, mask=dark))
