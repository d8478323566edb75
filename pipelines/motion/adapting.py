"""What the adapters over diffusers share."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from pipelines.arrays import Pixels
from pipelines.errors import InputError
from pipelines.motion.backbone import Traits


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def pipeline_in(folder: Path, kind: Any, traits: Traits, dtypes: dict[str, torch.dtype]) -> Any:
    """Only safetensors are read, and no code that comes with them is run."""
    assert traits.weights
    variant = traits.weights.variant_in(folder)
    try:
        return kind.from_pretrained(folder, dtype=dtypes, variant=variant, use_safetensors=True, local_files_only=True)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{folder}: not {traits.title}, or damaged ({cause}); delete it and get it again") from error


def as_tensor(video: Pixels, device: torch.device) -> torch.Tensor:
    """(frames, 3, height, width) from -1 to 1."""
    return torch.tensor(video, device=device).permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def as_pixels(video: torch.Tensor) -> Pixels:
    return (
        video.float().add(1).mul_(127.5).round_().clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
    )
