from fractions import Fraction

import av
import numpy as np
import pytest
from picture_files import CHART, COLOURS, SRGB
from PIL import Image

from pipelines.media import VideoWriter, read_picture


def chart_error(picture):
    assert picture.shape == CHART.shape
    return np.abs(picture[16::32, 16::32] - COLOURS).max()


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
