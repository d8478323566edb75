import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from movies import recombined
from typer.testing import CliRunner

from app.cli import cli
from app.rendering import folder_names
from pipelines import worker
from pipelines.examples import EXAMPLES
from pipelines.export import TARGETS
from pipelines.media import read_picture
from pipelines.result import Result
from pipelines.scene import load_scene


def jostle(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)


def short_example(folder, name="jelly", **changes):
    assert jostle("example", name, "-o", folder).exit_code == 0
    file = folder / "scene.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"frames": 3, "size": [320, 180]} | changes))
    return file


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_listed_and_comes_with_its_pictures(tmp_path, name):
    assert name in jostle("example").stdout
    file = Path(jostle("example", name, "-o", tmp_path).stdout.strip())
    pictures = load_scene(file).files
    assert set(tmp_path.iterdir()) == {file, *pictures}
    assert all(read_picture(picture).std() > 10 for picture in pictures)


def test_an_example_never_replaces_the_users_edits(tmp_path):
    file = short_example(tmp_path)
    edited = file.read_text()
    outcome = jostle("example", "jelly", "-o", tmp_path)
    assert (outcome.exit_code, file.read_text()) == (2, edited)
    assert "did you mean 'jelly'" in jostle("example", "jely", "-o", tmp_path).stderr


def test_a_bad_scene_is_refused_before_anything_heavy_is_imported(tmp_path):
    (tmp_path / "[red].json").write_text('{"[/bold]": 1}')
    done = subprocess.run(
        [sys.executable, "-X", "importtime", Path(__file__).parents[1] / "app.py", "render", "[red].json", "-o", "out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    *imports, message = done.stderr.splitlines()
    assert done.returncode == 2
    assert message.startswith("Error: [red].json: unknown key '[/bold]'")
    assert not {line.split()[-1] for line in imports} & {"gradio", "torch", "taichi", "pipelines.physics"}
    assert not (tmp_path / "out").exists()


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "A", "b"]), st.sampled_from(["s", "S", "s.", "s ", "nul", "a-s", "a-s-2", ".."])
        )
    )
)
def test_every_scene_of_a_batch_gets_a_folder_of_its_own(places):
    names = folder_names([Path(folder, f"{stem}.json") for folder, stem in places])
    assert len({name.casefold().rstrip(". ") for name in names} - {"", "nul"}) == len(places)


def test_a_batch_finishes_its_good_scenes_and_lists_the_bad(tmp_path):
    first, second = short_example(tmp_path / "first"), short_example(tmp_path / "second", seed=1)
    outside = short_example(tmp_path / "outside", objects=[{"name": "lost", "select": {"point": [5000, 10]}}])
    out = tmp_path / "out"
    worker.stop()  # This saves the kernels that it has compiled, for the batch's own worker.
    outcome = jostle("render", tmp_path / "gone.json", first, outside, second, "-o", out, "--workers", 1)

    assert outcome.exit_code == 2
    assert [word for word in ["2 of 4", "gone.json", str(outside), "lost"] if word not in outcome.stderr] == []
    results = [Result(out / "first-scene"), Result(out / "second-scene")]
    assert outcome.stdout.splitlines() == [str(result.folder) for result in results]
    assert set(out.rglob("*")) == {path for result in results for path in (result.folder, *result.files)}
    assert [json.loads(result.report.read_text())["seed"] for result in results] == [0, 1]


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = jostle("--port", port)
    assert outcome.exit_code == 2
    assert f"port {port} is taken" in outcome.stderr


def test_a_project_renders_and_its_exports_match_the_take(tmp_path):
    project, take = Path(__file__).parent / "data" / "format-1.jostle", Result(tmp_path / "take")
    assert jostle("render", project, "-o", take.folder).exit_code == 0

    def exported(target, *options):
        outcome = jostle("export", project, "-o", tmp_path / target, "--for", target, *options)
        assert outcome.exit_code == 0, outcome.stderr
        return [Path(line) for line in outcome.stdout.splitlines()]

    assert exported("mp4")[0].read_bytes() == take.video.read_bytes()
    frames = np.array([read_picture(file) for file in exported("png")], float)
    assert (frames[json.loads(take.report.read_text())["still_frame"]] == read_picture(take.still)).all()
    assert np.abs(recombined(*exported("layers")) - frames).max() < 12
    assert np.abs(read_picture(exported("png", "--motion-blur", 1)[2]) - frames[2]).max() > 30
    assert all(name in jostle("export", "--help").stdout for name in TARGETS)


def test_track_and_score_put_bad_input_into_words(tmp_path):
    gone = tmp_path / "gone.mp4"
    for outcome in jostle("track", gone, "-o", tmp_path / "tracks.json"), jostle("score", gone, gone):
        assert outcome.exit_code == 2
        assert outcome.stderr.startswith(f"Error: {gone}")
