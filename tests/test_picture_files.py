"""Ordinary pictures give the clean file's result, and the others are refused by name."""

import io
import json
import os
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from picture_files import CHART, KINDS, SECRET, STORED, deep_png, png_chunk, saved, with_chunk
from PIL import Image

from pipelines import job, limits
from pipelines.errors import InputError
from pipelines.intragen.order import Order
from pipelines.media import picture_size, pictures, read_mask, read_picture, write_png
from pipelines.media.heif_items import Items
from pipelines.media.metadata import without_metadata
from pipelines.perception.cutouts.choice import Choice
from pipelines.scene import Tracks, load_scene
from pipelines.scene.project import save_project

pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore::PIL.Image.DecompressionBombWarning")

GREYS = np.arange(256, dtype=np.uint8).reshape(16, 16)
NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
SHAPE = np.pad(np.ones((16, 24), bool), ((8, 40), (16, 56)))


@cache
def chart_as(name):
    return KINDS[name](CHART)


def put(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def assert_is_chart(picture):
    assert picture.shape == CHART.shape
    difference = np.abs(picture.astype(int) - CHART)
    assert (
        difference[16::32, 16::32].max() <= 10
    )  # One code of P3 or PQ is several of a vivid colour's darkest channel.
    assert difference.mean() < 4


def scene_file(folder, background, *objects, **keys):
    return put(
        folder, "scene.json", json.dumps({"background": background, "objects": objects or [{}], **keys}).encode()
    )


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_picture_reads_as_the_clean_one_in_every_role(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pictures, "_BAND_PIXELS", 2000)  # as a large photo is read
    file = put(tmp_path, name, chart_as(name))
    put(tmp_path, f"mask {name}", KINDS[name](np.dstack([SHAPE * np.uint8(255)] * 3)))
    scene = load_scene(scene_file(tmp_path, name, {"image": name, "select": {"mask": f"mask {name}"}}))
    (item,) = scene.objects
    assert picture_size(scene.background) == (96, 64)
    assert_is_chart(read_picture(scene.background))
    assert (Choice.of(read_picture(item.image), item.select).start == SHAPE).all()
    tracks = Tracks.from_array(np.full((1, 2, 2), 9), size=(96, 64), fps=8)
    assert_is_chart(Order.of_tracks(tracks, "pool", source="", first_frame=file).picture)


def test_a_render_from_a_phones_files_is_the_clean_files_render(tmp_path):
    ball = np.dstack([CHART[16:48, 16:48], (np.hypot(*np.mgrid[-15.5:16, -15.5:16]) < 14) * np.uint8(255)])
    stills = []
    for name, photo, thing, mask in [
        ("clean", saved(CHART, "PNG"), saved(ball, "PNG"), saved(SHAPE, "PNG")),
        ("phone", chart_as("phone.jpg"), saved(ball, "HEIF", orientation=8), deep_png(SHAPE * np.uint8(255))),
    ]:
        (folder := tmp_path / name).mkdir()
        for file, content in {"photo": photo, "thing": thing, "mask": mask}.items():
            put(folder, file, content)
        objects = {"image": "thing", "at": [70, 30], "width": 24}, {"select": {"mask": "mask"}}
        result = job.render(load_scene(scene_file(folder, "photo", *objects, frames=1)), folder / "out")
        stills.append(read_picture(result.still).astype(int))
        assert not any(SECRET in file.read_bytes() for file in result.files)
        assert Image.open(result.still).info == {}
    assert np.abs(stills[0] - CHART).mean() > 3
    assert np.abs(stills[0] - stills[1]).mean() < 2


@pytest.mark.parametrize("size", [(1, 1), (17, 3), (33, 131)])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"])
def test_odd_sizes_are_kept(tmp_path, kind, size):
    file = put(tmp_path, "a", saved(np.full((*size[::-1], 3), 90, np.uint8), kind, orientation=6))
    assert picture_size(file) == size == read_picture(file).shape[1::-1]
    assert np.abs(read_picture(file) - 90.0).max() <= 3


def test_48_megapixels_are_read_with_little_more_memory_than_the_result(tmp_path):
    photo = Image.fromarray(np.ascontiguousarray(STORED[6](CHART))).resize((6000, 8000), Image.Resampling.NEAREST)
    photo.save(tmp_path / "a.jpg", exif=Image.open(io.BytesIO(chart_as("turned 6.jpg"))).getexif())
    tracemalloc.start()
    picture = read_picture(tmp_path / "a.jpg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert picture.shape == (6000, 8000, 3)
    assert_is_chart(np.asarray(Image.fromarray(picture[::10, ::10]).resize((96, 64), Image.Resampling.NEAREST)))
    assert peak < 1.2 * picture.nbytes


def grey_and_alpha_png():
    rows = np.dstack([GREYS, GREYS.T]).repeat(2, axis=2).reshape(16, -1)
    chunks = {
        b"IHDR": struct.pack(">IIB4B", 16, 16, 16, 4, 0, 0, 0),
        b"IDAT": zlib.compress(np.pad(rows, ((0, 0), (1, 0)))),
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in [*chunks.items(), (b"IEND", b"")])


def palette_png():
    file = io.BytesIO()
    Image.fromarray(GREYS).convert("P").save(file, "PNG", transparency=GREYS.T.tobytes())
    return file.getvalue()


RGBA = np.dstack([GREYS, GREYS, GREYS, GREYS.T])
KEYED = np.dstack([GREYS, GREYS, GREYS, (GREYS != 7) * np.uint8(255)])
GREY_OR_CLEAR = {
    "grey.png": (lambda: saved(GREYS, "PNG"), RGBA[..., :3]),
    "grey.jpg": (lambda: saved(GREYS, "JPEG"), RGBA[..., :3]),
    "grey.heic": (lambda: saved(GREYS, "HEIF"), RGBA[..., :3]),
    "grey 16.png": (lambda: deep_png(GREYS), RGBA[..., :3]),
    "grey 16.tiff": (lambda: saved(GREYS * np.uint16(257), "TIFF"), RGBA[..., :3]),
    "grey with a key.png": (lambda: saved(GREYS, "PNG", transparency=7), KEYED),
    "grey 16 with a key.png": (lambda: with_chunk(deep_png(GREYS), b"tRNS", bytes([7, 7])), KEYED),
    "colour with a key.png": (lambda: saved(RGBA[..., :3], "PNG", transparency=(7, 7, 7)), KEYED),
    "grey and alpha.png": (lambda: saved(RGBA, "PNG", mode="LA"), RGBA),
    "grey and alpha 16.png": (grey_and_alpha_png, RGBA),
    "alpha 16.png": (lambda: deep_png(RGBA), RGBA),
    "palette.png": (palette_png, RGBA),
    "alpha.webp": (lambda: saved(RGBA, "WEBP", lossless=True, exact=True, orientation=3), RGBA),
    "alpha.heic": (lambda: saved(RGBA, "HEIF", orientation=6), RGBA),
    "alpha.avif": (lambda: saved(RGBA, "AVIF", orientation=6), RGBA),
}


@pytest.mark.parametrize("name", GREY_OR_CLEAR)
def test_greys_and_transparency_are_kept_however_they_are_stored(tmp_path, name):
    make, clean = GREY_OR_CLEAR[name]
    picture = read_picture(file := put(tmp_path, name, make()))
    assert picture.shape == clean.shape
    assert np.abs(picture.astype(int) - clean).max() <= (4 if name.endswith(("jpg", "heic", "avif")) else 0)
    content, suffix = without_metadata(file)
    assert (read_picture(put(tmp_path, "bare", content)) == picture).all()
    assert (SECRET in content, suffix) == (False, ".png" if name.endswith("tiff") else file.suffix)


def test_a_mask_is_its_white_opaque_area(tmp_path):
    write_png(tmp_path / "grey.png", GREYS)
    write_png(tmp_path / "bits.png", GREYS > 127)
    write_png(tmp_path / "alpha.png", np.dstack([np.full((16, 16, 3), 255, np.uint8), GREYS]))
    for name in ("grey.png", "bits.png", "alpha.png"):
        assert (read_mask(tmp_path / name) == (GREYS > 127)).all()


@pytest.mark.parametrize("name", KINDS)
def test_a_project_holds_the_same_pixels_and_nothing_else(tmp_path, name):
    file = put(tmp_path, name, chart_as(name))
    save_project(load_scene(scene_file(tmp_path, name)), tmp_path / "a.jostle")
    kept = load_scene(tmp_path / "a.jostle").background
    assert (read_picture(kept) == read_picture(file)).all()
    with zipfile.ZipFile(tmp_path / "a.jostle") as archive:
        assert not any(SECRET in archive.read(member) for member in archive.infolist())
    with Image.open(kept) as image, Image.open(file) as given:
        copied = given.format not in {"TIFF", "BMP", "GIF"} and name != "animated.avif"
        assert image.format == (given.format.replace("MPO", "JPEG") if copied else "PNG")
        assert set(image.getexif()) <= {0x0112}
        assert not any(image.info.get(key) for key in ("xmp", "comment", "photoshop", "thumbnails", "Location"))
        assert kept.stat().st_size <= file.stat().st_size or not copied
    assert without_metadata(kept)[0] == kept.read_bytes()


def test_a_heic_keeps_nothing_of_its_thumbnail_or_other_pictures(tmp_path):
    others = {"save_all": True, "append_images": [Image.fromarray(NOISE)]}
    alone, crowded = (
        Items(saved(CHART, "HEIF", **keys)).picture_alone() for keys in ({}, others | {"thumbnails": [48]})
    )
    assert Image.open(io.BytesIO(crowded)).n_frames == 1
    assert crowded.partition(b"mdat")[2].replace(b"\0", b"") == alone.partition(b"mdat")[2].replace(b"\0", b"")


@pytest.mark.parametrize("kind", ["JPEG", "progressive", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF"])
def test_a_picture_that_is_cut_short_is_refused_without_decoding(tmp_path, kind):
    whole = saved(NOISE, "JPEG", progressive=True) if kind == "progressive" else saved(NOISE, kind)
    clean = read_picture(put(tmp_path, "whole", whole))
    for share in (0.01, 0.5, 0.9, 0.97, 0.99, 0.998):
        file = put(tmp_path, "cut", whole[: int(share * len(whole))])
        if kind == "HEIF" and share > 0.95:  # Only the metadata at its end is lost.
            with suppress(InputError):
                assert (read_picture(file) == clean).all()
        else:
            with pytest.raises(InputError, match="cut: the picture is damaged or cut short"):
                picture_size(file)


def test_a_motion_photo_that_lost_only_its_video_still_opens(tmp_path):
    for name in ("phone.jpg", "motion.heic"):
        assert_is_chart(read_picture(put(tmp_path, name, chart_as(name)[:-10])))


def stating(width, height):
    png = saved(GREYS, "PNG")
    return png[:8] + png_chunk(b"IHDR", struct.pack(">II", width, height) + png[24:29]) + png[33:]


def test_a_200_megapixel_photo_is_within_the_limit(tmp_path):
    assert picture_size(put(tmp_path, "a.png", stating(16320, 12240))) == (16320, 12240)


def dng():
    file = io.BytesIO()
    Image.fromarray(CHART).save(file, "TIFF", tiffinfo={50706: bytes([1, 4, 0, 0])})
    return file.getvalue()


def many_scans():
    jpeg = saved(CHART, "JPEG", progressive=True)
    return jpeg[:-2] + jpeg[jpeg.rindex(b"\xff\xda") : -2] * limits.JPEG_SCANS + jpeg[-2:]


WRONG = {
    "film.jpg": (lambda: b"\0\0\0\x18ftypmp42" + bytes(99), "this is a video, not a picture"),
    "empty.jpg": (bytes, "is empty"),
    "text.png": (lambda: b"hello", "not a picture"),
    "page.pdf": (lambda: b"%PDF-1.7\n", "this is a PDF"),
    "logo.png": (lambda: b'<?xml version="1.0"?>\n<svg><image href="a.png"/></svg>', "this is an SVG drawing"),
    "shot.NEF": (lambda: saved(CHART, "TIFF"), "RAW"),
    "shot.cr3": (lambda: b"\0\0\0\x18ftypcrx " + bytes(99), "RAW"),
    "dng named.jpg": (dng, "RAW"),
    "large.png": (lambda: stating(16000, 16000), "over 250 million"),
    "huge.png": (lambda: stating(10**6, 10**6), "over 250 million"),
    "scans.jpg": (many_scans, "over 500 scans"),
    "cut.jpg": (lambda: saved(NOISE, "JPEG")[:-99], "cut short"),
}


@pytest.mark.parametrize("name", WRONG)
def test_what_is_no_usable_picture_is_refused_with_the_scene(tmp_path, name):
    make, cause = WRONG[name]
    put(tmp_path, name, make())
    put(tmp_path, "good.png", chart_as("palette.png"))
    for background, item in [(name, {}), ("good.png", {"image": name}), ("good.png", {"select": {"mask": name}})]:
        with pytest.raises(InputError, match=f"scene.json: .*{name}: .*{cause}"):
            load_scene(scene_file(tmp_path, background, item))


def test_the_commands_refuse_bad_files_before_anything_heavy_is_loaded(tmp_path):
    put(tmp_path, "cut.heic", saved(NOISE, "HEIF")[:3000])
    put(tmp_path, "photo.jpg", chart_as("phone.jpg"))
    put(tmp_path, "cut.pth", b"PK\3\4" + bytes(99))
    put(tmp_path, "a.json", Tracks.from_array(np.ones((1, 2, 2)), size=(96, 64), fps=8).model_dump_json().encode())
    scene_file(tmp_path, "cut.heic")
    commands = {
        "render scene.json -o out": "cut.heic: the picture is damaged or cut short",
        "render photo.jpg -o out": "photo.jpg: this is a picture, not a scene file",
        "render . -o out": "this is a folder",
        "export scene.json -o out": "cut short",
        "fit scene.json -o out": "cut short",
        "generate a.json -o out --prompt pool --first-frame cut.heic": "cut short",
        "track photo.jpg -o out": "photo.jpg: this is a picture, not a video",
        "score a.json photo.jpg": "photo.jpg: this is a picture, not a track file",
        "convert cut.pth out --size 9x9": "cut short",
    }
    script = """
import json, sys, psutil
from typer.testing import CliRunner
from app.cli import cli
outcomes = [CliRunner().invoke(cli, command.split()) for command in sys.argv[1:]]
heavy = [*{"torch", "taichi", "gradio"} & sys.modules.keys(), *map(str, psutil.Process().children())]
print(json.dumps([heavy, [(outcome.exit_code, outcome.stderr) for outcome in outcomes]]))
"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    printed = subprocess.check_output([sys.executable, "-c", script, *commands], cwd=tmp_path, env=environment)
    heavy, outcomes = json.loads(printed)
    assert heavy == []
    for cause, (status, message) in zip(commands.values(), outcomes, strict=True):
        assert (status, cause in message) == (2, True), message
    assert not (tmp_path / "out").exists()
