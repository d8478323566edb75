"""Scores as rows: their order, their headings and their files."""

import json
from typing import Any, NamedTuple

from pipelines.scene.track_files.sheet import as_csv, guarded

Row = dict[str, Any]


class Column(NamedTuple):
    title: str
    decimals: int
    meaning: str


COLUMNS = {
    "strict_percent": Column("Strict %", 2, "MTEM with each missed or extra object counted as a whole diagonal"),
    "mtem_percent": Column("MTEM %", 2, "The matched tracks' RMS distance, in percent of the picture's diagonal"),
    "missed": Column("Missed", 0, "Reference tracks without a match"),
    "extra": Column("Extra", 0, "Tracks that match nothing in the reference"),
    "swaps": Column("Swaps", 0, "How often an object passes from one track to another"),
    "look_drift": Column("Look drift", 1, "How much the objects' colours change from their first frame, in ΔE"),
    "psnr": Column("PSNR", 2, "Peak signal-to-noise ratio against the reference video, in dB; higher is better"),
    "ssim": Column("SSIM", 3, "Structural similarity to the reference video; higher is better"),
    "lpips": Column("LPIPS", 3, "Learned perceptual distance from the reference video"),
    "fid": Column("FID", 1, "Fréchet Inception distance from the reference's frames"),
    "dino": Column("DINO", 3, "Cosine of DINOv2 features with the reference video's; higher is better"),
}


def ranked(rows: list[Row]) -> list[Row]:
    """Best first, each with its `rank`. Equal scores share one."""
    scores = sorted(row["strict_percent"] for row in rows)
    places = [{"rank": 1 + scores.index(row["strict_percent"]), **row} for row in rows]
    return sorted(places, key=lambda row: row["rank"])


def columns_of(rows: list[Row]) -> list[str]:
    """The measures that any of these rows has, or has tried for."""
    return [
        key for key in COLUMNS if any(row.get(key) is not None or key in row.get("unavailable", ()) for row in rows)
    ]


def shown(row: Row, key: str) -> str:
    value = row.get(key)
    if value is None:
        return "unavailable" if key in row.get("unavailable", ()) else "-"
    return str(value) if isinstance(value, int) else f"{value:.{COLUMNS[key].decimals or 2}f}"


def rows_as_json(rows: list[Row]) -> bytes:
    return (json.dumps(rows, allow_nan=False) + "\n").encode()


def rows_as_csv(rows: list[Row]) -> bytes:
    """The single values of each row. The byte-order mark tells Excel that names are UTF-8."""
    keys = dict.fromkeys(key for row in rows for key, value in row.items() if not isinstance(value, list | dict))
    return as_csv([list(keys), *([_cell(row, key) for key in keys] for row in rows)], encoding="utf-8-sig")


def _cell(row: Row, key: str) -> object:
    value = row.get(key)
    if key in row.get("unavailable", ()):
        return "unavailable"
    return guarded(value) if isinstance(value, str) else value
