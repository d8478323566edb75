"""What is drawn without a mesh, such as grains and liquid, and joins the meshes by depth."""

from dataclasses import dataclass

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.render.shadows import Discs
from pipelines.window import Window


@dataclass(frozen=True, eq=False)
class Layer:
    """Its arrays have the window's size."""

    window: Window
    colour: Floats
    """(h, w, 4) sRGB from 0 to 1, already lit but not shaded by other bodies, and straight alpha."""
    depth: Floats
    """(h, w) metres along the lens's axis, wherever alpha is above 0."""
    figures: Pixels
    """(h, w) the number of the figure that each pixel shows."""
    motion: Floats
    """(h, w, 3) the metres that what is seen has moved since the frame before."""
    discs: Discs
    """A few hundred, which cast its shadow and receive those of others."""
    surface: Discs
    """Some thousands, for its contact shadow."""
    replaces: dict[int, Mask]
    """By figure: which of its parts this stands for. Their meshes are not drawn and cast no shadow."""
