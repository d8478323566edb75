"""Maps a function over items, on this computer's processes or on Ray."""

import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pipelines.errors import InputError, JostleError

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_Start = Callable[[Item], Callable[[], Answer]]
"""Starts work on an item, and returns a function that waits for the answer."""

LOCAL = "local"


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    """By default one for each core, of this computer or of the cluster."""
    ray: str | None = None
    """A Ray cluster's address, `LOCAL` to start a private one, or None for plain processes."""

    def __post_init__(self) -> None:
        if self.ray is not None and find_spec("ray") is None:
            raise InputError('--ray: Ray is not installed; install the extra with pip install "jostle[cluster]"')


def spread(function: Callable[[Item], Answer], items: Sequence[Item], workers: Workers) -> Iterator[Answer]:
    """The answers in the items' order. Only a few wait in memory, and closing the iterator stops the work.

    The function, the items and the answers must pickle. What the function raises is raised here.
    """
    count = min(workers.count or os.cpu_count() or 1, len(items))
    if not items or (workers.ray is None and count == 1):
        yield from map(function, items)
        return
    backend = _processes(function, count) if workers.ray is None else _ray(function, workers.ray, workers.count)
    with backend as (start, ahead):
        running: deque[Callable[[], Answer]] = deque()
        for item in items:
            running.append(start(item))
            if len(running) >= ahead:
                yield running.popleft()()
        while running:
            yield running.popleft()()


@contextmanager
def _processes(function: Callable[[Item], Answer], count: int) -> Iterator[tuple[_Start[Item, Answer], int]]:
    threads = max((os.cpu_count() or 1) // count, 1)
    pool = ProcessPoolExecutor(count, get_context("spawn"), _settle_in, (threads,))
    try:
        yield (lambda item: pool.submit(function, item).result), 3 * count
    except BrokenExecutor as error:
        raise JostleError("a worker process died, perhaps for lack of memory; try fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _settle_in(threads: int) -> None:
    """Share the cores, leave Ctrl+C to the parent, and do not outlive it."""

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def _ray(
    function: Callable[[Item], Answer], address: str, count: int | None
) -> Iterator[tuple[_Start[Item, Answer], int]]:
    with private_ray(count) if address == LOCAL else _joined(address) as ray:
        task = ray.remote(_call)

        def start(item: Item) -> Callable[[], Answer]:
            promise = task.remote(function, item)
            return lambda: ray.get(promise)

        try:
            # A cluster is shared, so a count is a limit there. Otherwise some tasks queue, to keep every core busy.
            yield start, count if count and address != LOCAL else 3 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise JostleError(f"Ray could not finish the work: {error}") from error


def _call(function: Callable[[Item], Answer], item: Item) -> Answer:
    return function(item)


@contextmanager
def private_ray(cores: int | None) -> Iterator[Any]:
    """A Ray that listens on loopback only, wants a token, and sends nothing anywhere. Yields the `ray` module."""
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="jostle-ray-"))
        # Even with usage statistics off, Ray asks the cloud providers' metadata addresses where it is running,
        # unless it finds this file in its home folder. Tasks get the real home folder back.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        homes = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
        private = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this is what keeps Ray to loopback.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or it would copy the working folder for each worker.
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
        }
        stack.enter_context(_environment(private))
        import ray

        stack.callback(ray.shutdown)
        with _environment(dict.fromkeys(homes, home)):
            ray.init(
                LOCAL,
                num_cpus=cores,
                include_dashboard=False,
                logging_level=logging.ERROR,
                runtime_env={"env_vars": homes},
            )
        yield ray


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    import ray

    try:
        if address != "auto":
            # Ray itself would keep trying for minutes.
            where = urlsplit(address if "://" in address else f"//{address}")
            if not where.hostname or not where.port:
                raise ValueError("it is not HOST:PORT")
            socket.create_connection((where.hostname, where.port), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, ImportError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"--ray {address}: cannot join this cluster ({error}); give the address that `ray start --head` printed"
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()
