"""A diffusers model's files: whether they are all on disk, and getting them."""

import re
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil  # type: ignore[import-untyped]

from pipelines.errors import InputError, JostleError
from pipelines.events import Progress
from pipelines.motion.consent import Question, ask

GB = 1e9

_INDEX = "model_index.json"
_HUB_NAME = re.compile(r"(?!.*(--|\.\.|\.git$))\w[\w.-]*\b/\w[\w.-]{0,95}\b", re.ASCII)
_POLL_SECONDS = 0.3
_DOWNLOAD = """
import os, sys, threading
from huggingface_hub import snapshot_download
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()  # It ends with its parent.
try:
    snapshot_download(sys.argv[1], allow_patterns=sys.argv[2:])
except Exception as error:
    print(type(error).__name__)
"""


@dataclass(frozen=True)
class Weights:
    """A `source` is a folder, or the name of a repository on Hugging Face."""

    repository: str
    parts: tuple[str, ...]
    """The subfolders that hold weights."""
    download_bytes: float
    loaded_bytes: float
    licence: str
    variant: str | None = None
    """The smaller of a repository's sets of files."""

    def folder(self, source: str) -> Path | None:
        """Where all of it is, if it is on disk. The network is not asked."""
        from huggingface_hub import try_to_load_from_cache

        folder = Path(source).expanduser()
        if self._on_hub(source):
            index = try_to_load_from_cache(source, _INDEX)
            if not isinstance(index, str):
                return None
            folder = Path(index).parent
        return None if self._missing(folder) else folder

    def variant_in(self, folder: Path) -> str | None:
        return self.variant if any((folder / self.parts[0]).glob(f"*.{self.variant}*.safetensors")) else None

    def fetch(self, source: str, title: str) -> Iterator[Progress]:
        if self.folder(source):
            return
        folder = Path(source).expanduser()
        if not self._on_hub(source):
            cause = f"it lacks {self._missing(folder)}" if folder.is_dir() else "there is no such folder"
            raise InputError(f"{source}: {cause}; give a folder of {title} in diffusers' layout, or its hub name")
        if (memory := psutil.virtual_memory().total) < self.loaded_bytes:
            raise InputError(
                f"{title} takes {self.loaded_bytes / GB:.0f} GB of memory, and this computer has {memory / GB:.0f} GB; "
                "choose a smaller motion.backbone, or the physics engine"
            )
        size = f"about {self.download_bytes / GB:.1f} GB"
        text = f"{title} is a download of {size} from huggingface.co/{source}, needed once (licence: {self.licence})"
        ask(Question("download", self.download_bytes, text))
        fault = yield from self._download(source, title)
        if not self.folder(source):
            raise JostleError(
                f"could not download {source} ({fault or 'files are missing'}); check the name, the connection and "
                "the free disk space, and if its page asks you to accept a licence, do so and run `hf auth login`"
            )

    def _download(self, source: str, title: str) -> Generator[Progress, None, str]:
        """Returns the name of what went wrong. In a process of its own, since the hub's client cannot be stopped."""
        from pipelines.pretrained import drop_abandoned, model_folder

        drop_abandoned(model_folder(source))
        store = model_folder(source) / "blobs"
        ending = f".{self.variant}*.safetensors" if self.variant else ".safetensors"
        patterns = ["*.json", "tokenizer/*", *(f"{part}/*{ending}" for part in self.parts)]
        command = [sys.executable, "-P", "-c", _DOWNLOAD, source, *patterns]
        total = round(self.download_bytes / 1e6)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as process:
            assert process.stdout
            try:
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
                        return process.stdout.read().strip()
                    with suppress(FileNotFoundError):  # A file is renamed when it is whole.
                        done = round(sum(file.stat().st_size for file in store.glob("*")) / 1e6)
                        yield Progress(f"Downloading {title}, in MB", min(done, total), total)
            finally:
                process.kill()

    def _on_hub(self, source: str) -> bool:
        """A folder that only happens to be named like the model's own repository is never loaded."""
        return source == self.repository or bool(_HUB_NAME.fullmatch(source) and not Path(source).is_dir())

    def _missing(self, folder: Path) -> str | None:
        if not (folder / _INDEX).is_file():
            return _INDEX
        return next((f"{part}'s safetensors files" for part in self.parts if not _whole(folder / part)), None)


def _whole(part: Path) -> bool:
    """Large weights come in files that are numbered like `-00001-of-00005`."""
    names = [file.name for file in part.glob("*.safetensors") if file.is_file()]
    counts = [int(found[1]) if (found := re.search(r"-of-(\d+)", name)) else 1 for name in names]
    return any(counts.count(count) >= count for count in counts)
