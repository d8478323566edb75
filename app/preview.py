"""The draft as a picture to click on: selections tinted, dropped objects in place, paths as arrows."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageChops, ImageFilter

from app.draft import Draft, Point
from pipelines.media import read_picture
from pipelines.perception.cutouts.cast import DEFAULT_WIDTH
from pipelines.perception.cutouts.segment import select
from pipelines.scene import SceneObject, Selection

_LONG_SIDE = 1280
_WASH = 0.25
_CHOSEN_COLOUR = (0, 215, 255)
_OTHER_COLOUR = (170, 130, 255)


@dataclass(frozen=True)
class Shown:
    """A picture file at the size at which the page shows it."""

    image: Image.Image
    full_size: tuple[int, int]

    @property
    def scale(self) -> float:
        """Shown pixels per pixel of the file."""
        return self.image.width / self.full_size[0]

    def to_full(self, column: float, row: float) -> Point:
        """The centre of a shown pixel, in the file's pixels. A click on the very edge still lands inside."""
        shown_size = np.array(self.image.size)
        x, y = (np.clip([column, row], 0, shown_size - 1) + 0.5) * self.full_size / shown_size
        return float(x), float(y)


@lru_cache(maxsize=16)
def shown(file: Path) -> Shown:
    """Files are never changed in place: an upload is stored under its content's hash."""
    full = Image.fromarray(read_picture(file))
    size = np.maximum(np.rint(np.array(full.size) * _LONG_SIDE / max(full.size)), 1)
    return Shown(full.resize((int(size[0]), int(size[1])), reducing_gap=2).convert("RGBA"), full.size)


def object_at(draft: Draft, point: Point) -> SceneObject | None:
    """The frontmost object at a point of the background."""
    if draft.background is None:
        return None
    x, y = np.array(point) * shown(draft.background).scale
    for item in reversed(_back_to_front(draft)):
        if np.asarray(_layer(item, draft.background))[int(y), int(x), 3] > 127:
            return item
    return None


def draw_stage(draft: Draft) -> Image.Image | None:
    if draft.background is None:
        return None
    background = shown(draft.background)
    stage = background.image.copy()
    for item in _back_to_front(draft):
        layer = _layer(item, draft.background)
        stage.alpha_composite(layer)
        colour = _CHOSEN_COLOUR if item == draft.chosen else _OTHER_COLOUR
        _tint(stage, layer.getchannel("A"), colour, wash=0 if item.inserted else _WASH)
    pixels = np.array(stage.convert("RGB"))
    for item in draft.objects:
        if item.path:
            _draw_arrow(pixels, np.array(item.path)[:, -2:] * background.scale)
    return Image.fromarray(pixels)


def draw_source(item: SceneObject | None) -> Image.Image | None:
    """A dropped object in its own picture, if there is more in that picture to choose from."""
    if item is None or item.image is None or np.asarray(shown(item.image).image)[..., 3].min() < 255:
        return None
    source = shown(item.image).image.copy()
    _tint(source, _whole(item, item.image), _CHOSEN_COLOUR, wash=_WASH)
    return source.convert("RGB")


def _back_to_front(draft: Draft) -> list[SceneObject]:
    return sorted(draft.objects, key=lambda item: item.inserted)


@lru_cache(maxsize=64)
def _coverage(file: Path, selection: Selection | None) -> Image.Image:
    mask = Image.fromarray(select(read_picture(file), selection, quick=True))
    return mask.convert("L").resize(shown(file).image.size, Image.Resampling.BILINEAR)


def _whole(item: SceneObject, file: Path) -> Image.Image:
    return reduce(ImageChops.lighter, (_coverage(file, owner.select) for owner in item.parts or [item]))


def _layer(item: SceneObject, background: Path) -> Image.Image:
    """The object alone, where it starts, on a transparent picture of the stage's size."""
    file = item.image or background
    cutout = shown(file).image.copy()
    cutout.putalpha(_whole(item, file))
    if not item.inserted:
        return cutout
    stage = shown(background)
    cutout = cutout.crop(cutout.getbbox())
    at, full_width = item.at or np.divide(stage.full_size, 2), item.width or DEFAULT_WIDTH * stage.full_size[0]
    width, height = np.maximum(np.array(cutout.size) * full_width * stage.scale / cutout.width, 1)
    left, top = np.array(at) * stage.scale - (width / 2, height / 2)
    layer = Image.new("RGBA", stage.image.size)
    layer.paste(cutout.resize((round(width), round(height))), (round(left), round(top)))
    return layer


def _tint(picture: Image.Image, coverage: Image.Image, colour: tuple[int, int, int], *, wash: float) -> None:
    """Colour the covered area with opacity `wash`, and draw a solid line along its edge."""
    ramp = np.asarray(coverage.filter(ImageFilter.GaussianBlur(2))) / np.float32(255)
    opacity = np.maximum(wash * ramp, np.clip(8 * ramp * (1 - ramp) - 0.3, 0, 1))
    picture.paste(colour, mask=Image.fromarray((opacity * 255).astype(np.uint8)))


def _draw_arrow(pixels: np.ndarray, points: np.ndarray) -> None:
    corners = [(round(x), round(y)) for x, y in points]
    for colour, thickness in (((20, 20, 20), 9), ((255, 255, 255), 4)):
        cv2.polylines(pixels, [np.array(corners, np.int32)], False, colour, thickness, cv2.LINE_AA)
        cv2.circle(pixels, corners[0], 5 + thickness // 2, colour, cv2.FILLED, cv2.LINE_AA)
        if len(corners) > 1:
            tip = 24 / max(float(np.hypot(*(points[-1] - points[-2]))), 24)
            cv2.arrowedLine(pixels, corners[-2], corners[-1], colour, thickness, cv2.LINE_AA, tipLength=tip)
