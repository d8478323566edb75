"""Loading models from the hub. Importing this module imports torch, which takes seconds."""

import errno
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import constants
from transformers.utils import logging as transformers_logging

from pipelines.errors import FULL_DISK, JostleError


def pretrained(load: Callable[..., Any], name: str, **options: object) -> Any:
    """What a `from_pretrained` gives. The network is asked only for a model that is not on disk yet."""
    with suppress(Exception), without_bars():  # A download that was cut short fails in many ways.
        return _complete(load(name, local_files_only=True, **options))
    with downloading(name):
        return _complete(load(name, **options))


@contextmanager
def without_bars() -> Iterator[None]:
    with ExitStack() as after:
        if transformers_logging.is_progress_bar_enabled():
            transformers_logging.disable_progress_bar()
            after.callback(transformers_logging.enable_progress_bar)
        yield


@contextmanager
def downloading(name: str, *, otherwise: str = "") -> Iterator[None]:
    """Around a download of this model: one message if it fails, in place of the hub's account of each try."""
    folder = model_folder(name)
    drop_abandoned(folder)
    log = logging.getLogger("huggingface_hub")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Not enough free disk space")
            yield
    except Exception as error:  # The hub passes on whatever its transports raise.
        if _is_full(error):
            raise JostleError(
                f"could not download the model {name}: the disk of {folder.parent} is full; free some space, or set "
                "HF_HOME to a folder elsewhere, and try again"
            ) from error
        damaged = f"; if it is damaged, delete {folder}" if any(folder.glob("snapshots/*/*")) else ""
        raise JostleError(
            f"could not download or read the model {name} ({type(error).__name__}); check its name, the connection "
            f"and the free disk space, and try again{otherwise}{damaged}"
        ) from error
    finally:
        log.setLevel(level)


def _complete(loaded: Any) -> Any:
    """Without its files, a tokenizer loads all the same, and reads every word as unknown."""
    if hasattr(loaded, "get_added_vocab") and len(loaded) <= len(loaded.get_added_vocab()) + 1:
        raise FileNotFoundError(errno.ENOENT, "the tokenizer's vocabulary is missing")
    return loaded


def model_folder(name: str) -> Path:
    return Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")


def drop_abandoned(folder: Path) -> None:
    """The hub never resumes or deletes what a killed process had downloaded. A live one holds the file's lock."""
    for part in folder.glob("blobs/*.incomplete"):
        lock = folder.parent / ".locks" / folder.name / f"{part.name.partition('.')[0]}.lock"
        with suppress(OSError), FileLock(lock, timeout=0):
            part.unlink()


def _is_full(error: BaseException | None) -> bool:
    while error is not None and getattr(error, "errno", None) not in FULL_DISK:
        error = error.__cause__ or error.__context__
    return error is not None
