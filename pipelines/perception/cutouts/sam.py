"""SAM 2.1: a picture and a prompt in, candidate masks out. Importing this module imports torch, which takes seconds."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from transformers import Sam2Config, Sam2Model

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.cache import fingerprint
from pipelines.device import DEVICE
from pipelines.errors import JostleError
from pipelines.perception.masks import resized, size_of
from pipelines.pretrained import downloading, without_bars

MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 1024
"""Pixels. Every picture is stretched to this square."""
GRID = 256
"""Cells a side of the masks that come back."""
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
KEPT_EMBEDDINGS = 8
"""16 MB each."""
KEPT_ANSWERS = 48
"""0.8 MB a prompt. With these, a further click on a selection asks nothing about the earlier ones."""

_Kept = TypeVar("_Kept")
_answers: OrderedDict[str, list[list["Proposal"]]] = OrderedDict()
_embeddings: OrderedDict[str, list[torch.Tensor]] = OrderedDict()
_lock = threading.Lock()


@dataclass(frozen=True)
class Proposal:
    """One of SAM's readings of a prompt."""

    logits: Floats
    """(GRID, GRID) over the whole picture, positive inside."""
    quality: float
    """SAM's own estimate of the mask's overlap with the truth, 0 to 1."""

    @property
    def mask(self) -> Mask:
        return self.logits > 0


def propose(
    picture: Pixels,
    *,
    points: Floats | None = None,
    all_on: bool = False,
    boxes: Floats | None = None,
    hint: Floats | None = None,
    side: int = SIDE,
) -> list[list[Proposal]]:
    """For each of n prompts, SAM's three readings of it: roughly a detail, a part and the whole.

    Of `points` (n, k, 2) the first lies on the object and the others off it, unless they are `all_on`; `boxes` (n, 4)
    lie around it. Both are in the pixels of the (h, w, 3) picture. `hint` holds the logits of an earlier guess.
    At half the `side`, it takes a quarter of the time and the grid is half as fine.
    """
    to_square = side / np.array(size_of(picture))
    seen = fingerprint(picture, side)

    @torch.inference_mode()
    def ask() -> list[list[Proposal]]:
        model = _load(side)

        def tensor(values: Floats | Mask) -> torch.Tensor:
            return torch.tensor(values[None], dtype=torch.float32, device=model.device)

        answer = model(
            image_embeddings=_recalled(_embeddings, KEPT_EMBEDDINGS, seen, lambda: _encode(model, picture, side)),
            input_points=None if points is None else tensor(points * to_square),
            input_labels=None if points is None else tensor((np.indices(points.shape[:2])[1] == 0) | all_on).int(),
            input_boxes=None if boxes is None else tensor(boxes * np.tile(to_square, 2)),
            input_masks=None if hint is None else tensor(hint[None]),
        )
        return [
            [Proposal(logits, float(quality)) for logits, quality in zip(masks, qualities, strict=True)]
            for masks, qualities in zip(answer.pred_masks[0].cpu().numpy(), answer.iou_scores[0].cpu(), strict=True)
        ]

    with _lock:
        return _recalled(_answers, KEPT_ANSWERS, fingerprint(seen, points, all_on, boxes, hint), ask)


def _recalled(memory: OrderedDict[str, _Kept], most: int, key: str, compute: Callable[[], _Kept]) -> _Kept:
    if key not in memory:
        memory[key] = compute()
        if len(memory) > most:
            memory.popitem(last=False)
    memory.move_to_end(key)
    return memory[key]


def _encode(model: Sam2Model, picture: Pixels, side: int) -> list[torch.Tensor]:
    square = resized(picture, (side, side))
    values = torch.from_numpy((square.astype(np.float32) / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]
    with torch.autocast(model.device.type, torch.bfloat16, enabled=has_fast_bfloat16(model.device)):
        return [level.float() for level in model.get_image_embeddings(values.to(model.device))]


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@cache
def _load(side: int = SIDE) -> Sam2Model:
    settings, weights = model_file("config.json"), model_file("model.safetensors")
    try:
        # The checkpoint is the video model's. Naming the picture model, which is a subset of it, avoids a warning.
        config = Sam2Config.from_dict(json.loads(settings.read_bytes()) | {"model_type": "sam2"})
        config.prompt_encoder_config.image_size = side  # type: ignore[union-attr]
        config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]  # type: ignore[union-attr]
        with without_bars():
            model = Sam2Model.from_pretrained(weights.parent, config=config)
    except (OSError, ValueError, SafetensorError) as error:
        raise JostleError(f"the model {MODEL} is damaged ({error}); delete {weights.parents[2]}") from error
    torch.nn.Module.to(model, DEVICE)
    return model


def model_file(name: str) -> Path:
    """The network is asked only for a file that is not on disk yet."""
    if isinstance(stored := try_to_load_from_cache(MODEL, name), str):
        return Path(stored)
    with downloading(MODEL, otherwise=', or select with {"mask": FILE}'):
        return Path(hf_hub_download(MODEL, name))
