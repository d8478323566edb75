"""The careful tracker: SAM 2.1's video model outlines each object in every frame. Importing this imports torch."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import torch
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.device import DEVICE
from pipelines.media.clips import Clip
from pipelines.metrics.tracking.sightings import OnProgress, Seed, Sightings
from pipelines.perception.cutouts.sam import DEVIATION, MEAN, SIDE, has_fast_bfloat16, model_file

_ELONGATED = 0.25
"""From 0 for a disc to 1 for a line. A rounder outline does not show how it has turned."""


@torch.inference_mode()
def follow_seeds(clip: Clip, seeds: Sequence[Seed], on_progress: OnProgress) -> Sightings:
    points, radii = np.full((len(seeds), clip.count, 2), np.nan), np.zeros(len(seeds))
    if not seeds:
        return Sightings(points, radii)
    model = _load()
    session = Sam2VideoInferenceSession(inference_device=model.device, dtype=torch.float32)
    outlines: dict[int, _Outline] = {}
    for index, frame in enumerate(clip.frames((SIDE, SIDE))):
        for n in (n for n, seed in enumerate(seeds) if seed.frame == index):
            click = torch.tensor(seeds[n].point * SIDE / clip.size, dtype=torch.float32).reshape(1, 1, 1, 2)
            prompt = {"point_coords": click, "point_labels": torch.ones(1, 1, 1, dtype=torch.int32)}
            session.add_point_inputs(session.obj_id_to_idx(n), index, prompt)
            session.obj_with_new_inputs.append(n)
            outlines[n] = _Outline(complex(*seeds[n].point), clip.size)
        for n, mask in _masks(model, session, frame, index).items():
            if mask.any():
                place = outlines[n].follow(mask)
                points[n, index], radii[n] = (place.real, place.imag), outlines[n].inner_radius
        on_progress(index / clip.count)
    return Sightings(points, radii)


def _masks(model: Sam2VideoModel, session: Sam2VideoInferenceSession, frame: Pixels, index: int) -> dict[int, Mask]:
    if not session.obj_ids:
        return {}
    values = torch.from_numpy((frame / np.float32(255) - MEAN) / DEVIATION).permute(2, 0, 1)
    with torch.autocast(model.device.type, torch.bfloat16, enabled=has_fast_bfloat16(model.device)):
        answer = model(inference_session=session, frame_idx=index, frame=values)
    # The session would keep every frame and answer, though the model looks back only so far.
    session.processed_frames = None
    for outputs in session.output_dict_per_obj.values():
        outputs["non_cond_frame_outputs"].pop(index - model.config.max_object_pointers_in_encoder, None)
    return dict(zip(answer.object_ids, (answer.pred_masks[:, 0] > 0).cpu().numpy(), strict=True))


class _Outline:
    """Keeps a point on its spot of an object, by the centre and the long axis of its mask. Places are x + iy."""

    def __init__(self, point: complex, size: tuple[int, int]) -> None:
        self._point, self._size = point, size
        self._offset: complex | None = None
        self._axis = 0j
        self.inner_radius = 0.0

    def follow(self, mask: Mask) -> complex:
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        areas = boxes[1:, cv2.CC_STAT_AREA]
        y, x = np.nonzero(np.isin(labels, 1 + np.flatnonzero(areas > areas.max() / 10)))
        cell: Floats = np.divide(self._size, mask.shape[::-1])
        places = (x + 0.5) * cell[0] + 1j * (y + 0.5) * cell[1]
        centre = complex(places.mean())
        # Squaring doubles angles, so the two ends of the long axis add up.
        axis = complex(((places - centre) ** 2).sum() / ((abs(places - centre) ** 2).sum() + 1e-9))
        if self._offset is None:
            self._offset = self._point - centre
            self.inner_radius = 0.5 * float(np.sqrt(len(places) * cell.prod() / np.pi))
        elif min(abs(axis), abs(self._axis)) > _ELONGATED:
            self._offset *= np.exp(0.5j * np.angle(axis / self._axis))
        self._axis = axis
        return centre + self._offset


@cache
def _load() -> Sam2VideoModel:
    model_file("config.json")
    model = Sam2VideoModel.from_pretrained(model_file("model.safetensors").parent)
    torch.nn.Module.to(model, DEVICE)
    return model
