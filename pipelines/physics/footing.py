"""What makes a body's first pose one that it can rest in.

In a photo, the far parts of a flat base are higher up than the near ones, so a lifted body curves away from the floor
where the real one stands on it. Each low patch of its underside therefore gets a *stilt*: it feels the floor from as
high as it is at rest. The solver shortens the stilts as the body tips over.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Ints, Mask
from pipelines.physics.lattice import stencil_weights
from pipelines.physics.model import Body
from pipelines.physics.tables import Anchor, Node, Patch, Piece, Solid, Weld

_SOLE_HEIGHTS = (0.05, 0.3)  # of its size: the usual limit, and the most that is taken to get a foot on both sides
_TAPER = 3.0  # in heights of the sole
_TILTING_ROUNDS = 4
_LEAST_STANCE = 0.22  # of its width, on each side of its centre


def give_footing(tables: dict[str, NDArray[Any]], body: Body, solids: slice, nodes: slice, tied: Floats) -> None:
    """Fill in a body's `Patch.stilt` and `Node.borne`. `tied` has the anchors of its links."""
    patches = np.flatnonzero(np.isin(tables["patches"][:, Patch.solid], np.arange(solids.start, solids.stop)))
    pieces = tables["patches"][patches, Patch.piece].astype(int)
    offsets, points = _lowest_points(tables, patches, pieces)
    heights = points[:, 1] - points[:, 1].min()
    voxel = max(volume.voxel for volume in body.volumes)
    sole = heights < 0.5 * voxel
    if body.flat_base:
        below = np.min([volume.distance_at(points - (0, 1.5 * voxel, 0)) for volume in body.volumes], 0)
        centres = tables["solids"][solids]
        largest = np.argmax(centres[:, Solid.field_shape].prod(1) * centres[:, Solid.voxel] ** 3)
        facing_down = below > 0.5 * voxel
        limit = _sole_height(points[:, 0] - centres[largest, Solid.rest_centre][0], heights, facing_down)
        sole |= facing_down & (heights <= limit)
        # Above the sole the stilts taper off; a last long one would dent soft flesh.
        taper = np.exp(-((np.maximum(heights / limit - 1, 0) / _TAPER) ** 2))
        tables["patches"][patches, Patch.stilt] = np.minimum(heights, limit) * taper
    if body.flesh is not None and body.standing and all(material.kind != "cloth" for material in body.materials):
        rows = tables["nodes"][nodes]
        on_core = tables["welds"][tables["welds"][:, Weld.solid] < solids.start + len(body.cores), Weld.node]
        supports = rows[:, Node.mass] * np.isin(np.arange(nodes.start, nodes.stop), on_core)
        if not supports.any():
            if (tied[:, Anchor.piece] >= 0).any():
                offsets, pieces, sole = (
                    tied[:, Anchor.offset],
                    tied[:, Anchor.piece].astype(int),
                    np.ones(len(tied), bool),
                )
            sole &= pieces >= 0
            weights = stencil_weights(offsets[sole] / tables["solids"][solids.stop - 1, Solid.cell]).clip(0)
            stencils = tables["stencils"].reshape(-1, 27)[pieces[sole]] - nodes.start
            supports = np.bincount(stencils.ravel(), weights.ravel(), len(rows))
        if supports.any():  # Else it stands on a hard part that its flesh does not reach.
            rows[:, Node.borne] = _borne(rows, supports)


def _lowest_points(tables: dict[str, NDArray[Any]], patches: Ints, pieces: Ints) -> tuple[Floats, Floats]:
    """Each patch's lowest point, as an offset and at rest."""
    ranges = tables["patches"][patches, Patch.points].astype(int)
    offsets = tables["points"][[first + tables["points"][first:last, 1].argmin() for first, last in ranges]]
    origins = tables["solids"][tables["patches"][patches, Patch.solid].astype(int), Solid.rest_centre]
    origins[pieces >= 0] = tables["pieces"][pieces[pieces >= 0], Piece.rest_centre]
    return offsets, origins + offsets


def _sole_height(across: Floats, heights: Floats, facing_down: Mask) -> float:
    """How much of the underside it takes to have a foot on both sides of its centre."""
    size = np.sqrt(np.ptp(across) * heights.max())
    flanks = (facing_down & (side * across > _LEAST_STANCE * np.ptp(across)) for side in (-1, 1))
    needed = max(heights[flank].min(initial=np.inf) for flank in flanks)
    return float(np.clip(needed + 0.01 * size, *np.multiply(_SOLE_HEIGHTS, size))) + 1e-9


def _borne(nodes: Floats, supports: Floats) -> Floats:
    """The stress that standing flesh was photographed with, as a multiple of its weight on each node.

    It lifts every node by that node's weight and presses the sum on the supports: the welds, the links, or else the
    sole. It has no net force or torque, so the body falls like any other but does not sag when it wakes.
    """
    masses, places = nodes[:, Node.mass].astype(float), nodes[:, Node.rest][:, ::2].astype(float)
    moments = np.column_stack([np.ones(len(masses)), (places - np.average(places, 0, masses)) / places.std(0).max()])
    # The load is tilted until it is under the centre. In one go, that would pull the far end of the sole upwards.
    for _ in range(_TILTING_ROUNDS):
        tilt = moments @ np.linalg.lstsq(moments.T * supports @ moments, [1.0, 0, 0], rcond=1e-3)[0]
        share, supports = supports * tilt, supports * np.maximum(tilt, 0.2 / supports.sum())
    return 1 - masses.sum() * share / masses
