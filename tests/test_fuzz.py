"""Whatever the damage, a reader returns or refuses. And a few bytes never cost much time or memory."""

import io
import json
import random
import tracemalloc
import zipfile

import numpy as np
import pytest
from fuzzing import READERS, attempt, damaged

from pipelines.errors import InputError
from pipelines.metrics.set_listing import list_set
from pipelines.scene.track_files import read_tracks


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    good, chance = READERS[name][2](tmp_path), random.Random(0)
    assert all(attempt(name, tmp_path, content) for content in good)
    assert not all([attempt(name, tmp_path, damaged(chance.choice(good), chance)) for _ in range(80)])  # noqa: C419


def stating(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue()


def swelling():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("archive/data.pkl", bytes(1000))
    return file.getvalue()


POINT = {"x": 1, "y": 1}
STATED = {"width": 9, "height": 9, "fps": 1, "tracks": [{"id": "a", "points": [[1, 1]]}]}
GREEDY = {
    "splines.json": (lambda: json.dumps([[POINT] * 4000, *[[]] * 4000]), "over 10,000,000 points"),
    "brushes.json": (
        lambda: json.dumps({"dynamic_masks": [{"trajectories": [POINT] * n} for n in (4000, *[0] * 4000)]}),
        "over 10,000,000 points",
    ),
    "wide.json": (lambda: json.dumps(STATED | {"width": 10**400}), "pixels a side"),
    "slow.json": (lambda: json.dumps(STATED | {"fps": 1e-300}), "frames a second"),
    "far.json": (lambda: json.dumps(STATED | {"tracks": [{"id": "a", "points": [[1e308, 1]]}]}), "pixels out"),
    "columns.csv": (lambda: "frame" + "".join(f",x{n},y{n}" for n in range(99)) + "\n999999,1,1", "points"),
    "late.csv": (lambda: "frame,x,y\n9999999,1,1", "over 1,000,000 frames"),
    "lines.csv": (lambda: "1\n" * 2_000_001, "over 2,000,000 lines"),
    "digits.csv": (lambda: "x,y\n1,1\n1," + "1" * 130_000 + "a", "not a plain number"),
    "spaces.csv": (lambda: "a" + " " * 130_000 + "b,c\n1,1", "which columns"),
    "hollow.npy": (lambda: stating((10**12, 0, 2)), "no points"),
    "packed.pth": (swelling, "too large"),
}


@pytest.mark.parametrize("name", GREEDY)
def test_a_small_track_file_that_asks_for_much_is_refused_first(tmp_path, name):
    make, cause = GREEDY[name]
    content = make()
    (file := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_tracks(file, size=(9, 9))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_from_windows_finds_its_files(tmp_path, encoding):
    (tmp_path / "runs").mkdir()
    (video := tmp_path / "runs" / "e\u0301te\u0301.mp4").touch()
    text = "sep=;\r\nEach reference, and its candidate\r\n\r\nReference;Candidate;\r\na.json;runs\\été.mp4;\r\n;;\r\n"
    (tmp_path / "set.csv").write_bytes(text.encode(encoding))
    (entry,) = list_set(tmp_path / "set.csv", [])
    assert (entry.name, entry.reference, entry.fault) == ("a", tmp_path / "a.json", None)
    assert entry.candidate.samefile(video)
