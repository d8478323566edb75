"""An object's own colour: unmixed from the background at its edge, and continued outwards."""

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.masked import spread

PURITY = 12
"""Coverage to this power is how far an edge pixel's colour is believed. Unmixing magnifies every error of coverage."""


def own_colour(colour: Floats, alpha: Floats) -> Floats:
    """(h, w, 3) with none of the background in it, and unchanged where coverage is 1."""
    behind = spread(colour, alpha == 0)
    unmixed = colour + (colour - behind) * ((1 - alpha) / np.maximum(alpha, 0.25))[..., None]
    return spread(np.clip(unmixed, 0, 1), alpha**PURITY)
