"""Installed copies work without the checkout. They borrow this environment's dependencies, to stay quick."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest
from huggingface_hub import metadata_load
from packaging.requirements import Requirement
from space_rehearsal import uploaded

from pipelines.machine import keep_to_granted_cores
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


def test_the_space_runs_the_gradio_that_is_required_and_preloads_the_models_that_are_used():
    from pipelines.intragen.architecture import Architecture
    from pipelines.metrics.networks import DINO
    from pipelines.perception.cutouts.sam import MODEL as SAM
    from pipelines.planner.local.senses import TEXT_MODEL
    from pipelines.planner.vlm import MODEL as VLM

    card = metadata_load(CHECKOUT / "README.md")
    used = {DINO, SAM, TEXT_MODEL, VLM, Architecture.model_fields["text_encoder"].default}
    required = map(Requirement, (CHECKOUT / "requirements.txt").read_text().splitlines())
    assert card["sdk_version"] in next(each.specifier for each in required if each.name == card["sdk"])
    assert (CHECKOUT / card["app_file"]).is_file()
    assert {line.split()[0] for line in card["preload_from_hub"]} == used


def test_the_documented_upload_takes_the_program_and_nothing_else():
    needed = ["app.py", "README.md", "requirements.txt"] + [
        file.relative_to(CHECKOUT).as_posix()
        for folder in ("app", "assets", "components", "pipelines")
        for file in (CHECKOUT / folder).rglob("*.*")
        if file.suffix not in {".pyc", ".pyi"} and not file.name.startswith(".")
    ]
    private = [
        *(".env", "app/.env", "token.txt", "notes.py", ".venv/lib/app/x.py", "venv/app.py", "app/.venv/x.py"),
        *("out/castle/report.json", "jelly/scene.json", "my.jostle", "assets/photo.jpg", "assets/out/video.mp4"),
        *("runs/model.safetensors", "app/__pycache__/cli.pyc", "components/stage/widget.pyi", "build/lib/app/cli.py"),
    ]
    assert uploaded(needed + private) == needed


def test_a_space_keeps_to_its_cores_unless_its_owner_says_otherwise(monkeypatch):
    monkeypatch.setattr(os, "environ", {"CPU_CORES": "2", "MKL_NUM_THREADS": "1"})
    keep_to_granted_cores()
    assert [os.environ[f"{name}_NUM_THREADS"] for name in ("OMP", "TI_CPU_MAX", "MKL")] == ["2", "2", "1"]


def test_a_public_studio_works_behind_a_proxy_that_serves_it_in_a_folder(monkeypatch):
    from app.studio.page import launched

    for name, value in {"JOSTLE_PUBLIC": "1", "GRADIO_ROOT_PATH": "/jostle", "GRADIO_TEMP_DIR": ""}.items():
        monkeypatch.setenv(name, value)
    headers = {"Host": "site.test", "Origin": "https://site.test", "X-Forwarded-Proto": "https"}
    with launched([], port=None) as page, httpx.Client(base_url=page.local_url, headers=headers) as web:
        for prefix in ("", "jostle/"):
            assert web.get(f"{prefix}config").json()["root"] == "https://site.test/jostle"
            assert web.get(f"{prefix}studio/scripts/main.js").is_success
            assert web.get(f"{prefix}gradio_api/openapi.json").status_code == 404
        page.close(verbose=False)
