"""What holds an object, and what happens to it on the way. Places are pixels of the background."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from pipelines.scene.fields import Document, Length, Point, Seconds, keyword, unknown
from pipelines.scene.material import Material

Hinge = Annotated[tuple[Point, ...], Field(min_length=1, max_length=2)]
"""Two points on its axis, or one for an axis that points at the viewer."""


class String(Document):
    at: Point
    """On the object."""
    to: Point
    """Where it hangs from."""
    length: Length | None = None
    """None is just taut."""
    visible: bool = True


class Poke(Document):
    time: Seconds
    at: Point
    push: Point
    """The speed that it gives that place, in pixels per second of video."""


class Change(Document):
    material: Material
    at: Seconds | Literal["contact"] = "contact"

    @field_validator("at", mode="before")
    @classmethod
    def _check_moment(cls, moment: object) -> object:
        moment = keyword(moment)
        if moment == "contact" or (isinstance(moment, int | float) and not isinstance(moment, bool) and moment >= 0):
            return moment
        raise unknown("moment", moment, ["contact", "or seconds of video from 0"])
