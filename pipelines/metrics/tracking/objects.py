"""From every trail that the linker made to the objects that a person would count."""

import numpy as np

from pipelines.arrays import Floats

_SPECK = 0.02
"""Of the largest object's area."""


def whole_objects(trails: list[Floats], views: Floats) -> list[Floats]:
    """Join trails that never come apart, and drop those that are brief, tiny or going nowhere.

    A trail is (sightings, 5) rows of frame, x, y, area and blob. `views` are the camera's, (frames, 3, 3).
    """
    groups: list[list[Floats]] = []
    for trail in sorted(trails, key=lambda trail: -trail[:, 3].sum()):
        # Scraps of one object need not touch, but neither do they keep their size.
        reach = 0 if _keeps_its_size(trail) else 1.2
        bonds = [_bond(trail, group, reach=reach) for group in groups]
        if bonds and max(bonds) >= 0.9:
            groups[int(np.argmax(bonds))].append(trail)
        else:
            groups.append([trail])
    fewest = min(len(views), int(np.clip(len(views) / 10, 3, 8)))
    objects: list[Floats] = []
    kept: list[Floats] = []
    for group in groups:
        trail = _joined(group)
        if len(trail) >= fewest and _moves(trail, views) and not _is_offshoot(trail, group[0], kept):
            objects.append(trail)
            kept += group
    largest = max((radius_of(trail) for trail in objects), default=0) ** 2
    objects = [trail for trail in objects if radius_of(trail) ** 2 >= largest * _least_share(trail)]
    return sorted(objects, key=lambda trail: tuple(trail[0, :3]))


def best_of_both(outlined: list[Floats], coloured: list[Floats], views: Floats) -> list[Floats]:
    """The objects found by colour, and those found by outline that these leave unexplained.

    Colours that travel far side by side, or within a steady outline, are parts of an object that its outline shows.
    """
    coloured = whole_objects(coloured, views)
    steady = [trail for trail in outlined if is_steady(trail, len(views))]
    single: list[Floats] = []
    parts: list[Floats] = []
    for trail in coloured:
        around = (other for other in steady if radius_of(other) > 1.05 * radius_of(trail))
        inside = _goes_far(trail, 2 * radius_of(trail)) and any(
            _bond(trail, [other], reach=0.8) > 0.9 for other in around
        )
        (parts if inside or any(_travel_together(trail, other) for other in coloured) else single).append(trail)
    rest = [trail for trail in outlined if _bond(trail, single, reach=1.2) < 0.5 or _bond(trail, parts, reach=1) > 0.8]
    return sorted(single + rest, key=lambda trail: tuple(trail[0, :3]))


def is_steady(trail: Floats, frames: int) -> bool:
    """Whether it is seen in nearly all of these frames, and at one size."""
    return len(trail) > 0.9 * frames and _keeps_its_size(trail, within=0.05)


def _goes_far(trail: Floats, pixels: float) -> bool:
    return bool(np.ptp(trail[:, 1:3], axis=0).max() > pixels)


def _travel_together(trail: Floats, other: Floats) -> bool:
    far = any(_goes_far(each, 2 * (radius_of(trail) + radius_of(other))) for each in (trail, other))
    return other is not trail and far and _bond(trail, [other], reach=1.4) > 0.95


def radius_of(trail: Floats) -> float:
    return float(np.sqrt(np.median(trail[:, 3]) / np.pi))


def _keeps_its_size(trail: Floats, *, within: float = 0.12) -> bool:
    return bool(np.quantile(np.abs(np.log(trail[:, 3] / np.median(trail[:, 3]))), 0.75) < within)


def _least_share(trail: Floats) -> float:
    """Of the largest object's area, that this one must have. Noise comes and goes, so more is asked of what does."""
    constancy = len(trail) / float(trail[-1, 0] - trail[0, 0] + 1)
    return float(np.interp(constancy, (0.5, 1), (0.25, _SPECK)))


def _is_offshoot(joined: Floats, trail: Floats, objects: list[Floats]) -> bool:
    """A wing or a scrap of shadow is always beside some object that is much larger or lasts much longer."""
    greater = [other for other in objects if other[:, 3].sum() > 3 * joined[:, 3].sum()]
    return _bond(trail, greater, reach=1.7 if _keeps_its_size(trail) else 2.2) >= 0.8


def _bond(trail: Floats, group: list[Floats], *, reach: float) -> float:
    """Of the frames that show both the trail and the group, the share in which they touch."""
    both, touching = np.zeros((2, len(trail)), bool)
    for member in group:
        rows = member[np.minimum(np.searchsorted(member[:, 0], trail[:, 0]), len(member) - 1)]
        together = rows[:, 0] == trail[:, 0]
        radii = np.sqrt(rows[:, 3] / np.pi) + np.sqrt(trail[:, 3] / np.pi)
        near = np.linalg.norm(rows[:, 1:3] - trail[:, 1:3], axis=1) < reach * radii
        both |= together
        touching |= together & (near | (rows[:, 4] == trail[:, 4]))
    return float(touching.sum() / max(both.sum(), 1))


def _joined(group: list[Floats]) -> Floats:
    """One trail, which belongs to no blob."""
    rows = np.concatenate(group)
    frames, which = np.unique(rows[:, 0], return_inverse=True)
    area = np.bincount(which, rows[:, 3])
    return np.column_stack(
        [
            frames,
            *(np.bincount(which, rows[:, n] * rows[:, 3]) / area for n in (1, 2)),
            area,
            np.full(len(area), np.nan),
        ]
    )


def _moves(trail: Floats, views: Floats) -> bool:
    """Against the backdrop. What stays put is a flaw in the plate, or a light that flickers."""
    places = np.column_stack([trail[:, 1:3], np.ones(len(trail))])
    steady = np.linalg.solve(views[trail[:, 0].astype(int)], places[..., None])[:, :2, 0]
    return bool(np.ptp(steady, axis=0).max() > max(3, 0.5 * radius_of(trail)))
