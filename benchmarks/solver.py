"""Particle-substeps per second of Jostle's solver on a falling block, and of Genesis's in the same run.

python benchmarks/solver.py [--genesis [PYTHON]] [--scaling] [--json]
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import block
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipelines.cache import cache_folder

GENESIS = "genesis-world==1.4.5"
SCALING_ACROSS = (22, 46, 100)


def build(kind: str, across: int) -> tuple[Callable[[], int], Callable[[], np.ndarray]]:
    """A block with this many particles along each side, as `block.measure` takes it."""
    from pipelines.physics.flow.solver import Flow
    from pipelines.physics.flow.tables import Grain
    from pipelines.physics.model import VOXELS_PER_CELL, Body, Volume
    from pipelines.physics.solver import Solver
    from pipelines.scene import Material

    values = {"youngs_modulus": block.YOUNGS_MODULUS, "poisson_ratio": block.POISSON_RATIO, "density": block.DENSITY}
    side, floor = across * block.CELL / 2, 4 * block.CELL * (kind == "sand")
    lower = np.array([0, floor + block.DROP, 0])
    places = lower + (np.argwhere(np.ones((across,) * 3)) + 0.5) * block.CELL / 2
    if kind == "sand":
        # The scene's floor has the sand's own friction, so the slippery one is a body.
        slab = Volume.box((-side, 0, -side), (2 * side, floor + 0.25 * block.CELL, 2 * side), block.CELL)
        solver = Solver([Body((Material.of("fixed", friction=0),), (slab,), standing=True)])
        stepper = flow = Flow(solver, block.CELL, np.array([[-9.0] * 3, [9.0] * 3]), longest_substep=block.SUBSTEP)
        flow.pour(Material.of("sand", friction=block.FRICTION, strength=0, **values), side, places, block.CELL**3 / 8)

        def positions() -> np.ndarray:
            return flow.grains[:, Grain.position]
    else:
        flesh = Volume.box(lower, lower + side, block.CELL / VOXELS_PER_CELL)
        body = Body((Material.of("rubber", viscosity=0, friction=0, **values),), flesh=flesh)
        stepper = solver = Solver([body], longest_substep=block.SUBSTEP)
        if solver.particles != len(places):
            raise RuntimeError(f"the solver has {solver.particles} particles, and the block {len(places)}")
        followers = solver.follow(0, places, places, in_core=np.zeros(len(places), bool))

        def positions() -> np.ndarray:
            return followers.now()[0]

    def advance() -> int:
        before = stepper.substeps
        solver.advance(block.SUBSTEP * block.SUBSTEPS_PER_CALL)
        return stepper.substeps - before

    return advance, lambda: positions()[:, [0, 2, 1]].astype(float)


def time_jostle(kind: str) -> dict[str, Any]:
    from pipelines.taichi_runtime import start

    return {"device": start()} | block.measure(*build(kind, block.PARTICLES_ACROSS))


def scaling(kind: str) -> dict[int, float]:
    """The rate by the number of particles, just after the block has landed."""
    calls = block.FALLING_CALLS + 2
    runs = [block.measure(*build(kind, across), calls=calls) for across in SCALING_ACROSS]
    return {run["particles"]: run["rate"] for run in runs}


def install_genesis() -> Path:
    folder = cache_folder() / GENESIS.replace("==", "-")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "torch", GENESIS], check=True, stdout=sys.stderr)
    return python


def time_genesis(python: Path, kind: str) -> dict[str, Any]:
    script = Path(__file__).with_name("genesis_block.py")
    output = subprocess.run([python, script, kind], check=True, stdout=subprocess.PIPE, text=True).stdout
    return {"device": "cpu", **json.loads(output.strip().splitlines()[-1])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--genesis",
        nargs="?",
        const="",
        metavar="PYTHON",
        help="time Genesis too: with this interpreter, or in an environment that is made in the cache (gigabytes)",
    )
    parser.add_argument("--scaling", action="store_true", help="also time 10,000 to 1,000,000 particles (minutes)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    python = None if options.genesis is None else Path(options.genesis or install_genesis())
    runs: dict[str, dict[str, Any]] = {}
    with contextlib.redirect_stdout(sys.stderr):  # Taichi announces itself
        for kind in block.KINDS:
            runs[kind] = {"jostle": time_jostle(kind)}
            if python:
                runs[kind]["genesis"] = time_genesis(python, kind)
                runs[kind]["times_genesis"] = runs[kind]["jostle"]["rate"] / runs[kind]["genesis"]["rate"]
            if options.scaling:
                runs[kind]["scaling"] = scaling(kind)
    if options.json:
        print(json.dumps({kind: run["jostle"]["rate"] for kind, run in runs.items()} | {"runs": runs}, indent=2))
        return
    for kind, found in runs.items():
        for name in [name for name in ("jostle", "genesis") if name in found]:
            run = found[name]
            print(f"{kind}, {name} ({run['device']}): {run['rate'] / 1e6:.2f} million particle-substeps a second")
            for moment in ("flattest", "end"):
                print(f"  {moment}: " + ", ".join(f"{key} {value:.4f}" for key, value in run[moment].items()))
        if python:
            print(f"{kind}: {found['times_genesis']:.1f} times Genesis")
        for particles, rate in found.get("scaling", {}).items():
            print(f"{kind}, {particles:,} particles: {rate / 1e6:.2f} million a second")


if __name__ == "__main__":
    main()
