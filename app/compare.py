"""The Compare tab: its controls and their wiring."""

import html
import inspect
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder
from pydantic import BaseModel, Field

from app import compare_show
from app.compare_state import FILE, MOST_VIDEOS, Comparison
from app.converting import parse_size
from components.players import Players
from pipelines.errors import InputError
from pipelines.metrics import Options
from pipelines.metrics.judging import video_at
from pipelines.metrics.side_by_side import Strip
from pipelines.metrics.tables import rows_as_csv, rows_as_json
from pipelines.scene import Tracks
from pipelines.scene.fields import Share
from pipelines.scene.parsing import checked
from pipelines.scene.track_files import FORMATS, read_tracks

Updates = dict[Any, Any]
SentTake = tuple[str, Path, Tracks | None]
"""A name, a video, and the paths that were drawn for it, as `drawn_tracks` gives them."""

_QUEUE = "compare"  # One, so that each change starts from the change before it.
_DIRECTIONS = {"along the motion": None, "level": False, "upright": True}


class _Click(BaseModel):
    panel: int = Field(ge=0)
    x: Share | None = None
    y: Share | None = None


class CompareTab:
    """Make it inside an open `gr.Blocks`. It holds nothing of a visitor's: that is in a `gr.State`."""

    def __init__(self) -> None:
        self._state = gr.State(Comparison())
        with gr.Row(equal_height=True, elem_id="compare-tools"):
            small: dict[str, Any] = {"size": "md", "scale": 0, "min_width": 130}
            self._add = gr.UploadButton("Add videos", variant="primary", file_count="multiple", **small)
            self._load = gr.UploadButton("Load tracks", file_count="multiple", **small)
            self._against = gr.Dropdown(label="Score against", container=False, filterable=False, interactive=False)
            self._csv = gr.DownloadButton("Export CSV", interactive=False, **small)
            self._json = gr.DownloadButton("Export JSON", interactive=False, **small)
        self._players = Players(elem_id="compare-players")
        with gr.Row():
            self._errors = gr.Plot(show_label=False, visible=False, scale=3, elem_id="compare-errors")
            self._costs = gr.Plot(show_label=False, visible=False, scale=2, elem_id="compare-costs")
        self._slices = gr.Plot(show_label=False, visible=False, elem_id="compare-slices")
        with gr.Accordion("Options", open=False), gr.Row():
            self._direction = gr.Dropdown(list(_DIRECTIONS), label="The slice runs", filterable=False)
            self._tracker = gr.Dropdown([("fast", "fast"), ("SAM 2: slow, careful", "sam2")], label="Tracker")
            self._seeded = gr.Checkbox(True, label="Follow only the reference tracks' objects")
            self._format = gr.Dropdown([("told from the file", ""), *FORMATS], label="Track format (--from)")
            self._size = gr.Textbox(label="Tracks' picture (--size)", placeholder="832x480", max_lines=1)
        self._wire()

    def accept(self, listen: Callable[..., Any], fetch: Callable[..., SentTake], inputs: Sequence[Any] = ()) -> Any:
        """Add the take that `fetch` returns whenever an event fires, as in `tab.accept(button.click, fetch, [box])`.

        `fetch` is called as Gradio would call it, so it may also ask for `gr.EventData` or `gr.Request`, and it may
        raise `JostleError`. The video is copied. Returns the event, for `.then`.
        """

        @wraps(fetch)
        def add(before: Comparison, *values: object) -> Comparison:
            name, video, paths = fetch(*values)
            return self._with_video(before, name, self._kept(video), paths)

        state = inspect.Parameter("before", inspect.Parameter.POSITIONAL_ONLY)
        add.__signature__ = inspect.Signature([state, *inspect.signature(fetch).parameters.values()])  # type: ignore[attr-defined]
        return self._on(listen, add, *inputs)

    def _wire(self) -> None:
        self._on(self._add.upload, self._upload_videos, self._add)
        self._on(self._load.upload, self._upload_tracks, self._load, self._format, self._size)
        self._on(self._against.input, lambda before, key: replace(before, preferred=key), self._against)
        self._on(self._direction.change, lambda before, key: replace(before, upright=_DIRECTIONS[key]), self._direction)
        for control in (self._tracker, self._seeded):
            self._on(control.change, self._set_options, self._tracker, self._seeded)
        self._on(self._players.select, self._pick)
        self._on(self._players.delete, self._remove)

    def _on(self, listen: Callable[..., Any], change: Callable[..., Comparison], *inputs: object) -> Any:
        @wraps(change)  # Gradio reads the signature, to see whether it should pass the event or the request.
        def handle(before: Comparison, *values: object) -> Updates:
            from app.studio.stopping import in_time  # Here and below, since the studio's page imports this module.

            try:
                with in_time():
                    return self._shown(change(before.without_lost(), *values))
            except Exception as error:  # noqa: BLE001  # `_warn` logs what nobody foresaw.
                _warn(error)
                return {self._state: before}

        charts = [self._errors, self._costs, self._slices]
        return listen(
            handle,
            [self._state, *inputs],
            [self._state, self._players, self._against, self._csv, self._json, *charts],
            api_visibility="private",
            show_progress="minimal",
            show_progress_on=self._players,
            trigger_mode="multiple",
            concurrency_id=_QUEUE,
        )

    def _upload_videos(self, comparison: Comparison, files: list[str]) -> Comparison:
        if len(files) > MOST_VIDEOS:
            raise InputError(f"{len(files)} videos are too many; choose up to {MOST_VIDEOS}, or use jostle score")
        for file in map(Path, files):
            try:
                comparison = self._with_video(comparison, file.stem, self._named_as_video(file))
            except InputError as error:
                _warn(error)
        return comparison

    def _named_as_video(self, file: Path) -> Path:
        """Scoring goes by a file's name, and would read any other as tracks or as a scene, which can name files."""
        if video_at(file):
            return file
        with tempfile.TemporaryDirectory() as folder:
            return self._kept(Path(shutil.copyfile(file, Path(folder, f"{file.name[:50]}.mp4"))))

    @staticmethod
    def _with_video(before: Comparison, name: str, file: Path, paths: Tracks | None = None) -> Comparison:
        from app.studio.hosting import Hosting

        after = before.with_video(name, file, paths)
        clip = after.videos[-1].clip
        Hosting.from_environment().check_video(name, clip.count, clip.size)
        for gone in set(before.videos) - set(after.videos):
            gr.Info(html.escape(f"Only {MOST_VIDEOS} videos fit, so {gone.name} has made way."))
        return after

    @staticmethod
    def _upload_tracks(before: Comparison, files: list[str], track_format: str | None, size: str | None) -> Comparison:
        # Some formats are several files, and Gradio puts each upload in a folder of its own.
        with tempfile.TemporaryDirectory(dir=get_upload_folder()) as folder:
            copies = sorted(Path(shutil.copy(file, folder)) for file in files)
            main = Path(folder) if all(file.suffix == ".txt" for file in copies) and len(copies) > 1 else copies[0]
            if main.is_file() and not all(file.name.endswith("visibility.npy") for file in copies[1:]):
                raise InputError(f"{copies[0].name} and {copies[1].name} are separate track files; choose one")
            tracks = read_tracks(main, format=track_format or None, size=parse_size(size or None))
        if not any(any(track.points) for track in tracks.tracks):
            raise InputError(f"{copies[0].name}: there are no points in it; choose tracks with points")
        return replace(before, track_file=(copies[0].name, tracks), preferred=FILE)

    @staticmethod
    def _set_options(before: Comparison, tracker: str, seeded: bool) -> Comparison:
        return replace(before, options=Options("sam2" if tracker == "sam2" else "fast", bool(seeded)))

    @staticmethod
    def _pick(before: Comparison, event: gr.EventData) -> Comparison:
        click = checked(_Click, event._data, source="the click")
        point = before.point if click.x is None or click.y is None else (click.x, click.y)
        return replace(before, chosen=click.panel, point=point) if click.panel < len(before.videos) else before

    @staticmethod
    def _remove(before: Comparison, event: gr.EventData) -> Comparison:
        return before.without_video(checked(_Click, event._data, source="the click").panel)

    def _shown(self, comparison: Comparison) -> Updates:
        from app.studio.stopping import check
        from app.studio.warming import import_models

        progress = gr.Progress()

        def report(share: float) -> None:
            check()
            progress(share, desc="Tracking")

        if comparison.options.tracker == "sam2":
            import_models()
        comparison = comparison.scored(report)
        check()  # So that running out of time is not kept as a video's outcome.
        with tempfile.TemporaryDirectory() as folder:
            if comparison.videos and comparison.strip is None:
                strip = Strip.write([video.clip for video in comparison.videos], Path(folder, "videos.mp4"))
                comparison = replace(comparison, strip=replace(strip, path=self._kept(strip.path)))
            updates: Updates = {self._state: comparison}
            rows = comparison.ranking()
            for button, name, write in (
                (self._csv, "scores.csv", rows_as_csv),
                (self._json, "scores.json", rows_as_json),
            ):
                Path(folder, name).write_bytes(write(rows))
                updates[button] = gr.update(value=str(self._kept(Path(folder, name))), interactive=bool(rows))
        choices = [(f"Scored against {title}", key) for key, title in comparison.references.items()]
        updates[self._against] = gr.update(choices=choices, value=comparison.against, interactive=bool(choices))
        updates[self._players] = gr.update(value=comparison.strip and compare_show.show(comparison, comparison.strip))
        figures = compare_show.charts(comparison, comparison.strip) if comparison.strip else (None, None, None)
        for chart, figure in zip((self._errors, self._costs, self._slices), figures, strict=True):
            updates[chart] = gr.update(value=figure, visible=figure is not None)
        return updates

    def _kept(self, file: Path) -> Path:
        """A copy in Gradio's cache, from which it can be served, and which Gradio clears."""
        return Path(str(self._players.move_resource_to_block_cache(file)))


def _warn(error: Exception) -> None:
    """Gradio shows messages as HTML. It also keeps each upload in a folder whose name means nothing to the user."""
    from app.studio.refusals import explained, for_visitor

    message = re.sub(re.escape(get_upload_folder()) + r"[\\/]\w+[\\/]?", "", str(explained(error)))
    gr.Warning(html.escape(for_visitor(message)))
