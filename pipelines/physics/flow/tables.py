"""The layout of the flow's state. Units are SI, except that kernels count places in cells from the grid's corner."""

from pipelines.physics.tables import Anchor
from pipelines.table import Column, Table
from pipelines.taichi_runtime import ON_GPU, ti

BLOCK = 4
"""Nodes along a block's side. Only blocks that particles reach are updated."""
COPIES = 1 if ON_GPU else min(ti.lang.impl.current_cfg().cpu_max_num_threads, 8)
"""A GPU's threads all add to one grid, atomically. On a CPU each has a copy of its own."""


class Stuff(Table):
    """A material, as one law takes it: elastic up to a yield stress that rises with pressure, and viscous beyond."""

    volume = Column()  # per kilogram
    bulk = Column()  # moduli
    shear = Column()
    cohesion = Column()  # yield stress without pressure, while it is fully bonded
    body = Column()  # yield stress that is never lost; it stands for the wetted edge that stops a puddle
    slope = Column()  # rise of the yield stress with pressure
    viscosity = Column()
    tension = Column()  # the pull that it bears without any bond
    surface_tension = Column()  # N/m
    packing = Column()  # the pressure at which it is packed down for good
    brittleness = Column()  # bond lost per unit of plastic strain
    friction = Column()  # against solids and the floor; negative where it clings


class Grain(Table):
    """A particle."""

    position = Column(3)
    velocity = Column(3)
    affine = Column(9)  # APIC's velocity gradient per cell; row i is along axis i
    normal_stress = Column(3)  # the deviator: xx, yy, zz
    shear_stress = Column(3)  # yz, zx, xy
    swelling = Column()  # logarithm of its change of volume
    bond = Column()  # from 1 as it was made to 0 when it is loose or melted
    worked = Column()  # plastic strain so far
    mass = Column()
    stuff = Column()


class Touch(Table):
    """A node within a solid."""

    node = Column()  # -1 in a row that is not in use
    anchor = Column(Anchor.width)
    normal = Column(3)
    gap = Column()  # in cells
    velocity = Column(3)  # of the solid there, when the step began
    proxy = Column()
    arm = Column(3)
    friction = Column()
    impulse = Column(3)  # on the solid, so far in this step


class Proxy(Table):
    """A rigid solid or a piece of flesh as the flow feels it within a step. Solids come first, then pieces."""

    velocity = Column(3)  # gained in this step
    spin = Column(3)
    inverse_mass = Column()
    inverse_inertia = Column(9)


_NODES = ti.types.ndarray(ti.math.vec4, 1)
_INDICES = ti.types.ndarray(ti.i32, 1)

# A kernel takes this beside the solids' `State`, and Taichi lets no two members share a name.
Grid = ti.types.argpack(
    grains=Grain.array(),
    stuffs=Stuff.array(),
    field=_NODES,  # velocity and mass, for the blocks in use; then momentum and mass for each copy
    marks=_INDICES,  # by block, 1 + the stuff that reached it or 0: in the last substep, then for each copy
    touches=Touch.array(),  # a block's worth for each block near a solid
    listed=_INDICES,  # a count, then the rows of `touches` in use
    proxies=Proxy.array(),
)

Pace = ti.types.struct(
    grains=ti.i32,
    blocks=ti.math.ivec3,
    corner=ti.math.vec3,  # metres
    cell=ti.f32,
    floor=ti.i32,  # the plane of nodes on it
    full=ti.f32,  # a node's mass deep in the densest stuff
    dt=ti.f32,
    gravity=ti.f32,
    wind=ti.math.vec3,
    water_level=ti.f32,  # in cells
    water_density=ti.f32,
)
