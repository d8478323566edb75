"""Numbered proposals: SAM's masks sorted into things, their parts, and surfaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.masks import distance_to, overlap, resized, scaled, size_of, without_islands
from pipelines.planner.plan import Proposal
from pipelines.planner.regions import Rectangle
from pipelines.planner.salience import is_surface, oddness, salience
from pipelines.planner.sweep import sweep
from pipelines.window import Window

SIDE = 320
"""Pixels along the long side of the masks."""
_MOST_THINGS, _MOST_PARTS, _MOST_SURFACES = 6, 3, 5
_SURE = 0.55
_CLEAR_SURFACE = 0.7
_SMALLEST = 0.003  # of the picture
_PART_SHARES = (0.08, 0.88)  # of the thing


@dataclass
class Shape:
    """A proposal before it has its number."""

    mask: Mask
    salience: float = 1
    given: str | None = None
    parts: list["Shape"] = field(default_factory=list)


def mask_size(picture: Pixels) -> tuple[int, int]:
    return scaled(size_of(picture), SIDE / max(size_of(picture)))


def find(picture: Pixels, given: Sequence[Shape] = ()) -> tuple[list[Shape], list[Shape]]:
    """The things in an (h, w, 3) picture, after those that are `given`, and its surfaces."""
    size = mask_size(picture)
    odd = oddness(picture, size)
    candidates: list[Shape] = []
    surfaces: list[Shape] = []
    for whole, confidence in _masks(sweep(picture), size):
        if is_surface(whole):
            if confidence > 0.4 and whole.mean() > 0.04:
                surfaces.append(Shape(whole, confidence))
            continue
        mask = without_islands(whole, area=np.inf)
        if confidence > _SURE and mask.mean() > _SMALLEST and mask.sum() > 0.7 * whole.sum():
            candidates.append(Shape(mask, confidence * salience(mask, odd)))
    # Any box that is drawn on a floor gives a patch of it.
    clear = [surface.mask for surface in surfaces if surface.salience > _CLEAR_SURFACE]
    candidates = [each for each in candidates if all(_within(each.mask, mask) < 0.8 for mask in clear)]
    free = [each for each in candidates if all(_within(each.mask, known.mask) < 0.5 for known in given)]
    things = _wholes([each for each in free if all(overlap(each.mask, known.mask) < 0.5 for known in given)])
    things = [*given, *sorted(things, key=lambda thing: -thing.salience)[:_MOST_THINGS]]
    for thing in things:
        thing.parts = thing.parts or _parts(thing.mask, candidates)
    return things, _apart(surfaces, most=_MOST_SURFACES)


def with_parts(picture: Pixels, thing: Shape) -> Shape:
    """A thing that is already picked out, with what SAM finds in it unless it has parts."""
    if not thing.parts:
        found = _masks(sweep(picture, thing.mask), size_of(thing.mask))
        thing.parts = _parts(thing.mask, [Shape(mask, sure) for mask, sure in found if sure > _SURE])
    return thing


def numbered(things: Sequence[Shape], surfaces: Sequence[Shape], frame: Rectangle, first: int) -> tuple[Proposal, ...]:
    """In the pixels of `frame`, which the masks cover."""
    proposals: list[Proposal] = []

    def add(shape: Shape, kind: str, parent: int | None = None) -> int:
        def placed(points: Floats) -> list[list[float]]:
            scale = np.subtract(frame[2:], frame[:2]) / size_of(shape.mask)
            return np.round(np.reshape(points, (-1, 2)) * scale + frame[:2], 1).tolist()

        depth = distance_to(np.pad(~shape.mask, 1, constant_values=True))
        rings, _ = cv2.findContours(shape.mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        rings = [ring for ring in rings if cv2.contourArea(ring) > 12] or rings
        values = {
            "number": first + len(proposals),
            "kind": kind,
            "parent": parent,
            "box": np.ravel(placed(Window.around(shape.mask).box)).tolist(),
            "point": placed(np.flip(np.unravel_index(depth.argmax(), depth.shape)) - 0.5)[0],
            "share": round(float(shape.mask.mean()), 4),
            "salience": round(min(shape.salience, 1), 3),
            "outline": [placed(cv2.approxPolyDP(ring, 0.8, closed=True) + 0.5) for ring in rings],
            "given": shape.given,
        }
        proposals.append(Proposal.model_validate(values))
        return proposals[-1].number

    for thing in things:
        number = add(thing, "thing")
        for part in thing.parts:
            add(part, "part", number)
    for surface in surfaces:
        add(surface, "surface")
    return tuple(proposals)


def _masks(swept: list[tuple[Floats, float]], size: tuple[int, int]) -> Iterator[tuple[Mask, float]]:
    for logits, confidence in swept:
        if (mask := resized(logits, size) > 0).any():
            yield mask, confidence


def _wholes(candidates: list[Shape]) -> list[Shape]:
    """Those that are no part of another. A doubtful whole gives way to a much clearer thing inside it."""
    kept: list[Shape] = []
    for each in sorted(candidates, key=lambda shape: -shape.mask.sum()):
        inside = [other for other in candidates if other is not each and _within(other.mask, each.mask) > 0.85]
        if all(_within(each.mask, other.mask) < 0.5 for other in kept) and all(
            each.salience > 0.6 * other.salience for other in inside
        ):
            kept.append(Shape(each.mask, max(other.salience for other in [each, *inside])))
    return kept


def _parts(whole: Mask, candidates: Sequence[Shape]) -> list[Shape]:
    least, most = _PART_SHARES
    inside = [
        Shape(each.mask & whole, each.salience)
        for each in candidates
        if _within(each.mask, whole) > 0.85 and least < each.mask.sum() / whole.sum() < most
    ]
    return _apart(inside, most=_MOST_PARTS)


def _apart(shapes: list[Shape], *, most: int) -> list[Shape]:
    """The clearest and largest that do not overlap much."""
    kept: list[Shape] = []
    for each in sorted(shapes, key=lambda shape: -shape.salience * shape.mask.mean() ** 0.1):
        if all(max(_within(each.mask, other.mask), _within(other.mask, each.mask)) < 0.5 for other in kept):
            kept.append(each)
    return kept[:most]


def _within(mask: Mask, other: Mask) -> float:
    """The share of the mask that lies in the other."""
    return int(np.count_nonzero(mask & other)) / max(int(np.count_nonzero(mask)), 1)
