"""What holds for every request: a bounded body, private answers, and words for whatever goes wrong."""

from contextvars import ContextVar

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.studio.refusals import BusyError, FullError, explained, for_visitor
from pipelines.errors import InputError, JostleError

most_bytes: ContextVar[float] = ContextVar("most_bytes")
"""Of this request's body. An upload raises it before it reads."""

_MOST_JSON_BYTES = 16e6
_HEADERS = {"Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "Cache-Control": "private, no-cache"}
_STATUSES = {InputError: 400, BusyError: 429, FullError: 507, JostleError: 503}


def guard(api: FastAPI) -> None:
    api.add_middleware(_Guard)

    @api.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]  # Without its input, which may be huge, or no valid JSON.
        place = ".".join(str(step)[:40] for step in fault["loc"])
        return _refusal(f"the request is malformed ({place}: {fault['msg']}); reload the page", 422)

    @api.exception_handler(AnyHTTPException)
    def refused(_: Request, error: AnyHTTPException) -> Response:
        return _refusal(error.detail, error.status_code)


def _refusal(error: Exception | str, status: int) -> Response:
    return JSONResponse({"error": for_visitor(error)}, status)


class _Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, answered = 0, False

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > (most := most_bytes.get()):
                raise HTTPException(413, f"that is larger than this studio's {most / 1e6:g} MB; send something smaller")
            return message

        async def privately(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        most_bytes.set(_MOST_JSON_BYTES)
        try:
            await self._app(scope, counting, privately)
        except ClientDisconnect:
            await _refusal("the request was broken off", 400)(scope, receive, privately)
        except Exception as error:
            if answered or scope["type"] != "http":
                raise
            said = explained(error)
            status = next(status for kind, status in _STATUSES.items() if isinstance(said, kind))
            await _refusal(said, status)(scope, receive, privately)
