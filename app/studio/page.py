"""The Gradio page that holds the stage, and its launch."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import gradio as gr
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Mount

from app.compare import CompareTab, SentTake
from app.studio.api import make_api
from app.studio.endpoints import add_endpoints
from app.studio.gallery import Gallery
from app.studio.jobs import Runner
from app.studio.takes import Take
from app.studio.workspace import DAY_SECONDS, Workspace, sweep
from components.stage import Stage
from pipelines.errors import InputError
from pipelines.metrics import drawn_tracks


def _sent_take(event: gr.EventData) -> SentTake:
    sent = event._data if isinstance(event._data, dict) else {}
    take = Take.named(Workspace.of(str(sent.get("token"))), sent.get("take"))
    return f"Take {take.card['number']}", take.result.video, drawn_tracks(take.scene)


def _lay_out(runner: Runner) -> gr.Blocks:
    with gr.Blocks(title="Jostle", analytics_enabled=False, delete_cache=(3600, DAY_SECONDS), fill_width=True) as page:
        stage = Stage(api="studio")
        with gr.Column(elem_id="compare"):
            CompareTab().accept(stage.select, _sent_take)
        add_endpoints(runner)
    page.queue(api_open=False, max_size=32)
    return page


def serve(scene_files: Sequence[Path], *, port: int | None, open_browser: bool) -> None:
    """Serve the studio to this computer alone, until interrupted."""
    sweep()
    with closing(Gallery(scene_files)) as gallery, closing(Runner()) as runner:
        page = _lay_out(runner)
        # A website can point its own name at 127.0.0.1, and would then be a visitor.
        api = TrustedHostMiddleware(make_api(gallery, runner), allowed_hosts=["127.0.0.1", "localhost"])
        try:
            _, address, _ = page.launch(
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
                max_file_size="2gb",
                theme=gr.themes.Default(
                    primary_hue="indigo",
                    neutral_hue="zinc",
                    radius_size="lg",
                    font=["Inter", "system-ui", "sans-serif"],
                    font_mono=["ui-monospace", "monospace"],
                ),
                css_paths=Path(__file__).with_name("page.css"),
                app_kwargs={"routes": [Mount("/studio", api)]},
            )
        except OSError as error:
            raise InputError(f"port {port or 7860} is taken or not allowed; choose another with --port") from error
        print(f"Jostle is at {address} (Ctrl-C stops it)", flush=True)
        page.block_thread()
