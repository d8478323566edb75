"""Readers, good files for them, and ways to damage those. As a script, a search that Atheris guides by coverage."""

import io
import json
import random
import re
import shutil
import sys
import tempfile
import zipfile
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["pipelines", "app"]) if __name__ == "__main__" else nullcontext():
    from picture_files import CHART, KINDS
    from splat_files import columns, sphere, write_ply

    from app.converting import parse_size
    from pipelines.errors import InputError
    from pipelines.media import read_picture
    from pipelines.media.clips import Clip
    from pipelines.media.metadata import without_metadata
    from pipelines.media.splats import read_splats
    from pipelines.metrics.set_listing import list_set
    from pipelines.scene import Framing, Tracks, load_scene
    from pipelines.scene.track_files import FORMATS, read_tracks, write_tracks

_PROJECT = Path(__file__).parent / "data" / "format-1-physics.jostle"
_TRACKS = Tracks.from_array(np.array([[(1, 2), (np.nan,) * 2, (5, 6.5)], [(9, 8)] * 3]), size=(64, 48), fps=30)
_WORDS = (
    "0 -1 1 2 0.5 1e308 -1e308 1e-320 1e999 NaN Infinity 999999 99999999999 null true [] {} [[]] [0,0] [[1,1,1]] "
    '"" "\\ud800" "\\u0000" ".." "contact" "room.png" "globe.ply" ² ٣ 1,5 x y id time frame list double uchar vertex'
)
_VALUES = [
    *(word.encode() for word in _WORDS.split()),
    b"9" * 400,
    b"9" * 5000,
    b"",
    b"\0",
    b"\n",
    b'"',
    b";",
    b" " * 999,
]
_TOKEN = re.compile(rb'"[^"]*"|[\w.+-]+|\[[^][]*\]|\{[^{}]*\}')


def _with_a_value_replaced(content, chance):
    places, boxes = [], [top := [json.loads(content)]]
    for box in boxes:
        for key in box if isinstance(box, dict) else range(len(box)):
            places.append((box, key))
            if isinstance(box[key], dict | list):
                boxes.append(box[key])
    box, key = chance.choice(places)
    box[key] = json.loads(chance.choice(_VALUES))
    return json.dumps(top[0]).encode()


def damaged(content, chance):
    """With a few words replaced by awkward ones, bytes changed, or pieces dropped or repeated."""
    if chance.random() < 0.7:
        with suppress(ValueError, RecursionError):  # if it is JSON
            return _with_a_value_replaced(content, chance)
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(min(len(content), chance.choice((600, 1 << 20))) + 1)
        end = start + chance.choice((1, 4, 30))
        way = chance.random()
        if way < 0.55 and (token := _TOKEN.search(content, start)):
            new, (start, end) = chance.choice(_VALUES), token.span()
        elif way < 0.85:
            new = chance.choice((b"\0", b"\1", b"\x7f", b"\xff", chance.randbytes(1)))
            end = start + 1
        elif way < 0.97:
            new = content[start:end] * chance.choice((0, 2, 300))
        else:
            new, end = b"", len(content)
        content = content[:start] + new + content[end:]
    return content


def _scene(file):
    scene = load_scene(file)
    Framing.of(scene, (192, 128))
    assert all(np.isfinite(scene.timed_path(item)).all() for item in scene.objects if item.path)
    if scene.background.parent != file.parent.resolve() and scene.background.parent.name.startswith("jostle-"):
        shutil.rmtree(scene.background.parent)


def _scenes(folder):
    with zipfile.ZipFile(_PROJECT) as archive:
        archive.extractall(folder)
        small = {"background": "room.png", "objects": [{"path": [[1, 2], [3, 4]], "select": {"point": [1, 2]}}]}
        return [archive.read("scene.json"), json.dumps(small | {"motion": {"box": [0, 0, 9, 9]}}).encode()]


def _tracks(name, file):
    with suppress(InputError):
        read_tracks(file)
    tracks = read_tracks(file, format=name, size=(64, 48))
    if len(tracks.ids) * tracks.frames < 1000:
        assert not np.isinf(tracks.to_array()).any()
        FORMATS["csv"].write(tracks.resized((32, 32)).retimed(4), file)


def _track_files(name, folder):
    files = write_tracks(_TRACKS, folder / f"good{FORMATS[name].suffixes[0]}", format=name)
    others = (
        [b"My tracks\ntime;a_x;a_y;b x (px);b y (px);visible\n0,5;1;2;;;1\n1;3;4;5;6;no\n"] if name == "csv" else []
    )
    return [files[0].read_bytes(), *others]


def _splats(file):
    gaussians = read_splats(file)
    assert np.isfinite(gaussians.axes).all()
    assert np.isfinite(gaussians.centres).all()


def _splat_files(folder):
    properties = columns(*sphere(3), (0.2, 0.3, 0.9), degree=1)
    files = [write_ply(folder / "good.ply", properties, way).read_bytes() for way in ("ascii", "binary_little_endian")]
    ranges = [f"{end}_{scale}{axis}" for scale in ("", "scale_") for end in ("min", "max") for axis in "xyz"]
    header = ["ply", "format binary_little_endian 1.0", "element chunk 1", *(f"property float {n}" for n in ranges)]
    header += ["element vertex 2", *(f"property uint packed_{n}" for n in ("position", "rotation", "scale", "color"))]
    return [*files, "\n".join([*header, "end_header\n"]).encode() + np.arange(12, dtype="<f4").tobytes() + b"\x99" * 32]


def _picture(file):
    content, _ = without_metadata(file)
    picture = read_picture(file)
    file.write_bytes(content)
    assert (read_picture(file) == picture).all()


def _pictures(_):
    names = (
        "phone.jpg",
        "p3 cicp.png",
        "turned.webp",
        "tiles and thumbnail.heic",
        "turned 5.avif",
        "a.gif",
        "cmyk.tiff",
    )
    return [KINDS[name](CHART[: 70 if "heic" in name else 4, :70]) for name in names]


def _videos(_):
    import av

    files = []
    for container, codec in {
        "mp4": "mpeg4",
        "matroska": "mpeg4",
        "avi": "mpeg4",
        "mpeg": "mpeg2video",
        "ogg": "libvpx",
    }.items():
        with av.open(file := io.BytesIO(), "w", format=container) as video:
            stream = video.add_stream(codec, rate=25, width=16, height=16)
            for frame in [*(av.VideoFrame.from_ndarray(CHART[n : n + 16, :16].copy()) for n in (0, 20, 30)), None]:
                video.mux(stream.encode(frame))
        files.append(file.getvalue())
    return files


_LISTED = {"reference": "a.json", "candidate": "b\\a.mp4", "seeds": "s.json", "name": "a", "method": "m"}
READERS = {
    "scene": (".json", _scene, _scenes),
    "project": (".jostle", _scene, lambda _: [_PROJECT.with_stem("format-1").read_bytes()]),
    **{
        name: (known.suffixes[0], partial(_tracks, name), partial(_track_files, name))
        for name, known in FORMATS.items()
    },
    "splats": (".ply", _splats, _splat_files),
    "manifest": (
        ".csv",
        lambda file: list_set(file, []),
        lambda _: [f"{','.join(_LISTED)}\n{','.join(_LISTED.values())}\n".encode()],
    ),
    "json-manifest": (".json", lambda file: list_set(file, []), lambda _: [json.dumps([_LISTED]).encode()]),
    "size": ("", lambda file: parse_size(file.read_text("utf-8", "surrogateescape")), lambda _: [b"832 x 480"]),
    "picture": ("", _picture, _pictures),
    "video": (".mp4", lambda file: list(Clip.open(file).frames((8, 8))), _videos),
}
"""By name: the file's suffix, what reads it, and what makes good files in a folder."""


def attempt(name, folder, content):
    """Whether the reader takes it. Anything but a refusal is raised."""
    suffix, read, _ = READERS[name]
    (file := folder / f"given{suffix}").write_bytes(content)
    with suppress(InputError):
        read(file)
        return True
    return False


def _search(names, options):
    """An input's first byte picks the reader."""

    def mutate(data, most, seed):
        chance = random.Random(seed)
        return (
            data[:1]
            + (damaged(data[1:], chance) if chance.random() < 0.7 else atheris.Mutate(data[1:], most))[: most - 1]
        )

    folder = Path(tempfile.mkdtemp(prefix="fuzzing-"))
    (corpus := folder / "corpus").mkdir()
    for index, name in enumerate(names):
        for number, content in enumerate(READERS[name][2](folder)):
            (corpus / f"{name}-{number}").write_bytes(bytes([index]) + content)
    atheris.Setup(
        [sys.argv[0], str(corpus), "-max_len=20000", *options],
        lambda data: data and attempt(names[data[0] % len(names)], folder, data[1:]),
        custom_mutator=mutate,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    _search(sys.argv[1].split(","), sys.argv[2:])
