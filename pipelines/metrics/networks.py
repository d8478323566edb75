"""The picture measures that need trained weights. Importing this module imports torch, which takes seconds."""

import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate, normalize

from pipelines.arrays import Floats, Pixels
from pipelines.device import DEVICE
from pipelines.errors import JostleError

DINO = "facebook/dinov2-small"
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PATIENCE_SECONDS = 10
_BATCH = 16


@torch.inference_mode()
def lpips(wanted: Pixels, given: Pixels) -> float:
    metric = _network(_load_lpips, "AlexNet's weights from download.pytorch.org")
    metric.reset()
    return float(metric(*(_batch(wanted, given) / 255).split(1)))


@torch.inference_mode()
def inception_features(wanted: Pixels, given: Pixels) -> Floats:
    """(2, 2048)."""
    return _network(_load_inception, "Inception's weights from github.com")(_batch(wanted, given)).cpu().numpy()


def dino(wanted: Pixels, given: Pixels) -> float:
    """The cosine between DINOv2's class tokens for the whole pictures."""
    first, second = dino_features([wanted, given])
    return float(first @ second)


@torch.inference_mode()
def dino_features(pictures: Sequence[Pixels], *, side: int = 224) -> Floats:
    """(n, 384) class tokens of unit length, for pictures of any sizes, each stretched to a square of this side."""
    model = _network(_load_dino, f"{DINO} from Hugging Face")
    squares = torch.cat([interpolate(_batch(p) / 255, (side, side), mode="bilinear", antialias=True) for p in pictures])
    mean, deviation = torch.tensor(_IMAGENET, device=DEVICE)[..., None, None]
    tokens = [model((batch - mean) / deviation).pooler_output for batch in squares.split(_BATCH)]
    return normalize(torch.cat(tokens)).cpu().numpy()


def frechet_distance(wanted: Floats, given: Floats) -> float | None:
    """FID from two sets of (frames, features). None if either has only one frame."""
    from torchmetrics.image.fid import FrechetInceptionDistance

    if min(len(wanted), len(given)) < 2:
        return None
    as_they_are: Any = torch.nn.Identity()
    as_they_are.num_features = wanted.shape[1]
    metric = FrechetInceptionDistance(feature=as_they_are)
    metric.update(torch.from_numpy(wanted), real=True)
    metric.update(torch.from_numpy(given), real=False)
    return max(0.0, float(metric.compute()))


def _batch(*pictures: Pixels) -> torch.Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).to(DEVICE)


def _load_lpips() -> torch.nn.Module:
    from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

    return LearnedPerceptualImagePatchSimilarity("alex", normalize=True)


def _load_inception() -> torch.nn.Module:
    from torchmetrics.image.fid import FrechetInceptionDistance

    # Without antialiasing, pictures are resized as in the original TensorFlow FID.
    return FrechetInceptionDistance(antialias=False).inception


def _load_dino() -> torch.nn.Module:
    from transformers import Dinov2Model

    from pipelines.pretrained import pretrained

    return pretrained(Dinov2Model.from_pretrained, DINO)


@cache
def _network(load: Callable[[], torch.nn.Module], weights: str) -> Any:
    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE_SECONDS)  # torch.hub has no timeout of its own.
    try:
        with redirect_stdout(sys.stderr):  # It also announces downloads where the scores are printed.
            return load().eval().to(DEVICE)
    except JostleError:
        raise
    except Exception as error:  # The libraries pass on whatever their transports raise.
        raise JostleError(f"could not load {weights} ({type(error).__name__})") from error
    finally:
        socket.setdefaulttimeout(usual)
