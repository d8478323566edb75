"""A real `jostle` process meets each fault, around an engine that costs nothing."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from pipelines import job, kernel_cache
from pipelines.scene import load_scene
from pipelines.scratch import scratch_in
from tests import stand_in

ROOT = Path(__file__).parents[1]
PROGRAM = """
import functools, os, pathlib, shutil, signal, sys, time
import psutil
from app.cli import cli
from pipelines import job
from tests import stand_in

def midway(act):
    job.perform = functools.partial(stand_in.perform, midway=act)

def before(owner, name, act, when=lambda *_: True):
    usual = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: (when(*given) and act(), usual(*given, **named))[1])

def in_swap(act):
    before(pathlib.Path, "replace", act, lambda file, _: file.parts[-2:] == ("new", "tracks.json"))

def ctrl_c():
    signal.raise_signal(signal.SIGINT)

def hang_up():
    os.dup2(os.open(os.devnull, os.O_RDONLY), 2)
    signal.raise_signal(signal.SIGHUP)

def in_an_import():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

def in_a_finaliser():
    type("Thing", (), {{"__del__": lambda _: ctrl_c()}})()
    for _ in range(900):
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
job.perform, kill = stand_in.perform, psutil.Process().kill
{fault}
cli(["render", "scene.json", "-o", "out"])
"""


def run(folder, program, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "env": os.environ | {"PYTHONPATH": str(ROOT)}} | options
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, timeout=120, check=False, **options)


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It holds a scene, and the result of an earlier version of it."""
    monkeypatch.setattr(job, "perform", stand_in.perform)
    job.render(load_scene(stand_in.scene_file(tmp_path / "scene.json")), tmp_path / "out")
    stand_in.scene_file(tmp_path / "scene.json", seed=7)
    return tmp_path


def is_the_new_result(folder):
    names = sorted(path.name for path in folder.iterdir())
    whole = names == ["report.json", "still.png", "tracks.json", "video.mp4"]
    return whole and b'"seed": 7' in (folder / "report.json").read_bytes() and b"[7" in (folder / names[2]).read_bytes()


@pytest.mark.parametrize(
    ("fault", "status", "line"),
    [
        pytest.param("midway(ctrl_c); before(shutil, 'rmtree', ctrl_c)", 130, "Stopped by Ctrl-C.", id="Ctrl-C twice"),
        pytest.param("midway(in_an_import)", 130, "Stopped by Ctrl-C.", id="Ctrl-C in an import"),
        pytest.param("midway(in_a_finaliser)", 130, "Stopped by Ctrl-C.", id="Ctrl-C in a finaliser"),
        pytest.param("midway(lambda: signal.raise_signal(signal.SIGTERM))", 143, "Stopped by SIGTERM.", id="SIGTERM"),
        pytest.param("midway(lambda: bytes(2**60))", 1, "Error: there is not enough memory", id="no memory"),
        pytest.param(
            "signal.signal(signal.SIGHUP, signal.SIG_DFL); midway(hang_up)",
            129,
            "",
            id="closed terminal",
            marks=pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="this system has no SIGHUP"),
        ),
        pytest.param(
            "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))",
            1,
            "Error: scene.json: out: nothing was written (File too large); free some disk space",
            id="full disk",
            marks=pytest.mark.skipif(not find_spec("resource"), reason="this system has no limit on a file's size"),
        ),
    ],
)
def test_a_fault_takes_one_line_and_leaves_everything_as_it_was(folder, fault, status, line):
    before = contents(folder)
    done = run(folder, PROGRAM.format(fault=fault))
    assert (done.returncode, done.stderr.count("\n"), done.stderr[: len(line)]) == (status, bool(line), line)
    assert contents(folder) == before


def test_ctrl_c_waits_while_the_files_are_swapped_in(folder):
    done = run(folder, PROGRAM.format(fault="in_swap(ctrl_c)"))
    assert (done.returncode, done.stderr) == (130, "Stopped by Ctrl-C.\n")
    assert is_the_new_result(folder / "out")


@pytest.mark.parametrize("moment", ["midway", "in_swap"])
def test_after_a_kill_the_next_job_leaves_a_whole_result_even_if_it_fails(folder, monkeypatch, moment):
    before = contents(folder)
    run(folder, PROGRAM.format(fault=f"{moment}(kill)"))
    assert any((folder / "out").glob(".jostle-*"))
    monkeypatch.setattr("time.monotonic", lambda: 0)  # A folder is looked through at most once a second.
    with pytest.raises(ZeroDivisionError):
        job.render(load_scene(folder / "scene.json").model_copy(update={"seed": stand_in.BUG}), folder / "out")
    assert contents(folder) == before if moment == "midway" else is_the_new_result(folder / "out")


def test_a_closed_pipe_is_named_and_costs_no_result(folder):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(folder, PROGRAM.format(fault=""), stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr.count("\n"), done.stderr[:7]) == (1, 1, "Error: ")
    assert is_the_new_result(folder / "out")


def test_the_command_guards_itself_before_it_imports_anything_slow(tmp_path):
    assert run(tmp_path, "import sys, app.cli; print({'numpy', 'pydantic'} & {*sys.modules})").stdout == "set()\n"


def test_any_command_clears_the_temporary_folder_of_the_dead_and_spares_the_living(tmp_path):
    with scratch_in(tmp_path) as living:
        (tmp_path / ".jostle-0123456789ab" / "left").mkdir(parents=True)
        environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)}
        run(ROOT, "from app.cli import cli; cli()", "render", env=environment)
        assert {path.stem for path in tmp_path.iterdir()} == {living.name}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The files in which Taichi keeps one kernel."""
    cache = tmp_path_factory.mktemp("compiled")
    program = "import numpy; from pipelines.taichi_runtime import *; to_device(numpy.ones((1, 2), 'f4'))"
    run(ROOT, program, env=os.environ | {"JOSTLE_CACHE": str(cache)})
    return contents(cache / "kernels")


@pytest.mark.parametrize("damage", ["none", "cut kernel", "missing kernel", "bad index", "stale lock"])
def test_damage_to_the_compiled_kernels_is_dropped(compiled, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    kernel, index = max(compiled, key=lambda file: file.suffix == ".tic"), Path("ticache.tcb")
    changes, lost = {
        "none": ({}, set()),
        "cut kernel": ({kernel: compiled[kernel][:-100]}, {kernel, index}),
        "missing kernel": ({kernel: None}, {kernel, index}),
        "bad index": ({index: compiled[index][:22] + b"\xff" * 16 + compiled[index][38:]}, {index}),
        "stale lock": ({Path("ticache.lock"): b""}, set()),
    }[damage]
    (tmp_path / "kernels").mkdir()
    for name, content in (compiled | changes).items():
        if content is not None:
            (tmp_path / "kernels" / name).write_bytes(content)
            os.utime(tmp_path / "kernels" / name, (1e9, 1e9))
    kernel_cache.mend()
    assert set(contents(tmp_path / "kernels")) == set(compiled) - lost
