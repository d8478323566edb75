"""What a scene tells the motion engine. It picks a model by a short name only, since scenes come from strangers."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from pipelines.scene.fields import Box, Document, Number, Share, Whole, one_of

Method = Literal["interact", "refine"]
BackboneName = Literal["wan", "svd", "intragen"]


class Motion(Document):
    method: Annotated[Method, one_of("method", *get_args(Method))] | None = None
    """InteractMotion, or Refine on the physics draft. None leaves it to `Scene.motion_method`."""
    backbone: Annotated[BackboneName, one_of("backbone", *get_args(BackboneName))] | None = None
    """None takes the best for the machine."""
    seeds: Annotated[Whole, Field(ge=1, le=16)] | None = None
    """How many takes are sampled, from the scene's seed upwards. None takes the backbone's number, or 1 for Refine."""
    steps: Annotated[Whole, Field(ge=1, le=200)] | None = None
    box: Box | None = None
    """What may change, in background pixels. None takes everywhere that the objects go, and the `margin`."""
    margin: Number = Field(default=0.5, ge=0, le=10)
    """As a share of an object's size."""
    freedom: Share = 0.5
    """How far Refine may depart from the draft."""
    resolution: Number = Field(default=1, ge=0.25, le=1)
    """The share of its usual width and height at which the backbone works."""
