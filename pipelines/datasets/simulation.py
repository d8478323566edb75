"""Runs a layout in MuJoCo, and says where its solids are in each frame."""

from dataclasses import dataclass

import mujoco
import numpy as np

from pipelines.arrays import Floats, Ints, Mask
from pipelines.datasets.drawing.caster import Solids
from pipelines.datasets.world import TICK, TIMES, Layout

_AT_REST = 2e-4
"""Metres or radians. An object that has moved less is shown where it was, as the solver never leaves it quite still."""


@dataclass(frozen=True)
class Motion:
    scenery: Solids
    solids: Solids
    owners: Ints
    """The object that each solid is part of."""
    centres: Floats
    """(objects, frames, 3) metres."""


def simulate(layout: Layout, frames: int) -> Motion:
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <compiler angle="radian"/> <size nuser_geom="1" memory="8M"/>
          <option timestep="{TICK / layout.steps_per_tick}" gravity="0 0 {-layout.gravity}" tolerance="1e-6"/>
          <default><geom {layout.contact}/></default>
          <worldbody>{layout.scenery}{"".join(layout.objects.values())}</worldbody>
        </mujoco>""")
    data = mujoco.MjData(model)
    history = np.empty((len(TIMES), model.nq))
    for tick in range(len(TIMES)):
        layout.steer(tick, model, data)
        history[tick] = data.qpos
        mujoco.mj_step(model, data, layout.steps_per_tick)

    roots = np.unique(model.body_rootid[1:])
    joints = np.repeat(model.body_rootid[model.jnt_bodyid], np.diff(model.jnt_qposadr, append=model.nq))
    centres = np.empty((len(roots), frames, 3))
    places, rotations = np.empty((frames, model.ngeom, 3)), np.empty((frames, model.ngeom, 9))
    data.qpos[:] = history[0]
    for frame, moment in enumerate(np.linspace(0, len(TIMES) - 1, frames)):
        before, after = history[int(moment)], history[int(np.ceil(moment))]
        pose = before + (after - before) * (moment % 1)
        moved = np.isin(joints, joints[np.abs(pose - data.qpos) > _AT_REST])
        data.qpos[moved] = pose[moved]
        mujoco.mj_kinematics(model, data)
        centres[:, frame], places[frame], rotations[frame] = data.xpos[roots], data.geom_xpos, data.geom_xmat

    def solids(chosen: Mask) -> Solids:
        return Solids(
            shape=model.geom_type[chosen],
            size=model.geom_size[chosen],
            colour=model.geom_rgba[chosen, :3] * 255,
            finish=model.geom_user[chosen, 0].astype(np.uint8),
            centre=places[:, chosen],
            rotation=rotations[:, chosen].reshape(frames, -1, 3, 3),
        )

    seen, fixed = model.geom_rgba[:, 3] > 0, model.geom_bodyid == 0
    owners = np.searchsorted(roots, model.body_rootid[model.geom_bodyid[seen & ~fixed]])
    return Motion(solids(seen & fixed), solids(seen & ~fixed), owners, centres)
