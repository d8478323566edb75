"""Loading models from the hub. Importing this module imports torch, which takes seconds."""

from collections.abc import Callable
from typing import Any

from transformers.utils import logging as transformers_logging

from pipelines.errors import JostleError


def pretrained(load: Callable[..., Any], name: str, **options: object) -> Any:
    """What a `from_pretrained` gives. The network is asked only for a model that is not on disk yet."""
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        return load(name, local_files_only=True, **options)
    except Exception:  # noqa: BLE001  # A download that was cut short fails in many ways, and is resumed below.
        pass
    finally:
        if had_bars:
            transformers_logging.enable_progress_bar()
    try:
        return load(name, **options)
    except Exception as error:  # The hub passes on whatever its transports raise.
        raise JostleError(
            f"could not download or read the model {name} ({type(error).__name__}); "
            "check its name, the connection and the free disk space, and try again"
        ) from error
