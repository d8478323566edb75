"""What to train, and how."""

from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import Field

from pipelines.errors import InputError
from pipelines.intragen.architecture import Architecture
from pipelines.scene.fields import Document, Number, Whole
from pipelines.scene.parsing import checked, parse_json

BUILT_IN = ("small", "paper", "ablation")


class Batch(Document):
    """What one process sees in one step."""

    clips: Whole = Field(default=6, ge=1)
    frames: Whole | None = Field(default=3, ge=2)
    """Of each clip; all of them if None."""
    crop: Whole | None = Field(default=64, ge=16)
    """Pixels on a side; the whole picture if None."""
    casts: Whole = Field(default=7, ge=0)
    """Single frames in which objects are drawn on to their scenery. Only with `first_frame`, as is the next."""
    sceneries: Whole = Field(default=2, ge=0)
    """Pictures of a world without objects, from the prompt alone."""


class Recipe(Document):
    model: Architecture = Architecture()
    batch: Batch = Batch()
    steps: Whole = Field(default=6000, ge=1)
    dense_steps: Whole = Field(default=300, ge=0)
    """The first steps show dense optical flow in place of the sparse pose."""
    vae_steps: Whole = Field(default=800, ge=0)
    seed: Whole = Field(default=0, ge=0, lt=2**32)
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: Number = Field(default=0.002, gt=0)
    warmup_steps: Whole = Field(default=50, ge=0)
    cooldown: Number = Field(default=0.4, ge=0, le=1)
    """The last share of the steps, over which the learning rate falls to zero."""
    ema: Number = Field(default=0.995, ge=0, lt=1)
    precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    """`auto` is mixed precision on a GPU, and full precision on a CPU."""
    recompute: bool = False
    loaders: Whole = Field(default=0, ge=0)
    """Processes that read clips and draw control maps ahead."""
    held_out: Whole = Field(default=4, ge=0)
    """The data set's last clips, which only validate."""
    validate_every: Whole = Field(default=1000, ge=1)
    save_every: Whole = Field(default=250, ge=1)


def read_recipe(name: str) -> Recipe:
    """A built-in configuration, or a JSON file."""
    source = files("assets") / "intragen" / f"{name}.json" if name in BUILT_IN else Path(name)
    try:
        text = source.read_bytes()
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}); give {', '.join(BUILT_IN)} or a file") from error
    return checked(Recipe, parse_json(text, kind="configuration", source=name), source=name)
