"""Eight visitors at once on a public studio: that nothing is lost or mixed up, and its memory. Needs the `dev` extra.

python benchmarks/visitors.py [--rounds N]

Each round is 25 jobs, and the first is the warm-up. Memory is the resident set, read once the studio has been idle
for a few seconds after a round.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil
from gradio_client import Client

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from studio_client import PATIENCE_SECONDS  # noqa: E402
from studio_crowd import VISITORS, Member, check_takes, work  # noqa: E402
from studio_visitor import running_studio  # noqa: E402

from app.studio.jobs import TRIM_SECONDS  # noqa: E402
from pipelines.cache import cache_folder  # noqa: E402

ROUND = Counter(
    render=6, click_and_render=4, preview=4, cancel_at_once=2, cancel_midway=2, bad_file=3, api_render=3, api_bad_file=1
)
SIZE = (480, 320)
MATERIALS = ("rigid", "jelly", "sand")
LASTING = {"pictures", "takes", "imports", "downloads"}


def crowd(address: str, server: psutil.Process, folder: Path, rounds: int) -> list[Member]:
    members = [
        Member(
            httpx.Client(base_url=f"{address}studio/", timeout=PATIENCE_SECONDS, trust_env=False),
            number,
            size=SIZE,
            materials=MATERIALS,
            api=Client(address, verbose=False, download_files=folder, analytics_enabled=False),
        )
        for number in range(VISITORS)
    ]
    order, done = random.Random(0), Counter[str]()
    print("jobs  server MB  threads  worker MB  worker's pid")
    for _ in range(rounds):
        done += work(members, order.sample(list(ROUND.elements()), ROUND.total()), done.total())
        check_takes(members)
        time.sleep(TRIM_SECONDS + 1)
        own = f"{done.total():4}  {server.memory_info().rss / 1e6:9.0f}  {server.num_threads():7}"
        workers = [each for each in server.children() if each.status() != psutil.STATUS_ZOMBIE]
        print(own, *(f" {each.memory_info().rss / 1e6:9.0f}  {each.pid:12}" for each in workers), flush=True)
    print(", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in done.most_common()))
    print(f"At most {max(place for member in members for place in member.places)} were ahead of a job.")
    return members


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=4)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        if (cache_folder() / "kernels").exists():
            shutil.copytree(cache_folder() / "kernels", cache / "kernels")
        settings = {"JOSTLE_PUBLIC": "1", "JOSTLE_CACHE": str(cache), "GRADIO_SERVER_NAME": "127.0.0.1"}
        with running_studio(**settings) as (address, server):
            members = crowd(address, server, Path(scratch, "fetched"), rounds)
        homes = {home.name: home for home in (cache / "studio").iterdir()}
        for member in members:
            home = homes.pop(member.home)
            assert {entry.name for entry in home.iterdir()} == LASTING
            assert {take.name for take in (home / "takes").iterdir()} == set(member.takes)
        assert not homes, "an API call has left its folder"
    print("Nothing was lost, mixed up or left half-written.")


if __name__ == "__main__":
    main()
