"""The MPM grid of one body's flesh, laid out once in its rest shape.

A cell that holds two separate bits of flesh, such as neighbouring leaves, becomes two pieces, and a grid node is shared
only by pieces that flesh connects. So things that are merely close do not drag each other along.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pipelines.arrays import Floats, Ints
from pipelines.physics.model import VOXELS_PER_CELL, Volume

STENCIL = np.argwhere(np.ones((3, 3, 3))) - 1
"""(27, 3) a piece's nodes, in cells from its centre."""
OCTANTS = np.argwhere(np.ones((2, 2, 2))) * 0.5 - 0.25
"""(8, 3) a piece's particles, in cells from its centre."""

_REACH_VOXELS = 0.45  # a voxel this near the surface counts as flesh, so that stems thinner than one stay connected
_LEAST_FULLNESS = 0.1
_SHARED_VOLUME = 0.25  # of a piece, spread evenly over its particles: one particle alone has no bending stiffness
_LEAST_ISLAND = 0.02  # of all the flesh


def stencil_weights(offsets: Floats) -> Floats:
    """(n, 27) quadratic B-spline weights of a piece's nodes at (n, 3) offsets, in cells from its centre."""
    axes = np.stack([0.5 * (0.5 - offsets) ** 2, 0.75 - offsets**2, 0.5 * (0.5 + offsets) ** 2], -1)
    return np.asarray(np.einsum("ni,nj,nk->nijk", axes[:, 0], axes[:, 1], axes[:, 2])).reshape(-1, 27)


@dataclass(frozen=True)
class Lattice:
    cell: float
    centres: Floats
    """(pieces, 3)"""
    stencils: Ints
    """(pieces, 27) node numbers."""
    volumes: Floats
    """(pieces, 8) of the particles, in m³."""
    parts: Ints
    """(pieces, 8) the part that each particle is made of."""
    voxel_centres: Floats
    voxel_pieces: Ints

    @cached_property
    def nodes(self) -> Floats:
        """(nodes, 3) rest positions."""
        nodes = np.empty((self.stencils.max() + 1, 3))
        nodes[self.stencils] = self.centres[:, None] + STENCIL * self.cell
        return nodes

    @cached_property
    def particles(self) -> Floats:
        """(pieces, 8, 3) rest positions."""
        return self.centres[:, None] + OCTANTS * self.cell

    @cached_property
    def _voxel_tree(self) -> KDTree:
        return KDTree(self.voxel_centres, balanced_tree=False)

    def to_nodes(self, amounts: Floats) -> Floats:
        """Share out a (pieces, 8) quantity of the particles among the nodes."""
        return np.bincount(self.stencils.ravel(), (amounts @ stencil_weights(OCTANTS)).ravel()).astype(float)

    def piece_at(self, points: Floats) -> Ints:
        """The piece whose flesh is nearest to each of (n, 3) points."""
        return np.asarray(self.voxel_pieces[self._voxel_tree.query(points)[1]])


def lay_out(flesh: Volume) -> Lattice:
    voxels, first, second = _connected_voxels(flesh)
    cells = voxels // VOXELS_PER_CELL
    within = (cells[first] == cells[second]).all(1)
    pieces = _components(len(voxels), first[within], second[within])
    count = pieces.max() + 1
    piece_cells = np.empty((count, 3), int)
    piece_cells[pieces] = cells

    a, b = np.divmod(np.unique(pieces[first[~within]].astype(np.int64) * count + pieces[second[~within]]), count)
    # Neighbouring pieces share the 18 nodes that both stencils reach.
    seen_from_b = STENCIL + (piece_cells[a] - piece_cells[b])[:, None]
    pair, slot = np.nonzero((np.abs(seen_from_b) <= 1).all(-1))
    other_slot = (seen_from_b[pair, slot] + 1) @ (9, 3, 1)
    stencils = _components(27 * count, 27 * a[pair] + slot, 27 * b[pair] + other_slot).reshape(count, 27)

    octant = (voxels % VOXELS_PER_CELL // (VOXELS_PER_CELL // 2)) @ (4, 2, 1)
    fullness = np.maximum(flesh.fullness()[tuple(voxels.T)], _LEAST_FULLNESS)
    volumes = np.bincount(8 * pieces + octant, fullness, 8 * count).reshape(count, 8) * flesh.voxel**3
    parts = np.empty((count, 8), int)
    parts[pieces] = flesh.part[tuple(voxels.T)][:, None]
    parts[pieces, octant] = flesh.part[tuple(voxels.T)]
    return Lattice(
        cell=flesh.voxel * VOXELS_PER_CELL,
        centres=flesh.centres(piece_cells * VOXELS_PER_CELL) + (VOXELS_PER_CELL - 1) / 2 * flesh.voxel,
        stencils=stencils,
        volumes=(1 - _SHARED_VOLUME) * volumes + _SHARED_VOLUME * volumes.mean(1, keepdims=True),
        parts=parts,
        voxel_centres=flesh.centres(voxels),
        voxel_pieces=pieces,
    )


def _connected_voxels(flesh: Volume) -> tuple[Ints, Ints, Ints]:
    """The (n, 3) voxels of flesh, without loose crumbs, and each pair of them that share a face."""
    full = flesh.distance < _REACH_VOXELS * flesh.voxel
    islands = ndimage.label(full)[0]
    sizes = np.bincount(islands[full])
    full &= (sizes >= _LEAST_ISLAND * sizes.max())[islands]
    voxels = np.argwhere(full)
    number = np.full(np.add(full.shape, 1), -1)
    number[tuple(voxels.T)] = np.arange(len(voxels))
    neighbours = np.stack([number[tuple((voxels + step).T)] for step in np.eye(3, dtype=int)], 1)
    first, axis = np.nonzero(neighbours >= 0)
    return voxels, first, neighbours[first, axis]


def _components(count: int, first: Ints, second: Ints) -> Ints:
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1])
