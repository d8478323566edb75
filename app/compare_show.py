"""A scored comparison as the players and the charts take it."""

import numpy as np

from app.compare_state import Comparison, Video
from components import plots
from components.players import Panel, Path2D, Players, Ranking, Show
from pipelines.metrics import Score
from pipelines.metrics.side_by_side import Strip
from pipelines.metrics.tables import COLUMNS, columns_of, shown
from pipelines.metrics.trajectories import Trajectories


def show(comparison: Comparison, strip: Strip) -> Show:
    line, upright = _slice_line(comparison)
    tiles = zip(comparison.videos, strip.tiles, strict=True)
    return Show(
        video=Players.address(strip.path),
        frames=strip.frames,
        fps=strip.fps,
        panels=[_panel(comparison, video, tile, strip.frames) for video, tile in tiles],
        chosen=comparison.chosen,
        line=line,
        upright=upright,
        ranking=_ranking(comparison),
    )


def charts(comparison: Comparison, strip: Strip) -> tuple[plots.Figure | None, plots.Figure | None, plots.Figure]:
    """Error over time, the cost matrix and the slices. The first two need a score with matched pairs."""
    line, upright = _slice_line(comparison)
    names = [video.name for video in comparison.videos]
    pictures = list(zip(names, strip.slices(line, upright=upright), strict=True))
    slices = plots.space_time(pictures, strip.seconds, upright=upright)
    chosen = comparison.videos[comparison.chosen]
    scores = {
        video: score for video, score in comparison.scores.items() if video is chosen or video.key != comparison.against
    }
    if chosen not in scores or not scores[chosen].pairs:
        return None, None, slices
    named = [(video.name, score) for video, score in scores.items()]
    errors = plots.error_over_time(named, list(scores).index(chosen), strip.seconds)
    return errors, plots.cost_matrix(chosen.name, scores[chosen]), slices


def _panel(comparison: Comparison, video: Video, tile: tuple[int, int, int], frames: int) -> Panel:
    score = comparison.outcome(video)
    if not isinstance(score, Score):
        from app.studio.refusals import for_visitor

        return Panel(name=video.name, note=for_visitor(score), tile=tile, wanted=[], tracked=[])
    colours = {name: plots.pair_colour(n) for n, name in enumerate(score.reference.ids)}
    matched = {pair.candidate: colours[pair.reference] for pair in score.pairs}
    note = "the reference" if video.key == comparison.against else f"{score.strict_percent:.2f}% off"
    if video.clip.count != comparison.videos[0].clip.count:
        note += f", retimed from {video.clip.count} frames"
    wanted, tracked = _paths(score.reference, colours, frames), _paths(score.candidate, matched, frames)
    return Panel(name=video.name, note=note, tile=tile, wanted=wanted, tracked=tracked)


def _paths(tracks: Trajectories, colours: dict[str, str], frames: int) -> list[Path2D]:
    shares = tracks.stretched(frames).resized((1, 1)).as_tracks()
    return [Path2D(id=track.id, colour=colours.get(track.id), points=list(track.points)) for track in shares.tracks]


def _ranking(comparison: Comparison) -> Ranking:
    rows = comparison.ranking()
    keys = columns_of(rows)
    return Ranking(
        headings=[("#", "By Strict %"), ("Video", ""), *((COLUMNS[key].title, COLUMNS[key].meaning) for key in keys)],
        rows=[[str(row["rank"]), row["candidate"], *(shown(row, key) for key in keys)] for row in rows],
    )


def _slice_line(comparison: Comparison) -> tuple[float, bool]:
    """Unless the visitor says otherwise, it runs along the reference track that goes farthest."""
    point, upright = (0.5, 0.5), False
    if tracks := next((score.reference for score in comparison.scores.values() if score.reference.ids), None):
        spans = np.ptp(tracks.held().points, axis=1)
        farthest = spans.max(axis=1).argmax()
        x, y = np.clip(np.nanmedian(tracks.points[farthest], axis=0) / tracks.size, 0, 1).tolist()
        point, upright = (x, y), bool(spans[farthest].argmax())
    upright = upright if comparison.upright is None else comparison.upright
    return (comparison.point or point)[0 if upright else 1], upright
