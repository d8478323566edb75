"""One frame: the backdrop, the shadows on it, and the bodies over both."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.events import Passes
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Shelf
from pipelines.render import handover
from pipelines.render.actor import Actor, StandIn
from pipelines.render.backdrop import Backdrop
from pipelines.render.ground import Ground
from pipelines.render.handover import Handover
from pipelines.render.landmarks import Landmarks
from pipelines.render.layer import Layer
from pipelines.render.light import Light
from pipelines.render.mesh import Mesh
from pipelines.render.passes import floor_depth, separate
from pipelines.render.raster import Pane, Raster
from pipelines.render.raster_kernels import Sight, Vertex
from pipelines.render.shadows import Discs, MutualShade
from pipelines.render.water import Water
from pipelines.taichi_runtime import start
from pipelines.window import Window

Pose = tuple[Floats, Floats]
"""A mesh's present points and normals."""
_Shadows = list[tuple[Window, Pixels]]


class Renderer:
    def __init__(
        self,
        photo: Pixels,
        camera: Camera,
        figures: Sequence[Figure],
        backdrop: Backdrop,
        *,
        light: Light | None = None,
        shelves: Sequence[Shelf] = (),
        water: Water | None = None,
    ) -> None:
        """Without a `light`, it is estimated from the photo."""
        start()
        self.meshes = [Mesh.of(figure) for figure in figures]
        self._camera, self._backdrop = camera, backdrop
        self._water = water if water and water.window else None
        self._ground = Ground(camera, photo, shelves, self._water.cover if self._water else None)
        pairs = list(zip(figures, self.meshes, strict=True))
        seen = [(f, mesh, backdrop.old_shadows.get(n)) for n, (f, mesh) in enumerate(pairs) if not f.item.inserted]
        self.light = light or Light.estimate(camera, seen)
        self._raster = Raster(photo, backdrop.in_front, figures, self.meshes)
        self._actors = [
            (StandIn if figure.cutout.model else Actor)(figure, mesh, rows, self.light)
            for (figure, mesh), rows in zip(pairs, self._raster.rows, strict=True)
        ]
        photographed = [actor for actor in self._actors if not actor.figure.item.inserted]
        self._mutual_shade = MutualShade(self.light)
        lights = self._mutual_shade.light_on([actor.discs for actor in photographed])
        for actor, left in zip(photographed, lights, strict=True):
            actor.photographed_light = left
            if self._water and self._water.cover[actor.extent.index].any():
                actor.cut_loose()  # or it would sway with the water
        self._shadows: dict[int, _Shadows] = {}
        self._handovers: dict[int, Handover] = {}
        self._frame = 0
        self._vertex_pixels: Floats | None = None

    @property
    def restless(self) -> bool:
        """Whether frames differ even while no body moves."""
        return self._water is not None

    def draw(
        self, poses: Sequence[Pose], layers: Sequence[Layer] = (), strings: Sequence[Pane] = ()
    ) -> tuple[Window, Pixels, Mask]:
        """The window in which the next frame differs from the photo, the pixels there, and which figures are seen."""
        self._layers, self._cast_shadows = [layer for layer in layers if layer.window], self._pose(poses, layers)
        self._panes = [*self._shade(layers), *(pane for pane in strings if pane[0])]
        windows = [self._backdrop.uncover(index, actor.moved) for index, actor in enumerate(self._actors)]
        windows += [actor.window for actor in self._actors] + [
            place for place, _ in (*self._cast_shadows, *self._panes)
        ]
        if self._water:
            self._water.advance(self._frame, self._bodies(layers))
            windows.append(self._water.window)
        self._frame += 1
        window = Window.spanning(reduce(or_, windows).box.reshape(2, 2), self._camera.size) or Window(0, 0, 1, 1)

        pixels = self._background(window)
        self._darken(pixels, window)
        seen, _ = self._paint(window, pixels, sighted=False)
        self._backdrop.restore_fronts(pixels, window)
        self._drawn = window, pixels
        # Beyond the window a figure is as it was in the photo, and so in view.
        return window, pixels, seen | [(window | actor.extent) != window for actor in self._actors]

    def passes(self) -> tuple[Window, Passes]:
        """Of the frame just drawn, in a window beyond which there is only the photo. Call it for every frame."""
        drawn, pixels = self._drawn
        window = reduce(or_, [drawn, self._backdrop.holes, *(actor.extent for actor in self._actors)])
        frame, background = self._backdrop.picture(window), self._background(window)
        frame[drawn.within(window).index] = pixels
        _, sights = self._paint(window, background.copy(), sighted=True)
        shadows = self._backdrop.emptied(background, window)
        self._darken(shadows, window)
        self._backdrop.restore_fronts(background, window)
        self._backdrop.restore_fronts(shadows, window, np.full_like(shadows, 255))
        alpha = np.rint(np.minimum(sights[..., 3], 1) * ~self._backdrop.in_front[window.index]).astype(np.uint8)
        solid = (alpha > 127) & (sights[..., Sight.nearness] > 0)
        ids = sights[..., Sight.figure].astype(np.uint8) * solid
        depth = floor_depth(self._camera)[window.index[0]].repeat(window.size[0], 1)
        np.divide(1, sights[..., Sight.nearness], out=depth, where=solid)
        sights[~solid, Sight.source] = 0
        surface = {
            actor.figure.item.name: landmarks.follow(self._layers, window, ids, depth)
            for actor, landmarks in zip(self._actors, self._landmarks, strict=True)
        }
        return window, Passes(
            *separate(frame, background, shadows, alpha), ids, depth, self._flow(window, sights), surface
        )

    @cached_property
    def _landmarks(self) -> list[Landmarks]:
        return [Landmarks(n, actor, self.meshes[n]) for n, actor in enumerate(self._actors)]

    def _flow(self, window: Window, sights: Floats) -> Floats:
        before, self._vertex_pixels = self._vertex_pixels, self._raster.vertices[:, Vertex.pixel].copy()
        if before is None:
            return np.zeros((*sights.shape[:2], 2), np.float32)
        flow = self._raster.flow(window, sights, self._vertex_pixels - before)
        rows, columns = np.nonzero(sights[..., Sight.source] < 0)
        if self._layers and len(rows):
            # Strings' fragments come after the layers', and count as still.
            motions = np.concatenate([*(layer.motion.reshape(-1, 3) for layer in self._layers), np.zeros((1, 3), "f4")])
            motion = motions.take(-1 - sights[rows, columns, Sight.source].astype(int), 0, mode="clip")
            pixels = np.stack([columns, rows], 1) + window.box[:2] + 0.5
            points = self._camera.unproject(pixels, 1 / sights[rows, columns, Sight.nearness])
            flow[rows, columns] = pixels - self._camera.project(points - motion)[0]
        return flow

    def _background(self, window: Window) -> Pixels:
        pixels = self._backdrop.picture(window)
        if self._water:
            self._water.stir(pixels, window)
        return pixels

    def _darken(self, pixels: Pixels, window: Window) -> None:
        for place, taken in self._cast_shadows:
            ground = pixels[place.within(window).index]
            ground[:] = cv2.multiply(ground, ~taken, scale=1 / 255)

    def _paint(self, window: Window, pixels: Pixels, *, sighted: bool) -> tuple[Mask, Floats]:
        if not self._water:
            return self._raster.paint(window, pixels, self._panes, sighted=sighted)
        seen, sights = self._raster.paint(window, pixels.copy(), self._panes, sighted=True)
        loose = np.array([True, *(actor.moved > 0 and not actor.anchored for actor in self._actors)])
        self._water.immerse(sights, window, pixels, loose)
        if place := Window.around(sights[..., 3] > 0):
            bodies = sights[place.index]
            pixels[place.index] = np.minimum(bodies[..., :3] + (1 - bodies[..., 3:4]) * pixels[place.index] + 0.5, 255)
        return seen, sights

    def _pose(self, poses: Sequence[Pose], layers: Sequence[Layer]) -> _Shadows:
        """Put everything in its place. Returns the shadows that it throws on the backdrop."""
        replaced: dict[int, Mask] = {}
        for index, parts in (item for layer in layers for item in layer.replaces.items() if item[1].any()):
            replaced[index] = parts | replaced.get(index, False)
            if index not in self._handovers:
                has_old_shadow = index in self._backdrop.old_shadows
                self._handovers[index] = Handover(self._actors[index], has_old_shadow=has_old_shadow)
        shadows = []
        for layer in layers:
            shadows += self._computed(layer.discs, layer.surface, handover.advance(layer, self._handovers))
        for index, (actor, pose) in enumerate(zip(self._actors, poses, strict=True)):
            actor.replace(replaced.get(index))
            if actor.pose(*pose) or index not in self._shadows or index in self._handovers:
                self._shadows[index] = self._floor_shadows(index, actor)
            shadows += self._shadows[index]
        return [shadow for shadow in shadows if shadow[0]]

    def _bodies(self, layers: Sequence[Layer]) -> list[Discs]:
        return [actor.discs for actor in self._actors] + [layer.discs for layer in layers]

    def _shade(self, layers: Sequence[Layer]) -> list[Pane]:
        """Let the bodies shade each other. Returns the layers, ready to paint."""
        lights = iter(self._mutual_shade.light_on(self._bodies(layers)))
        for actor in self._actors:
            actor.shade(next(lights))
        return [
            handover.shaded(layer, light, [h for n, h in self._handovers.items() if n in layer.replaces], self._camera)
            for layer, light in zip(layers, lights, strict=True)
            if layer.window
        ]

    def _floor_shadows(self, index: int, actor: Actor) -> _Shadows:
        """A figure takes its photographed shadow along while it only slides. Otherwise a computed one takes over."""
        if actor.anchored or not actor.moved:
            return []
        shadows, fit = [], 0.0
        if index in self._backdrop.old_shadows:
            scale, shift, fit = self._handovers.get(index, actor).slide()
            if fit:
                shadows.append(self._backdrop.carried_shadow(index, scale, shift, actor.moved * fit))
        if fit < 1:
            shadows += self._computed(actor.discs, actor.surface(), actor.moved * (1 - fit**3))
        return shadows

    def _computed(self, discs: Discs, surface: Discs, strength: float) -> _Shadows:
        if not (strength and len(discs.centres)):
            return []
        return [self._ground.shadow(discs, surface, self.light, strength)]
