"""Track formats that are NumPy arrays: Wan-Move's, WanGP's, SG-I2V's and ATI's."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines import limits
from pipelines.arrays import Floats
from pipelines.scene.track_files.format import Files, Format, found, without_gaps
from pipelines.scene.track_files.source import Source
from pipelines.scene.tracks import Tracks, resampled

WAN_FRAMES = 81
WAN_FPS = 16

_UNSEEN = -1
_ATI_FRAMES = 121
_ATI_UNITS = 8  # per pixel, and for "visible"
_PICKLE = b"\x80"  # how torch's older layout begins
_SGI2V_BOX = 1 / 8  # of the picture's short side


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def _from_wan(stored: Floats) -> Floats:
    return np.where((stored == _UNSEEN).all(axis=-1, keepdims=True), np.nan, stored).swapaxes(0, 1)


def _to_wan(points: Floats) -> Floats:
    return np.nan_to_num(points, nan=_UNSEEN).swapaxes(0, 1).astype(np.float32)


def _visibility_beside(path: Path) -> Path:
    start = path.stem.removesuffix("tracks") if path.stem.endswith("tracks") else f"{path.stem}_"
    return path.with_name(f"{start}visibility.npy")


def _surely_wanmove(source: Source) -> bool:
    return source.array.ndim == 4 or _visibility_beside(source.path).is_file()


def _in_shares(source: Source) -> bool:
    """The test by which WanGP tells shares of the picture from pixels."""
    return not (source.array > 1).any()


def _without_batch(array: Floats, axes: int) -> Floats:
    return array[0] if array.ndim == axes + 1 and len(array) == 1 else array


def _read_wanmove(source: Source) -> Tracks:
    stored = source.shaped(_without_batch(source.array, 3), "frames", "tracks", 2)
    points = _from_wan(stored)
    beside = Source(_visibility_beside(source.path))
    if beside.path.exists():
        points[beside.shaped(_without_batch(beside.array, 2), *stored.shape[:2]).T < 0.5] = np.nan
    return found(source, points, fps=WAN_FPS)


def _write_wanmove(tracks: Tracks, path: Path) -> Files:
    points = resampled(tracks.to_array(), WAN_FRAMES)
    return {path: _npy(_to_wan(points)[None]), _visibility_beside(path): _npy(~np.isnan(points[..., 0]).T[None])}


def _read_wangp(source: Source) -> Tracks:
    points = _from_wan(source.shaped(_without_batch(source.array, 3), "frames", "tracks", 2))
    if (points > 2).any():  # Its editor lets a path run a little over the edge.
        raise source.fault("the values are far above 1, so they are not wangp's; for pixels, use --from wanmove")
    return found(source, points * source.size, fps=WAN_FPS)


def _write_wangp(tracks: Tracks, path: Path) -> Files:
    shares = tracks.to_array() / tracks.size
    shares[((shares < 0) | (shares > 1)).any(axis=-1)] = np.nan  # One value above 1 and WanGP reads them all as pixels.
    return {path: _npy(_to_wan(shares))}


def _read_sgi2v(source: Source) -> Tracks:
    return found(source, source.shaped(source.array, "tracks", "2 + frames", 2)[:, 2:], fps=7)


def _write_sgi2v(tracks: Tracks, path: Path) -> Files:
    points = without_gaps(tracks, path)
    corners = points[:, :1] + np.array([[-0.5], [0.5]]) * _SGI2V_BOX * min(tracks.size)
    return {path: _npy(np.concatenate([corners, points], axis=1, dtype=np.float32))}


def _check_packed(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
    plain = all(member.compress_type in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} for member in members)
    if not plain or sum(member.file_size for member in members) > limits.TRACK_BYTES:
        raise ValueError("it unpacks to too much")


def _read_ati(source: Source) -> Tracks:
    content = source.content
    try:
        if not content.startswith(_PICKLE):
            _check_packed(content)  # First, since torch takes seconds to import.
        import torch

        archive = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        _check_packed(archive)
        with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
            stored = np.asarray(arrays["array"])
    except Exception as error:  # Three nested formats, and each fails in its own ways.
        raise source.fault(
            "not an ATI track file, or one that is too large, damaged or cut short; save it again from ATI's editor"
        ) from error
    stored = source.floats(stored)
    if stored.ndim == 4 and stored.shape[0] == _ATI_FRAMES != stored.shape[1]:  # ATI takes frames first too.
        stored = stored.swapaxes(0, 1)
    rows = source.shaped(stored, "tracks", "frames", 1, 3)[:, :, 0] / _ATI_UNITS
    return found(source, np.where(rows[..., 2:] > 0.5, rows[..., :2], np.nan), fps=24)


def _write_ati(tracks: Tracks, path: Path) -> Files:
    import torch

    points = resampled(tracks.to_array(), _ATI_FRAMES)
    rows = np.dstack([np.nan_to_num(points), ~np.isnan(points[..., 0])]) * _ATI_UNITS
    archive, saved = io.BytesIO(), io.BytesIO()
    np.savez_compressed(archive, array=rows[:, :, None].astype(np.float32))
    torch.save(archive.getvalue(), saved)
    return {path: saved.getvalue()}


FORMATS = {
    "wanmove": Format(
        description="Wan-Move's tracks, with their visibility in a second file",
        suffixes=(".npy",),
        fits=lambda source: _surely_wanmove(source) or not _in_shares(source),
        read=_read_wanmove,
        write=_write_wanmove,
    ),
    "wangp": Format(
        description="WanGP's Motion Designer trajectories",
        suffixes=(".npy",),
        fits=lambda source: not _surely_wanmove(source) and _in_shares(source),
        read=_read_wangp,
        write=_write_wangp,
    ),
    "sgi2v": Format(
        description="SG-I2V's boxes and their centres",
        suffixes=(".npy",),
        fits=lambda source: not _surely_wanmove(source) and not _in_shares(source),
        read=_read_sgi2v,
        write=_write_sgi2v,
    ),
    "ati": Format(
        description="ATI's tracks",
        suffixes=(".pth", ".pt"),
        fits=lambda _: True,
        read=_read_ati,
        write=_write_ati,
    ),
}
