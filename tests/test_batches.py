"""A batch carries on past anything, and skips exactly the scenes whose results are whole and up to date."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from test_datasets_parallel import guarded, needs_ray  # noqa: F401
from typer.testing import CliRunner

from app import rendering
from app.cli import cli
from pipelines import parcels
from pipelines.media import write_png
from pipelines.result import Result
from pipelines.scene import load_scene
from pipelines.scene.project import save_project
from tests import stand_in
from tests.stand_in import scene_file


def render(*arguments):
    return CliRunner().invoke(cli, ["render", "-o", "out", *map(str, arguments)], catch_exceptions=False)


def seed_of(folder):
    return json.loads(Result(Path(folder)).report.read_bytes())["seed"]


@pytest.fixture(autouse=True)
def _two_scenes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rendering, "render_parcel", stand_in.render_parcel)
    monkeypatch.setattr(parcels, "_save_first_kernels", lambda: None)
    scene_file(Path("a/a.json"), seed=1)
    scene_file(Path("b/b.json"), seed=2)


@pytest.fixture
def rendered(monkeypatch):
    """Runs a batch in this process, and gives the seeds of the scenes that it really rendered."""
    seeds = []

    def perform(scene, **options):
        seeds.append(scene.seed)
        return usual(scene, **options)

    def run(*arguments, status=0):
        seeds.clear()
        run.outcome = render(*arguments)
        assert run.outcome.exit_code == status, run.outcome.stderr
        return sorted(seeds)

    usual = stand_in.perform
    monkeypatch.setattr(stand_in, "perform", perform)
    monkeypatch.setattr("pipelines.job.perform", perform)
    monkeypatch.setattr(rendering, "as_finished", lambda f, items, *_: ((k, partial(f, i)) for k, i in [*items][::-1]))
    return run


def test_a_crash_and_a_bug_cost_one_scene_each():
    bad = scene_file(Path("crash.json"), seed=stand_in.CRASH), scene_file(Path("bug.json"), seed=stand_in.BUG)
    outcome = render("a/a.json", *bad, "b/b.json", "--workers", 2)
    assert (outcome.exit_code, outcome.stdout.split()) == (1, [str(Path("out/a")), str(Path("out/b"))])
    heading, crash, bug = outcome.stderr.splitlines()
    assert "2 of 4" in heading
    assert crash.startswith("crash.json: a worker process died")
    assert bug.startswith("bug.json: unexpected ZeroDivisionError (a bug)")
    assert {folder.name: seed_of(folder) for folder in Path("out").iterdir()} == {"a": 1, "b": 2}


@needs_ray
def test_ray_renders_a_batch_that_processes_then_skip(guarded, monkeypatch):  # noqa: F811
    for name in "PYTHONPATH", "STRAYS":
        monkeypatch.setenv(name, guarded[name])
    assert render("*/*.json", "--ray", "--workers", 1).exit_code == 0
    assert (seed_of("out/a"), seed_of("out/b")) == (1, 2)
    assert "Skipped 2 of 2" in render("*/*.json").stderr


@needs_ray
def test_the_word_after_ray_is_the_cluster(monkeypatch):
    teams = []
    monkeypatch.setattr(rendering, "render_files", lambda files, _, team, **__: teams.append((len(files), team.ray)))
    for words in ["--ray", "a/a.json"], ["a/a.json", "--ray", "auto"], ["--ray", "ray://head:10001", "a/a.json"]:
        render(*words)
    assert teams == [(1, "local"), (1, "auto"), (1, "ray://head:10001")]


def test_a_parcel_needs_none_of_the_senders_files():
    scene = load_scene("a/a.json")
    parcel = parcels.Parcel.of(scene)
    Path("a").rename("away")
    parcels.deliver(stand_in.render_parcel(parcel), Path("out"))
    Path("away").rename("a")
    assert parcels.is_current(Path("out"), scene)


def test_finished_scenes_are_skipped_unless_forced_or_alone(rendered):
    save_project(load_scene(scene_file(Path("c.json"), seed=3)), "c.jostle")
    batch = "a/a.json", "b/b.json", "c.jostle"
    assert rendered(*batch) == [1, 2, 3]
    listed = rendered.outcome.stdout
    assert [Path(line).name for line in listed.splitlines()] == ["a", "b", "c"]
    assert (rendered(*batch), rendered.outcome.stdout) == ([], listed)
    assert "Skipped 3 of 3" in rendered.outcome.stderr
    assert rendered(*batch, "--force") == [1, 2, 3]
    assert rendered("a/a.json", "-o", "out/a") == [1]


def repaint():
    before = Path("a/photo.png").stat()
    write_png("a/photo.png", np.zeros((64, 64, 3), np.uint8))
    os.utime("a/photo.png", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda: scene_file(Path("a/a.json"), seed=1, fps=25),
        repaint,
        lambda: Path("out/a/still.png").unlink(),
        lambda: os.truncate("out/a/video.mp4", 500),
        lambda: os.truncate("out/a/report.json", 50),
        lambda: Path("out/a/report.json").write_bytes(b"[]"),
    ],
    ids=["scene", "picture", "missing", "cut video", "cut report", "other report"],
)
def test_a_stale_or_broken_result_is_made_again(rendered, change):
    rendered("*/*.json")
    change()
    assert rendered("*/*.json") == [1]
    assert rendered("*/*.json") == []


def test_another_jostle_renders_everything_again(rendered, monkeypatch):
    rendered("*/*.json")
    monkeypatch.setattr(parcels, "_edition", lambda: "newer")
    assert rendered("*/*.json") == [1, 2]


def test_a_scene_that_has_gone_bad_is_not_listed_as_done(rendered):
    rendered("*/*.json")
    Path("a/photo.png").unlink()
    rendered("*/*.json", status=2)
    assert rendered.outcome.stdout.split() == [str(Path("out/b"))]
    assert "still holds an earlier result" in rendered.outcome.stderr


def test_a_result_never_replaces_another_scenes_picture(rendered):
    rendered("*/*.json")
    scene_file(Path("b/b.json"), seed=2, background="../out/a/still.png")
    assert rendered("*/*.json", "--force", status=2) == [2]
    assert "would replace this input" in rendered.outcome.stderr


def test_wildcards_are_filled_in_and_brackets_are_plain():
    odd = scene_file(Path("[a]/c.json"))
    assert rendering.find_scenes(["?/*.json", "[a]/*.json"]) == [Path("a/a.json"), Path("b/b.json"), odd]
    assert len(rendering.find_scenes(["**/*.json"])) == 3
    assert "none*.json: cannot read" in render("none*.json").stderr
