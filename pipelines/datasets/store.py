"""A data set on disk: `dataset.json`, and one safetensors file per clip whose frames are compressed one by one."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.errors import InputError
from pipelines.staging import staged

if TYPE_CHECKING:
    from pipelines.scene import Tracks

FORMAT = 1
MANIFEST = "dataset.json"
SUFFIX = ".safetensors"
MOST_OBJECTS = 255
"""As many as a mask's byte can tell apart."""


@dataclass(frozen=True)
class Layers:
    """One frame of a clip."""

    pixels: Pixels
    mask: Pixels
    """(h, w) 0 for no object, else its index + 1."""
    flow: Floats
    """(h, w, 2) pixels that what is seen here has moved since the frame before."""


class ClipPacker:
    """Takes a clip's frames in turn, and gives the bytes of its file."""

    def __init__(self, backdrop: Pixels) -> None:
        self._backdrop = backdrop
        self._layers: dict[str, list[bytes]] = {"video": [], "masks": [], "flow": [], "backdrop": [_deflate(backdrop)]}

    def add(self, frame: Layers) -> None:
        # The difference wraps round, so it loses nothing, and is zero wherever the backdrop shows.
        self._layers["video"].append(_deflate(frame.pixels - self._backdrop))
        self._layers["masks"].append(_deflate(frame.mask))
        self._layers["flow"].append(_deflate(frame.flow.astype("<f2", copy=False)))

    def finish(
        self, *, kind: str, captions: Sequence[str], names: Sequence[str], points: Floats, visible: Mask, fps: float
    ) -> bytes:
        tensors: dict[str, NDArray[Any]] = {"points": np.ascontiguousarray(points, np.float32)}
        tensors["visible"] = np.ascontiguousarray(visible)
        for name, frames in self._layers.items():
            tensors[name] = np.frombuffer(b"".join(frames), np.uint8)
            tensors[f"{name}_offsets"] = np.cumsum([0, *map(len, frames)], dtype=np.int64)
        height, width = self._backdrop.shape[:2]
        about = {"kind": kind, "captions": captions, "names": names, "size": (width, height), "fps": fps}
        return save(tensors, {"jostle": json.dumps({"format": FORMAT, **about})})


def _deflate(array: NDArray[Any]) -> bytes:
    return zlib.compress(array.tobytes(), 1)


class Sample:
    """One clip. Its frames stay on disk until they are asked for; `indices` are frame numbers, by default all."""

    _stored: Any

    def __init__(self, file: Path) -> None:
        self.file = file
        self._backdrop: Pixels | None = None
        try:
            self._stored = safe_open(file, "np")
            about = json.loads((self._stored.metadata() or {})["jostle"])
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise self._damaged(error) from error
        self.kind: str = about["kind"]
        self.captions: tuple[str, ...] = tuple(about["captions"])
        self.names: tuple[str, ...] = tuple(about["names"])
        self.size: tuple[int, int] = tuple(about["size"])
        self.fps: float = about["fps"]
        self.points: NDArray[np.float32] = self._stored.get_tensor("points")
        """(objects, frames, 2) pixels from the top-left corner of the top-left pixel. Finite even where not visible."""
        self.visible: Mask = self._stored.get_tensor("visible")
        """(objects, frames)"""
        self.frames: int = self.visible.shape[1]

    def tracks(self) -> "Tracks":
        from pipelines.scene import Tracks

        seen = np.where(self.visible[..., None], self.points, np.nan)
        return Tracks.from_array(seen, size=self.size, fps=self.fps, ids=self.names)

    def backdrop(self) -> Pixels:
        """(h, w, 3) the view without the tracked objects."""
        if self._backdrop is None:
            self._backdrop = self._read("backdrop", [0], np.uint8, 3)[0]
        return self._backdrop.copy()

    def video(self, indices: Iterable[int] | None = None) -> Pixels:
        """(n, h, w, 3)"""
        frames = self._read("video", indices, np.uint8, 3)
        frames += self.backdrop()
        return frames

    def masks(self, indices: Iterable[int] | None = None) -> Pixels:
        """(n, h, w) 0 for no object, else its index + 1."""
        return self._read("masks", indices, np.uint8)

    def flow(self, indices: Iterable[int] | None = None) -> NDArray[np.float32]:
        """(n, h, w, 2) pixels that what is seen here has moved since the frame before; 0 in the first."""
        return self._read("flow", indices, "<f2", 2).astype(np.float32)

    def _read(self, layer: str, indices: Iterable[int] | None, dtype: DTypeLike, *channels: int) -> NDArray[Any]:
        every = range(self.frames)
        chosen = every if indices is None else [every[index] for index in indices]
        offsets, stored = self._stored.get_tensor(f"{layer}_offsets").tolist(), self._stored.get_slice(layer)
        frames = np.empty((len(chosen), self.size[1], self.size[0], *channels), dtype)
        for frame, index in zip(frames, chosen, strict=True):
            try:
                raw = zlib.decompress(stored[offsets[index] : offsets[index + 1]], bufsize=frame.nbytes)
            except zlib.error as error:
                raise self._damaged(error) from error
            frame[...] = np.frombuffer(raw, dtype).reshape(frame.shape)
        return frames

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.file}: cannot read this clip ({error}); delete it and run `jostle dataset` again")


@dataclass(frozen=True)
class Dataset:
    """The clips that a folder held when it was opened, in the order of their names."""

    files: tuple[Path, ...]
    size: tuple[int, int]
    frames: int
    fps: float

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Sample:
        return Sample(self.files[index])

    def __iter__(self) -> Iterator[Sample]:
        return map(Sample, self.files)


def open_dataset(folder: Path | str) -> Dataset:
    folder = Path(folder)
    settings = _read_settings(folder)
    files = _clip_files(folder)
    if not files:
        raise InputError(f"{folder}: this data set has no clips yet; run `jostle dataset` again to make them")
    return Dataset(files, tuple(settings["size"]), settings["frames"], settings["fps"])


def _clip_files(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(folder.glob(f"[!.]*{SUFFIX}")))


def _read_settings(folder: Path) -> dict[str, Any]:
    try:
        settings = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: no readable {MANIFEST} here; give a folder made by `jostle dataset`") from error
    if not isinstance(settings, dict) or settings.get("format") != FORMAT or {"size", "frames", "fps"} - set(settings):
        raise InputError(f"{folder / MANIFEST}: not a data set of format {FORMAT}; make it again in another folder")
    return settings


class DatasetWriter:
    """Adds clips to a folder that is new, or that was begun with the same settings."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self._folder = folder
        self._manifest = json.dumps({"format": FORMAT, **settings})
        if (folder / MANIFEST).exists():
            begun, asked = _read_settings(folder), json.loads(self._manifest)
            changed = [key for key in begun if key != "fps" and begun[key] != asked.get(key, begun[key])]
            if changed:
                were = ", ".join(f"{key} {json.dumps(begun[key])}" for key in changed)
                raise InputError(f"{folder}: this data set was begun with {were}; use the same, or another folder")
        elif _clip_files(folder):
            raise InputError(f"{folder}: holds {SUFFIX} files but no {MANIFEST}; choose another folder")

    def has(self, name: str) -> bool:
        return (self._folder / f"{name}{SUFFIX}").exists()

    def names(self) -> list[str]:
        return [file.stem for file in _clip_files(self._folder)]

    def remove(self, name: str) -> None:
        (self._folder / f"{name}{SUFFIX}").unlink()

    def write(self, name: str, clip: bytes) -> None:
        """The clip appears whole or not at all."""
        if not (self._folder / MANIFEST).exists():
            with staged(self._folder) as scratch:
                (scratch / MANIFEST).write_bytes(f"{self._manifest}\n".encode())
        with staged(self._folder) as scratch:
            (scratch / f"{name}{SUFFIX}").write_bytes(clip)
