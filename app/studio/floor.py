"""The floor as the engine's camera sees it: a grid to draw on the stage."""

from functools import lru_cache
from typing import Any

import numpy as np

from pipelines.perception.cutouts.cast import gather
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import stage
from pipelines.scene import Framing, Scene

_CELLS_ACROSS = 5  # in the picture's width, at the objects' distance
_REACH = 20  # cells each way
_NEAREST = 0.2  # of the objects' distance

_gather = lru_cache(maxsize=2)(gather)


def floor_grid(scene: Scene, full_size: tuple[int, int]) -> dict[str, Any]:
    """`lines` of [x0, y0, x1, y1], the row `y` where objects stand, and the `horizon`'s, all in background pixels."""
    framing = Framing.of(scene, full_size)
    if scene.ground.y is None:
        unviewed = Scene(background=scene.background, objects=scene.objects, crop=scene.crop, size=scene.size)
        camera, _ = stage(scene, framing, _gather(unviewed).cutouts)
    else:
        camera = Camera.infer(scene, framing, ground_row=0)

    def on_stage(points: np.ndarray) -> np.ndarray:
        return camera.project(points)[0] / framing.scale + framing.box[:2]

    def floor_at(depth: float) -> np.ndarray:
        """The floor's point at this depth, straight ahead. Seen from above, it is all at one depth."""
        ahead = (depth - camera.height_m * np.sin(camera.pitch)) / max(np.cos(camera.pitch), 0.01)
        return np.array([0, 0, -ahead])

    middle = floor_at(camera.distance_m)
    steps = np.arange(-_REACH, _REACH + 1) * scene.width_m / _CELLS_ACROSS
    rows = middle[2] + steps
    rows = rows[rows < floor_at(_NEAREST * camera.distance_m)[2]]
    lines = [[(steps[0], 0, z), (steps[-1], 0, z)] for z in rows] + [[(x, 0, rows[0]), (x, 0, rows[-1])] for x in steps]
    return {
        "lines": on_stage(np.array(lines)).reshape(-1, 4).round(1).tolist(),
        "y": float(on_stage(middle)[1]),
        "horizon": float(on_stage(np.array([0, 0, -1e6 * camera.distance_m]))[1]),
    }
