"""Measures of how alike two videos' pictures are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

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
    from skimage.metrics import peak_signal_noise_ratio

    size = max(reference.size[0], _SMALLEST_SIDE), max(reference.size[1], _SMALLEST_SIDE)
    sampled = np.linspace(0, reference.count - 1, SAMPLED_FRAMES).round()
    found: dict[str, list[Any]] = {name: [] for name in measures}
    unavailable: dict[str, str] = {}
    videos = (clip.frames(size, clip.spread(reference.count)) for clip in (reference, candidate))
    for index, (wanted, given) in enumerate(zip(*videos, strict=True) if measures else ()):
        for name in measures:
            if name == "psnr":
                with np.errstate(divide="ignore"):
                    found[name].append(min(HIGHEST_PSNR, peak_signal_noise_ratio(wanted, given)))
            elif index in sampled and name not in unavailable:
                try:
                    found[name].append(_measure(name, wanted, given))
                except JostleError as error:
                    unavailable[name] = str(error)
    values = {name: None if name in {"fid", *unavailable} else float(np.mean(found[name])) for name in measures}
    return Pictures(values, unavailable, np.stack(found["fid"], axis=1) if found.get("fid") else None)


def is_available(name: str) -> bool:
    blank = np.zeros((2 * _SMALLEST_SIDE, 2 * _SMALLEST_SIDE, 3), np.uint8)
    try:
        _measure(name, blank, blank)
    except JostleError:
        return False
    return True


def _measure(name: str, wanted: Pixels, given: Pixels) -> float | Floats:
    if name == "ssim":
        from skimage.metrics import structural_similarity

        # The settings of Wang et al., 2004. Single precision takes half the time.
        first, second = wanted.astype(np.float32), given.astype(np.float32)
        return structural_similarity(
            first, second, data_range=255, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
        )
    from pipelines.metrics import networks

    if name == "fid":
        return networks.inception_features(wanted, given)
    return (networks.lpips if name == "lpips" else networks.dino)(wanted, given)
