import errno
import json
import weakref
from pathlib import Path

import av
import numpy as np
import pytest

from pipelines.errors import InputError, JostleError
from pipelines.events import Frame, Progress, Summary
from pipelines.media import read_picture
from pipelines.result import Production, write_result
from pipelines.scene import Scene


def production(frames=4, background="photo.png", protect=()):
    scene = Scene(background=background, objects=[{"name": "ball"}], frames=frames, fps=25, seed=7)
    return Production.of(scene, protect=protect)


def events(interests=(0, 2, 2, 1), *, failure=None):
    yield Progress("Cutting out")
    pixels = np.empty((33, 49, 3), np.uint8)
    for index, interest in enumerate(interests):
        pixels[:] = 50 * index
        yield Frame(pixels, {"ball": None if index == 2 else (np.float32(index), 0.5)}, interest)
    if failure:
        raise failure
    yield Summary("cpu", {"simulation": 1.5}, {"particles": np.int64(12)})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_four_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "video.mp4").write_text("an earlier take")
    result = write_result(production(), events(), tmp_path)

    assert set(tmp_path.iterdir()) == {*result.files, tmp_path / "notes.txt"}
    with av.open(result.video) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    assert np.allclose(frames, np.reshape([0, 50, 100, 150], (4, 1, 1, 1)) * np.ones((32, 48, 3)), atol=3)
    assert np.array_equal(read_picture(result.still), np.full((33, 49, 3), 50))
    assert json.loads(result.tracks.read_text()) == {
        "width": 49,
        "height": 33,
        "fps": 25,
        "tracks": [{"id": "ball", "points": [[0, 0.5], [1, 0.5], None, [3, 0.5]]}],
    }
    report = json.loads(result.report.read_text())
    assert (report["engine"], report["device"], report["seed"], report["still_frame"]) == ("physics", "cpu", 7, 1)
    assert report["seconds"].keys() == {"simulation", "still", "encoding"}
    assert report["details"] == {"particles": 12}


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (InputError("empty selection"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left on device"), JostleError),
    ],
)
@pytest.mark.parametrize("folder", ["earlier", "empty", "new/deep"])
def test_a_failure_leaves_everything_as_it_was(tmp_path, folder, failure, raised):
    write_result(production(), events(), tmp_path / "earlier")
    (tmp_path / "empty").mkdir()
    before = contents(tmp_path)
    with pytest.raises(raised):
        write_result(production(), events([1, 2], failure=failure), tmp_path / folder)
    assert contents(tmp_path) == before


def test_a_file_that_cannot_be_replaced_brings_the_others_back(tmp_path, monkeypatch):
    result = write_result(production(), events(), tmp_path)
    result.report.unlink()
    before = contents(tmp_path)
    replace = Path.replace

    def replace_unless_open_in_a_player(source, target):
        if source == result.video:
            raise PermissionError(errno.EACCES, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open_in_a_player)
    with pytest.raises(JostleError, match="in use"):
        write_result(production(frames=2), events([1, 0]), tmp_path)
    assert contents(tmp_path) == before


def test_a_short_video_is_not_a_result(tmp_path):
    with pytest.raises(JostleError, match="4 of 5 frames"):
        write_result(production(frames=5), events(), tmp_path)
    assert contents(tmp_path) == {}


def test_inputs_are_never_replaced(tmp_path):
    result = write_result(production(), events(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"still\.png: the result would replace this input"):
        write_result(production(background=result.still), events(), tmp_path)
    with pytest.raises(InputError, match=r"report\.json: the result would replace this input"):
        write_result(production(protect=[result.report]), events(), tmp_path)
    assert contents(tmp_path) == before


def test_extra_files_come_and_go_with_the_rest(tmp_path):
    clip = Production(names=("ball",), fps=25, frames=4, engine="intragen", seed=1)
    write_result(clip, events(), tmp_path, extras={"plan.json": lambda file: file.write_text("first")})
    before = contents(tmp_path)
    assert before[tmp_path / "plan.json"] == b"first"

    def fail(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    extras = {"plan.json": lambda file: file.write_text("second"), "scene.json": fail}
    with pytest.raises(JostleError, match="nothing was written"):
        write_result(clip, events([3, 0, 0, 0]), tmp_path, extras=extras)
    with pytest.raises(InputError, match=r"plan\.json: the result would replace this input"):
        write_result(production(protect=[tmp_path / "plan.json"]), events(), tmp_path, extras=extras)
    assert contents(tmp_path) == before


def test_something_else_in_the_way_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "video.mp4").mkdir()
    with pytest.raises(InputError, match="cannot use this as a folder"):
        write_result(production(), events(), tmp_path / "file")
    with pytest.raises(InputError, match="a folder is in the result's way"):
        write_result(production(), events(), tmp_path)
    assert contents(tmp_path) == {tmp_path / "file": b"mine", tmp_path / "video.mp4": False}


def test_frames_are_not_kept(tmp_path):
    seen = []

    def fresh_frames():
        for index in range(50):
            pixels = np.zeros((16, 16, 3), np.uint8)
            seen.append(weakref.ref(pixels))
            yield Frame(pixels, {"ball": None}, index)
        assert sum(frame() is not None for frame in seen) <= 2
        yield Summary("cpu", {})

    write_result(production(frames=50), fresh_frames(), tmp_path)
    assert len(seen) == 50
