"""The layout of what is drawn. Kernels count places in *nodes* of the fine field, from its corner."""

from pipelines.table import Column, Table
from pipelines.taichi_runtime import ti

NODE_SPACINGS = 1.4
"""The fine field's spacing, in spacings of the particles. The coarse field's is twice that."""
STRIDE = 4
"""Pixels between the rays that are always marched."""


class Carried(Table):
    """What a particle gives the field, and what is read back from it."""

    density = Column()  # 1 deep inside
    loose = Column()  # from 0 where it keeps the photo's shape and light to 1
    mixed = Column()  # from 0 where it keeps the photo's markings to 1
    shift = Column(3)  # back to where it would be in the figure moved as a whole
    colour = Column(3)
    motion = Column(3)  # metres since the frame before


class Speck(Table):
    """A particle."""

    place = Column(3)
    carried = Column(Carried.width)
    light = Column()  # on its grains
    cloud = Column()  # their radius about it


class Guide(Table):
    """What a ray finds."""

    depth = Column()  # where it enters, or passes closest
    miss = Column()  # pixels; below -0.5 well within
    normal = Column(3)
    light = Column()
    carried = Column(Carried.width)


Picture = ti.types.argpack(
    specks=Speck.array(),
    fine=Carried.array(),
    densities=ti.types.ndarray(ti.f32, 1),  # the fine field's alone, then the coarse field
    figure=ti.types.ndarray(ti.f32, 3),  # signed distance at rest, in metres
    texture=ti.types.ndarray(ti.math.vec4, 2),  # the cut-out's colour, and the gain that takes its shading out
    surroundings=ti.types.ndarray(ti.math.vec3, 2),  # the photo, small and blurred, in linear light
)

_AFFINE = ti.types.matrix(3, 4, ti.f32)

View = ti.types.struct(
    specks=ti.i32,
    nodes=ti.math.ivec3,
    node=ti.f32,  # metres
    floor=ti.f32,
    eye=ti.math.vec3,
    to_ray=ti.math.mat3,  # from the window's (x, y, 1) to a step of one node in depth
    to_window=ti.math.mat3,  # its inverse
    focal=ti.f32,  # pixels
    to_shape=_AFFINE,  # from a place plus its shift to voxels of `figure`
    to_texture=_AFFINE,  # likewise to texels times depth
    to_surroundings=ti.math.mat3,  # from a direction to `surroundings`, times depth
    scale=ti.f32,  # of the figure
    towards_light=ti.math.vec3,
    key=ti.f32,
    spread=ti.f32,
    gloss=ti.f32,  # 0 for grains
    whole=ti.i32,  # whether any of it keeps the photo's shape
    grains=ti.i32,  # drawn for each particle
    grain_radius=ti.f32,
)
