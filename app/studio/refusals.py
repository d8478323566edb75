"""Any failure, in words that a visitor may read."""

import errno
import logging
import re
import tempfile
from pathlib import Path

from app.studio.hosting import Hosting
from pipelines.cache import cache_folder
from pipelines.errors import JostleError

DIGEST = r"[0-9a-f]{16}-"
"""What the name of a visitor's picture begins with."""

_FOLDERS = r"(?:[\w.@+~-]+[\\/]+)"


class BusyError(JostleError):
    """There is no room for it in a queue now."""


class FullError(JostleError):
    """There is no room for it on the disk."""


def explained(error: Exception) -> JostleError:
    """The error as one with a cause and a remedy. One that nobody foresaw goes to the log."""
    causes = error, error.__cause__
    if any(isinstance(each, OSError) and each.errno in {errno.ENOSPC, errno.EDQUOT} for each in causes):
        return FullError("the studio's disk is full, so nothing was kept; delete some takes, or try again later")
    if isinstance(error, JostleError):
        return error
    logging.getLogger(__name__).error("A visitor's request failed", exc_info=error)
    if isinstance(error, MemoryError):
        return JostleError("the studio ran out of memory; try again with a smaller picture or size")
    if isinstance(error, OSError) and error.strerror:
        return JostleError(f"the studio could not use a file ({error.strerror}); try again")
    return JostleError("something went wrong; the studio's terminal has the details")


def for_visitor(error: Exception | str) -> str:
    """The message without the server's folders and prefixes. The owner is still told of folders that are not ours."""
    text = re.sub(rf"{re.escape(str((cache_folder() / 'studio').resolve()))}[\w\\/]*[\\/]", "", str(error))
    if Hosting.from_environment().public:
        # These by name, since they may have spaces in them.
        named = (cache_folder().resolve(), Path(__file__).parents[2], Path(tempfile.gettempdir()), Path.home())
        starts = "|".join(re.escape(str(folder)) for folder in named)
        text = re.sub(rf"(?<![\w:/\\.])(?:(?:{starts})[\\/]{_FOLDERS}*|(?:[A-Za-z]:)?[\\/]{_FOLDERS}+)", "", text)
    return re.sub(rf"\b{DIGEST}|(?m:^scene: )", "", text).encode(errors="replace").decode()
