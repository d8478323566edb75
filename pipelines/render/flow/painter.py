"""A pour as a layer of the picture."""

from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.lifting.placing import Figure
from pipelines.physics.bodies import bounds, size_of
from pipelines.physics.flow.pour import OVERHANG, Pour
from pipelines.physics.flow.tables import Grain
from pipelines.physics.model import Volume
from pipelines.render.flow.kernels import field_kernels, grain_kernels, surface_kernels
from pipelines.render.flow.paints import colours_at, texture_of
from pipelines.render.flow.tables import NODE_SPACINGS, STRIDE, Carried, Guide, Picture, Speck, View
from pipelines.render.layer import Layer
from pipelines.render.light import Light
from pipelines.render.shadows import Discs
from pipelines.taichi_runtime import ti, to_device
from pipelines.window import Window

_SHAPE_VOXELS = 500_000
_LOOSENING_STRAIN = (0.08, 0.7)
_MIXING_STRAIN = (1.0, 3.5)
_REACH = 2.2  # nodes from a particle to the farthest surface or grain that it makes
_MARGIN = 6  # nodes
_GRAIN_RADIUS = 0.085  # nodes
_LEAST_GRAIN_PX = 0.6
_GRAIN_COVER = 0.8  # of a square node, by each particle's grains
_SURROUNDINGS_WIDTH = 96


class Painter:
    def __init__(self, index: int, figure: Figure, pour: Pour, photo: Pixels, light: Light) -> None:
        """`figure` is the pour's own, or that made smaller for a preview."""
        self._figure = figure
        self._index, self._pour, self._light = index, pour, light
        relief = self._figure.relief
        self._camera, self._node = relief.camera, NODE_SPACINGS * pour.flow.cell / 2
        lower, upper = bounds(relief, np.concatenate([relief.silhouette.pixels, relief.silhouette.outline]))
        voxel = max(float(np.prod(upper - lower + pour.spacing) / _SHAPE_VOXELS) ** (1 / 3), relief.metres_per_pixel)
        self._shape = Volume.sample(relief.sample, lower, upper, voxel)
        texture = texture_of(self._figure)
        self._colours = colours_at(self._figure, texture, pour.rest)
        small = cv2.resize(photo, (_SURROUNDINGS_WIDTH,) * 2, interpolation=cv2.INTER_AREA)
        self._arrays: dict[str, Any] = {
            "figure": _image(self._shape.distance, ti.f32, 3),
            "texture": _image(texture, ti.math.vec4, 2),
            "surroundings": _image((cv2.GaussianBlur(small, (0, 0), 1) / np.float32(255)) ** 2, ti.math.vec3, 2),
        }
        self._before = pour.start

    def layer(self) -> Layer:
        """As it is now. Its motion is that since the last call."""
        pour, camera, node = self._pour, self._camera, self._node
        positions = pour.grains[:, Grain.position].copy()
        pixels, depths = camera.project(positions)
        reach_px = (_REACH * node * camera.focal_px / np.maximum(depths, 1e-6))[:, None]
        # Particles somewhat beyond the picture still shape what is in it, and shade it.
        shown = pour.kept & (depths > 4 * _MARGIN * node)
        shown &= ((pixels > -4 * reach_px) & (pixels < camera.size + 4 * reach_px)).all(1)
        motions, self._before = positions - self._before, positions
        pixels, reach_px = pixels[shown], reach_px[shown]
        window = Window.spanning(np.concatenate([pixels - reach_px, pixels + reach_px]), camera.size)
        size = window.size[::-1] if window else (0, 0)
        outputs = [np.zeros((*size, *channels), np.float32) for channels in ((4,), (), (3,))]
        discs = surface = Discs(self._figure.relief.centre[None], np.full((1, 3), 1e-12))
        if window:
            # The fields' nodes stay put in the world, or the surface would shimmer.
            corner = np.floor(positions[shown].min(0) / node / 4 - _MARGIN / 4) * 4
            places = positions[shown] / node - corner
            nodes = 4 * np.ceil((places.max(0) + _MARGIN) / 4).astype(int)
            picture, view = self._load(shown, places, motions[shown], corner, nodes, window)
            field_kernels.fill(picture, view)
            tile = max(float(reach_px.max()), STRIDE)
            spans = _spans(pixels - window.box[:2], depths[shown] / node, tile, window)
            guides = np.empty((-(-size[0] // STRIDE) + 1, -(-size[1] // STRIDE) + 1, Guide.width), np.float32)
            surface_kernels.draw(picture, view, spans, tile, guides, *outputs)
            if view.grains:
                keys = np.zeros(np.multiply(size, 2), np.int64)
                grain_kernels.scatter(picture, view, np.flatnonzero(shown).astype(np.int32), keys, *outputs)
            coarse = np.empty(nodes // 2, np.float32)
            field_kernels.empty(picture, view, coarse.reshape(-1))
            low = pour.flow.floor + OVERHANG * size_of(self._figure)
            settled = float(np.mean([*self._loose()[positions[:, 1] < low][::16], 1]))
            discs, surface = _discs(coarse, corner * node, 2 * node, (pour.flow.floor, low), settled)
        colour, depth, motion = outputs
        figures = np.full(size, self._index, np.uint8)
        return Layer(window, colour, depth, figures, motion, discs, surface, {self._index: pour.parts})

    def _loose(self) -> Floats:
        worked = self._pour.grains[:, Grain.worked]
        return np.maximum(_eased(worked, _LOOSENING_STRAIN), _eased(self._pour.softness, (0.2, 1)))

    def _load(
        self, shown: Mask, places: Floats, motions: Floats, corner: Floats, nodes: Floats, window: Window
    ) -> tuple[Any, Any]:
        pour, camera, node, light = self._pour, self._camera, self._node, self._light
        grains, rest = pour.grains[shown], pour.rest[shown]
        loose = self._loose()[shown]
        # From the fields' places to rest, for the figure moved as a whole.
        weights = 1.001 - loose.astype(float)
        middle, rest_middle = np.average(places, 0, weights), np.average(rest, 0, weights)
        turn = np.eye(3)
        if len(places) > 8:
            turn = Rotation.align_vectors(rest - rest_middle, places - middle, weights)[0].as_matrix()
        linear = turn * node / pour.scale
        to_rest = np.vstack([np.column_stack([linear, rest_middle - linear @ middle]), [0, 0, 0, 1]])
        carried = Carried.rows(
            len(places),
            density=pour.volumes[shown] / node**3,
            loose=loose,
            mixed=_eased(grains[:, Grain.worked], _MIXING_STRAIN),
            shift=(rest - to_rest[:3, 3]) @ np.linalg.inv(linear).T - places,
            colour=self._colours[shown],
            motion=motions,
        )
        count = int(nodes.prod())
        for name, element, length in (
            ("fine", ti.types.vector(Carried.width, ti.f32), count),
            ("densities", ti.f32, count * 9 // 8),
        ):
            if name not in self._arrays or self._arrays[name].shape[0] < length:
                self._arrays[name] = ti.ndarray(element, length * 3 // 2)
        picture = Picture(specks=to_device(Speck.rows(len(places), place=places, carried=carried)), **self._arrays)

        cutout, grainy = self._figure.cutout, pour.material.kind == "grains"
        to_window = _from_corner(window.left, window.top) @ camera.to_picture
        to_texture = (
            _from_corner(cutout.left, cutout.top) @ camera.to_picture @ np.column_stack([np.eye(3), -camera.position])
        )
        radius = max(_GRAIN_RADIUS, _LEAST_GRAIN_PX * self._figure.relief.metres_per_pixel / node)
        matrices = {
            "to_ray": np.linalg.inv(to_window),
            "to_window": to_window,
            "to_shape": np.column_stack([np.eye(3), -self._shape.origin]) @ to_rest / self._shape.voxel,
            "to_texture": to_texture @ to_rest,
            "to_surroundings": np.diag([*np.divide(_SURROUNDINGS_WIDTH, camera.size), 1]) @ camera.to_picture,
        }
        return picture, View(
            specks=len(places),
            nodes=nodes.tolist(),
            node=node,
            floor=pour.flow.floor / node - corner[1],
            eye=(camera.position / node - corner).tolist(),
            focal=camera.focal_px,
            scale=pour.scale,
            towards_light=light.direction.tolist(),
            key=light.key,
            spread=light.spread,
            gloss=0 if grainy else 1,
            grains=grainy * int(np.clip(_GRAIN_COVER / (np.pi * radius**2), 2, grain_kernels.MOST_GRAINS)),
            whole=bool((loose < 1).any()),
            grain_radius=radius,
            **{name: matrix.tolist() for name, matrix in matrices.items()},
        )


def _image(values: Floats, element: Any, dimensions: int) -> Any:
    array = ti.ndarray(element, values.shape[:dimensions])
    array.from_numpy(np.ascontiguousarray(values, np.float32))
    return array


def _from_corner(left: int, top: int) -> Floats:
    return np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]], float)


def _eased(values: Floats, ends: tuple[float, float]) -> Floats:
    share = np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def _spans(pixels: Floats, depths: Floats, tile: float, window: Window) -> Floats:
    """For each tile of the window, the least and greatest depth at which a particle reaches into it."""
    shape = (np.add(window.size[::-1], STRIDE) // tile).astype(int) + 1
    rows, columns = np.clip(pixels[:, ::-1] // tile, 0, shape - 1).astype(int).T
    bounds = np.full((2, *shape), -1e9, np.float32)
    for bound, sign in zip(bounds, (-1, 1), strict=True):
        np.maximum.at(bound, (rows, columns), (sign * depths + _REACH).astype(np.float32))
        bound[:] = sign * cv2.dilate(bound, np.ones((3, 3), np.uint8))
    return np.dstack(list(bounds))


def _discs(
    density: Floats, corner: Floats, spacing: float, foot: tuple[float, float], settled: float
) -> tuple[Discs, Discs]:
    """Coarse and fine discs from a density's slope, which changes smoothly however the particles move.

    Between the heights of `foot`, a thing that is still whole bulges beyond its base in the photo. Its underside there
    shades the floor only as far as that has `settled`, or it would seem to hover.
    """
    solid = np.minimum(1.6 * density, 1)
    slopes = np.stack(np.gradient(solid), -1)
    areas = np.abs(slopes).sum(-1)
    nodes = np.argwhere(areas > min(0.01, 0.5 * areas.max()))
    normals, areas = -slopes[tuple(nodes.T)] * spacing**2, areas[tuple(nodes.T)]
    centres = corner + nodes * spacing
    centres[:, 1] = np.maximum(centres[:, 1], foot[0])
    normals[(normals[:, 1] < 0) & (centres[:, 1] < foot[1])] *= settled
    # Top and underside stay apart, or a puddle's normals would cancel.
    cells = np.column_stack([nodes // 2, normals[:, 1] > 0])
    groups = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1), return_inverse=True)[1]
    sums = np.stack(
        [np.bincount(groups, column) for column in (*(centres.T * areas), *normals.T, areas)], 1, dtype=float
    )
    return Discs(sums[:, :3] / sums[:, 6:], sums[:, 3:6]), Discs(centres, normals)
