"""Processes and Ray make the same clips, and a private Ray keeps to this computer."""

import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from pipelines import parallel
from pipelines.errors import InputError, JostleError
from pipelines.parallel import Workers, spread

needs_ray = pytest.mark.skipif(find_spec("ray") is None, reason="the cluster extra is not installed")

# Loaded by every Python process that Ray starts. It stops and records any attempt to leave this computer.
GUARD = """
import os, socket, sys

def guard(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "127.0.0.1", "::1", "localhost", socket.gethostname()):
        with open(os.environ["STRAYS"], "a") as log:
            print(sys.argv[0], host, file=log)
        raise OSError("not on this computer")

sys.addaudithook(guard)
"""

JOIN = """
import contextlib, ipaddress, pathlib, subprocess, sys
import psutil
from pipelines.parallel import private_ray

with private_ray(1) as ray:
    subprocess.run([*sys.argv[1:], "--ray", ray.get_runtime_context().gcs_address], check=True)
    assert ray.get(ray.remote(lambda: pathlib.Path.home()).remote()) == pathlib.Path.home()
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):  # Workers come and go.
            for link in process.net_connections():
                address = ipaddress.ip_address(link.laddr.ip)
                assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, (process.cmdline()[:3], link)
"""


def command(folder):
    return [sys.executable, "-m", "app", "dataset", "-o", str(folder), "--clips", "5", "--size", "32", "--frames", "4"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    subprocess.run([*command(folder), "--workers", "1"], check=True)
    return contents(folder)


@pytest.fixture
def guarded(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    (tmp_path / "strays").touch()
    paths = os.pathsep.join([str(tmp_path), str(Path(parallel.__file__).parents[1])])
    yield os.environ | {"PYTHONPATH": paths, "STRAYS": str(tmp_path / "strays")}
    assert (tmp_path / "strays").read_text() == ""


def test_processes_make_the_same_bytes(tmp_path, expected):
    subprocess.run([*command(tmp_path), "--workers", "2"], check=True)
    assert len(expected) == 6
    assert contents(tmp_path) == expected


@needs_ray
def test_a_private_ray_makes_the_same_bytes(tmp_path, expected, guarded):
    subprocess.run([*command(tmp_path / "out"), "--ray", "--workers", "1"], check=True, env=guarded)
    assert contents(tmp_path / "out") == expected


@needs_ray
def test_a_running_cluster_makes_the_same_bytes(tmp_path, expected, guarded):
    subprocess.run([sys.executable, "-c", JOIN, *command(tmp_path / "out")], check=True, env=guarded)
    assert contents(tmp_path / "out") == expected


@needs_ray
def test_a_cluster_that_is_not_there_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "no-port"):
            with pytest.raises(InputError, match=f"--ray {address}: cannot join"):
                list(spread(abs, [1], Workers(ray=address)))


def test_without_ray_its_install_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install ray"):
        Workers(ray=parallel.LOCAL)


def test_answers_keep_their_order_and_failures_come_back():
    answers = spread(int, [*map(str, range(20)), "twenty"], Workers(2))
    assert [next(answers) for _ in range(20)] == list(range(20))
    with pytest.raises(ValueError, match="twenty"):
        next(answers)


def test_a_dead_worker_is_reported():
    with pytest.raises(JostleError, match="worker process died"):
        list(spread(os._exit, [1, 1], Workers(2)))
