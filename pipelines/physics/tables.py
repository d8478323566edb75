"""The layout of the solver's state. Units are SI."""

from pipelines.table import Column, Table
from pipelines.taichi_runtime import ON_GPU, ti

FLOOR = 0
"""The floor's row among the solids."""
CONTACTS_PER_PATCH = 3
"""A patch of skin can touch the floor and two other solids at once."""
TOUCH, STRING, PIN = range(3)
"""Kinds of contact. A string is one that bears no weight, and a pin one that pulls too."""
FIELD_BLOCK = 128
"""`Solid.field_start` counts in these, since there can be more distances than a float can count."""
ROW_BITS = 7
"""`State.sources` has the row of `outflow` above this many bits, and the place in its vector below."""
LANES = 1 if ON_GPU else 8
"""How many pieces a thread takes at once. On a CPU they fill its vector registers."""


class Solid(Table):
    """The floor, a rigid core, a body's flesh, or the hand that holds flesh. Solids of one body never collide."""

    lead = Column()  # the first solid of its body, whose row holds `awake`
    awake = Column()
    alert = Column()  # it, or something near it, is awake, so its contacts are looked for
    centre = Column(3)  # of mass
    velocity = Column(3)
    turn = Column(4)  # quaternion from the rest pose: x, y, z, w
    spin = Column(3)
    size = Column()  # times its size at rest
    growth = Column()  # of `size`, relative, per second
    ground = Column()  # height of the floor beneath it
    rest_centre = Column(3)
    inverse_mass = Column()  # 0 while it is fixed or held
    rest_inverse_inertia = Column(9)
    inverse_inertia = Column(9)
    friction = Column()
    bounce = Column()
    rolling_arm = Column()  # contacts resist its turning with up to their pressing force times this length
    pressed = Column()  # sum of its contacts' normal impulses in the last substep
    braking = Column(3)  # the angular impulse with which they resisted
    facing = Column(3)  # the axis that it is steadied about
    facing_rate = Column()  # rad/s of that spring; 0 lets it tumble
    depth_rate = Column()  # rad/s of the spring that keeps it at its first z
    upright = Column()  # 1 as at rest, falling to 0 as it tips over
    mast = Column(3)  # on a floating body's lead: along what was up
    relief = Column(3)  # acceleration that the photographed shape's own stress gives against its weight
    cell = Column()  # grid spacing of flesh; 0 for anything rigid
    pieces = Column(2)  # first and past-the-last rows, as are the next two
    nodes = Column(2)
    patches = Column(2)
    lower = Column(3)  # bounding box of its skin
    upper = Column(3)
    field_start = Column()  # its signed distances at rest, in `State.distances`
    field_shape = Column(3)
    field_origin = Column(3)
    voxel = Column()
    inmost = Column()  # the greatest depth within it
    touch = Column()  # impulse from other bodies since the host last cleared it
    landing = Column()  # likewise from the floor


class Piece(Table):
    """Connected flesh within one grid cell: eight particles that share 27 nodes."""

    solid = Column()
    rest_centre = Column(3)
    centre = Column(3)


class Particle(Table):
    deformation = Column(9)  # F, by columns
    branch_stress = Column(9)  # of the viscous or plastic branch; kernels change only these first two
    mass = Column()
    mu = Column()  # Lamé parameters, and the next three, each times the particle's volume
    lam = Column()
    spring = Column()  # the branch's shear modulus
    viscosity = Column()
    yield_stress = Column()
    size = Column()  # of its unstressed shape, times that at rest
    per_cell = Column()  # 1 / grid spacing


class Node(Table):
    velocity = Column(3)
    inverse_mass = Column()  # as contacts feel it: 0 while it is welded
    pending = Column(3)  # velocity that it gains in the next substep
    position = Column(3)
    mass = Column()
    rest = Column(3)
    borne = Column()  # multiple of `Solid.relief` that acts on it
    solid = Column()
    host = Column()  # the solid that it is welded to, counted from its body's lead
    sources = Column(2)  # its range of `State.sources`


class Weld(Table):
    """A node that moves with a rigid solid."""

    node = Column()
    solid = Column()  # -1 once the hand has let go


class Patch(Table):
    """Neighbouring points of a solid's skin. Only the closest of them touches another solid."""

    solid = Column()
    piece = Column()  # -1 on a rigid solid
    points = Column(2)  # its range of `State.points`
    middle = Column(3)  # given as the points are
    radius = Column()
    stilt = Column()  # it feels the floor from this high, times its solid's `upright`
    centre = Column(3)
    friction = Column()


class Anchor(Table):
    """A material point of a solid."""

    solid = Column()
    piece = Column()  # -1 on a rigid solid
    offset = Column(3)  # at rest, from the centre of its piece or rigid solid


class Contact(Table):
    """Patch `i` owns the rows from `i * CONTACTS_PER_PATCH`. Ties have as many each, after the patches'."""

    near = Column(Anchor.width)  # on the patch
    far = Column(Anchor.width)  # on what it touches
    found = Column()
    kind = Column()  # TOUCH, STRING or PIN
    normal = Column(3)  # from far to near
    gap = Column()
    voxel = Column()  # the finer of the two solids'; the scale of every tolerance
    friction = Column()
    impulse = Column(3)  # on near, in the last substep
    target = Column()  # least speed of parting in this substep
    normal_mass = Column()
    sliding_mass = Column()


class Tie(Table):
    anchor = Column(Anchor.width)
    hook = Column(3)
    length = Column()


class Parcel(Table):
    """A small share of a body, on which air and water act."""

    anchor = Column(Anchor.width)
    mass = Column()
    volume = Column()
    area = Column(9)  # at rest: the sum over its skin of area times the normal's outer product with itself
    height = Column()  # over which it goes from dry to submerged
    wind = Column(3)  # this and the rest are given for each frame
    current = Column(3)
    water_level = Column()
    keel = Column()  # N; lifts what was high in a floating body and lowers what was low, since it has no ballast
    steadying = Column()  # kg/s; damps its rocking
    kick = Column(3)  # an impulse, given once


class Motion(Table):
    """What an anchor is doing."""

    position = Column(3)
    velocity = Column(3)
    gradient = Column(9)  # of the deformation, by rows


_VECTORS = ti.types.ndarray(ti.math.vec3, 1)
_BATCHED = ti.types.ndarray(ndim=1)  # of vectors that interleave the pieces of a batch
_INDICES = ti.types.ndarray(ti.i32, 1)

State = ti.types.argpack(
    solids=Solid.array(),
    pieces=Piece.array(),
    particles=_BATCHED,  # a vector for each batch and octant
    stencils=_INDICES,  # 27 nodes per piece
    outflow=_BATCHED,  # momentum that a piece gives a node: a vector for each batch and line of the stencil
    sources=_INDICES,  # places in `outflow`, grouped by node
    nodes=Node.array(),
    welds=Weld.array(),
    distances=ti.types.ndarray(ti.f32, 1),
    patches=Patch.array(),
    points=_VECTORS,  # skin, as `Anchor.offset`
    contacts=Contact.array(),
    close=_INDICES,  # a count, then the rows of the contacts that were found
    live=_INDICES,  # likewise, those that may push in this substep
)

Step = ti.types.struct(
    pieces=ti.i32,  # rows in use of the tables that may be empty
    nodes=ti.i32,
    welds=ti.i32,
    dt=ti.f32,
    gravity=ti.f32,
    reach=ti.f32,  # how far two points can close before contacts are next looked for
)
