"""The shape of a model, which its checkpoint carries."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pipelines.scene.fields import Document, Number, Whole

PATCH = 2
"""Latent cells along a token's side."""


class Architecture(Document):
    size: tuple[Whole, Whole] = (128, 128)
    """Pixels across and down. Training sets it from the data, as it does `frames` and `fps`."""
    frames: Whole = Field(default=32, ge=2)
    fps: Number = Field(default=16, gt=0)
    vae: str = "small"
    """`small` is trained with the model and stored in it. Anything else names a diffusers `AutoencoderKL`."""
    text_encoder: str = "google/flan-t5-small"
    width: Whole = Field(default=128, ge=8, multiple_of=8)
    heads: Whole = Field(default=4, ge=1)
    layers: Whole = Field(default=4, ge=1)
    """Each is a spatial and a temporal block."""
    layouts: Whole = Field(default=16, ge=1)
    """Learnt position embeddings, which the prompt mixes."""
    reach: Whole | None = Field(default=2, ge=1)
    """How many frames away attention sees. With a reach it also prefers near places, so crops can train it."""
    control: Literal["none", "pose", "full"] = "full"
    """Nothing, the sparse pose alone, or the sparse pose and the object ID map."""
    first_frame: bool = True
    """Whether a first frame's appearance travels along the tracks."""
    steps: Whole = Field(default=4, ge=1)
    guidance: Number = Field(default=1, ge=0)
    """With `steps`, how it is sampled by default. Guidance of 1 is none."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"the width, {self.width}, should be a multiple of the {self.heads} heads")
        if self.first_frame and self.control != "full":
            raise ValueError('a first frame travels along the tracks, so it needs "control": "full"')
        return self
