"""Seconds for some scenes one command at a time, as a batch, and as the same batch again.

python benchmarks/batch.py SCENE... [--workers N...]

Each way starts with the kernels compiled and nothing else cached.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def seconds(cache: Path, *arguments: object) -> float:
    began = time.perf_counter()
    command = [sys.executable, str(ROOT / "app.py"), "render", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"JOSTLE_CACHE": str(cache)})
    return time.perf_counter() - began


def forget_all_but_kernels(cache: Path) -> None:
    for folder in cache.iterdir():
        if folder.is_dir() and folder.name != "kernels":
            shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache, out = Path(scratch, "cache"), Path(scratch, "out")
        seconds(cache, *options.scenes, "-o", out, "--workers", 1)
        forget_all_but_kernels(cache)
        print(f"One by one: {sum(seconds(cache, scene, '-o', out / 'alone') for scene in options.scenes):.1f} s")
        for count in options.workers:
            forget_all_but_kernels(cache)
            taken = seconds(cache, *options.scenes, "-o", out, "--workers", count, "--force")
            print(f"--workers {count}: {taken:.1f} s")
        print(f"Again, all skipped: {seconds(cache, *options.scenes, '-o', out):.1f} s")


if __name__ == "__main__":
    main()
