"""What is around the objects: floor, light, wind, water, heat, ledges, and the moving camera.

Places are pixels of the background, and times are seconds of video.
"""

from typing import Annotated, Self

from pydantic import Field, model_validator

from pipelines import limits
from pipelines.scene.fields import Box, Coordinate, Document, Length, Number, On, Point, Seconds, Share


class Ground(Document):
    """Rows of the background that override the inferred floor."""

    y: Coordinate | None = None
    """Where the floor lies at the objects' distance."""
    horizon: Coordinate | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.y is not None and self.horizon is not None and self.y < self.horizon:
            raise ValueError("the floor lies below the horizon and rows count downwards; make y larger than horizon")
        return self


class KeyLight(Document):
    """Overrides the inferred light."""

    azimuth: Number = Field(ge=-360, le=360)
    """Degrees round the floor that it comes from: 0 is the viewer's side, 90 the right and 180 the far side."""
    elevation: Number = Field(ge=10, le=90)
    """Degrees above the floor."""
    softness: Share = 0.6
    """0 is the sun and 1 an overcast sky."""


class Wind(Document):
    speed: Number = Field(default=4, ge=0, le=100)
    """m/s."""
    direction: Number = Field(default=0, ge=-360, le=360)
    """Degrees in the picture that it blows towards: 0 is right and 90 is up."""
    gusts: Share = 0.5
    start: Seconds = 0


class Water(Document):
    region: Box | None = None
    """Where the picture shows it. None is everywhere."""
    y: Coordinate | None = None
    """The row of its surface at the objects' distance. None puts the surface where the floor would be."""
    density: Number = Field(default=1000, ge=1, le=100_000)
    """kg/m³."""
    waves: Share = 0.3
    current: Number = Field(default=0, ge=-100, le=100)
    """m/s to the right."""
    clarity: Share = 0.3


class Heat(Document):
    """It melts wax, soonest what is nearest."""

    at: Point
    radius: Length = 100
    start: Seconds = 0


class Ledge(Document):
    """An unseen, fixed surface along a line in the picture. A steep one is a wall."""

    points: Annotated[tuple[Point, ...], Field(min_length=2, max_length=limits.LEDGE_POINTS)]
    on: On | None = None
    """`floor` makes it a wall that stands on the floor along the line. None leaves it to the view."""

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if len(set(self.points)) < 2:
            raise ValueError("has no length; give two different points")
        return self


class CameraKey(Document):
    time: Seconds
    centre: Point | None = None
    """None is the middle of the picture."""
    zoom: Number = Field(default=1, ge=1, le=8)
