"""Colours that a picture or video describes by the numbers of ITU-T H.273 (nclx, cICP), and not by an ICC profile."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Pixels

_SRGB = ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06))
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_WIDE_PRIMARIES = {9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
_D65 = (0.3127, 0.329)
_LINEAR, _PQ, _HLG = 8, 16, 18
_WHITE_NITS = 203  # paper white in an HDR picture, by ITU-R BT.2408
_KNEE = 0.75  # of white; brighter light is squeezed into what is left
_LEVELS = 16383  # of linear light


@dataclass(frozen=True)
class ColourTags:
    primaries: int = 1
    transfer: int = 13

    @property
    def plain(self) -> bool:
        """Whether it can be taken for sRGB as it is."""
        return self.primaries not in _WIDE_PRIMARIES and self.transfer not in {_LINEAR, _PQ, _HLG}

    def to_srgb(self, pixels: NDArray[Any]) -> Pixels:
        """From (h, w, 3) of 8 or 16 bits."""
        import cv2

        light = _light(self.transfer, np.iinfo(pixels.dtype).max).take(pixels)
        to_xyz = _to_xyz(_WIDE_PRIMARIES.get(self.primaries, _SRGB))
        if self.transfer == _HLG:  # It stores the scene's light, which a display shows with a gamma of 1.2.
            light *= (cv2.transform(light, to_xyz[1:2]) ** 0.2)[..., None]
        codes = _codes(hdr=self.transfer in {_PQ, _HLG})
        levels = cv2.transform(light, np.linalg.solve(_to_xyz(_SRGB), to_xyz) * _LEVELS)
        return codes.take(levels.astype(np.int32), mode="clip")


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Floats:
    columns = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


@cache
def _light(transfer: int, top: int) -> Floats:
    """Of each code from 0 to `top`, where white is 1. The HDR curves are ITU-R BT.2100's."""
    signal = np.linspace(0, 1, top + 1)
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
        light *= 10_000 / _WHITE_NITS
    elif transfer == _HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light *= (1000 / _WHITE_NITS) ** (1 / 1.2)
    elif transfer == _LINEAR:
        light = signal
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


@cache
def _codes(*, hdr: bool) -> Pixels:
    """sRGB's code for each level of light."""
    light = (np.arange(_LEVELS * (16 if hdr else 1) + 1) + 0.5) / _LEVELS
    if hdr:
        excess = np.maximum(light - _KNEE, 0)
        light += excess / (1 + excess / (1 - _KNEE)) - excess
    signal = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * signal).astype(np.uint8)
