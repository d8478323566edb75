"""Installed copies work without the checkout. They borrow this environment's dependencies, to stay quick."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from pipelines.result import Result

CHECKOUT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments, cwd):
    run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-build-isolation", cwd=cwd)


def as_wheel(source):
    pip("wheel", ".", "--wheel-dir", "dist", cwd=source)
    (wheel,) = source.glob("dist/jostle-*.whl")
    return wheel


def as_git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run("git", *author, "commit", "--message", "Copy", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_renders_an_example_from_another_folder(tmp_path, package):
    source, environment, elsewhere = tmp_path / "source", tmp_path / "environment", tmp_path / "elsewhere"
    leftovers = shutil.ignore_patterns(
        ".git", ".*venv", ".*_cache", "__pycache__", "*.egg-info", "*.pyi", "node_modules", "build", "dist", "out"
    )
    shutil.copytree(CHECKOUT, source, ignore=leftovers)
    venv.create(environment)
    paths = sysconfig.get_paths("venv", vars={"base": str(environment), "platbase": str(environment)})
    # A folder named in a .pth file has its own .pth files ignored, so an editable install of the checkout stays hidden.
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    pip("--python", environment, "install", "--ignore-installed", package(source), cwd=tmp_path)

    for folder in ("app", "assets", "components", "pipelines"):
        shipped = {file.relative_to(source) for file in (source / folder).rglob("*") if file.is_file()}
        assert [file for file in shipped if not Path(paths["purelib"], file).is_file()] == []

    jostle = shutil.which("jostle", path=paths["scripts"])
    elsewhere.mkdir()
    scene = elsewhere / run(jostle, "example", "jelly", cwd=elsewhere).strip()
    scene.write_text(json.dumps(json.loads(scene.read_text()) | {"frames": 3, "size": [320, 180]}))
    run(jostle, "render", scene, "-o", "result", cwd=elsewhere)
    assert set((elsewhere / "result").iterdir()) == set(Result(elsewhere / "result").files)
