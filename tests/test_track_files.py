import io
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli import cli
from pipelines.errors import InputError
from pipelines.scene import Tracks
from pipelines.scene.track_files import FORMATS, read_tracks, write_tracks
from pipelines.scene.tracks import resampled

SIZE = (640, 360)
NAN = (np.nan, np.nan)
LENGTHS = {"wanmove": 81, "ati": 121, "tora": 49, "motionctrl": 16}
PIXELS = {"tora": 2.5, "motionctrl": 2.5, "kling": 0.501}
GAPLESS = {"kjnodes", "kling", "tora", "motionctrl", "sgi2v"}


def tracks_of(points, ids=None):
    return Tracks.from_array(np.array(points, float), size=SIZE, fps=30, ids=ids)


def read_text(folder, text, name="tracks.csv", encoding="utf-8", **options):
    (folder / name).write_bytes(text.encode(encoding))
    return read_tracks(folder / name, size=SIZE, **options)


def convert(*arguments):
    return CliRunner().invoke(cli, ["convert", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=12)
@given(count=st.integers(1, 6), frames=st.integers(2, 130), seed=st.integers(0, 99))
def test_every_format_round_trips_within_its_precision_and_length(tmp_path_factory, name, count, frames, seed):
    random = np.random.default_rng(seed)
    points = random.uniform(0, SIZE, (count, frames, 2))
    if name not in GAPLESS:
        points[:, :-1][random.random((count, frames - 1)) < 0.2] = np.nan
    tracks = tracks_of(points)
    path = tmp_path_factory.mktemp("tracks") / (
        "out" if "" in FORMATS[name].suffixes else "out" + FORMATS[name].suffixes[0]
    )
    write_tracks(tracks, path, format=name)
    back = read_tracks(path, format=name if name == "sgi2v" else None, size=SIZE)
    length = LENGTHS.get(name, min(frames, 77) if name == "kling" else frames)
    assert (back.size, back.ids) == (SIZE, tracks.ids)
    np.testing.assert_allclose(back.to_array(), resampled(tracks.to_array(), length), atol=PIXELS.get(name, 0.002))


@given(frames=st.integers(2, 50), other=st.integers(2, 50))
def test_retiming_keeps_even_motion_and_its_duration(frames, other):
    retimed = tracks_of([np.linspace((0, 5), (90, 50), frames)]).retimed(other)
    np.testing.assert_allclose(retimed.to_array()[0], np.linspace((0, 5), (90, 50), other), atol=0.002)
    assert (other - 1) / retimed.fps == pytest.approx((frames - 1) / 30)


def test_files_are_laid_out_as_their_tools_read_them(tmp_path):
    import torch

    tracks = tracks_of([[(160, 90), NAN, (700, 180)]])

    def written(name, file):
        return write_tracks(tracks, tmp_path / file, format=name)

    points, seen = map(np.load, written("wanmove", "a_tracks.npy"))
    assert (points.shape, points.dtype, seen.shape, seen.dtype) == ((1, 81, 1, 2), np.float32, (1, 81, 1), bool)
    assert np.load(tmp_path / "a_visibility.npy")[0, ::40, 0].tolist() == [True, False, True]
    assert np.load(*written("wangp", "b.npy")).tolist() == [[[0.25, 0.25]], [[-1, -1]], [[-1, -1]]]
    box_and_path = np.load(*written("sgi2v", "c.npy"))[0]
    assert box_and_path[:2].mean(axis=0).tolist() == [160, 90]
    assert box_and_path[2:].tolist() == [[160, 90], [430, 135], [700, 180]]
    ati = np.load(io.BytesIO(torch.load(*written("ati", "d.pth"), weights_only=True)))["array"]
    assert (ati.shape, ati[0, 0, 0].tolist(), ati[0, 60, 0, 2]) == ((1, 121, 1, 3), [1280, 720, 8], 0)
    lines = written("tora", "e.txt")[0].read_text().splitlines()
    assert (len(lines), lines[0], lines[-1]) == (49, "64,64", "255,128")
    kling = json.loads(written("kling", "f.json")[0].read_text())
    assert kling["dynamic_masks"][0]["trajectories"][0] == {"x": 160, "y": 270}
    assert json.loads(written("kjnodes", "g.json")[0].read_text())[0] == {"x": 160, "y": 90}


def test_mot_counts_from_one_and_ground_truth_can_ignore_a_box(tmp_path):
    tracks = read_text(tmp_path, "2,7,11,21,10,20,1,1,1\n1,3,1,1,4,4,1,1,1\n1,9,5,5,4,4,0,7,1\n", "gt.txt")
    assert tracks == tracks_of([[(2, 2), NAN], [NAN, (15, 30)]], ["3", "7"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "frame,id,x,y\n0,a,1.5,2\n0,b,,\n1,a,3,4\n1,b,5,6\n",
        "Frame;Track ID;X (px);Y (px)\r\n\r\n1;a;1,5;2\r\n2;a;3;4\r\n;;;\r\n2;b;5;6\r\n",
        "sep=;\nMy tracks;;;\nid;y;x;frame;note\na;2;1.5;0;first, of all\na;4;3;1\nb;6;5;1\n",
        "# made by hand\nframe\tid\tx\ty\tvisible\n0\ta\t1.5\t2\t1\n0\tb\t0\t0\t0\n1\ta\t3\t4\tTRUE\n1\tb\t5\t6\t1",
        '"frame", "a_x", "a_y", "b_x", "b_y",\n0, "1.5", 2, NaN, NaN,\n1, 3, 4, 5, 6,\n',
        "time,name,x,y\n0,a,1.5,2\n0.033333,a,3,4\n0.033333,b,5,6\n",
        "id x y\na 1.5  2\na 3 4\nb NA NA\nb 5 6\n",
    ],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    assert read_text(tmp_path, text, encoding=encoding) == tracks_of([[(1.5, 2), (3, 4)], [NAN, (5, 6)]], "ab")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "0,1,5,6\n1,1,7,8", "frame,id,x,y"),
        ("a.csv", "frame,x,y\n0,1,2\n0,3,4", "line 3: .* twice"),
        ("a.csv", "frame,x,y\n0,1,2\n1,3,", "line 3: has half a point"),
        ("a.csv", "frame,x,y\n0,1,2\n1,three,4", "line 3: 'three'"),
        ("a.csv", "frame,x,y\n0,1,5,2,5", "line 2: has more cells"),
        ("a.csv", "frame;x;y\n0;1,234;2", "decimals or thousands"),
        ("a.csv", "frame,x,y\n0,1,2\n9999999999,1,2", "shorter clip"),
        ("a.csv", "frame,x,y\n0,1e99,2", "pixels out"),
        ("a.csv", "time,x,y\n0,1,2\n0.2,1,2\n0.5,1,2\n0.7,1,2\n1.0,1,2\n1.3,1,2\n1.6,1,2", "evenly"),
        ("a.csv", "frame,id,x,y,w,h\n1,1,5,5,2,2", "csv or mot"),
        ("a.csv", "frame,id,x,y\n0,Ball,1,2\n1,ball,3,4", "line 3: .* same object"),
        ("a.csv", "frame,id,x,y\n", "which columns"),
        ("a.txt", "1,-1,5,5,2,2,0.9,-1,-1,-1", "detections"),
        ("a.txt", "10,20\n#DIV/0!,20", "line 2: '#DIV/0!'"),
        ("a.txt", "10,20\n300,20", "line 2: .*--from csv"),
        ("a.json", '[{"x": 1}]', r"\[0\].y: is missing"),
        ("a.json", "[]", "no points"),
        ("a.json", '{"dynamic_masks": []}', "no points"),
        ("a.json", '{"tracks": []}', "width: is missing"),
        ("a.json", " ", "empty"),
        ("a.npy", "text", "NumPy"),
        ("a.dat", "1,2", "--from"),
    ],
)
def test_a_bad_or_ambiguous_file_is_named_with_the_cause(tmp_path, name, text, words):
    with pytest.raises(InputError, match=f"{name}: .*{words}"):
        read_text(tmp_path, text, name)


@pytest.mark.parametrize("number", ["1,234.5", "1.234,5", "1\N{NO-BREAK SPACE}234,5"])
def test_thousands_and_accents_may_be_spelled_either_way(tmp_path, number):
    text = f"id;x;y\né;{number};2\ne\N{COMBINING ACUTE ACCENT};3;4\n"
    assert read_text(tmp_path, text) == tracks_of([[(1234.5, 2), (3, 4)]], "é")


def test_names_stay_text_in_a_spreadsheet_and_come_back(tmp_path):
    tracks = tracks_of([[NAN, (1, 2)]] * 6, ["=1+1", "'=x", "-a", 'say "é"; or, not', "#1", "007"])
    (file,) = write_tracks(tracks, tmp_path / "a.csv", format="csv")
    assert "\n0,'=1+1," in file.read_text(encoding="utf-8")
    assert read_tracks(file) == tracks


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_file_never_runs_code(tmp_path):
    trap = Touch(tmp_path / "ran")
    np.save(tmp_path / "a.npy", np.array([trap]), allow_pickle=True)
    (tmp_path / "a.pth").write_bytes(pickle.dumps(trap, protocol=2))
    for name in ["a.npy", "a.pth"]:
        with pytest.raises(InputError, match=name):
            read_tracks(tmp_path / name, size=SIZE)
    assert not trap.path.exists()


def test_convert_asks_for_what_the_file_does_not_say(tmp_path):
    source, out = tmp_path / "in.npy", tmp_path / "new" / "out.json"
    np.save(source, np.full((5, 3, 2), 50))
    for arguments, words in [
        ([out], "wanmove or sgi2v"),
        ([out, "--from", "sgi2v"], "--size"),
        ([out, "--from", "sgi2v", "--size", "big"], "832x480"),
        ([out, "--from", "wan-move"], "did you mean 'wanmove'"),
        ([out.with_suffix(".pth")], "--to ati"),
        ([source, "--from", "sgi2v", "--to", "wangp", "--size", "99x99"], "replace the input"),
    ]:
        outcome = convert(source, *arguments)
        assert (outcome.exit_code, words in outcome.stderr) == (2, True), outcome.stderr
    assert list(tmp_path.iterdir()) == [source]

    assert convert(source, out, "--from", "wanmove", "--size", "100x200").stdout.strip() == str(out)
    assert convert(out, tmp_path / "half.json", "--size", "50x100", "--frames", 9).exit_code == 0
    assert read_tracks(tmp_path / "half.json").to_array().tolist() == [[[25, 25]] * 9] * 3
    assert all(name in convert("--help").stdout for name in FORMATS)


def test_several_tora_tracks_get_a_file_each_and_never_mix_with_old_ones(tmp_path):
    two = tracks_of([[(1, 2)], [(3, 4)]])
    assert [file.name for file in write_tracks(two, tmp_path / "a.txt", format="tora")] == ["a_1.txt", "a_2.txt"]
    with pytest.raises(InputError, match="empty folder"):
        write_tracks(two, tmp_path, format="tora")
