"""What carries a simulation's figures to the renderer: their meshes' skins, their strings and their painters."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from pipelines.arrays import Mask, Pixels
from pipelines.perception.lifting.placing import Figure
from pipelines.physics.flow.pour import Pour
from pipelines.physics.simulation import Simulation
from pipelines.render.flow.painter import Painter
from pipelines.render.layer import Layer
from pipelines.render.raster import Pane
from pipelines.render.renderer import Pose, Renderer
from pipelines.window import Window

if TYPE_CHECKING:
    from pipelines.render.splats.painter import SplatPainter


class Crew:
    def __init__(self, simulation: Simulation, renderer: Renderer, figures: Sequence[Figure], photo: Pixels) -> None:
        """The `figures` and the `photo` are the renderer's, which may be smaller than those that are simulated."""
        self._simulation, self._renderer, self._figures, self._photo = simulation, renderer, figures, photo
        self._skins = [simulation.follow(n, m.points, m.normals, m.parts) for n, m in enumerate(renderer.meshes)]
        self._splats = {n: self._splat_painter(n) for n, figure in enumerate(figures) if figure.cutout.model}
        self._painters: dict[Pour, Painter] = {}
        self.poses: dict[int, Pose] = {}
        self.layers: list[Layer] = []
        """Both as last drawn."""

    def draw(self, moved: Collection[int], strings: Sequence[Pane] = ()) -> tuple[Window, Pixels, Mask]:
        """As `Renderer.draw`, given the figures that have moved since the last call: at first, all."""
        self.poses |= {n: self._skins[n].now() for n in moved}
        for n, pour in self._simulation.pours:
            if pour not in self._painters:
                figure = self._splats[n].pictured() if n in self._splats else self._figures[n]
                self._painters[pour] = Painter(n, figure, pour, self._photo, self._renderer.light)
        self.layers = [painter.layer() for painter in self._painters.values()]
        self.layers += [layer for n, painter in self._splats.items() for layer in painter.layers(moved=n in moved)]
        return self._renderer.draw(list(self.poses.values()), self.layers, strings)

    def _splat_painter(self, n: int) -> "SplatPainter":
        from pipelines.render.splats.painter import SplatPainter

        return SplatPainter(n, self._figures[n], self._renderer.meshes[n], self._simulation, self._renderer.light)
