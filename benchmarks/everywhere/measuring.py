"""Seconds and memory of whole processes."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import psutil

from pipelines.media import read_picture

ROOT = Path(__file__).resolve().parents[2]
_SAMPLE_SECONDS = 0.1


@dataclass
class Cost:
    seconds: float = 0
    peak: int = 0
    """The most resident bytes of a process and all its descendants together."""


@contextmanager
def measured(process: psutil.Process) -> Iterator[Cost]:
    """The cost is known once the block has ended."""
    cost, ended = Cost(), threading.Event()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):  # One of them has just ended.
                tree = process, *process.children(recursive=True)
                cost.peak = max(cost.peak, sum(each.memory_info().rss for each in tree))
            if ended.wait(_SAMPLE_SECONDS):
                return

    watcher, began = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - began
        ended.set()
        watcher.join()


def python(arguments: Sequence[object], settings: Mapping[str, str] | None = None, *, patience: float = 600) -> Cost:
    """Of a new interpreter in the repository's root, with these `settings` added to its environment."""
    command, environment = [sys.executable, *map(str, arguments)], {**os.environ, **(settings or {})}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen(command, cwd=ROOT, env=environment, text=True, **pipes) as process, measured(process) as cost:
        try:
            _, complaints = process.communicate(timeout=patience)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise RuntimeError(f"exit status {process.returncode}: {complaints.strip()[-600:]}")
    return cost


def yardstick(picture: Path, folder: Path) -> float:
    """The seconds that x264 (veryfast, crf 18) takes to encode 80 copies of a picture, to compare machines by."""
    pixels = read_picture(picture)[..., :3]
    pixels = pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2].copy()
    began = time.perf_counter()
    with av.open(str(folder / "yardstick.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast", "crf": "18"})
        stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
        for _ in range(80):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return time.perf_counter() - began
