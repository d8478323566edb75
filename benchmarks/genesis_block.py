"""The block in Genesis. `solver.py` runs this with a kind, in Genesis's own environment, and reads the last line."""

import json
import math
import sys

import block
import genesis as gs

gs.init(backend=gs.cpu, precision="32", logging_level="error")
scene = gs.Scene(
    sim_options=gs.options.SimOptions(dt=block.SUBSTEP * block.SUBSTEPS_PER_CALL, substeps=block.SUBSTEPS_PER_CALL),
    mpm_options=gs.options.MPMOptions(
        lower_bound=(0, 0, 0), upper_bound=(1, 1, 1), grid_density=1 / block.CELL, particle_size=block.CELL / 2
    ),
    show_viewer=False,
)
values = {"E": block.YOUNGS_MODULUS, "nu": block.POISSON_RATIO, "rho": block.DENSITY, "sampler": "regular"}
if sys.argv[1] == "sand":
    # Genesis fits its cone to Coulomb's law in another way, so this is the angle that gives it Jostle's cone.
    slope = math.sin(math.atan(block.FRICTION))
    material = gs.materials.MPM.Sand(
        friction_angle=math.degrees(math.asin(3 * slope / (2 * math.sqrt(3) + slope))), **values
    )
else:
    material = gs.materials.MPM.Elastic(model="neohooken", **values)
floor = 3 * block.CELL  # Genesis keeps this much of its grid as padding
cube = scene.add_entity(
    gs.morphs.Box(pos=(0.5, 0.5, floor + block.DROP + block.SIDE / 2), size=(block.SIDE,) * 3),
    material,
)
scene.build()


def advance() -> int:
    scene.step(update_visualizer=False)
    return block.SUBSTEPS_PER_CALL


print(json.dumps(block.measure(advance, lambda: cube.get_particles_pos().numpy().reshape(-1, 3).astype(float))))
