"""Maps a function over items, on this computer's processes or on Ray."""

import logging
import os
import queue
import secrets
import signal
import socket
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

from pipelines.errors import InputError, JostleError
from pipelines.scratch import temporary_folder
from pipelines.worker import Worker

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Key = TypeVar("Key")

LOCAL = "local"
_POLL_SECONDS = 0.2  # On Windows, Ctrl-C does not end a wait.
_DIED = "a worker process died (exit status {status}), perhaps for lack of memory; try fewer --workers"


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    """By default one for each core, of this computer or of the cluster."""
    ray: str | None = None
    """A Ray cluster's address, `LOCAL` to start a private one, or None for plain processes."""

    def __post_init__(self) -> None:
        if self.ray is not None and find_spec("ray") is None:
            raise InputError("--ray: Ray is not installed; install it with pip install ray")


@dataclass(frozen=True)
class Needs:
    """What a Ray node sets aside for one item, as far as any node has it."""

    memory_bytes: float = 0
    gpus: int = 0


@dataclass(frozen=True)
class _Team(Generic[Item, Answer]):
    start: Callable[[Item], Any]
    """Returns a ticket."""
    finished: Callable[[list[Any]], Iterable[Any]]
    """Those of the tickets that are finished, after a short wait for one."""
    answer: Callable[[Any], Answer]
    ahead: int
    """How many items to keep started."""

    def first(self, tickets: list[Any]) -> Any:
        while True:
            for ticket in self.finished(tickets):
                return ticket


def spread(
    function: Callable[[Item], Answer], items: Sequence[Item], workers: Workers
) -> Generator[Answer, None, None]:
    """The answers in the items' order. Only a few wait in memory, and closing the iterator stops the work.

    The function, the items and the answers must pickle. What the function raises is raised here.
    """
    count = min(workers.count or os.cpu_count() or 1, len(items))
    if not items or (workers.ray is None and count == 1):
        yield from map(function, items)
        return
    with _team(function, workers if workers.ray else Workers(count), Needs()) as team:
        waiting = iter(items)
        running = deque(map(team.start, islice(waiting, team.ahead)))
        while running:
            yield team.answer(team.first([running.popleft()]))
            running.extend(map(team.start, islice(waiting, 1)))


def as_finished(
    function: Callable[[Item], Answer], items: Iterable[tuple[Key, Item]], workers: Workers, needs: Needs
) -> Generator[tuple[Key, Callable[[], Answer]], None, None]:
    """Each item's key as soon as its work ends, with a function that returns the answer or raises the failure.

    The work is always done in other processes, so that an item that kills its process harms no other.
    """
    with _team(function, workers, needs) as team:
        waiting, running = iter(items), dict[Any, Key]()
        while True:
            running |= {team.start(item): key for key, item in islice(waiting, team.ahead - len(running))}
            if not running:
                return
            ticket = team.first(list(running))
            yield running.pop(ticket), partial(team.answer, ticket)


def _team(
    function: Callable[[Item], Answer], workers: Workers, needs: Needs
) -> AbstractContextManager[_Team[Item, Answer]]:
    if workers.ray is None:
        return _processes(function, workers.count or os.cpu_count() or 1)
    return _ray(function, workers.ray, workers.count, needs)


@contextmanager
def _processes(function: Callable[[Item], Answer], count: int) -> Iterator[_Team[Item, Answer]]:
    """A thread for each worker. `ProcessPoolExecutor` could neither stop a task nor outlive a process's death."""
    idle = queue.SimpleQueue[Worker]()

    def run(item: Item) -> Answer:
        worker = idle.get()
        try:
            (answer,) = worker.stream("pipelines.parallel:_answers", function, item)
            return answer
        finally:
            idle.put(worker)

    def finished(tickets: list[futures.Future[Answer]]) -> Iterable[futures.Future[Answer]]:
        return futures.wait(tickets, _POLL_SECONDS, futures.FIRST_COMPLETED).done

    # The workers' temporary files go with this folder, however the workers end.
    with temporary_folder() as scratch:
        threads = os.environ.get("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // count, 1)))
        environment = {"OMP_NUM_THREADS": threads, "TMPDIR": str(scratch)}
        team = [Worker(died=_DIED, environment=environment) for _ in range(count)]
        for worker in team:
            idle.put(worker)
        pool = futures.ThreadPoolExecutor(count)
        try:
            yield _Team(lambda item: pool.submit(run, item), finished, futures.Future.result, 3 * count)
        finally:
            for worker in team:
                worker.retire()
            pool.shutdown(cancel_futures=True)
            with futures.ThreadPoolExecutor(count) as together:
                together.map(Worker.stop, team)


def _answers(function: Callable[[Item], Answer], item: Item) -> Iterator[Answer]:
    yield function(item)


@contextmanager
def _ray(
    function: Callable[[Item], Answer], address: str, count: int | None, needs: Needs
) -> Iterator[_Team[Item, Answer]]:
    with private_ray(count) if address == LOCAL else _joined(address) as ray:
        # A task that asks for more than any node has would wait for ever.
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        memory, gpus = (max((node.get(name, 0) for node in nodes), default=0) for name in ("memory", "GPU"))
        task = ray.remote(_call).options(
            memory=int(min(needs.memory_bytes, memory)) or None, num_gpus=min(needs.gpus, gpus) or None
        )

        def answer(ticket: object) -> Answer:
            try:
                return ray.get(ticket)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            except ray.exceptions.RayError as error:
                raise JostleError(f"Ray could not finish the work: {str(error).splitlines()[0]}") from error

        # A cluster is shared, so a count is a limit there. Otherwise some tasks queue, to keep every core busy.
        ahead = count if count and address != LOCAL else 3 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
        yield _Team(
            partial(task.remote, function), lambda all_: ray.wait(all_, timeout=_POLL_SECONDS)[0], answer, ahead
        )


def _call(function: Callable[[Item], Answer], item: Item) -> Answer:
    return function(item)


@contextmanager
def private_ray(cores: int | None) -> Iterator[Any]:
    """A Ray that listens on loopback only, wants a token, and sends nothing anywhere. Yields the `ray` module."""
    with ExitStack() as stack:
        home = str(stack.enter_context(temporary_folder()))
        # Even with usage statistics off, Ray asks the cloud providers' metadata addresses where it is running,
        # unless it finds this file in its home folder. Tasks get the real home folder back.
        Path(home, "ray_bootstrap_config.yaml").write_bytes(b"{}")
        homes = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
        for_tasks = homes | {"TMPDIR": home}  # What a stopped task leaves goes with this folder.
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
            _connect(ray, LOCAL, num_cpus=cores, include_dashboard=False, runtime_env={"env_vars": for_tasks})
        yield ray


def _connect(ray: Any, address: str, **options: object) -> None:
    """Ray would take SIGTERM over."""
    on_termination = signal.getsignal(signal.SIGTERM)
    ray.init(address, logging_level=logging.ERROR, **options)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_termination)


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
        _connect(ray, address)
    except (OSError, ValueError, ImportError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"--ray {address}: cannot join this cluster ({error}); give the address that `ray start --head` printed"
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()
