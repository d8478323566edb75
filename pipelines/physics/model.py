"""What is simulated. Lengths are metres; y is up, and the floor is y = 0."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from pipelines.arrays import Floats, Ints, Mask
from pipelines.scene import Material
from pipelines.scene.material import HARD

GRAVITY = 9.81
FLOWING = ("grains", "fluid")
VOXELS_PER_CELL = 4
_PADDING_VOXELS = 3


def yield_stress(material: Material, size: float) -> float:
    """Pa, in a thing of this size in metres."""
    return material.strength * material.density * GRAVITY * size


@dataclass(frozen=True)
class Volume:
    """A filled shape at rest, sampled on a lattice."""

    origin: Floats
    """(3,) the centre of voxel (0, 0, 0)."""
    voxel: float
    distance: Floats
    """(nx, ny, nz) signed distance to the surface, negative inside."""
    part: Ints
    """(nx, ny, nz) index into its body's materials."""

    @classmethod
    def sample(
        cls, shape: Callable[[Floats], tuple[Floats, Ints]], lower: Floats, upper: Floats, voxel: float
    ) -> "Volume":
        """Sample `shape`, which gives the distance and part at (..., 3) points, over a box that holds it."""
        # A whole cell of padding keeps `lower` on a cell's corner.
        origin = np.asarray(lower) - (VOXELS_PER_CELL - 0.5) * voxel
        counts = np.ceil((upper - origin) / voxel).astype(int) + _PADDING_VOXELS + 1
        points = np.moveaxis(np.indices(counts, np.float32), 0, -1) * np.float32(voxel) + origin.astype(np.float32)
        distance, part = shape(points)
        return cls(origin, voxel, distance.astype(np.float32), part)

    @classmethod
    def box(cls, lower: ArrayLike, upper: ArrayLike, voxel: float, part: int = 0) -> "Volume":
        low, high = np.asarray(lower, float), np.asarray(upper, float)

        def shape(points: Floats) -> tuple[Floats, Ints]:
            beyond = np.maximum(low - points, points - high)
            distance = np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)
            return distance, np.full(distance.shape, part)

        return cls.sample(shape, low, high, voxel)

    def centres(self, voxels: Ints) -> Floats:
        return self.origin + voxels * self.voxel

    def fullness(self) -> Floats:
        """The share of each voxel that is inside."""
        return np.clip(0.5 - self.distance / self.voxel, 0, 1)

    def distance_at(self, points: Floats) -> Floats:
        """Signed distance at (n, 3) points; beyond the lattice, that at its edge."""
        where = ((points - self.origin) / self.voxel).T
        return np.asarray(ndimage.map_coordinates(self.distance, where, order=1, mode="nearest"))


@dataclass(frozen=True)
class Link:
    """Ties a point of a body to a place in the world."""

    point: Floats
    hook: Floats
    length: float = 0.0
    """Of a string, which only pulls. 0 is a pin."""


@dataclass(frozen=True)
class Body:
    """One object: rigid cores, soft flesh, or cores joined by flesh that reaches a little way into them."""

    materials: tuple[Material, ...]
    cores: tuple[Volume, ...] = ()
    flesh: Volume | None = None
    grip: Floats | None = None
    """(3,) the point at which it is held, if it is."""
    standing: bool = False
    """It already bears its own weight, and stays as it is until something touches it."""
    flat_base: bool = False
    """It stands on more of its underside than reaches the floor; see `footing`."""
    facing: Floats | None = None
    """(3,) an axis about which it turns freely, while a spring steadies it against turning any other way."""
    keeps_depth: bool = False
    """A spring keeps its centre at its first z."""
    rolling_resistance: float = 0.0
    """The slope on which a rigid ball of it would just not roll. It stands for the flats and dents of real things."""
    faces: Floats | None = None
    """(3,) a place that its cores keep their first side turned to, whatever hits them."""
    velocity: tuple[float, float, float] = (0.0, 0.0, 0.0)
    spin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """rad/s about its centre."""
    links: tuple[Link, ...] = ()
    size: float = 1.0
    """The length that `Material.strength` is measured by."""

    def property_of(self, name: str, parts: Ints) -> Floats:
        """One value of `Material` for each of these parts."""
        return np.array([getattr(material, name) for material in self.materials], float)[parts]

    @property
    def hard(self) -> Mask:
        """Which of its parts are in cores."""
        return np.array([material.kind in HARD for material in self.materials])

    @property
    def rooted(self) -> bool:
        return any(material.kind == "fixed" for material in self.materials)

    @property
    def volumes(self) -> tuple[Volume, ...]:
        return self.cores if self.flesh is None else (*self.cores, self.flesh)
