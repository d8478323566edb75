"""The Gradio component that starts the players' scripts, and the data that it hands to them."""

from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

import gradio as gr

_FOLDER = Path(__file__).resolve().parent
_START = """
    import(new URL(props.script, document.baseURI)).then(({ start }) => start({ element, props, watch, trigger }));
"""


class Path2D(TypedDict):
    id: str
    colour: str | None
    """None for a track that matches nothing."""
    points: list[tuple[float, float] | None]
    """One for each frame of the show, as shares of the width and the height."""


class Panel(TypedDict):
    name: str
    note: str
    tile: tuple[int, int, int]
    """Its left edge, width and height in the show's video."""
    wanted: list[Path2D]
    tracked: list[Path2D]


class Ranking(TypedDict):
    headings: list[tuple[str, str]]
    """Title and meaning."""
    rows: list[list[str]]


class Show(TypedDict):
    video: str
    frames: int
    fps: float
    panels: list[Panel]
    chosen: int
    line: float
    """Where the slice is taken, as a share of the width if it is `upright`, else of the height."""
    upright: bool
    ranking: Ranking


class Players(gr.HTML):
    """Its value is a `Show`, or None.

    It fires `select` with `{panel, x, y}` when a video is clicked, and `delete` with `{panel}` when one is closed.
    """

    def __init__(self, value: Show | None = None, **options: Any) -> None:
        gr.set_static_paths(_FOLDER)
        own: dict[str, Any] = {
            "html_template": "",
            "js_on_load": _START,
            "script": self.address(_FOLDER / "main.js"),
            "apply_default_css": False,
        }
        super().__init__(value, **options | own)

    @staticmethod
    def address(file: Path) -> str:
        """Of a file that Gradio may serve, relative to the page."""
        return f"gradio_api/file={quote(file.as_posix())}"
