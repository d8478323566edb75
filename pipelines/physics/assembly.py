"""Bodies into the solver's tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Ints, Mask
from pipelines.physics.footing import give_footing
from pipelines.physics.lattice import Lattice, lay_out
from pipelines.physics.model import GRAVITY, Body, Volume, yield_stress
from pipelines.physics.skin import patch_rows, skin_points
from pipelines.physics.stability import shear_moduli
from pipelines.physics.tables import (
    CONTACTS_PER_PATCH,
    FIELD_BLOCK,
    LANES,
    ROW_BITS,
    Anchor,
    Contact,
    Node,
    Particle,
    Patch,
    Piece,
    Solid,
    Tie,
    Weld,
)
from pipelines.scene import Material

_NEVER = 1e12  # Pa·s or Pa: a dashpot or a slider that does not give
_RIGID_PATCH_VOXELS = 8
_WELDED_SHARE = 0.1  # of a node's mass that must lie in a core or a hand for the node to move with it
_HAND_CELLS = 1.5
_STEADYING = 2.5  # the springs' rate, in √(g / size): enough to win against toppling


@dataclass(frozen=True)
class Rows:
    """Where a body is in the tables. Its solids are its cores, then its hand if it has one, then its flesh."""

    body: Body
    solids: slice
    held: int | None
    """The gripped core, or the hand."""
    lattice: Lattice | None
    first_piece: int
    nodes: slice

    @property
    def particles(self) -> slice:
        return slice(
            8 * self.first_piece, 8 * self.first_piece + (0 if self.lattice is None else self.lattice.parts.size)
        )

    @property
    def voxel(self) -> float:
        return min(volume.voxel for volume in self.body.volumes)


class Assembly:
    """Rows are only ever appended, so what refers to them stays right when bodies are added."""

    def __init__(self) -> None:
        self.bodies: list[Rows] = []
        self._chunks: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._append("solids", Solid.rows(1, turn=(0, 0, 0, 1), size=1))

    def add(self, bodies: Sequence[Body]) -> None:
        self.bodies += [self._add_body(body) for body in bodies]
        self.tables = self._finish()
        """The members of `State` at rest, as NumPy arrays."""
        ties = [self._ties(index) for index in range(len(self.bodies))]
        self.ties = np.concatenate([Tie.rows(0), *ties])
        contacts = CONTACTS_PER_PATCH * (len(self.tables["patches"]) + len(self.ties))
        lists = {name: np.zeros(contacts + 1, np.int32) for name in ("close", "live")}
        self.tables |= {"contacts": Contact.rows(contacts), **lists}
        for rows, own in zip(self.bodies, ties, strict=True):
            give_footing(self.tables, rows.body, rows.solids, rows.nodes, own[:, Tie.anchor])

    def anchors(self, index: int, points: Floats, in_core: Mask) -> Floats:
        """Rows of `Anchor` for (n, 3) rest points of a body. Those not `in_core` follow its flesh, if it has any."""
        rows = self.bodies[index]
        anchors = Anchor.rows(len(points), piece=-1)
        if rows.body.cores:
            solids = rows.solids.start + np.argmin([core.distance_at(points) for core in rows.body.cores], 0)
            anchors[:, Anchor.solid] = solids
            anchors[:, Anchor.offset] = points - self.tables["solids"][solids, Solid.rest_centre]
        if rows.lattice is not None:
            soft = ~in_core | (not rows.body.cores)
            pieces = rows.lattice.piece_at(points[soft])
            anchors[soft] = Anchor.rows(
                len(pieces),
                solid=rows.solids.stop - 1,
                piece=rows.first_piece + pieces,
                offset=points[soft] - rows.lattice.centres[pieces],
            )
        return anchors

    def in_core(self, index: int, points: Floats) -> Mask:
        """Which of (n, 3) rest points of a body lie in its cores, or nearer to them than to its flesh."""
        body = self.bodies[index].body
        return _nearest_volume(body, points) < len(body.cores)

    def _ties(self, index: int) -> Floats:
        links = self.bodies[index].body.links
        if not links:
            return Tie.rows(0)
        points = np.array([link.point for link in links])
        anchors = self.anchors(index, points, self.in_core(index, points))
        return Tie.rows(len(links), anchor=anchors, hook=[k.hook for k in links], length=[k.length for k in links])

    def _count(self, table: str) -> int:
        return sum(map(len, self._chunks[table]))

    def _append(self, table: str, rows: NDArray[Any]) -> tuple[int, int]:
        first = self._count(table)
        self._chunks[table].append(rows)
        return first, first + len(rows)

    def _finish(self) -> dict[str, NDArray[Any]]:
        empty: dict[str, NDArray[Any]] = {
            "solids": Solid.rows(0),
            "pieces": Piece.rows(0),
            "particles": Particle.rows(0),
            "stencils": np.empty(0, np.int32),
            "nodes": Node.rows(0),
            "welds": Weld.rows(0),
            "distances": np.empty(0, np.float32),
            "patches": Patch.rows(0),
            "points": np.empty((0, 3), np.float32),
        }
        tables = {name: np.concatenate([none, *self._chunks[name]], dtype=none.dtype) for name, none in empty.items()}
        ends = np.cumsum(np.bincount(tables["stencils"]))
        tables["nodes"][:, Node.sources] = np.stack([ends - np.diff(ends, prepend=0), ends], 1)
        piece, slot = np.divmod(np.argsort(tables["stencils"], kind="stable"), 27)
        row = 9 * (piece // LANES) + slot // 3
        spare = Particle.rows(-len(tables["particles"]) % (8 * LANES), size=1)
        particles = np.concatenate([tables["particles"], spare])
        return tables | {
            "particles": batched(particles),
            "sources": ((row << ROW_BITS) + slot % 3 * 3 * LANES + piece % LANES).astype(np.int32),
            "outflow": np.zeros((9 * len(particles) // 8 // LANES, 9 * LANES), np.float32),
        }

    def _add_body(self, body: Body) -> Rows:
        lead, first_piece, first_node = self._count("solids"), self._count("pieces"), self._count("nodes")
        held = _held_solid(body)
        hands = [Solid.rows(1, rest_centre=body.grip)] if body.grip is not None and held == len(body.cores) else []
        lattice, flesh = None, []
        nodes, hosts = Node.rows(0), np.empty(0, int)
        if body.flesh is not None:
            lattice = lay_out(body.flesh)
            number = lead + len(body.cores) + len(hands)
            nodes, hosts = _node_rows(body, lattice, number, has_hand=bool(hands))
            welded = np.flatnonzero(hosts >= 0)
            self._append("welds", Weld.rows(len(welded), node=first_node + welded, solid=lead + hosts[welded]))
            flesh = [self._flesh_row(body, body.flesh, lattice, number, nodes)]
        cores = [self._core_row(body, core, lead + n, nodes[hosts == n]) for n, core in enumerate(body.cores)]
        solids = np.concatenate([*cores, *hands, *flesh])
        solids[:, Solid.lead], solids[:, Solid.awake], solids[:, Solid.turn] = lead, not body.standing, (0, 0, 0, 1)
        solids[:, Solid.centre], solids[:, Solid.size] = solids[:, Solid.rest_centre], 1
        _launch(body, solids, nodes)
        return Rows(
            body,
            solids=slice(*self._append("solids", solids)),
            held=None if held is None else lead + held,
            lattice=lattice,
            first_piece=first_piece,
            nodes=slice(first_node, first_node + len(nodes)),
        )

    def _shared_columns(self, body: Body, volume: Volume, least_facing_rate: float = 0) -> dict[str, Any]:
        rate = _STEADYING * np.sqrt(GRAVITY / (np.median(volume.distance.shape) * volume.voxel))
        distances = np.pad(volume.distance.ravel(), (0, -volume.distance.size % FIELD_BLOCK))
        facing_rate = max(rate, least_facing_rate)
        return {
            "field_start": self._append("distances", distances)[0] // FIELD_BLOCK,
            "field_shape": volume.distance.shape,
            "field_origin": volume.origin,
            "voxel": volume.voxel,
            "lower": volume.origin,
            "upper": volume.centres(np.array(volume.distance.shape)),
            "inmost": -volume.distance.min(),
            "friction": body.property_of("friction", volume.part[volume.distance < volume.voxel]).mean(),
            "facing": 0 if body.facing is None else body.facing,
            "facing_rate": 0 if body.facing is None else facing_rate,
            "depth_rate": 2 * rate * body.keeps_depth,
        }

    def _add_patches(self, patches: Floats, offsets: Floats, solid: int, pieces: Ints | int) -> tuple[int, int]:
        patches[:, Patch.points] += self._append("points", offsets)[0]
        patches[:, Patch.solid], patches[:, Patch.piece] = solid, pieces
        return self._append("patches", patches)

    def _core_row(self, body: Body, core: Volume, solid: int, welded_nodes: Floats) -> Floats:
        voxels = np.argwhere(core.distance < core.voxel)
        parts = core.part[tuple(voxels.T)]
        volumes = (core.fullness()[tuple(voxels.T)] + 1e-3) * core.voxel**3
        masses = np.concatenate([volumes * body.property_of("density", parts), welded_nodes[:, Node.mass]])
        places = np.concatenate([core.centres(voxels), welded_nodes[:, Node.rest]])
        centre = np.average(places, 0, masses)
        spread = (places - centre).T * masses @ (places - centre) + np.eye(3) * masses.sum() * core.voxel**2 / 12
        free = all(body.materials[part].kind != "fixed" for part in np.unique(parts))
        inertia = np.trace(spread) * np.eye(3) - spread
        inverse_inertia = free * np.linalg.inv(inertia).ravel()
        if body.faces is not None:
            axis = body.faces - centre
            inverse_inertia = free * np.outer(axis, axis).ravel() / (axis @ inertia @ axis)

        points, skin = skin_points(core)
        groups = np.asarray(np.ravel_multi_index(tuple((skin // _RIGID_PATCH_VOXELS).T), core.distance.shape))
        friction = body.property_of("friction", core.part[tuple(skin.T)])
        patches, offsets, _ = patch_rows(points - centre, groups, friction)
        return Solid.rows(
            1,
            rest_centre=centre,
            inverse_mass=free / masses.sum(),
            rest_inverse_inertia=inverse_inertia,
            inverse_inertia=inverse_inertia,
            rolling_arm=body.rolling_resistance * np.sqrt(np.trace(spread) / masses.sum() / 0.6),
            bounce=body.property_of("bounce", parts).mean(),
            patches=self._add_patches(patches, offsets, solid, -1),
            **self._shared_columns(body, core),
        )

    def _flesh_row(self, body: Body, flesh: Volume, lattice: Lattice, solid: int, nodes: Floats) -> Floats:
        pieces = self._append("pieces", Piece.rows(len(lattice.centres), solid=solid, rest_centre=lattice.centres))
        node_range = self._append("nodes", nodes)
        self._append("stencils", node_range[0] + lattice.stencils.ravel())
        volumes, parts = lattice.volumes.ravel(), lattice.parts.ravel()
        values = [_per_volume(material, body.size) for material in body.materials]
        amounts = {column: volumes * np.array([value[column] for value in values])[parts] for column in values[0]}
        self._append(
            "particles",
            Particle.rows(len(volumes), deformation=np.eye(3).ravel(), per_cell=1 / lattice.cell, size=1, **amounts),
        )

        points, voxels = skin_points(flesh)
        owners = lattice.piece_at(points)
        offsets = points - lattice.centres[owners]
        own = np.abs(offsets).max(1) < 0.5 * lattice.cell + flesh.voxel  # the others lie on crumbs that were dropped
        friction = body.property_of("friction", flesh.part[tuple(voxels[own].T)])
        patches, skin, owners = patch_rows(offsets[own], owners[own], friction)
        # Thin flesh would slip in front of or behind what it meets, so it is steadied as firmly as it resists bending.
        thickness = max(-4 * flesh.distance[flesh.distance < 0.5 * flesh.voxel].mean(), lattice.cell)
        shear_speed = np.sqrt((amounts["mu"] / amounts["mass"]).min())
        return Solid.rows(
            1,
            rest_centre=np.average(nodes[:, Node.rest], 0, nodes[:, Node.mass]),
            cell=lattice.cell,
            pieces=pieces,
            nodes=node_range,
            patches=self._add_patches(patches, skin, solid, pieces[0] + owners),
            **self._shared_columns(body, flesh, shear_speed / thickness),
        )


def _held_solid(body: Body) -> int | None:
    """Which of the body's cores its grip is on; one past the last if it is on flesh."""
    if body.grip is None:
        return None
    return int(_nearest_volume(body, body.grip[None])[0])


def _nearest_volume(body: Body, points: Floats) -> Ints:
    # Flesh reaches into the cores, and there the core counts.
    return np.asarray(np.argmin([np.maximum(volume.distance_at(points), 0) for volume in body.volumes], 0))


def _per_volume(material: Material, size: float) -> dict[str, float]:
    mu, spring = shear_moduli(material)
    plastic = material.kind == "plastic"
    return {
        "mass": material.density,
        "mu": mu,
        "lam": material.lame_lambda,
        "spring": spring,
        "viscosity": _NEVER if plastic else material.viscosity,
        "yield_stress": yield_stress(material, size) if plastic else _NEVER,
    }


def _launch(body: Body, solids: Floats, nodes: Floats) -> None:
    """Give a body's rows its first velocity and spin."""
    free = solids[:, Solid.inverse_mass] > 0
    moving = free | (solids[:, Solid.cell] > 0)
    if moving.any():
        centre = solids[moving, Solid.centre].mean(0)
        solids[moving, Solid.velocity] = body.velocity + np.cross(body.spin, solids[moving, Solid.centre] - centre)
        solids[free, Solid.spin] = body.spin
        nodes[:, Node.velocity] = body.velocity + np.cross(body.spin, nodes[:, Node.rest] - centre)


def batched(particles: Floats) -> Floats:
    """Rows of `Particle` as `State.particles`."""
    return particles.reshape(-1, LANES, 8 * Particle.width).swapaxes(1, 2).reshape(-1, Particle.width * LANES).copy()


def unbatched(batches: Floats) -> Floats:
    return batches.reshape(-1, 8 * Particle.width, LANES).swapaxes(1, 2).reshape(-1, Particle.width).copy()


def _node_rows(body: Body, lattice: Lattice, solid: int, *, has_hand: bool) -> tuple[Floats, Ints]:
    """Rows of `Node`, and which of the body's solids each is welded to, or -1."""
    particle_masses = lattice.volumes * body.property_of("density", lattice.parts)
    masses = lattice.to_nodes(particle_masses)
    places = lattice.particles.reshape(-1, 3)
    # Thin flesh, such as cloth, can end beside a core with no particle inside it. Its nearest ones are then welded.
    distances = [core.distance_at(places) / lattice.cell for core in body.cores]
    holders = [cells < (cells.min() + 0.1 if 0 <= cells.min() < 1 else 0) for cells in distances]
    if has_hand and body.grip is not None:
        palm = lattice.centres[lattice.piece_at(body.grip[None])]
        holders.append(np.linalg.norm(places - palm, axis=1) < _HAND_CELLS * lattice.cell)
    hosts = np.full(len(masses), -1)
    for number, inside in enumerate(holders):
        share = lattice.to_nodes(particle_masses * inside.reshape(-1, 8)) / masses
        hosts[(hosts < 0) & (share >= min(_WELDED_SHARE, 0.5 * share.max())) & (share > 0)] = number
    rows = Node.rows(
        len(masses),
        inverse_mass=(hosts < 0) / masses,
        position=lattice.nodes,
        rest=lattice.nodes,
        mass=masses,
        solid=solid,
        host=hosts,
    )
    return rows, hosts
