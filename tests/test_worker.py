import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from pipelines import worker
from pipelines.errors import InputError, JostleError


def job(name, *args):
    return worker.stream(f"tests.worker_jobs:{name}", *args)


def process_id():
    (found,) = job("process_id")
    return found


def test_jobs_from_many_threads_share_one_worker_and_do_not_mix():
    before = process_id()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda count: [int(p[-1, -1, 0]) for p in job("pictures", count)], range(6)))
    assert results == [list(range(count)) for count in range(6)]
    assert process_id() == before != os.getpid()


@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [
        ("input", InputError, "^the point is outside$"),
        ("bug", ZeroDivisionError, "worker_jobs.py"),
        ("unpicklable", TypeError, "pickle"),
        ("taichi", RuntimeError, "bad kernel"),
    ],
)
def test_an_exception_crosses_over_and_the_worker_lives_on(how, kind, words):
    before = process_id()
    items = job("failing", how)
    assert next(items) == "first"
    with pytest.raises(kind, match=words):
        next(items)
    assert process_id() == before


def test_a_dead_worker_is_reported_and_replaced():
    before = process_id()
    with pytest.raises(JostleError, match="exit status 3"):
        list(job("failing", "exit"))
    assert process_id() != before


def test_a_worker_that_is_killed_while_idle_or_starting_is_replaced_unnoticed():
    spare, others = worker.Worker(died="{status}"), set(psutil.Process().children())
    spare.start()
    for _ in "starting", "idle":
        (victim,) = set(psutil.Process().children()) - others
        victim.kill()
        psutil.wait_procs([victim])
        assert list(spare.stream("tests.worker_jobs:process_id")) != [victim.pid]
    spare.stop()


def test_closing_cancels_a_job_that_never_ran_far_ahead(tmp_path):
    before = process_id()
    items = job("endless", tmp_path / "log")
    next(items)
    items.close()
    assert int((tmp_path / "log").read_text()) <= 4
    assert process_id() == before


def test_closing_ends_a_job_that_does_not_yield():
    items = job("stuck")
    before = next(items)
    items.close()
    assert process_id() != before


@pytest.mark.parametrize("ending", ["", "items = job('stuck'); next(items); os._exit(0)"], ids=["normal", "abrupt"])
def test_a_plain_script_stays_quiet_and_leaves_no_worker(tmp_path, ending):
    script = f"""
import os, sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from tests.test_worker import job
print(len(list(job("pictures", 3))), "taichi" in sys.modules, flush=True)
{ending}
"""
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    # The worker inherits the error stream, so this call only returns once the worker has gone too.
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120, check=True
    )
    assert (done.stdout, done.stderr) == ("3 False\n", "")


def test_a_worker_that_ends_saves_the_kernels_that_it_compiled(tmp_path, monkeypatch):
    worker.stop()
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    assert list(job("copying", 3)) == [6]
    worker.stop()
    assert list(tmp_path.glob("kernels/*.tic"))
