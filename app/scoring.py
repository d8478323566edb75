"""`jostle track` and `jostle score`. They import what they need when they run, so that help answers at once."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipelines.errors import InputError

if TYPE_CHECKING:
    from pipelines.metrics import Options


class TrackerName(StrEnum):
    fast = "fast"
    sam2 = "sam2"


_Tracker = Annotated[TrackerName, typer.Option(help="sam2 takes seconds a frame, and copes with busy backgrounds.")]
_Format = Annotated[
    str | None, typer.Option("--from", metavar="FORMAT", help="Of the track files. Default: told from each file.")
]
_Size = Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size, for track files that lack it.")]


def track(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A video, or a result folder.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="TRACKS", help="The track file to write.")],
    seeds: Annotated[
        Path | None,
        typer.Option(metavar="TRACKS", help="A track or scene file: follow only its objects, from their first points."),
    ] = None,
    tracker: _Tracker = TrackerName.fast,
    seeds_format: _Format = None,
    size: _Size = None,
) -> None:
    """Find the tracks of the objects in a video, from its pixels."""
    from app.score_output import progress_bar
    from pipelines.media.clips import VIDEO_SUFFIXES, Clip
    from pipelines.metrics.judging import read_seeds, video_at
    from pipelines.metrics.tracking import track_clip
    from pipelines.scene.track_files import SUFFIXES, write_tracks

    options = _options(tracker, track_format=seeds_format, size=size)
    clip = Clip.open(video_at(video) or video)
    starts = None if seeds is None else read_seeds(seeds, options)
    if out.exists() and any(out.samefile(given) for given in (clip.path, seeds) if given):
        raise InputError(f"{out}: the tracks would replace this input; choose another name")
    if out.is_dir() or out.suffix.lower() in {*SUFFIXES, *VIDEO_SUFFIXES} - {".json"}:
        raise InputError(f"{out}: give a file name that ends in .json; jostle convert writes the other formats")
    with progress_bar(clip.path.name) as show:
        tracks, _ = track_clip(clip, starts, tracker=options.tracker, on_progress=show)
    write_tracks(tracks.as_tracks(), out)
    if not tracks.ids:
        typer.echo("Nothing was seen to move. To follow things that hardly do, give --seeds.", err=True)
    typer.echo(out)


def score(
    reference: Annotated[
        Path,
        typer.Argument(
            metavar="REFERENCE", help="Tracks, a scene or a video. For a set: a folder of those, or a manifest alone."
        ),
    ],
    candidates: Annotated[
        list[Path] | None,
        typer.Argument(metavar="CANDIDATE...", help="Tracks, videos or result folders. For a set: a folder a method."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list, with one object for each candidate.")] = False,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Score a set into this folder. Run again to resume."),
    ] = None,
    measures: Annotated[
        str, typer.Option(metavar="LIST", help="With a reference video: psnr, ssim, lpips, fid, dino, all or none.")
    ] = "psnr,ssim",
    seeded: Annotated[
        bool,
        typer.Option("--seeded/--unseeded", help="Follow only the reference tracks' objects, or all that moves."),
    ] = True,
    seeds: Annotated[
        Path | None, typer.Option(metavar="TRACKS", help="Follow only these objects, in a reference video too.")
    ] = None,
    tracker: _Tracker = TrackerName.fast,
    track_format: _Format = None,
    size: _Size = None,
) -> None:
    """Score how well videos or tracks follow a reference: MTEM, swaps, look drift and picture measures."""
    from app import score_output

    options = _options(tracker, track_format=track_format, size=size, seeded=seeded, measures=measures)
    if out is not None:
        from pipelines.metrics.set_listing import list_set
        from pipelines.metrics.set_scoring import score_set

        with score_output.progress_bar("Scoring") as show:
            scored = score_set(list_set(reference, candidates or [], seeds=seeds), out, options, on_progress=show)
        rows, printed = scored.rows, scored.methods
        table = score_output.methods_table(printed)
    else:
        rows = printed = _score_files(reference, candidates or [], options, seeds)
        table = score_output.scores_table(rows)
    typer.echo(json.dumps(printed, allow_nan=False) if as_json else table)
    for name, why in {name: why for row in rows for name, why in row.get("unavailable", {}).items()}.items():
        typer.echo(f"{name} is unavailable: {why}", err=True)
    if failures := [row["error"] for row in rows if row.get("error")]:
        raise InputError("\n".join([f"{len(failures)} of {len(rows)} were not scored.", *dict.fromkeys(failures)]))


def _score_files(
    reference: Path, candidates: list[Path], options: "Options", seeds: Path | None
) -> list[dict[str, Any]]:
    from dataclasses import replace

    from app.score_output import progress_bar
    from pipelines.metrics import Reference
    from pipelines.metrics.judging import video_at

    if not candidates:
        raise InputError(f"{reference}: name a candidate after it; or, if it is a manifest, give a folder with -o DIR")
    for path in (reference, *candidates):
        if path.is_dir() and video_at(path) is None and not any(path.glob("*.txt")):
            raise InputError(f"{path}: this folder has no video.mp4; to score folders of videos as a set, add -o DIR")
    wanted, rows = Reference.read(reference, options, seeds=seeds), []
    for path in candidates:
        with progress_bar(path.name) as show:
            found = wanted.score(path, show)
        rows.append({"candidate": str(path), **replace(found, pictures=found.pictures.with_fid()).details()})
    return rows


def _options(
    tracker: TrackerName, *, track_format: str | None, size: str | None, seeded: bool = True, measures: str = "none"
) -> "Options":
    from app.converting import parse_size
    from pipelines.metrics import Options
    from pipelines.metrics.pictures import MEASURES
    from pipelines.scene.fields import unknown

    names, choices = measures.lower().replace(",", " ").split(), [*MEASURES, "all", "none"]
    for name in names:
        if name not in choices:
            raise InputError(f"--measures: {unknown('measure', name, choices)}")
    chosen = tuple(name for name in MEASURES if name in names or "all" in names)
    return Options(tracker.value, seeded, chosen, track_format, parse_size(size))
