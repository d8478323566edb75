"""The scene that a visitor is putting together, and what each gesture does to it."""

from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from pipelines.errors import InputError
from pipelines.scene import Scene, SceneObject, Selection

Point = tuple[float, float]

_MOVE_SECONDS = 1.0


@dataclass(frozen=True)
class Draft:
    """Unlike a `Scene`, it may still lack a background or objects. Points are in background pixels."""

    background: Path | None = None
    objects: tuple[SceneObject, ...] = ()
    chosen: SceneObject | None = None
    """The one of `objects` that edits apply to."""
    pitch_degrees: float = 0
    settings: dict[str, Any] = field(default_factory=dict)
    """The scene's other keys."""
    waiting: tuple[Path, ...] = ()
    """Pictures of objects that were dropped before there was a background."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        settings = scene.model_dump(exclude={"background", "objects", "view"})
        return cls(scene.background, scene.objects, scene.objects[0], scene.pitch_degrees, settings)

    def scene(self) -> Scene:
        if self.background is None:
            raise InputError("Pick an example or drop a background first.")
        if not self.objects:
            raise InputError("Click an object in the picture, or drop one in, first.")
        return Scene(background=self.background, objects=self.objects, view=self.pitch_degrees, **self.settings)

    def choose(self, name: str) -> Self:
        return replace(self, chosen=next((item for item in self.objects if item.name == name), self.chosen))

    def add(self, noun: str, **keys: object) -> Self:
        taken = {item.name for item in self.objects}
        name = next(name for number in count(1) if (name := f"{noun} {number}") not in taken)
        item = SceneObject.model_validate({"name": name, **keys})
        return replace(self, objects=(*self.objects, item), chosen=item)

    def remove(self) -> Self:
        objects = tuple(item for item in self.objects if item != self.chosen)
        return replace(self, objects=objects, chosen=objects[-1] if objects else None)

    def edit(self, **changes: object) -> Self:
        old = self._chosen()
        new = SceneObject.model_validate(dict(old) | changes)
        return replace(self, objects=tuple(new if item == old else item for item in self.objects), chosen=new)

    def place(self, point: Point) -> Self:
        if not self._chosen().inserted:
            raise InputError("Only a dropped object can be placed. To move this one, choose “Send the object there”.")
        return self.edit(at=point, path=None)

    def send(self, point: Point) -> Self:
        return self.edit(path=((0, *_grip(self._chosen())), (_MOVE_SECONDS, *point)))

    def _chosen(self) -> SceneObject:
        if self.chosen is None:
            raise InputError("Select an object first.")
        return self.chosen


def _grip(item: SceneObject) -> Point:
    match item:
        case SceneObject(at=(x, y)) | SceneObject(select=Selection(point=(x, y))):
            return x, y
        case SceneObject(select=Selection(box=(x0, y0, x1, y1))):
            return (x0 + x1) / 2, (y0 + y1) / 2
    raise InputError("This object has no point to be held by. Remove it and click it again.")
