"""The Gradio component that starts the stage's scripts."""

from pathlib import Path

import gradio as gr

SCRIPTS = Path(__file__).parent


class Stage(gr.HTML):
    """The editor. It expects the studio's server at the address `api`, with `SCRIPTS` under `api`/scripts.

    It fires `select` when a take is sent to the Compare tab.
    """

    def __init__(self, api: str) -> None:
        start = """
            const api = new URL(`${props.api}/`, document.baseURI);
            import(new URL("scripts/main.js", api)).then(({ start }) => start(api, trigger));
        """
        super().__init__(html_template="", js_on_load=start, api=api)
