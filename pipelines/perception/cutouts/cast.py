"""A scene's background and objects as pictures, all in the result's pixels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.cache import Arrays, cached, fingerprint
from pipelines.errors import InputError
from pipelines.media import read_picture
from pipelines.perception.cutouts.choice import Choice
from pipelines.perception.cutouts.colour_match import Light, match
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.cutouts.parts import give_way, label, unite
from pipelines.perception.cutouts.segment import METHOD, flattened, mask_of
from pipelines.perception.masks import size_of
from pipelines.scene import Framing, Scene, SceneObject, Selection
from pipelines.scene.document import Orientation
from pipelines.window import Window

DEFAULT_WIDTH = 0.25
"""Of an inserted object, as a share of the result's."""
NARROWEST = 4
"""Pixels of the result."""
ASPECT_LEEWAY = 0.005
"""By this share, or by a pixel, a clean background's shape may differ from the photo's through rounding."""
LARGEST = 2
"""An inserted object's long side, in long sides of the result."""
PORTRAIT_GRAIN = 3
"""Pixels over which the outline of a 3D object's portrait is soft."""


@dataclass(frozen=True)
class Cast:
    photo: Pixels
    """(height, width, 3): the framed background, with its objects still in it."""
    framing: Framing
    cutouts: tuple[Cutout, ...]
    """In the order of the scene's objects."""
    fronts: tuple[Cutout, ...] = ()
    """The things in the photo that stay in front, in the order of the scene's `in_front`."""
    clean: Pixels | None = None
    """The scene's clean background, framed like the photo."""


@dataclass(frozen=True)
class _Place:
    """Names an object's fields in messages, as the scene's own checks do."""

    index: int
    name: str

    def of(self, field: str) -> str:
        return f"objects[{self.index}].{field} (in {self.name!r})"


@dataclass(frozen=True)
class _Role:
    """An object whose input has been checked."""

    place: _Place
    item: SceneObject
    picture: Pixels
    """What it is cut from: its own picture, or the crop of the background."""
    choices: dict[str, Choice]
    """Each part's selection, by the name that messages give to its field."""

    def masks(self) -> Iterator[Mask]:
        choices = list(self.choices.values())
        for index, field in enumerate(self.choices):
            with _blaming(field):
                yield mask_of(self.picture, choices[index], beside=choices[:index])

    @property
    def erased(self) -> Mask:
        return np.asarray(np.logical_or.reduce([choice.erased(self.picture.shape) for choice in self.choices.values()]))

    @property
    def key(self) -> str:
        return fingerprint(*(choice.key for choice in self.choices.values()))


def gather(scene: Scene, meanwhile: AbstractContextManager[object] | None = None) -> Cast:
    """Cuts out every object. All input is checked before a model is loaded, and a repeated call needs none.

    The cutting, and not the checking, is done within `meanwhile`.
    """
    read = cache(read_picture)
    background = read(scene.background)
    framing = Framing.of(scene, size_of(background))
    crop = Window.covering(np.round(framing.box, 6))
    roles = []
    for index, item in enumerate(scene.objects):
        place = _Place(index, item.name)
        if item.image is None:
            roles.append(_Role(place, item, background[crop.index], _choices(place, item, background, crop)))
        else:
            with _blaming(place.of("image")):
                picture = read(item.image, item.orientation) if item.splats else read(item.image)
            _check_width(place, item, framing)
            roles.append(_Role(place, item, picture, _choices(place, item, picture, None)))
    fronts = {}
    for index, selection in enumerate(scene.in_front):
        with _blaming(field := f"in_front[{index}]"):
            choice = Choice.of(background, selection)
        with suppress(InputError):  # What the crop leaves out hides nothing.
            fronts[field] = choice.cropped(crop)
    clean = None
    if scene.clean_background is not None:
        with _blaming("clean_background"):
            clean = _framed_alike(read(scene.clean_background), size_of(background), framing)

    photo = framing.apply(flattened(background))
    with meanwhile or nullcontext():
        in_photo = iter(_cut_from_photo([role for role in roles if not role.item.inserted], photo, framing, crop))
        cutouts = [_insert(role, photo, framing) if role.item.inserted else next(in_photo) for role in roles]
        seen = background[crop.index]
        in_front = tuple(_cut_front(field, choice, seen, photo, framing, crop) for field, choice in fronts.items())
    return Cast(photo, framing, tuple(cutouts), in_front, clean)


def _framed_alike(picture: Pixels, full_size: tuple[int, int], framing: Framing) -> Pixels:
    """A picture of the background's shape, at any resolution, framed as the background is."""
    scale = np.divide(size_of(picture), full_size)
    if abs(scale[0] / scale[1] - 1) > max(ASPECT_LEEWAY, 1 / min(*size_of(picture), *full_size)):
        raise InputError(
            f"it is {picture.shape[1]}x{picture.shape[0]} and the background is {full_size[0]}x{full_size[1]}, "
            "which is another shape; give the same view, at any resolution"
        )
    box = np.minimum(framing.box * np.tile(scale, 2), np.tile(size_of(picture), 2))
    return Framing(tuple(box), framing.size).apply(flattened(picture))


def _of_crop(framing: Framing, crop: Window) -> Framing:
    return Framing(tuple(np.clip(framing.box - np.tile(crop.box[:2], 2), 0, np.tile(crop.size, 2))), framing.size)


def _framed_mask(field: str, mask: Mask, of_crop: Framing) -> Mask:
    framed = of_crop.apply(mask)
    if not framed.any():
        raise InputError(f"{field}: the selection is smaller than a pixel of the result; set a larger size")
    return framed


def _cut_front(field: str, choice: Choice, seen: Pixels, photo: Pixels, framing: Framing, crop: Window) -> Cutout:
    def compute() -> list[Cutout]:
        from pipelines.perception.cutouts.cutting import cut_in_place

        with _blaming(field):
            mask = mask_of(seen, choice)
        mask = _framed_mask(field, mask, _of_crop(framing, crop))
        return [cut_in_place(photo, mask, [mask], grain=max(framing.scale, 1))]

    return _remembered(fingerprint(METHOD, seen, framing, choice.key), compute)[0]


def _choices(place: _Place, item: SceneObject, picture: Pixels, crop: Window | None) -> dict[str, Choice]:
    selections: dict[str, Selection | None] = {
        place.of(f"parts[{index}].select"): part.select for index, part in enumerate(item.parts)
    }
    choices = {}
    for field, selection in (selections or {place.of("select"): item.select}).items():
        with _blaming(field):
            choice = Choice.of(picture, selection)
            choices[field] = choice.cropped(crop) if crop else choice
    return choices


def _check_width(place: _Place, item: SceneObject, framing: Framing) -> None:
    least, most = NARROWEST / framing.scale, LARGEST * max(framing.size) / framing.scale
    if item.width is not None and not least <= item.width <= most:
        raise InputError(
            f"{place.of('width')}: {item.width:g} is too {'small' if item.width < least else 'large'} for "
            f"the picture; give from {np.ceil(least):.0f} to {np.floor(most):.0f} pixels of the background"
        )


def _cut_from_photo(roles: Sequence[_Role], photo: Pixels, framing: Framing, crop: Window) -> list[Cutout]:
    if not roles:
        return []
    grain = max(framing.scale, 1)
    of_crop = _of_crop(framing, crop)

    def compute() -> list[Cutout]:
        from pipelines.perception.cutouts.cutting import cut_in_place

        cutouts = []
        taken = np.zeros(photo.shape[:2], np.bool_)
        for role in reversed(roles):
            parts = [_framed_mask(*named, of_crop) for named in zip(role.choices, role.masks(), strict=True)]
            mask = give_way(unite(parts, photo, of_crop.apply(role.erased)), taken, grain=grain)
            if not mask.any():
                raise InputError(
                    f"{role.place.of('select')}: objects later in the list take all of its pixels; "
                    "select something else, or put it after them"
                )
            taken |= mask
            cutouts.append(cut_in_place(photo, mask, parts, grain=grain))
        return cutouts[::-1]

    return _remembered(fingerprint(METHOD, roles[0].picture, framing, [role.key for role in roles]), compute)


def placement(item: SceneObject, framing: Framing) -> tuple[Floats, float]:
    """An inserted object's centre and width, in the result's pixels."""
    at = np.divide(framing.size, 2) if item.at is None else framing.to_result(item.at)
    return at, DEFAULT_WIDTH * framing.size[0] if item.width is None else item.width * framing.scale


def _insert(role: _Role, photo: Pixels, framing: Framing) -> Cutout:
    item = role.item
    (x, y), width = placement(item, framing)
    whole = role.picture.shape[2] == 4 and item.select is None and not item.parts

    def compute() -> list[Cutout]:
        from pipelines.perception.cutouts.cutting import cut_to_width

        parts = list(role.masks())
        bounds = Window.around(np.logical_or.reduce(parts))
        if width * bounds.size[1] / bounds.size[0] > LARGEST * max(framing.size):
            raise InputError(f"{role.place.of('width')}: the object would be far taller than the picture; give less")
        return [
            cut_to_width(
                role.picture, parts, role.erased, width=width, whole=whole, flip=item.flip, rotation=item.rotation
            )
        ]

    key = fingerprint(METHOD, role.picture, width, whole, item.flip, item.rotation, role.key)
    (cutout,) = _remembered(key, compute)
    colour = match(cutout.colour, Light.of(role.picture), Light.of(photo))
    cutout = replace(cutout, left=cutout.left + round(x), top=cutout.top + round(y), colour=colour)
    return _with_model(cutout, role, photo) if item.splats else cutout


def _with_model(cutout: Cutout, role: _Role, photo: Pixels) -> Cutout:
    from pipelines.perception.splats.model import Model

    item = role.item
    assert item.image is not None
    kept = None if item.select is None else next(role.masks())
    parts = None
    if item.parts:
        # A sliver of one part along another's outline would stay in mid-air when that one leaves.
        masks = list(role.masks())
        later = [np.logical_or.reduce(masks[index + 1 :]) for index in range(len(masks))]
        parts = label([give_way(*pair, grain=PORTRAIT_GRAIN) for pair in zip(masks, later, strict=True)])
    return replace(cutout, model=Model(item.image, item.orientation or Orientation(), kept, parts, Light.of(photo)))


def _remembered(key: str, compute: Callable[[], list[Cutout]]) -> list[Cutout]:
    def packed() -> Arrays:
        cutouts = compute()
        arrays: Arrays = {"corners": np.array([(cutout.left, cutout.top) for cutout in cutouts])}
        for index, cutout in enumerate(cutouts):
            layers = [cutout.colour * 255, cutout.alpha * 255, cutout.parts]
            arrays[f"layers{index}"] = np.rint(np.dstack(layers)).astype(np.uint8)
        return arrays

    stored = cached("cutouts", key, packed)
    cutouts = []
    for index, (left, top) in enumerate(stored["corners"].tolist()):
        layers = stored[f"layers{index}"]
        colour, alpha = layers[..., :3] / np.float32(255), layers[..., 3] / np.float32(255)
        cutouts.append(Cutout(left, top, colour, alpha, layers[..., 4].copy()))
    return cutouts


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{field}: {error}") from error
