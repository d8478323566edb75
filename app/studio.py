"""The studio page: its layout, its wiring and its server."""

import html
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from app import actions
from app.draft import Draft
from app.preview import draw_source, draw_stage, shown
from pipelines import job, worker
from pipelines.errors import InputError, JostleError
from pipelines.events import Event, Progress
from pipelines.examples import EXAMPLES
from pipelines.scene import PRESETS, Scene, load_scene

Updates = dict[Any, Any]

_EDITS = "edits"  # One queue, so that each edit, and a render, starts from the edit before it.
_DAY_SECONDS = 24 * 60 * 60


def _as_html(error: JostleError) -> str:
    """Gradio shows messages as HTML. It also keeps each upload in a folder whose name means nothing to the user."""
    upload_folder = re.escape(get_upload_folder()) + r"[\\/]\w+[\\/]"
    return html.escape(re.sub(upload_folder, "", str(error)))


@contextmanager
def _failures_as_messages() -> Iterator[None]:
    try:
        yield
    except JostleError as error:
        raise gr.Error(_as_html(error), print_exception=False) from error


class Page:
    """The controls. They hold nothing of a visitor's: that is in `draft`, of which Gradio keeps one per tab."""

    def __init__(self, examples_folder: Path, scenes: Sequence[tuple[str, Scene]]) -> None:
        self._examples_folder, self._scenes = examples_folder, scenes
        with gr.Blocks(title="Jostle", analytics_enabled=False, delete_cache=(3600, _DAY_SECONDS)) as self.blocks:
            self.draft = gr.State(Draft())
            gr.Markdown("# Jostle\nMake the things in a photo move.", elem_id="title")
            with gr.Row():
                with gr.Column(scale=1, min_width=330):
                    self._lay_out_controls()
                with gr.Column(scale=3, min_width=480):
                    self._lay_out_pictures()
            self._wire()
        self.blocks.queue(api_open=False, max_size=32)

    def _lay_out_controls(self) -> None:
        with gr.Row(elem_id="examples"):
            gr.Markdown("Examples", elem_id="examples-label")
            self.examples = {name: gr.Button(name.capitalize(), size="sm", min_width=60) for name in EXAMPLES}
        with gr.Row(visible=bool(self._scenes)):
            self.scenes = [(gr.Button(name, size="sm", min_width=150), scene) for name, scene in self._scenes]
        with gr.Row(elem_id="uploads"):
            self.background = gr.File(label="Background", min_width=130, elem_id="background")
            self.foreground = gr.File(label="Object to drop in", min_width=130, elem_id="foreground")
        with gr.Group(visible=False) as self.object_panel:
            self.chosen = gr.Radio(label="Object", elem_id="objects", interactive=True)
            self.material = gr.Radio(list(PRESETS), label="Material", interactive=True)
            self.width = gr.Slider(1, 100, step=1, label="Width, % of the picture", buttons=[], interactive=True)
            self.source = _clickable("Click the thing to cut out", elem_id="source")
            self.remove = gr.Button("Remove this object", size="sm")
        self.pitch = gr.Slider(
            0, 90, value=0, step=5, label="The camera looks down", info="0° is level, 90° is overhead.", buttons=[]
        )

    def _lay_out_pictures(self) -> None:
        with gr.Row(equal_height=True):
            self.tool = gr.Radio(
                [
                    ("Select an object", actions.SELECT),
                    ("Place the dropped object", actions.PLACE),
                    ("Send the object there", actions.SEND),
                ],
                value=actions.SELECT,
                label="What a click on the picture does",
                container=False,
                scale=4,
                elem_id="tools",
            )
            self.render = gr.Button("Render", variant="primary", scale=1, min_width=120)
        with gr.Tabs() as self.tabs:
            with gr.Tab("Scene", id="scene"):
                self.hint = gr.Markdown("Pick an example, or drop a photo of your own on “Background”.", elem_id="hint")
                self.stage = _clickable(None, elem_id="stage")
            with gr.Tab("Video", id="video"):
                self.video = gr.Video(
                    show_label=False, interactive=False, autoplay=True, loop=True, buttons=["download"], elem_id="video"
                )
            with gr.Tab("Still", id="still"):
                self.still = gr.Image(show_label=False, interactive=False, buttons=["download"], elem_id="still")

    def _wire(self) -> None:
        for name, button in self.examples.items():
            self._on(button.click, partial(self._open_example, name))
        for button, scene in self.scenes:
            self._on(button.click, partial(self._open_scene, scene))
        for zone, action in ((self.background, actions.set_background), (self.foreground, actions.drop_object)):
            self._on(zone.upload, partial(self._change, action), zone).then(
                lambda: None, None, zone, api_visibility="private", show_progress="hidden"
            )  # Emptied, so that it takes the next file.
        self._on(self.stage.select, self._click_stage, self.tool)
        self._on(self.source.select, self._click_source)
        self._on(self.chosen.input, partial(self._change, Draft.choose), self.chosen)
        self._on(self.material.input, partial(self._change, actions.set_material), self.material)
        self._on(self.width.input, partial(self._change, actions.set_width), self.width)
        self._on(self.pitch.input, partial(self._change, actions.set_pitch), self.pitch)
        self._on(self.remove.click, partial(self._change, Draft.remove))
        self.render.click(
            self._open_video_tab, self.draft, self.tabs, api_visibility="private", concurrency_id=_EDITS
        ).success(_render, self.draft, [self.video, self.still], api_visibility="private", show_progress_on=self.video)

    def _on(self, listen: Callable[..., Any], handler: Callable[..., Updates], *controls: object) -> Any:
        outputs = [self.draft, self.tabs, self.hint, self.stage, self.tool, self.pitch, self.object_panel]
        return listen(
            handler,
            [self.draft, *controls],
            [*outputs, self.chosen, self.material, self.width, self.source],
            api_visibility="private",
            show_progress="minimal",
            show_progress_on=self.stage,
            trigger_mode="always_last",
            concurrency_id=_EDITS,
        )

    def _open_example(self, name: str, draft: Draft) -> Updates:
        return self._change(actions.open_example, draft, name, self._examples_folder)

    def _open_scene(self, scene: Scene, draft: Draft) -> Updates:
        return self._change(lambda _: Draft.of(scene), draft)

    def _click_stage(self, draft: Draft, tool: str, click: gr.SelectData) -> Updates:
        return self._change(actions.click_stage, draft, tool, click.index)

    def _click_source(self, draft: Draft, click: gr.SelectData) -> Updates:
        return self._change(actions.click_source, draft, click.index)

    def _change(self, action: Callable[..., Draft], before: Draft, *values: object) -> Updates:
        """Apply an action and show its outcome. If either fails, the visitor's draft stays as it was."""
        try:
            draft = action(before, *values)
            stage, source = draw_stage(draft), draw_source(draft.chosen)
        except JostleError as error:
            gr.Warning(_as_html(error))  # An error would cover the picture until it is dismissed.
            return {self.draft: before}
        item = draft.chosen
        updates: Updates = {
            self.draft: draft,
            self.tabs: gr.Tabs(selected="scene"),
            self.hint: gr.update(visible=stage is None),
            self.stage: gr.update(value=stage, visible=stage is not None),
            self.object_panel: gr.update(visible=item is not None),
            self.source: gr.update(value=source, visible=source is not None),
        }
        if action is not actions.set_pitch:  # A slider must not be set while it is being dragged.
            updates[self.pitch] = draft.pitch_degrees
        if draft.waiting:
            gr.Info("Now drop a background for it.")
        if draft.background != before.background:
            updates[self.tool] = actions.SELECT
        if item and draft.background:
            updates[self.chosen] = gr.update(choices=[each.name for each in draft.objects], value=item.name)
            updates[self.material] = min(item.materials, key=lambda material: material.kind == "fixed").preset
            if action is not actions.set_width:
                percent = round(100 * (item.width or 0) / shown(draft.background).full_size[0])
                updates[self.width] = gr.update(value=max(percent, 1), visible=item.inserted)
            if item.inserted and action in {actions.drop_object, actions.set_background}:
                updates[self.tool] = actions.PLACE
        return updates

    @staticmethod
    def _open_video_tab(draft: Draft) -> gr.Tabs:
        with _failures_as_messages():
            draft.scene()
        return gr.Tabs(selected="video")


def _clickable(label: str | None, *, elem_id: str) -> gr.Image:
    return gr.Image(
        label=label,
        show_label=bool(label),
        format="jpeg",
        interactive=False,
        buttons=[],
        visible=False,
        elem_id=elem_id,
    )


def _render(draft: Draft, progress: gr.Progress = gr.Progress()) -> Iterator[tuple[Path, Path]]:  # noqa: B008
    def show(event: Event) -> None:
        if isinstance(event, Progress):
            progress(event.done / max(event.total, 1), desc=event.stage)

    with _failures_as_messages(), tempfile.TemporaryDirectory() as folder:
        result = job.render(draft.scene(), folder, on_event=show)
        yield result.video, result.still  # Gradio takes its copies before the folder goes.


def serve(scene_files: Sequence[Path], *, port: int | None, open_browser: bool) -> None:
    """Serve the studio to this computer alone, until interrupted."""
    scenes = [(file.stem, load_scene(file)) for file in scene_files]
    worker.start()
    with tempfile.TemporaryDirectory(prefix="jostle-") as examples_folder:
        page = Page(Path(examples_folder), scenes)
        try:
            _, address, _ = page.blocks.launch(
                server_name="127.0.0.1",
                server_port=port,
                inbrowser=open_browser,
                share=False,
                prevent_thread_lock=True,
                quiet=True,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                mcp_server=False,
                max_file_size="200mb",
                theme=gr.themes.Default(radius_size="lg", font=["system-ui", "sans-serif"]),
                css_paths=Path(__file__).with_name("studio.css"),
            )
        except OSError as error:
            raise InputError(f"port {port or 7860} is taken or not allowed; choose another with --port") from error
        print(f"Jostle is at {address} (Ctrl-C stops it)", flush=True)
        page.blocks.block_thread()
