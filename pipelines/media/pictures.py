"""Picture files as the user sees them: upright, in sRGB, with their transparency."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from pipelines.arrays import Mask, Pixels
from pipelines.media.picture_file import PictureFile, opened

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BAND_PIXELS = 1 << 19


def read_picture(path: str | Path) -> Pixels:
    """(h, w, 3), or (h, w, 4) if any pixel is transparent."""
    with opened(Path(path)) as file:
        file.image.load()
        picture = np.empty((*file.size[::-1], 4 if file.image.has_transparency_data else 3), np.uint8)
        for place, band in _bands(file):
            picture[place] = band
    return picture[..., :3].copy() if picture.shape[2] == 4 and picture[..., 3].min() == 255 else picture


def picture_size(path: str | Path) -> tuple[int, int]:
    """The upright width and height, without decoding. A file of the wrong kind, or one cut short, is refused."""
    with opened(Path(path)) as file:
        return file.size


def read_mask(path: str | Path) -> Mask:
    """True where the picture is nearer white than black. Transparent counts as black."""
    with opened(Path(path)) as file:
        file.image.load()
        mask = np.empty(file.size[::-1], bool)
        for place, band in _bands(file):
            lightness = band[..., 0].astype(np.int32) + band[..., 1] + band[..., 2]
            mask[place] = lightness * (band[..., 3] if band.shape[2] == 4 else 255) > 3 * 255 * 255 // 2
    return mask


def write_png(path: str | Path, picture: Pixels | Mask) -> None:
    # On photos the default level takes three times as long, for a tenth fewer bytes.
    Image.fromarray(picture).save(path, format="PNG", compress_level=1)


def _bands(file: PictureFile) -> Iterator[tuple[tuple[slice, slice], Pixels]]:
    """The finished picture in pieces, each with its place. So no step makes a copy of a whole large photo."""
    image, to_srgb = file.image, _converter(file)
    rows = max(1, _BAND_PIXELS // image.width)
    for top in range(0, image.height, rows):
        bottom = min(top + rows, image.height)
        band = image.crop((0, top, image.width, bottom))
        if file.orientation in _TURNS:
            band = band.transpose(_TURNS[file.orientation])
        band = _to_eight_bits(band)
        if image.has_transparency_data:
            band = band.convert("LA" if band.mode in {"L", "LA"} else "RGBA")
            pixels = np.dstack([to_srgb(band), np.asarray(band.getchannel("A"))])
        else:
            pixels = to_srgb(band)
        span = (
            slice(image.height - bottom, image.height - top) if file.orientation in {3, 4, 6, 7} else slice(top, bottom)
        )
        yield ((slice(None), span) if file.orientation > 4 else (span, slice(None))), pixels


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow scales deep colour down by itself, but would clip deep grey."""
    if not image.mode.startswith(("I", "F")):
        return image
    deep, white = np.asarray(image), 1 if image.mode == "F" else 65535
    grey = np.rint(np.clip(np.nan_to_num(deep) / white, 0, 1) * 255).astype(np.uint8)
    if "transparency" in image.info:
        return Image.fromarray(np.dstack([grey, (deep != image.info["transparency"]) * np.uint8(255)]))
    return Image.fromarray(grey)


def _converter(file: PictureFile) -> Callable[[Image.Image], Pixels]:
    """From eight bits in the file's colours to (h, w, 3) sRGB."""
    tags, profile = file.tags, file.image.info.get("icc_profile")
    if tags and not tags.plain:
        return lambda band: tags.to_srgb(np.asarray(band.convert("RGB")))
    mode = "CMYK" if file.image.mode == "CMYK" else "L" if Image.getmodebase(file.image.mode) == "L" else "RGB"
    if profile and not tags and (transform := _transform(profile, mode)):
        return lambda band: np.asarray(transform.apply(band.convert(mode)))
    return lambda band: np.asarray(band.convert("RGB"))


def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        # Viewers ignore a profile that is broken or is for another colour model, so this is what the user sees.
        return None
    return None if mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Most photos carry some maker's sRGB profile. Converting those would only add rounding errors."""
    colours = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).T
    converted = np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8))))
    return bool(np.abs(converted - colours).max() <= 2)
