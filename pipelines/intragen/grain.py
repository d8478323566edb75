"""The fine detail that the VAE loses, taken from the first frame as it is carried along the tracks."""

import torch
from torch import Tensor
from torch.nn import functional

from pipelines.intragen.briefs import Brief
from pipelines.intragen.model import Model
from pipelines.intragen.vae import from_pixels

_NEARBY = 5  # pixels
_ALIKE = 0.05  # With this RMS difference nearby, on a scale from -1 to 1, half of the detail is taken.


class Grain:
    @torch.no_grad()
    def __init__(self, model: Model, brief: Brief) -> None:
        assert brief.carried is not None
        self._echo = model.vae.decode(model.encode(brief.carried))
        self._lost = from_pixels(brief.carried).to(model.device) - self._echo

    def added_to(self, drawn: Tensor) -> Tensor:
        """To (frames, 3, height, width), where the model drew what was carried. Elsewhere it would be a ghost."""
        squares = (drawn - self._echo).square().mean(1, keepdim=True)
        apart = functional.avg_pool2d(squares, _NEARBY, 1, _NEARBY // 2, count_include_pad=False)
        return drawn + self._lost / (1 + apart / _ALIKE**2)
