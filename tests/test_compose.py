"""`jostle compose`, with the real models."""

import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from app.cli import cli
from pipelines.examples import write_example
from pipelines.planner.plan import Plan
from pipelines.scene import load_scene


def compose(*arguments):
    return CliRunner().invoke(cli, ["compose", *map(str, arguments)])


def test_a_duck_and_a_lake_become_a_duck_afloat(tmp_path):
    write_example("duck", tmp_path)
    duck, lake, out = tmp_path / "duck.png", tmp_path / "lake.png", tmp_path / "out"
    for file in (duck, lake):
        with Image.open(file) as picture:
            picture.reduce(4).save(file)
    result = compose(duck, lake, "-o", out)
    assert result.exit_code == 0, result.output
    assert "video model" in result.stderr
    names = {"video.mp4", "still.png", "tracks.json", "report.json", "scene.json", "plan.json"}
    assert {file.name for file in out.iterdir()} == names

    plan, scene = Plan.model_validate_json((out / "plan.json").read_bytes()), load_scene(out / "scene.json")
    assert "duck" in plan.subject.name
    assert (plan.method, plan.action, plan.trials[-1].touches) == ("motion", "float", True)
    assert scene.files == {duck.resolve(), lake.resolve()}
    assert json.loads((out / "scene.json").read_text())["objects"][0]["material"] == plan.subject.material
    assert str(tmp_path) not in (out / "scene.json").read_text()
    x, y = json.loads((out / "tracks.json").read_text())["tracks"][0]["points"][-1]
    assert y > 0.4 * 180
    red, _, blue = np.array(Image.open(out / "still.png"), int)[int(y), int(x) - 10 : int(x) + 10].mean(0)
    assert red > blue + 60


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.png", "good.png"], "missing.png"),
        (["good.png", "text.png"], "text.png"),
        (["clear.png", "good.png"], "transparent"),
        (["good.png", "good.png", "--planner", "hosetd"], "did you mean 'hosted'"),
        (["good.png", "good.png", "--planner", "hosted"], "--model"),
        (["good.png", "good.png", "--base-url", "anything"], "--planner hosted"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (64, 48)).save("good.png")
    Image.new("RGBA", (64, 48)).save("clear.png")
    (tmp_path / "text.png").write_text("not a picture")
    result = compose(*arguments, "-o", "out")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_still_that_is_the_background_is_not_replaced(tmp_path):
    Image.new("RGB", (64, 48)).save(still := tmp_path / "still.png")
    result = compose(still, still, "-o", tmp_path)
    assert result.exit_code == 2
    assert "would replace this input" in result.stderr
