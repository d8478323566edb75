"""Moves an inserted object's colours part of the way from the light of its own picture to the background's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.colour import GAMMA, LUMINANCE

WARM = np.array([0.4, -0.06, -0.6])
"""The direction in log RGB in which light turns warmer at the same luminance."""
SAMPLES = 160
"""Along a picture's long side."""
SHARE = 0.5
"""How much of a measured difference is put down to the light, the rest being what the pictures show."""
MONOCHROME = 0.015
"""Saturation below which a photo is black and white, or toned."""


@dataclass(frozen=True)
class Light:
    """What a picture's statistics say of its light. The defaults are those of a plain, well-exposed photo."""

    tint: tuple[float, ...] = (1.0, 1.0, 1.0)
    """Linear RGB of a grey thing, with a luminance of 1."""
    level: float = 0.6
    """Linear luminance of the brightest tenth."""
    black: float = 0.003
    """Linear luminance of the deepest shadows."""
    saturation: float = 0.15
    """Mean spread of the sRGB channels once the tint is taken out."""

    @classmethod
    def of(cls, picture: Pixels) -> Self:
        """A picture with transparency shows only the object, whose colours say nothing of the light."""
        if picture.shape[2] == 4:
            return cls()
        stride = max(max(picture.shape[:2]) // SAMPLES, 1)
        linear = (picture[::stride, ::stride].reshape(-1, 3) / 255) ** GAMMA + 1e-4
        luminance = linear @ LUMINANCE
        # Bright, nearly grey things show the light's colour; a lawn or a red wall shows its own.
        weight = np.sqrt(luminance) * (linear.min(axis=1) / linear.max(axis=1)) ** 2
        tint = weight @ (linear / luminance[:, None]) / weight.sum()
        return cls(
            tint=tuple(tint),
            level=float(luminance[luminance >= np.quantile(luminance, 0.9)].mean()),
            black=float(np.quantile(luminance, 0.005)),
            saturation=float(np.ptp((linear / tint) ** (1 / GAMMA), axis=1).mean()),
        )


def match(colour: Floats, source: Light, target: Light) -> Floats:
    """(h, w, 3) sRGB from 0 to 1. Every change is bounded, so that the object stays recognisably itself."""
    linear = colour**GAMMA
    # Lamps and skies differ from blue to orange. A green or purple tint is more often the scenery's own.
    shift = np.log(np.divide(target.tint, source.tint))
    warming = WARM * (shift[0] - shift[2]) / (WARM[0] - WARM[2])
    balance = np.clip(np.exp(SHARE * (0.75 * warming + 0.25 * shift)), 0.75, 1.25)
    exposure = np.clip((target.level / source.level) ** SHARE, 0.35, 1.3)
    linear = linear * balance * exposure
    # A channel that would clip darkens the others with it, which keeps the hue.
    linear /= np.maximum(linear.max(axis=2, keepdims=True), 1)
    # A picture with no shadows, such as a white wall, says nothing of how black its black is.
    lift = SHARE * (min(target.black, 0.03) - min(source.black, 0.03))
    linear = np.maximum(linear + lift * (1 - linear), 0)

    vividness = np.clip(((target.saturation + 0.02) / (source.saturation + 0.02)) ** (SHARE / 2), 0.85, 1.08)
    colourful = np.clip(2 * target.saturation / MONOCHROME - 1, 0, 1)
    luminance = (linear @ LUMINANCE)[..., None]
    grey = (luminance * np.power(target.tint, 1 - colourful)) ** (1 / GAMMA)
    return np.clip(grey + (linear ** (1 / GAMMA) - grey) * vividness * colourful, 0, 1).astype(np.float32)
