"""Processor seconds to prepare a 3D object, and to draw it in each frame as it spins and deforms, at 1024x1024.

python benchmarks/splats.py [FILE.ply] [--width PIXELS] [--frames N]

Without a file it takes a hollow ball of 200,000 Gaussians with harmonics of degree 3.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from splat_files import columns, sphere, write_ply  # noqa: E402

from pipelines.media import write_png  # noqa: E402
from pipelines.perception.cutouts.cast import gather  # noqa: E402
from pipelines.perception.lifting.placing import stage  # noqa: E402
from pipelines.perception.lifting.setting import Setting  # noqa: E402
from pipelines.physics.simulation import Simulation  # noqa: E402
from pipelines.render.backdrop import Backdrop  # noqa: E402
from pipelines.render.renderer import Renderer  # noqa: E402
from pipelines.render.splats.painter import SplatPainter  # noqa: E402
from pipelines.scene import Scene  # noqa: E402


def measure(file: Path, folder: Path, width: int, frames: int) -> None:
    write_png(folder / "photo.png", np.full((1024, 1024, 3), (150, 170, 190), np.uint8))
    item = {"image": file, "width": width, "material": "rubber", "spin": 90}
    scene = Scene.model_validate({"background": folder / "photo.png", "objects": [item], "frames": frames})
    cast = gather(scene)
    began = time.process_time()
    camera, figures = stage(scene, cast.framing, cast.cutouts)
    print(f"read, fill and place: {time.process_time() - began:.2f} s")
    simulation = Simulation(scene, figures, Setting.of(scene, cast.framing, camera, figures))
    renderer = Renderer(cast.photo, camera, figures, Backdrop(cast.photo, figures, scene.pitch_degrees))
    (mesh,) = renderer.meshes
    painter = SplatPainter(0, figures[0], mesh, simulation, renderer.light)
    moments = []
    for frame in range(frames):
        simulation.advance(frame)
        began = time.process_time()
        layers = painter.layers(moved=True)
        painted = time.process_time()
        renderer.draw([(mesh.points, mesh.normals)], layers)
        moments.append((painted - began, time.process_time() - painted))
    for name, seconds in zip(("its Gaussians", "shadows and compositing"), zip(*moments, strict=True), strict=True):
        print(f"{name}: {statistics.median(seconds):.3f} s a frame")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--width", type=int, default=600)
    parser.add_argument("--frames", type=int, default=12)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = arguments.file
        if file is None:
            points, normals, spacing = sphere(200_000)
            file = write_ply(Path(scratch, "ball.ply"), columns(points, normals, spacing, points % 1, degree=3))
        measure(file, Path(scratch), arguments.width, arguments.frames)


if __name__ == "__main__":
    main()
