"""The studio's charts. They have no background and mid-grey type, so they suit the light and the dark theme."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go
from PIL import Image
from plotly.subplots import make_subplots

from pipelines.arrays import Floats, Pixels
from pipelines.metrics import Score
from pipelines.planner.frame_choice_terms import IN_VIEW

Figure: TypeAlias = go.Figure

_COLOURS = (
    *("#ff6b35", "#1fa8f0", "#2fc46b", "#f050b8", "#e6b800", "#9a70ff"),
    *("#14c4c0", "#f0424f", "#8fbf1f", "#5f7fff", "#c98a4b", "#ff93a8"),
)
_INK, _RULE, _CLEAR = "#85858f", "rgba(133, 133, 143, 0.22)", "rgba(0, 0, 0, 0)"
_DASHES = ("solid", "dash", "dot", "dashdot")
_MOST_NAMED = 8
_MOST_LINES = 48


def pair_colour(reference_index: int) -> str:
    """Of a reference track, and of whatever is matched to it."""
    return _COLOURS[reference_index % len(_COLOURS)]


def error_over_time(scores: Sequence[tuple[str, Score]], chosen: int, seconds: float) -> Figure:
    """Each object of the chosen video in its colour, and in grey each other video's RMS over its objects."""
    name, score = scores[chosen]
    figure = go.Figure()
    for pair in sorted(score.pairs, key=lambda pair: -pair.rms_percent)[:_MOST_LINES]:
        colour = pair_colour(score.reference.ids.index(pair.reference))
        named = len(figure.data) < _MOST_NAMED
        figure.add_trace(_line(pair.reference, pair.error_percent, seconds, {"color": colour}).update(showlegend=named))
    others = [(other, each) for n, (other, each) in enumerate(scores) if n != chosen and each.pairs]
    for (other, each), dash in zip(others, _DASHES[1:], strict=False):
        errors = np.ma.masked_invalid([pair.error_percent for pair in each.pairs])
        rms = np.sqrt((errors**2).mean(axis=0)).filled(np.nan)
        figure.add_trace(_line(other, rms, seconds, {"color": _INK, "dash": dash, "width": 1.5}))
    _style(figure, f"Error over time: {_text(name)}", showlegend=True)
    figure.update_xaxes(title="seconds")
    return figure.update_yaxes(title="% of the diagonal", rangemode="tozero")


def cost_matrix(name: str, score: Score) -> Figure:
    """Every reference track's RMS distance from every tracked one. The matching is ringed in the pairs' colours."""
    wanted, found = score.reference.ids, score.candidate.ids
    few = max(len(wanted), len(found)) <= _MOST_NAMED
    figure = go.Figure(
        go.Heatmap(
            z=score.cost_percent.round(3).tolist(),
            zmin=0,
            zmax=max(5.0, float(score.cost_percent.max())),
            colorscale=[(0, "rgba(115, 103, 245, 0.02)"), (1, "rgba(115, 103, 245, 0.4)")],
            colorbar={"ticksuffix": "%", "thickness": 10, "outlinewidth": 0},
            texttemplate="%{z:.2f}" if few else None,
            textfont={"color": _INK},
            hovertemplate="%{y} to %{x}: %{z:.2f}%<extra></extra>",
            xgap=1,
            ygap=1,
        )
    )
    places = [(wanted.index(pair.reference), found.index(pair.candidate)) for pair in score.pairs]
    rings = [
        {"x0": x - 0.47, "x1": x + 0.47, "y0": y - 0.47, "y1": y + 0.47, "line": {"color": pair_colour(y), "width": 2}}
        for y, x in places
    ]
    _style(figure, f"Matching cost: {_text(name)}", shapes=[{"type": "rect", **ring} for ring in rings])
    figure.update_xaxes(title="tracked", **_ticks(found))
    return figure.update_yaxes(title="reference", autorange="reversed", **_ticks(wanted))


def space_time(slices: Sequence[tuple[str, Pixels]], seconds: float, *, upright: bool) -> Figure:
    """One line of each video, frame after frame. Smooth motion draws smooth curves, and jitter draws teeth."""
    figure = make_subplots(cols=len(slices), shared_yaxes=True, horizontal_spacing=0.015)
    for column, (name, picture) in enumerate(slices, 1):
        stored = io.BytesIO()
        Image.fromarray(picture).save(stored, "PNG")
        source = "data:image/png;base64," + base64.b64encode(stored.getvalue()).decode()
        image = go.Image(source=source, dx=seconds / picture.shape[1], dy=100 / len(picture), hoverinfo="x+y")
        figure.add_trace(image, row=1, col=column)
        figure.update_xaxes(title=f"{_text(name)}, seconds", row=1, col=column)
    _style(figure, "Space-time slice along the dotted line. Click a video to move the line.")
    figure.update_yaxes(scaleanchor=False, showgrid=False).update_xaxes(showgrid=False)
    return figure.update_yaxes(title=f"% of the {'height' if upright else 'width'}", row=1, col=1)


def still_over_time(report: Mapping[str, Any], fps: float) -> Figure:
    """From a result's report: each frame's score as a stack of its terms, the shortlist, and the frame chosen."""
    account, chosen = report["still"], report["still_frame"]
    figure = go.Figure()
    times = (np.arange(len(account["scores"])) / fps).round(4).tolist()
    for n, (name, values) in enumerate((account["terms"] or {"score": account["scores"]}).items()):
        if name == IN_VIEW:  # It is large and mostly constant, and would dwarf the others.
            continue
        line = {"color": pair_colour(n), "width": 1}
        figure.add_scatter(x=times, y=values, name=_text(name), mode="lines", line=line, stackgroup="terms")
    in_view = np.array(account["terms"].get(IN_VIEW, [0]), float)
    base = float(np.nanmax(in_view))
    if np.ptp(in_view):
        lost = {"color": _INK, "width": 1}
        figure.add_scatter(x=times, y=(in_view - base).round(3).tolist(), name="out of view", line=lost, fill="tozeroy")
    shortlist = account["shortlist"]
    figure.add_scatter(
        x=[times[each["frame"]] for each in shortlist],
        y=[round(each["score"] - base, 3) for each in shortlist],
        name="candidates" if shortlist[0]["likeness"] is None else "with likeness",
        mode="markers",
        marker={"color": _INK, "size": [12 if each["frame"] == chosen else 6 for each in shortlist]},
        cliponaxis=False,
    )
    figure.add_vline(times[chosen], line={"color": _INK, "dash": "dot", "width": 1})
    _style(figure, f"Score over time: the still is at {times[chosen]:.2f} s", showlegend=True, hovermode="x")
    figure.update_xaxes(title="seconds")
    return figure.update_yaxes(title="score", rangemode="tozero")


def _line(name: str, values: Floats, seconds: float, line: dict[str, Any]) -> go.Scatter:
    times = np.linspace(0, seconds, len(values), endpoint=False).round(4).tolist()
    return go.Scatter(x=times, y=values.round(4).tolist(), name=_text(name), mode="lines", line=line)


def _ticks(names: Sequence[str]) -> dict[str, Any]:
    places = list(range(0, len(names), 1 + len(names) // 17))
    return {"tickvals": places, "ticktext": [_text(names[n], 14) for n in places], "showgrid": False, "zeroline": False}


def _text(name: str, longest: int = 28) -> str:
    """Plotly reads tags and links in its labels."""
    return html.escape(name if len(name) <= longest else name[: longest - 1] + "…", quote=False)


def _style(figure: Figure, title: str, **layout: Any) -> None:
    figure.update_layout(
        template="none",
        title={"text": title, "x": 0.01, "font": {"size": 13}},
        font={"family": "Inter, system-ui, sans-serif", "size": 11, "color": _INK},
        paper_bgcolor=_CLEAR,
        plot_bgcolor=_CLEAR,
        height=270,
        margin={"l": 50, "r": 12, "t": 34, "b": 42},
        modebar={"bgcolor": _CLEAR, "color": _INK},
        **layout,
    )
    figure.update_xaxes(gridcolor=_RULE, zerolinecolor=_RULE, automargin=True)
    figure.update_yaxes(gridcolor=_RULE, zerolinecolor=_RULE, automargin=True)
