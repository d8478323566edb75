"""Where objects are in each frame of a video."""

from typing import Self

from pydantic import Field, model_validator

from pipelines.scene.fields import Document, Name, Number, Whole, refuse_repeats


class Track(Document):
    id: Name
    points: tuple[tuple[Number, Number] | None, ...]
    """One [x, y] per frame, or None where the object is not seen."""


class Tracks(Document):
    """Points are in the pixels of the size stated here."""

    width: Whole = Field(gt=0)
    height: Whole = Field(gt=0)
    fps: Number = Field(gt=0)
    tracks: tuple[Track, ...]

    @model_validator(mode="after")
    def _check_tracks(self) -> Self:
        refuse_repeats("track id", (track.id for track in self.tracks))
        if len({len(track.points) for track in self.tracks}) > 1:
            raise ValueError("the tracks differ in length; give each one point per frame, null where it is not seen")
        return self
