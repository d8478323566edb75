"""Particle-substeps per second of Jostle's solver on a falling block, and of Genesis's in the same run.

python benchmarks/solver.py [--genesis [PYTHON]] [--json]
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

import block
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipelines.cache import cache_folder

GENESIS = "genesis-world==1.4.5"


def time_jostle() -> dict[str, Any]:
    from pipelines.physics.model import VOXELS_PER_CELL, Body, Volume
    from pipelines.physics.solver import Solver
    from pipelines.scene import Material

    material = Material.of(
        "rubber",
        youngs_modulus=block.YOUNGS_MODULUS,
        poisson_ratio=block.POISSON_RATIO,
        density=block.DENSITY,
        viscosity=0,
        friction=0,
    )
    lower = np.array([0, block.DROP, 0])
    flesh = Volume.box(lower, lower + block.SIDE, block.CELL / VOXELS_PER_CELL)
    solver = Solver([Body((material,), flesh=flesh)], longest_substep=block.SUBSTEP)
    places = lower + (np.argwhere(np.ones((block.PARTICLES_ACROSS,) * 3)) + 0.5) * block.CELL / 2
    if solver.particles != len(places):
        raise RuntimeError(f"the solver has {solver.particles} particles, and the block {len(places)}")
    followers = solver.follow(0, places, places, in_core=np.zeros(len(places), bool))

    def advance() -> int:
        before = solver.substeps
        solver.advance(block.SUBSTEP * block.SUBSTEPS_PER_CALL)
        return solver.substeps - before

    return {"device": solver.device} | block.measure(advance, lambda: followers.now()[0][:, [0, 2, 1]].astype(float))


def install_genesis() -> Path:
    folder = cache_folder() / GENESIS.replace("==", "-")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "torch", GENESIS], check=True, stdout=sys.stderr)
    return python


def time_genesis(python: Path) -> dict[str, Any]:
    script = Path(__file__).with_name("genesis_block.py")
    output = subprocess.run([python, script], check=True, stdout=subprocess.PIPE, text=True).stdout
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
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with contextlib.redirect_stdout(sys.stderr):  # Taichi announces itself
        runs = {"jostle": time_jostle()}
    summary = {"elastic": runs["jostle"]["rate"], "sand": None}  # there is no sand material
    if options.genesis is not None:
        runs["genesis"] = time_genesis(Path(options.genesis) if options.genesis else install_genesis())
        summary["times_genesis"] = runs["jostle"]["rate"] / runs["genesis"]["rate"]
    if options.json:
        print(json.dumps(summary | runs, indent=2))
        return
    for name, run in runs.items():
        print(f"{name} ({run['device']}): {run['rate'] / 1e6:.2f} million particle-substeps a second")
        for moment in ("flattest", "end"):
            print(f"  {moment}: " + ", ".join(f"{key} {value:.4f}" for key, value in run[moment].items()))
    if "times_genesis" in summary:
        print(f"{summary['times_genesis']:.1f} times Genesis")


if __name__ == "__main__":
    main()
