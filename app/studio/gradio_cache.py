"""The folder where Gradio keeps uploads and results: private, and bounded in age and in size."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from app.studio.hosting import Hosting
from pipelines.cache import cache_folder

MOST_BYTES = 5 * 10**9

_SWEEP_SECONDS = 60
_ENTRY_BYTES = 8192  # What a file and its folder take on disk, however empty.


def kept_seconds() -> int:
    return round(3600 * min(Hosting.from_environment().limits.idle_hours, 24))


class GradioCache:
    """Make it before any component, since each remembers the folder."""

    def __init__(self) -> None:
        # Gradio's default is shared with every other Gradio program, whose files it would then serve.
        self.folder = (cache_folder() / "served").resolve()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ["GRADIO_TEMP_DIR"] = str(self.folder)
        self._held = re.compile(re.escape(self.folder.as_posix()) + "/[0-9a-f]{64}/[^/]+")
        self._closed = threading.Event()
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def holds(self, name: str) -> bool:
        """Whether this names an upload or a result. Its folder's name is a salted hash that only its owner knows."""
        return bool(self._held.fullmatch(Path(name).as_posix())) and os.path.isfile(name)  # noqa: PTH113  # Path's raises.

    def sweep(self) -> None:
        """Delete what is old, and then the oldest until the rest fits."""
        files, folders, now = [], [], time.time()
        for entry in self.folder.glob("*"):
            with suppress(OSError):  # Gradio renames its files as they arrive.
                if entry.is_dir() and now - entry.stat().st_mtime > _SWEEP_SECONDS:
                    folders.append(entry)
                for file in entry.iterdir() if entry.is_dir() else [entry]:
                    facts = file.stat()
                    files.append((facts.st_mtime, facts.st_size + _ENTRY_BYTES, file))
        total, kept = 0, kept_seconds()
        for modified, size, file in sorted(files, reverse=True):
            total += size
            if total > MOST_BYTES or now - modified > kept:
                with suppress(OSError):
                    file.unlink()
        for folder in folders:
            with suppress(OSError):  # It is not empty.
                folder.rmdir()

    def close(self) -> None:
        self._closed.set()

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(_SWEEP_SECONDS):
            self.sweep()
