"""What previews keep from one to the next, so that a change of material shows at once.

A preview simulates the full-size figures, since smaller ones would soon go another way. Only its drawing is small.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Generic, TypeVar

from pipelines.perception.cutouts.cast import Cast
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import Figure, stage
from pipelines.render.shrinking import Shrinker, at_most
from pipelines.scene import Framing, Scene, SceneObject

SIDE = 480
"""The most pixels on a preview's long side."""
_SHARPEST_ZOOM = 2
_KEPT = 4
_Result = TypeVar("_Result")


def casts(scene: Scene, gather: Callable[[], tuple[Framing, Cast]]) -> tuple[Framing, Cast, Cast]:
    """From the video's framing and cast: the preview's framing, that cast, and the small one that is drawn."""

    def compute() -> tuple[Framing, Cast, Cast]:
        framing, cast = gather()
        zoom = min(max((key.zoom for key in scene.camera), default=1), _SHARPEST_ZOOM)
        return at_most(framing, SIDE), cast, Shrinker(cast.framing, at_most(cast.framing, SIDE * zoom)).cast(cast)

    return _remembered(_Work(_looks(scene), compute))


def staged(scene: Scene, cast: Cast, shrinker: Shrinker) -> tuple[Camera, list[Figure], list[Figure]]:
    """The camera and figures of `stage`, and those figures made small."""

    def compute() -> tuple[Camera, list[Figure], list[Figure]]:
        camera, figures = stage(scene, cast.framing, cast.cutouts)
        return camera, figures, [shrinker.figure(figure) for figure in figures]

    kinds = tuple(material.kind for item in scene.objects for material in item.materials)
    camera, figures, small = _remembered(_Work((_looks(scene), kinds), compute))
    items = [_made_of(figure.item, item) for figure, item in zip(figures, scene.objects, strict=True)]
    figures, small = ([replace(f, item=item) for f, item in zip(own, items, strict=True)] for own in (figures, small))
    return camera, figures, small


def _looks(scene: Scene) -> tuple[object, ...]:
    """The same for scenes that differ only in their materials."""
    material = {"material": True}
    document = scene.model_dump_json(exclude={"objects": {"__all__": {**material, "parts": {"__all__": material}}}})
    return document, *((file.stat().st_mtime_ns, file.stat().st_size) for file in sorted(scene.files) if file.is_file())


def _made_of(item: SceneObject, source: SceneObject) -> SceneObject:
    """A figure's item with another's materials. It may have parts of its own after those of the scene."""
    pairs = zip(item.parts, source.parts, strict=False)
    parts = [part.model_copy(update={"material": new.material}) for part, new in pairs]
    return item.model_copy(update={"material": source.material, "parts": (*parts, *item.parts[len(parts) :])})


@dataclass(frozen=True)
class _Work(Generic[_Result]):
    key: tuple[object, ...]
    compute: Callable[[], _Result] = field(compare=False)


def _remembered(work: _Work[_Result]) -> _Result:
    return _done(work)  # type: ignore[return-value]


@lru_cache(maxsize=_KEPT)
def _done(work: _Work[object]) -> object:
    return work.compute()
