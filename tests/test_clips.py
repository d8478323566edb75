"""Videos as phones and other tools save them."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import Colorspace

from pipelines.errors import InputError
from pipelines.media import VideoWriter
from pipelines.media.clips import Clip
from pipelines.metrics.tracking import track_clip

ORANGE = (230, 110, 30)


def write(file, pictures, *, milliseconds=None, rotation=0, mirror=False, matrix=None, tag=None, full=False):
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"crf": "10", "preset": "ultrafast"})
        codec = stream.codec_context
        codec.height, codec.width = pictures[0].shape[:2]
        codec.time_base, codec.colorspace, codec.color_range = Fraction(1, 1000), tag or 2, 1 + full
        stream.set_display_rotation(rotation, hflip=mirror)
        for n, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture)
            frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=1 + full)
            frame.pts, frame.time_base = 40 * n if milliseconds is None else milliseconds[n], codec.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return Clip.open(file)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_turned_video_is_read_upright(tmp_path, quarters, mirror):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:16, :16] = 255
    clip = write(tmp_path / "a.mp4", [stored] * 2, rotation=90 * quarters, mirror=mirror)
    upright = np.rot90(stored, quarters)[:, :: -1 if mirror else 1]
    assert clip.size == upright.shape[1::-1]
    assert np.abs(next(clip.frames()).astype(int) - upright).mean() < 2


@pytest.mark.parametrize(
    ("height", "matrix", "tag", "full"),
    [
        (32, Colorspace.ITU709, 1, False),
        (32, Colorspace.ITU709, 1, True),
        (32, Colorspace.ITU601, None, False),
        (720, Colorspace.ITU601, 6, False),
        (720, Colorspace.ITU709, None, False),
    ],
)
def test_colours_are_read_as_a_player_shows_them(tmp_path, height, matrix, tag, full):
    clip = write(tmp_path / "a.mp4", [np.full((height, 32, 3), ORANGE, np.uint8)], matrix=matrix, tag=tag, full=full)
    assert next(clip.frames())[8, 8] == pytest.approx(ORANGE, abs=4)


def test_tracks_of_a_variable_rate_are_even_in_time(tmp_path):
    moments = np.cumsum([0] + [20] * 12 + [60] * 8)
    pictures = np.zeros((len(moments), 96, 192, 3), np.uint8)
    for picture, moment in zip(pictures, moments, strict=True):
        picture[40:56, 10 + moment // 5 : 26 + moment // 5] = ORANGE
    clip = write(tmp_path / "a.mp4", pictures, milliseconds=moments.tolist())
    assert clip.fps == pytest.approx(20 / 0.72)
    assert track_clip(clip)[0].points[0, :, 0] == pytest.approx(np.linspace(18, 162, 21), abs=1)


def test_frames_can_be_skipped_repeated_and_scaled(tmp_path):
    clip = write(tmp_path / "a.mkv", [np.full((32, 32, 3), 40 * n, np.uint8) for n in range(5)])
    frames = np.array(list(clip.frames((16, 8), [1, 1, 4])))
    assert (clip.fps, frames.shape) == (25, (3, 8, 16, 3))
    assert frames.mean(axis=(1, 2, 3)) == pytest.approx([40, 40, 160], abs=3)


def test_what_is_not_a_whole_video_is_refused_by_name(tmp_path):
    with VideoWriter(tmp_path / "whole.mp4", fps=30) as video:
        for picture in np.random.default_rng(0).integers(0, 255, (20, 32, 32, 3), np.uint8):
            video.write(picture)
    whole = (tmp_path / "whole.mp4").read_bytes()
    cases = {"cut.mp4": whole[:-3000], "empty.mp4": b"", "list.mp4": b"ffconcat version 1.0\nfile whole.mp4\n"}
    for name, content in cases.items():
        (tmp_path / name).write_bytes(content)
    for name in (*cases, "absent.mp4"):
        with pytest.raises(InputError, match=name):
            Clip.open(tmp_path / name)
