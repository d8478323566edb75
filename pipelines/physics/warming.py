"""Has the worker load its kernels while this process is busy with models. The first time, that means compiling them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pipelines import worker
from pipelines.errors import JostleError
from pipelines.scene import Scene

_DELAY_SECONDS = 0.7  # Work that is done by then came from the cache.


@contextmanager
def warming_for(scene: Scene) -> Iterator[None]:
    """If the block takes a while, the kernels for the scene's materials are ready after it."""
    materials = [material for item in scene.objects for material in item.materials]
    materials += [change.material for item in scene.objects for change in item.changes if change]

    def warm() -> None:
        with suppress(JostleError):  # The real job will meet the same fault, and report it.
            list(worker.stream("pipelines.physics.warm_up:perform", [each.preset for each in materials]))

    timer = threading.Timer(_DELAY_SECONDS, warm)
    timer.start()
    try:
        yield
        timer.cancel()
        timer.join()
    finally:
        timer.cancel()
        while timer.is_alive():
            timer.join(0.05)
            if timer.is_alive():
                worker.interrupt()
