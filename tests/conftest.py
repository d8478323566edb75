"""What every test shares: a cache of its own, repeatable property tests, and a browser."""

import os
import shutil

import pytest
from hypothesis import settings

from pipelines import worker

# Two test processes share the cores, and torch's idle threads would spin on both.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory, pytestconfig):
    """Each run starts with an empty cache, but for compiled kernels: those are found by their source."""
    cache = tmp_path_factory.mktemp("cache")
    kept = pytestconfig.cache.mkdir("kernels")
    shutil.copytree(kept, cache / "kernels")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JOSTLE_CACHE", str(cache))
        yield
        worker.stop()
    shutil.copytree(cache / "kernels", kept, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.lock"))


@pytest.fixture(scope="module")
def browser():
    """Real Chromium, shared by a module's tests."""
    from playwright.sync_api import sync_playwright
    from studio_visitor import BROWSERS

    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"none of {', '.join(BROWSERS)} is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
