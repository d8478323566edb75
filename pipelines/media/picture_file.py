"""A picture file that is open, whole and within the limits, and not yet decoded."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from pipelines import inputs, limits
from pipelines.errors import InputError
from pipelines.media.colour_tags import ColourTags
from pipelines.media.heif_items import Items
from pipelines.media.sections import JPEG_SCAN, jpeg_segments, png_chunks

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = limits.PICTURE_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = 16 * limits.MIB  # Photo editors' notes outgrow the default.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # about flaws in metadata that is not used

# Pillow opens more, but some of those run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
_ADVICE = "save it as JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF"
PICTURE = inputs.Input("picture", (inputs.PICTURE, inputs.ANIMATION), _ADVICE, limits.PICTURE_BYTES)


@dataclass(frozen=True)
class PictureFile:
    image: Image.Image
    orientation: int
    """EXIF's number for the turn that the decoded picture still needs."""
    tags: ColourTags | None
    """Where these, and not an ICC profile, say what its colours are."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright."""
        return (self.image.height, self.image.width) if self.orientation > 4 else self.image.size


@contextmanager
def opened(path: Path) -> Iterator[PictureFile]:
    """A failure to decode in the block becomes an `InputError` too."""
    kind = PICTURE.check(path)
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > limits.PICTURE_PIXELS:
                raise Image.DecompressionBombError
            tags = _inspect(path, image)
            yield PictureFile(image, _orientation(image), tags)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        most = limits.PICTURE_PIXELS // 10**6
        raise InputError(f"{path}: the picture has too many pixels, over {most} million; scale it down") from error
    except Exception as error:  # Each decoder has its own habit.
        if kind is None and isinstance(error, UnidentifiedImageError):
            raise InputError(f"{path}: not a picture that Jostle reads; {_ADVICE}") from error
        raise InputError(f"{path}: the picture is damaged or cut short; save or copy it again") from error


def _inspect(path: Path, image: Image.Image) -> ColourTags | None:
    """Raises if the file is cut short, which a decoder would find only after seconds of work on a large one."""
    if image.format in {"JPEG", "MPO"}:
        _inspect_jpeg(path)
    elif image.format == "PNG":
        content = path.read_bytes()
        found = {kind: content[body : end - 4] for kind, _, body, end in png_chunks(content) if kind != b"IDAT"}
        if b"eXIf" in found:  # Pillow sees one that follows the pixels only once it has decoded them.
            image.info["exif"] = found[b"eXIf"]
        return ColourTags(*found[b"cICP"][:2]) if b"cICP" in found else None
    elif image.format in {"HEIF", "AVIF"}:
        with suppress(ValueError, LookupError):  # The decoder may know a layout that this does not.
            numbers = Items(path.read_bytes()).colour_numbers()
            if numbers and not image.info.get("icc_profile"):
                return ColourTags(int.from_bytes(numbers[:2]), int.from_bytes(numbers[2:]))
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        _inspect_tiff(path, image.tag_v2)
    elif image.format != "WEBP":  # That is checked when it is opened.
        image.load()
    return None


def _inspect_jpeg(path: Path) -> None:
    scans = 0
    try:
        for segment in jpeg_segments(path.read_bytes()):
            scans += segment.kind == JPEG_SCAN
            if scans > limits.JPEG_SCANS:
                raise InputError(f"{path}: the JPEG has over {limits.JPEG_SCANS} scans; save it again")
    except EOFError:  # Some cameras leave the end marker off a whole picture.
        with Image.open(path, formats=["JPEG"]) as small:
            if small.info.get("progressive"):
                raise
            small.draft("L", (1, 1))
            small.load()


def _inspect_tiff(path: Path, tags: TiffImagePlugin.ImageFileDirectory_v2) -> None:
    name = ExifTags.Base
    # A RAW file is a TIFF whose first picture is only a preview.
    if name.DNGVersion in tags or (tags.get(name.NewSubfileType, 0) & 1 and name.SubIFDs in tags):
        raise PICTURE.mistaken(path, inputs.RAW)
    for offsets, lengths in ((name.StripOffsets, name.StripByteCounts), (name.TileOffsets, name.TileByteCounts)):
        if (
            max(map(sum, zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)), default=0)
            > path.stat().st_size
        ):
            raise EOFError


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns it.
        return 1
    try:
        number = Image.Image.getexif(image).get(ExifTags.Base.Orientation)  # PNG's own method would decode it.
    except Exception:  # noqa: BLE001  # Viewers show a picture with broken EXIF as it is stored.
        return 1
    return int(number) if number is not None and number in range(1, 9) else 1
