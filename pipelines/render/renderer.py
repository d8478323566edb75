"""One frame: the backdrop, the shadows on it, and the bodies over both."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.render import handover
from pipelines.render.actor import Actor
from pipelines.render.backdrop import Backdrop
from pipelines.render.handover import Handover
from pipelines.render.layer import Layer
from pipelines.render.light import Light
from pipelines.render.mesh import Mesh
from pipelines.render.raster import Pane, Raster
from pipelines.render.shadows import Discs, Floor, MutualShade
from pipelines.taichi_runtime import start
from pipelines.window import Window

Pose = tuple[Floats, Floats]
"""A mesh's present points and normals."""
_Shadows = list[tuple[Window, Pixels]]


class Renderer:
    def __init__(self, photo: Pixels, camera: Camera, figures: Sequence[Figure], backdrop: Backdrop) -> None:
        start()
        self.meshes = [Mesh.of(figure) for figure in figures]
        self._camera, self._backdrop, self._floor = camera, backdrop, Floor(camera, photo)
        pairs = list(zip(figures, self.meshes, strict=True))
        seen = [(f, mesh, backdrop.old_shadows.get(n)) for n, (f, mesh) in enumerate(pairs) if not f.item.inserted]
        self.light = Light.estimate(camera, seen)
        self._raster = Raster(photo, np.zeros(photo.shape[:2], np.uint8), figures, self.meshes)
        self._actors = [Actor(*pair, rows, self.light) for pair, rows in zip(pairs, self._raster.rows, strict=True)]
        photographed = [actor for actor in self._actors if not actor.figure.item.inserted]
        self._mutual_shade = MutualShade(self.light)
        for actor, light in zip(
            photographed, self._mutual_shade.light_on([a.discs for a in photographed]), strict=True
        ):
            actor.photographed_light = light
        self._shadows: dict[int, _Shadows] = {}
        self._handovers: dict[int, Handover] = {}

    def draw(self, poses: Sequence[Pose], layers: Sequence[Layer] = ()) -> tuple[Window, Pixels, Mask]:
        """The window in which the next frame differs from the photo, the pixels there, and which figures are seen."""
        shadows = self._pose(poses, layers)
        panes = self._shade(layers)
        windows = [self._backdrop.uncover(index, actor.moved) for index, actor in enumerate(self._actors)]
        windows += [actor.window for actor in self._actors] + [place for place, _ in (*shadows, *panes)]
        window = Window.spanning(reduce(or_, windows).box.reshape(2, 2), self._camera.size) or Window(0, 0, 1, 1)

        pixels = self._backdrop.picture(window)
        for place, taken in shadows:
            ground = pixels[place.within(window).index]
            ground[:] = cv2.multiply(ground, ~taken, scale=1 / 255)
        seen, _ = self._raster.paint(window, pixels, panes, sighted=False)
        # Beyond the window a figure is as it was in the photo, and so in view.
        return window, pixels, seen | [(window | actor.extent) != window for actor in self._actors]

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

    def _shade(self, layers: Sequence[Layer]) -> list[Pane]:
        """Let the bodies shade each other. Returns the layers, ready to paint."""
        lights = iter(self._mutual_shade.light_on([body.discs for body in (*self._actors, *layers)]))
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
        return [self._floor.enlarge(strength * self._floor.shadow(discs, surface, self.light))]
