"""Videos as phones and other tools save them."""

import json
import select
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import Colorspace
from picture_files import CHART, COLOURS, SECRET, in_hdr, in_p3, saved
from typer.testing import CliRunner

from app.cli import cli
from pipelines import limits
from pipelines.datasets.real.importing import import_videos
from pipelines.errors import InputError
from pipelines.media.clips import Clip
from pipelines.metrics.tracking import track_clip
from pipelines.parallel import Workers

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


def phone_video(file, pictures, *, primaries, transfer, pixels, full=False, milliseconds=None):
    """HEVC that was filmed upright, and says where."""
    with av.open(str(file), "w") as container:
        container.metadata["location"] = container.metadata["comment"] = SECRET.decode()
        options = {"preset": "ultrafast", "x265-params": "log-level=none:qp=4:pools=none:frame-threads=1"}
        stream = container.add_stream("libx265", rate=25, options=options)
        codec, matrix = stream.codec_context, 9 if primaries == 9 else 1
        codec.width, codec.height = pictures[0].shape[:2]
        codec.pix_fmt, codec.time_base, codec.color_range = pixels, Fraction(1, 1000), 1 + full
        codec.color_primaries, codec.color_trc, codec.colorspace = primaries, transfer, matrix
        stream.set_display_rotation(-90)
        for n, picture in enumerate(pictures):
            stored = in_hdr(picture, transfer) if primaries == 9 else in_p3(picture) if primaries == 12 else picture
            layout = "rgb48le" if stored.dtype == np.uint16 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(stored)), format=layout)
            frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=1 + full)
            frame.pts, frame.time_base = 40 * n if milliseconds is None else milliseconds[n], codec.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return Clip.open(file)


PHONES = {
    "hevc": {"primaries": 1, "transfer": 1, "pixels": "yuv420p"},
    "full range p3": {"primaries": 12, "transfer": 1, "pixels": "yuv420p", "full": True},
    "10 bits": {"primaries": 1, "transfer": 1, "pixels": "yuv420p10le"},
    "hlg": {"primaries": 9, "transfer": 18, "pixels": "yuv420p10le"},
    "pq": {"primaries": 9, "transfer": 16, "pixels": "yuv420p10le"},
}


@pytest.mark.parametrize("name", PHONES)
def test_a_phones_video_gives_the_clean_ones_colours_and_tracks(tmp_path, name):
    moments = np.cumsum([0] + [20] * 6 + [60] * 6)
    pictures = np.tile(CHART, (len(moments), 1, 1, 1))
    for picture, moment in zip(pictures, moments, strict=True):
        picture[34:44, 4 + moment // 10 : 14 + moment // 10] = ORANGE
    clip = phone_video(tmp_path / "a.MOV", pictures, milliseconds=moments.tolist(), **PHONES[name])
    assert clip.size == (96, 64)
    assert np.abs(next(clip.frames())[20::32, 16::32] - COLOURS).max() <= 8
    found = track_clip(clip)[0].points
    assert found[0] == pytest.approx(np.linspace((9, 39), (57, 39), 13), abs=1)


def test_a_phones_video_scores_as_the_clean_one_and_imports_without_its_place(tmp_path):
    pictures = np.tile(CHART, (13, 1, 1, 1))
    for n, picture in enumerate(pictures):
        picture[34:44, 4 + 4 * n : 14 + 4 * n] = ORANGE
    (tmp_path / "videos").mkdir()
    clean, phone = write(tmp_path / "clean.mp4", pictures).path, tmp_path / "videos" / "IMG 1.MOV"
    phone_video(phone, pictures, **PHONES["hlg"])
    (score,) = json.loads(CliRunner().invoke(cli, ["score", str(clean), str(phone), "--json"]).stdout)
    assert (score["missed"], score["extra"], score["mtem_percent"] < 1) == (0, 0, True)
    assert score["psnr"] > 26  # Halved chroma blurs the chart's hard edges, and differently in HDR.

    options = {"size": (48, 32), "frames": 5, "workers": Workers(1), "describe": lambda _: "a square"}
    list(import_videos(tmp_path / "set", phone.parent, **options))
    written = [file for file in (tmp_path / "set").rglob("*") if file.is_file()]
    assert ".safetensors" in {file.suffix for file in written}
    assert [file for file in (phone, *written) if SECRET in file.read_bytes()] == [phone]


def test_hdr_highlights_stay_apart(tmp_path):
    greys = np.array([255, 360, 500]).repeat(32)[None, :, None].repeat(32, 0).repeat(3, 2)  # 1, 2.2 and 4.7 whites
    seen = next(phone_video(tmp_path / "a.mp4", [greys], **PHONES["hlg"]).frames())[16, 16::32, 1]
    assert 235 < seen[0] < seen[1] < seen[2]


def noise_video(file, codec, pixels="yuv420p", **options):
    with av.open(str(file), "w", options=options) as container:
        stream = container.add_stream(codec, rate=25, width=48, height=48, pix_fmt=pixels)
        for picture in np.random.default_rng(0).integers(0, 255, (12, 48, 48, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode(None))
    assert Clip.open(file).count == 12
    return file.read_bytes()


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mov", "mpeg4", {}),
        ("a.m4v", "mpeg4", {"movflags": "frag_keyframe+empty_moov+skip_trailer"}),
        ("a.mkv", "mpeg4", {}),
        ("a.webm", "libvpx", {}),
        ("a.avi", "mpeg4", {}),
        ("a.gif", "gif", {"pixels": "rgb8"}),
        ("a.ts", "mpeg2video", {}),
        ("a.mpg", "mpeg2video", {}),
        ("a.ogv", "libvpx", {}),
    ],
)
def test_a_video_that_is_cut_short_is_refused(tmp_path, name, codec, options):
    whole = noise_video(file := tmp_path / name, codec, **options)
    for share in (0.02, 0.51, 0.9, 0.97, 0.99):
        file.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=f"{name}: .*cut short"):
            Clip.open(file)


def test_a_browsers_recording_which_states_no_length_opens(tmp_path):
    noise_video(tmp_path / "a.webm", "libvpx", live="1")


def test_what_is_no_video_is_refused_by_name(tmp_path, monkeypatch):
    cases = {"empty.mp4": (b"", "is empty"), "photo.mp4": (saved(CHART, "AVIF"), "this is a picture")}
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "folder.mp4").mkdir()
    for name, (_, cause) in (cases | {"absent.mp4": (b"", "cannot read"), "folder.mp4": (b"", "a folder")}).items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            Clip.open(tmp_path / name)
    noise_video(tmp_path / "a.mkv", "mpeg4")
    for limit, cause in {"VIDEO_FRAMES": "over 11 frames", "VIDEO_PIXELS": "48x48 is over 11 pixels"}.items():
        monkeypatch.setattr(limits, limit, 11)
        with pytest.raises(InputError, match=cause):
            Clip.open(tmp_path / "a.mkv")


def referring(movie, name):
    """A QuickTime reference movie: this one's index, with its data said to be in another file."""
    alias = bytes(10) + bytes(28) + bytes(12) + bytes([len(name)]) + name.ljust(63, b"\0") + bytes(16) + b"\0\1\0\1"
    path = b"/" + name + bytes(1 - len(name) % 2)
    alias += bytes(16) + struct.pack(">HH", 2, len(path)) + path + b"\xff\xff\0\0"
    entry = struct.pack(">I4sI", 12 + len(alias), b"alis", 0) + alias
    at = movie.rindex(b"url ") - 4
    changed = bytearray(movie[:at] + entry + movie[at + 12 :])
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        place = movie.rindex(kind, 0, at) - 4
        struct.pack_into(">I", changed, place, int.from_bytes(movie[place : place + 4]) + len(entry) - 12)
    start, end = movie.index(b"mdat") + 4, movie.rindex(b"moov") - 4
    changed[start:end] = bytes(end - start)
    return bytes(changed)


def test_a_video_never_opens_another_file_or_address(tmp_path):
    noise_video(tmp_path / "other.ts", "mpeg2video")
    (tmp_path / "reference.mov").write_bytes(referring(noise_video(tmp_path / "other.mov", "mpeg4"), b"other.mov"))
    with av.open(str(tmp_path / "reference.mov"), options={"enable_drefs": "1"}) as trusting:
        assert len(list(trusting.decode(video=0))) == 12
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        lists = {
            "concat.mp4": "ffconcat version 1.0\nfile other.ts\n",
            "near.m3u8": playlist.format("other.ts"),
            "far.m3u8": playlist.format(address),
            "far.mp4": playlist.format(address),
        }
        for name, text in lists.items():
            (tmp_path / name).write_text(text)
        for name in (*(tmp_path / name for name in (*lists, "reference.mov")), address):
            with pytest.raises(InputError):
                Clip.open(name)
        assert select.select([listener], [], [], 0)[0] == []
