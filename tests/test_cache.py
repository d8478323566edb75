"""Whatever happens to the cache, a job gets the right arrays."""

import errno
import os
import shutil
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipelines import cache
from pipelines.cache import cached, fingerprint

ARRAYS = {"a": np.arange(40), "b": np.eye(3)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def ask(name="one", compute=lambda: ARRAYS):
    np.testing.assert_equal(cached("things", fingerprint(name), compute), ARRAYS)
    return cache.cache_folder() / "things" / f"{fingerprint(name)}.npz"


def age(file, days):
    os.utime(file, (time.time() - days * 86400,) * 2)


def test_what_is_stored_is_used_and_marked_as_used():
    age(ask(), 5)
    assert time.time() - ask(compute=pytest.fail).stat().st_mtime < 3600


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1, exclude_max=True), st.sampled_from(["cut", "flip"]))
def test_a_damaged_file_heals(place, how):
    file = ask()
    content = bytearray(file.read_bytes())
    at = int(place * len(content))
    content[at:] = b"" if how == "cut" else bytes([content[at] ^ 0xFF]) + content[at + 1 :]
    file.write_bytes(content)
    ask()
    ask(compute=pytest.fail)


@pytest.mark.parametrize("step", ["load", "savez_compressed"])
def test_the_cache_may_vanish_at_any_step(folder, monkeypatch, step):
    ask()
    usual = getattr(np, step)
    monkeypatch.setattr(np, step, lambda *a, **k: shutil.rmtree(folder, ignore_errors=True) or usual(*a, **k))
    ask()
    ask("two")


def test_a_full_or_unusable_cache_only_costs_time(folder, monkeypatch):
    def fill(file, **_):
        file.write_bytes(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.write_text("a file in the folder's place")
    ask()
    folder.unlink()
    monkeypatch.setattr(np, "savez_compressed", fill)
    ask()
    assert {path.name for path in folder.rglob("*")} == {"things", "trimmed"}


def test_old_and_surplus_files_go_and_nobody_elses(folder):
    files = [ask(days) for days in range(4)]
    mine = folder / "things" / "mine.npz"
    mine.touch()
    for file, days in zip([*files, mine, folder / "trimmed"], [1, 2, 3, 40, 40, 1], strict=True):
        age(file, days)
    newest = ask()
    assert set(mine.parent.iterdir()) == {newest, *files[:3], mine}
    cache.trim(most_bytes=2.5 * newest.stat().st_size)
    assert set(mine.parent.iterdir()) == {newest, files[0], mine}
