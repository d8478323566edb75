"""One request to the user's chosen server, with every fault put into words and the key kept out of them."""

import json
import math
import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from pipelines.errors import JostleError
from pipelines.planner.hosted.hiding import Secrets

OPENAI = "https://api.openai.com/v1"
SECONDS = 120.0

_PLAIN_HEADERS = ("host", "accept", "connection", "content-", "user-agent", "x-stainless-raw-response")
_ADDRESS = "give the API's address, such as http://127.0.0.1:8080/v1"
_KEY_REMEDY = "set OPENAI_API_KEY to this server's key and, unless it is OpenAI, OPENAI_BASE_URL to its address"


class Server:
    """The environment's key is meant for the environment's server, `OPENAI_BASE_URL` or else OpenAI, and no other."""

    def __init__(self, model: str, base_url: str | None) -> None:
        own = _tidied(os.environ.get("OPENAI_BASE_URL")) or OPENAI
        self.model = model.strip()
        self._url = _tidied(base_url) or own
        self._trusted = self._url == own
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._secrets = Secrets.of(self._key, self._url)

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Makes any failure in the block a plain `JostleError` of one line: a bad reply is not the user's input."""
        try:
            yield
        except JostleError as error:
            cause = "; ".join(str(error).splitlines()[:2])
            # Without its cause, since the SDK's exceptions hold the request, and with it the key.
            raise JostleError(self._secrets.hidden(cause)) from None

    def ask(self, messages: list[Any], schema: dict[str, Any]) -> Any:
        """The JSON data of the model's reply. Servers may ignore the schema, so the caller must check it."""
        body = self._post(messages, schema)
        try:
            choice = json.loads(body)["choices"][0]
            ending, refusal = choice.get("finish_reason"), choice["message"].get("refusal")
            text = choice["message"].get("content") or ""
            # Where the schema is ignored, the data may come after the model's thoughts, or in a code block.
            answer = text if text.lstrip().startswith("{") else text.rpartition("</think>")[2]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise JostleError(f"the server's answer is no chat completion ({self._quoted(body)}); {_ADDRESS}") from None
        if refusal:
            raise JostleError(f"it refused ({self._quoted(refusal)}); try other words or pictures")
        if ending == "content_filter":
            raise JostleError("the server's content filter refused the request; try other words or pictures")
        if ending == "length":
            raise JostleError(
                "its reply was cut short; raise the server's context or output limit, or change the model"
            )
        try:
            return self._secrets.hidden_in(json.JSONDecoder().raw_decode(answer, answer.index("{"))[0])
        except (ValueError, RecursionError):
            remedy = "use a larger model, or a server that supports structured output"
            raise JostleError(f"its reply is not JSON ({self._quoted(text)}); {remedy}") from None

    def _post(self, messages: list[Any], schema: dict[str, Any]) -> str:
        place, seconds = self._check(), _patience()
        import openai

        # A redirect would take the pictures to a server that the user did not choose.
        hooks = {"request": [] if self._trusted and self._key else [self._strip]}
        with (
            openai.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks) as transport,
            self._secrets.kept_from_logs(),
        ):
            key = self._key if self._trusted and self._key else "none"
            client = openai.OpenAI(api_key=key, base_url=self._url, max_retries=0, http_client=transport)
            try:
                return client.chat.completions.with_raw_response.create(
                    model=self.model,
                    messages=messages,
                    response_format={
                        "type": "json_schema",
                        "json_schema": {"name": schema["title"], "strict": True, "schema": schema},
                    },
                    timeout=seconds,
                ).text
            except openai.APITimeoutError:
                fault = f"{place} did not answer within {seconds:g} s; try again, or raise JOSTLE_HOSTED_TIMEOUT"
            except openai.APIConnectionError:
                fault = f"could not reach {place}; check the address and the connection, and that the server is running"
            except openai.APIStatusError as error:
                fault = f"{place} {self._status(error.status_code, error.body)}"
        raise JostleError(fault)

    def _check(self) -> str:
        """The server's host and port, for messages. The rest of an address can hold secrets."""
        try:
            parts = urlsplit(self._url)
            valid = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
            (parts.hostname or "").encode("idna")
        except ValueError:
            valid = False
        if not valid or not self._url.isprintable() or " " in self._url:
            raise JostleError(f"the base URL is not a web address; {_ADDRESS}")
        if "@" in parts.netloc:
            raise JostleError(f"the base URL has a password in it; take that out, and {_KEY_REMEDY}")
        if not self.model:
            raise JostleError("no model is named; give one that the server has and that can see pictures")
        if self._url == OPENAI and not (self._trusted and self._key):
            raise JostleError("there is no key for OpenAI; set OPENAI_API_KEY, and leave OPENAI_BASE_URL unset")
        if self._trusted and not re.fullmatch(r"[!-~]*", self._key):
            raise JostleError("OPENAI_API_KEY has a space or another character that no key has; copy it again")
        return parts.netloc

    def _strip(self, request: Any) -> None:
        """The SDK adds an organisation, a project and custom headers from the environment, whatever the server."""
        for name in list(request.headers):
            if name == "authorization" or not (self._trusted or name.startswith(_PLAIN_HEADERS)):
                del request.headers[name]

    def _status(self, code: int, body: object) -> str:
        said = self._quoted(body.get("message", body) if isinstance(body, dict) else body or "")
        if code == 401:  # OpenAI's own words for this repeat a part of the key.
            return f"{'did not accept the key' if self._trusted and self._key else 'wants a key'}; {_KEY_REMEDY}"
        if code == 403:
            return "denied access; check that the key may use this model"
        if code == 404:
            return f"has no such model or path ({said}); check the model's name, and that the base URL ends in /v1"
        if code == 429:
            return f"is over its rate limit or quota ({said}); wait and try again, or check the account"
        if code < 400:
            return "redirects elsewhere, and pictures go only where you said; give the final address as the base URL"
        if code < 500:
            return f"rejected the request ({code}, {said}); the model must take pictures and structured output"
        return f"had a fault of its own ({code}, {said}); try again later"

    def _quoted(self, words: object) -> str:
        """A server's words, short, and with nothing that a terminal would obey."""
        return repr(textwrap.shorten(self._secrets.hidden_even_in_part(str(words)), 200, placeholder="…"))


def _tidied(url: str | None) -> str:
    return (url or "").strip().rstrip("/").removesuffix("/chat/completions")


def _patience() -> float:
    try:
        seconds = float(os.environ.get("JOSTLE_HOSTED_TIMEOUT") or SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise JostleError("JOSTLE_HOSTED_TIMEOUT should be a number of seconds, such as 300")
    return seconds
