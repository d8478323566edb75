"""The Gradio page that holds the stage, and its launch."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.routing import Mount

from app.compare import CompareTab, SentTake
from app.studio.api import make_api
from app.studio.door import STUDIO, Door
from app.studio.endpoints import add_endpoints
from app.studio.gallery import Gallery
from app.studio.gradio_cache import MOST_BYTES, GradioCache, kept_seconds
from app.studio.hosting import Hosting
from app.studio.jobs import Runner
from app.studio.takes import Take
from app.studio.workspace import Workspace
from components.stage import Stage
from pipelines.errors import InputError
from pipelines.machine import ZERO_GPU
from pipelines.metrics import drawn_tracks


def _sent_take(event: gr.EventData) -> SentTake:
    sent = event._data if isinstance(event._data, dict) else {}
    take = Take.named(Workspace.of(str(sent.get("token"))), sent.get("take"))
    return f"Take {take.card['number']}", take.result.video, drawn_tracks(take.scene)


def _lay_out(runner: Runner) -> gr.Blocks:
    forgetting = 3600, kept_seconds()  # Gradio then drops its notes of old files, and deletes the rest when it stops.
    with gr.Blocks(title="Jostle", analytics_enabled=False, delete_cache=forgetting, fill_width=True) as page:
        stage = Stage(api=STUDIO)
        with gr.Column(elem_id="compare"):
            CompareTab().accept(stage.select, _sent_take)
        add_endpoints(runner)
    page.queue(api_open=False, max_size=32)
    return page


def _runner_and_page() -> tuple[Runner, gr.Blocks]:
    if not ZERO_GPU:
        return (runner := Runner()), _lay_out(runner)
    from app.studio.zero_gpu import QuotaRunner, load_backbone

    load_backbone()
    runner = QuotaRunner()
    runner.page = _lay_out(runner)
    return runner, runner.page


@contextmanager
def launched(scene_files: Sequence[Path], *, port: int | None, open_browser: bool = False) -> Iterator[gr.Blocks]:
    """The running page. Only a public studio listens where Gradio's variables say; any other, on 127.0.0.1."""
    hosting = Hosting.from_environment()
    public, largest_file = hosting.public, int(min(hosting.limits.upload_mb * 1e6, MOST_BYTES))
    with ExitStack() as stack:
        cache, gallery = stack.enter_context(closing(GradioCache())), stack.enter_context(closing(Gallery(scene_files)))
        runner, page = _runner_and_page()
        stack.callback(runner.close)
        try:
            page.launch(
                server_name=None if public else "127.0.0.1",
                server_port=port,
                inbrowser=open_browser and not public,
                share=False,
                prevent_thread_lock=True,
                quiet=True,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                mcp_server=False,
                pwa=False,
                ssr_mode=False,  # Node's server, and Gradio's file workers, would answer without the door.
                num_workers=0,
                max_threads=64,  # Not Gradio's default, with which waiting calls would hold the stage's threads.
                state_session_capacity=1000,
                max_file_size=largest_file,
                theme=gr.themes.Default(
                    primary_hue="indigo",
                    neutral_hue="zinc",
                    radius_size="lg",
                    font=["Inter", "system-ui", "sans-serif"],
                    font_mono=["ui-monospace", "monospace"],
                ),
                css_paths=Path(__file__).with_name("page.css"),
                head=f"<script>{files('components').joinpath('framed.js').read_text(encoding='utf-8')}</script>",
                app_kwargs={
                    "routes": [Mount(f"/{STUDIO}", make_api(gallery, runner))],
                    "middleware": [Middleware(Door, page=page, cache=cache, public=public)],
                },
            )
        except OSError as error:
            raise InputError(f"port {port or 7860} is taken or not allowed; choose another with --port") from error
        yield page


def serve(scene_files: Sequence[Path], *, port: int | None, open_browser: bool) -> None:
    """Serve the studio until interrupted."""
    with launched(scene_files, port=port, open_browser=open_browser) as page:
        print(f"Jostle is at {page.local_url} (Ctrl-C stops it)", flush=True)
        page.block_thread()
