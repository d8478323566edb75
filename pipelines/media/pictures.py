"""Picture files as the user sees them: upright, in sRGB, with their transparency."""

import io
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from pipelines.arrays import Mask, Pixels
from pipelines.errors import InputError

pillow_heif.register_heif_opener()

# Pillow opens more, but some of those run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")


def read_picture(path: str | Path) -> Pixels:
    """(h, w, 3), or (h, w, 4) if any pixel is transparent."""
    image = _decode(Path(path))
    profile = image.info.get("icc_profile")
    image = _to_eight_bits(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in {"L", "LA"} else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
    colour = np.array(_to_srgb(image, profile))
    return colour if alpha is None or alpha.min() == 255 else np.dstack([colour, alpha])


def read_mask(path: str | Path) -> Mask:
    """True where the picture is nearer white than black. Transparent counts as black."""
    picture = read_picture(path)
    lightness = picture[..., :3].mean(axis=2, dtype=np.float32)
    if picture.shape[2] == 4:
        lightness *= picture[..., 3] / np.float32(255)
    return np.asarray(lightness > 127.5)


def write_png(path: str | Path, picture: Pixels | Mask) -> None:
    # On photos the default level takes three times as long, for a tenth fewer bytes.
    Image.fromarray(picture).save(path, format="PNG", compress_level=1)


def _decode(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            return ImageOps.exif_transpose(image)
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a picture that Jostle reads; use one of {', '.join(_FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the picture has too many pixels; scale it down") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot read the picture ({error.strerror}); check its name") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # Each decoder has its own habit.
        raise InputError(f"{path}: the picture is damaged ({error}); save or copy it again") from error


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow scales deep colour down by itself, but would clip deep grey."""
    if not image.mode.startswith(("I", "F")):
        return image
    white = 1 if image.mode == "F" else 65535
    return Image.fromarray(np.rint(np.clip(np.asarray(image) / white, 0, 1) * 255).astype(np.uint8))


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if not profile:
        return image.convert("RGB")
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    image = image.convert(mode)
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        # Viewers ignore a profile that is broken or is for another colour model, so this is what the user sees.
        return image.convert("RGB")
    if mode == "RGB" and _changes_nothing(transform):
        return image
    return transform.apply(image)


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Most photos carry some maker's sRGB profile. Converting those would only add rounding errors."""
    colours = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).T
    converted = np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8))))
    return bool(np.abs(converted - colours).max() <= 2)
