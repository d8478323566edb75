"""Keeping credentials out of whatever a server says back, and out of the log."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, unquote

_SHORTEST = 8  # Shorter keys are stand-ins such as "none", which also occur in plain text.
_MARK = "[key]"
_LOGGERS = ("httpx", "httpx2")  # They log each request's address.


@dataclass(frozen=True, repr=False)
class Secrets:
    texts: tuple[str, ...]
    """Longest first."""

    @classmethod
    def of(cls, key: str, url: str) -> Self:
        """The key, the headers that OpenAI's SDK adds from the environment, and what in the address is no word."""
        headers = [line.partition(":")[2] for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        accounts = [os.environ.get(f"OPENAI_{name}", "") for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY")]
        path, _, query = url.partition("://")[2].partition("/")[2].partition("?")
        steps = [step for step in path.split("/") if not re.fullmatch(r"[a-z-]{,16}", step)]
        values = [pair.split("=", 1)[-1] for pair in query.split("&")]
        plain = [key, *accounts, *(word for header in headers for word in header.split()[-1:]), *steps, *values]
        forms = {form for text in plain for form in (text, unquote(text), quote(text, safe="", errors="replace"))}
        return cls(tuple(sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)))

    def hidden(self, text: str) -> str:
        for secret in self.texts:
            text = text.replace(secret, _MARK)
        return text

    def hidden_even_in_part(self, text: str) -> str:
        """For an error, in which a server may quote a key's ends, or escape some of its characters."""
        runs = {secret[n : n + _SHORTEST] for secret in self.texts for n in range(len(secret) - _SHORTEST + 1)}
        return re.sub(
            r"[^\s\"'(),]+", lambda word: _MARK if any(run in word[0] for run in runs) else word[0], self.hidden(text)
        )

    def hidden_in(self, data: Any) -> Any:
        """JSON data."""
        if isinstance(data, dict):
            return {self.hidden(key): self.hidden_in(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.hidden_in(item) for item in data]
        return self.hidden(data) if isinstance(data, str) else data

    @contextmanager
    def kept_from_logs(self) -> Iterator[None]:
        def hide(record: logging.LogRecord) -> bool:
            record.msg, record.args = self.hidden(record.getMessage()), ()
            return True

        for name in _LOGGERS:
            logging.getLogger(name).addFilter(hide)
        try:
            yield
        finally:
            for name in _LOGGERS:
                logging.getLogger(name).removeFilter(hide)
