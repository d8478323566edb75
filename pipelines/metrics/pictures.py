"""Measures of how alike two videos' pictures are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.errors import JostleError
from pipelines.media.clips import Clip

QUICK_MEASURES = ("psnr", "ssim")
MEASURES = (*QUICK_MEASURES, "lpips", "fid", "dino")
SAMPLED_FRAMES = 16
"""Evenly spaced. PSNR alone is cheap enough to see every frame."""
HIGHEST_PSNR = 100.0
"""dB. Equal frames would have no finite value, which JSON cannot hold."""
_SMALLEST_SIDE = 32
_SSIM_SIGMA, _SSIM_REACH = 1.5, 5
_SSIM_FLOORS = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_SSIM_ROWS = 64  # at a time, which stay in the processor's cache

_failures: dict[str, str] = {}
"""Why a measure's weights could not be had. That is kept, or each video of a set would wait for them."""


@dataclass(frozen=True, eq=False)
class Pictures:
    values: dict[str, float | None] = field(default_factory=dict)
    """By measure. None where it is unavailable, and for FID until `with_fid`."""
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why, by measure."""
    features: Floats | None = None
    """(2, frames, 2048): Inception's view of the reference and of the candidate, from which FID is pooled."""

    def with_fid(self) -> "Pictures":
        """With the FID of this one pair of videos."""
        if self.features is None:
            return self
        from pipelines.metrics import networks

        return Pictures(self.values | {"fid": networks.frechet_distance(*self.features)}, self.unavailable)


def compare_pictures(reference: Clip, candidate: Clip, measures: Sequence[str]) -> Pictures:
    """The candidate is stretched to the reference's size and length."""
    size = max(reference.size[0], _SMALLEST_SIDE), max(reference.size[1], _SMALLEST_SIDE)
    sampled = np.linspace(0, reference.count - 1, SAMPLED_FRAMES).round()
    found: dict[str, list[Any]] = {name: [] for name in measures}
    videos = (clip.frames(size, clip.spread(reference.count)) for clip in (reference, candidate))
    for index, (wanted, given) in enumerate(zip(*videos, strict=True) if measures else ()):
        for name in measures:
            if name == "psnr":
                found[name].append(min(HIGHEST_PSNR, cv2.PSNR(wanted, given)))
            elif index in sampled:
                found[name] += _measured(name, wanted, given)
    unavailable = {name: _failures[name] for name in measures if name in _failures}
    values = {name: None if name in {"fid", *unavailable} else float(np.mean(found[name])) for name in measures}
    return Pictures(values, unavailable, np.stack(found["fid"], axis=1) if found.get("fid") else None)


def is_available(name: str) -> bool:
    blank = np.zeros((2 * _SMALLEST_SIDE, 2 * _SMALLEST_SIDE, 3), np.uint8)
    _measured(name, blank, blank)
    return name not in _failures


def ssim(first: Pixels, second: Pixels) -> float:
    """Structural similarity with the settings of Wang et al., 2004. scikit-image gives the same, more slowly."""

    def local(values: Floats) -> Floats:
        blurred = cv2.GaussianBlur(values, (2 * _SSIM_REACH + 1,) * 2, _SSIM_SIGMA)
        return np.asarray(blurred[_SSIM_REACH:-_SSIM_REACH, _SSIM_REACH:-_SSIM_REACH])

    total, count = 0.0, 0
    for top in range(0, len(first) - 2 * _SSIM_REACH, _SSIM_ROWS):
        x, y = (each[top : top + _SSIM_ROWS + 2 * _SSIM_REACH].astype(np.float32) for each in (first, second))
        mean_x, mean_y = local(x), local(y)
        product, squares = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
        brightness = (2 * product + _SSIM_FLOORS[0]) / (squares + _SSIM_FLOORS[0])
        structure = (2 * (local(x * y) - product) + _SSIM_FLOORS[1]) / (
            local(x * x + y * y) - squares + _SSIM_FLOORS[1]
        )
        total, count = total + float((brightness * structure).sum()), count + product.size
    return total / count


def _measured(name: str, wanted: Pixels, given: Pixels) -> list[Any]:
    """Its one value, or none if its weights cannot be had."""
    if name not in _failures:
        try:
            return [_measure(name, wanted, given)]
        except JostleError as error:
            _failures[name] = str(error)
    return []


def _measure(name: str, wanted: Pixels, given: Pixels) -> float | Floats:
    if name == "ssim":
        return ssim(wanted, given)
    from pipelines.metrics import networks

    if name == "fid":
        return networks.inception_features(wanted, given)
    return (networks.lpips if name == "lpips" else networks.dino)(wanted, given)
