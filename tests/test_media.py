import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from pipelines.errors import InputError
from pipelines.media import VideoWriter, read_mask, read_picture, write_png

COLOURS = np.array([[(200, 30, 40), (30, 180, 60), (40, 60, 210)], [(250, 250, 250), (5, 5, 5), (128, 128, 128)]])
CHART = COLOURS.astype(np.uint8).repeat(32, axis=0).repeat(32, axis=1)
GREYS = np.arange(256, dtype=np.uint8).reshape(16, 16)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def chart_error(picture):
    assert picture.shape == CHART.shape
    return np.abs(picture[16::32, 16::32] - COLOURS).max()


@pytest.mark.parametrize(
    ("name", "mode", "tolerance"),
    [
        ("a.png", "RGB", 0),
        ("opaque.png", "RGBA", 0),
        ("é b.bmp", "RGB", 0),
        ("a.tiff", "CMYK", 0),
        ("a.gif", "RGB", 0),
        ("a.jpg", "RGB", 3),
        ("a.jpg", "CMYK", 3),
        ("a.webp", "RGB", 4),
        ("a.avif", "RGB", 4),
        ("a.heic", "RGB", 4),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, name, mode, tolerance):
    Image.fromarray(CHART).convert(mode).save(tmp_path / name, quality=95)
    assert chart_error(read_picture(tmp_path / name)) <= tolerance


STORED_BY_ORIENTATION = {
    1: CHART,
    2: CHART[:, ::-1],
    3: CHART[::-1, ::-1],
    4: CHART[::-1],
    5: CHART.swapaxes(0, 1),
    6: np.rot90(CHART),
    7: CHART[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(CHART, -1),
}


@pytest.mark.parametrize("orientation", STORED_BY_ORIENTATION)
@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.tiff"])
def test_pictures_come_in_upright(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED_BY_ORIENTATION[orientation]).save(tmp_path / name, exif=exif.tobytes())
    assert chart_error(read_picture(tmp_path / name)) <= 6


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    cv2.imwrite(tmp_path / "grey.png", GREYS * np.uint16(257))
    cv2.imwrite(tmp_path / "colour.png", CHART[..., ::-1] * np.uint16(257))
    assert (read_picture(tmp_path / "grey.png") == GREYS[..., None]).all()
    assert chart_error(read_picture(tmp_path / "colour.png")) == 0


def test_transparency_is_kept_however_it_is_stored(tmp_path):
    rgba = np.dstack([GREYS, GREYS, GREYS, GREYS.T])
    write_png(tmp_path / "rgba.png", rgba)
    Image.fromarray(rgba).convert("LA").save(tmp_path / "la.png")
    Image.fromarray(GREYS).convert("P").save(tmp_path / "palette.png", transparency=GREYS.T.tobytes())
    for name in ("rgba.png", "la.png", "palette.png"):
        assert (read_picture(tmp_path / name) == rgba).all()


def test_colours_go_through_the_pictures_profile(tmp_path):
    # Swapping two names in the tag table makes a profile whose first channel is sRGB's blue.
    swapped = SRGB.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    alpha = np.full(CHART.shape[:2], 99, np.uint8)
    Image.fromarray(np.dstack([CHART[..., ::-1], alpha])).save(tmp_path / "a.png", icc_profile=swapped)
    picture = read_picture(tmp_path / "a.png")
    assert chart_error(picture[..., :3]) <= 1
    assert (picture[..., 3] == 99).all()


@pytest.mark.parametrize("profile", [SRGB, b"broken"], ids=["srgb", "broken"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_profile_with_nothing_to_say_changes_no_pixel(tmp_path, mode, profile):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)).convert(mode)
    image.save(tmp_path / "a.png", icc_profile=profile)
    assert (read_picture(tmp_path / "a.png") == np.asarray(image.convert("RGB"))).all()


def test_a_mask_is_its_white_opaque_area(tmp_path):
    write_png(tmp_path / "grey.png", GREYS)
    write_png(tmp_path / "bits.png", GREYS > 127)
    write_png(tmp_path / "alpha.png", np.dstack([np.full((16, 16, 3), 255, np.uint8), GREYS]))
    for name in ("grey.png", "bits.png", "alpha.png"):
        assert (read_mask(tmp_path / name) == (GREYS > 127)).all()


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.heic", "a.avif"])
def test_a_truncated_picture_is_refused(tmp_path, name):
    file = tmp_path / name
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(file)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"{name}: .*(damaged|not a picture)"):
        read_picture(file)


def test_other_bad_files_are_refused(tmp_path):
    (tmp_path / "text.png").write_text("hello")
    Image.new("RGB", (1, 1)).save(tmp_path / "huge.bmp")
    header = bytearray((tmp_path / "huge.bmp").read_bytes())
    struct.pack_into("<ii", header, 18, 50_000, 50_000)
    (tmp_path / "huge.bmp").write_bytes(header)
    for name, cause in {"text.png": "not a picture", "gone.png": "cannot read", "huge.bmp": "too many pixels"}.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_picture(tmp_path / name)


@pytest.mark.parametrize("fps", [30, 29.97, Fraction(24000, 1001)])
def test_video_is_bt709_in_its_tags_and_in_its_pixels(tmp_path, fps):
    file = tmp_path / "video.mp4"
    with VideoWriter(file, fps=float(fps)) as video:
        for _ in range(5):
            video.write(np.pad(CHART, ((0, 1), (0, 1), (0, 0))))

    with av.open(file) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, len(frames)) == ("h264", "yuv420p", 5)
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 1, 1)
        assert [frame.time for frame in frames] == pytest.approx([index / float(fps) for index in range(5)])

    # Decoded by the standard's own formula, so that FFmpeg cannot undo a mistake of its own.
    planes = frames[-1].to_ndarray().astype(float)
    luma = (planes[:64] - 16) / 219
    blue, red = (planes[64:].reshape(2, 32, 48).repeat(2, axis=1).repeat(2, axis=2) - 128) / 224
    rgb = np.dstack([luma + 1.5748 * red, luma - 0.1873 * blue - 0.4681 * red, luma + 1.8556 * blue]) * 255
    assert chart_error(rgb) <= 2
    assert file.read_bytes().index(b"moov") < file.read_bytes().index(b"mdat")
