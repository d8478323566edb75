"""Every request passes here. Of the routes that Gradio opens by itself, only those that the studio needs are reached.

The others fetch addresses, edit code or run functions outside the queue, and a new Gradio may add more.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.context import LocalContext
from gradio.data_classes import FileData, ListFiles, PredictBody
from gradio_client.utils import is_file_obj, traverse  # type: ignore[import-untyped]
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import components
from app.studio.endpoints_calls import cancel_call
from app.studio.gradio_cache import MOST_BYTES, GradioCache

STUDIO = "studio"

_LARGEST_CALL = 1_000_000  # bytes of JSON
_READ = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|robots\.txt|(assets|static|svelte)/.+"
    r"|gradio_api/(info|app_id|startup-events|queue/data|upload_progress|heartbeat/[^/]+))"
)
_FILE = "/gradio_api/file="
_OWN_HOST = re.compile(r"(http://)?(127\.0\.0\.1|localhost)(:\d+)?")
_WIDGETS = Path(components.__file__).resolve().parent


class Door:
    def __init__(self, app: ASGIApp, *, page: gr.Blocks, cache: GradioCache, public: bool) -> None:
        self._app, self._page, self._cache, self._public = app, page, cache, public
        self._arriving = 0
        self._scripts = {str(file) for file in _WIDGETS.rglob("*") if file.suffix in {".js", ".css"}}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            try:
                await self._admit(Request(scope, receive), send)
            except HTTPException as refusal:
                await JSONResponse({"detail": refusal.detail}, refusal.status_code)(scope, receive, send)
            except ClientDisconnect:
                pass

    async def _admit(self, request: Request, send: Send) -> None:
        scope, headers = request.scope, request.headers
        # A website can point its own name at 127.0.0.1, or post a form there, and would then be a visitor.
        hosts = headers.get("host", ""), headers.get("origin", "localhost")
        if not (self._public or all(map(_OWN_HOST.fullmatch, hosts))):
            raise HTTPException(400, "This studio serves only its own computer. JOSTLE_PUBLIC=1 serves others.")
        # A proxy may have taken the root path off, or left it on.
        route = "/" + scope["path"].removeprefix(scope.get("root_path", "") + "/").removeprefix("/")
        scope = {**scope, "path": route, "root_path": ""}
        reading, posted = request.method in {"GET", "HEAD"}, route if request.method == "POST" else None
        if route.startswith(f"/{STUDIO}/"):
            LocalContext.request.set(gr.Request(request))  # As in a listener. ZeroGPU finds the visitor's quota by it.
            await self._app(scope, request.receive, send)
        elif reading and (_READ.fullmatch(route) or (route.startswith(_FILE) and self._serves(route[len(_FILE) :]))):
            await self._app(scope, request.receive, send)
        elif posted == "/gradio_api/upload":
            await self._upload(scope, request.receive, send)
        elif posted == "/gradio_api/queue/join":
            await self._join(scope, await _small_body(request), send)
        elif posted == "/gradio_api/cancel":
            call = _parsed(await _small_body(request))
            cancel_call(self._page, call.session_hash, call.event_id)
            await Response()(scope, request.receive, send)
        else:
            raise HTTPException(404)

    def _serves(self, name: str) -> bool:
        return os.path.normpath(name) in self._scripts or self._cache.holds(name)

    async def _upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Gradio limits each file, but not how many are on their way."""
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += (size := len(message.get("body", b"")))
            self._arriving += size
            if self._arriving > MOST_BYTES:
                raise HTTPException(413, "Too much is being uploaded at once. Send fewer files, or try again later.")
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._arriving -= received
            await run_in_threadpool(self._cache.sweep)

    async def _join(self, scope: Scope, body: bytes, send: Send) -> None:
        """Gradio would download any value, of any component, that looks like a file with an address for its path."""
        call = _parsed(body)
        listener = self._page.fns.get(-1 if call.fn_index is None else call.fn_index)
        if listener is None or call.batched or len(call.data) != len(listener.inputs):
            raise HTTPException(400, "There is no such endpoint, or it takes other arguments.")
        faults = [
            {"__type__": "validate", "is_valid": False, "parameter_name": block.label, "message": fault}
            for block, value in zip(listener.inputs, call.data, strict=True)
            if isinstance(block, gr.components.Component) and (fault := self._fault(block, value))
        ]

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        await (JSONResponse({"detail": faults}, 422) if faults else self._app)(scope, replay, send)

    def _fault(self, block: gr.components.Component, value: Any) -> str | None:
        files: list[dict[str, Any]] = []
        traverse(value, files.append, is_file_obj)
        if value is None or block.data_model not in {FileData, ListFiles}:
            return "takes no file" if files else None
        several = block.data_model is ListFiles
        if files != (value if several else [value]):
            return f"should be {'a list of files, each' if several else 'one file,'} given as handle_file(NAME)"
        if not all(self._cache.holds(file["path"]) for file in files):
            return "is not an uploaded file, or no longer; addresses are not fetched, so upload the file itself"
        return None


async def _small_body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_CALL:
            raise HTTPException(413)
    return body


def _parsed(body: bytes) -> PredictBody:
    try:
        call = json.loads(body)
        traverse(call, str, lambda _: False)  # It is not nested too deeply to be searched.
        return PredictBody.model_validate({"data": [], **call})
    except (ValueError, TypeError, RecursionError, ValidationError) as error:
        raise HTTPException(400, "That is not a call.") from error
