"""What every test shares: a cache of its own, and repeatable property tests."""

import shutil

import pytest
from hypothesis import settings

from pipelines import worker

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
