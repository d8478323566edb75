"""Turns for work that a request waits for. A request that waits holds no thread, so polling never has to."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager

from app.studio.refusals import BusyError
from app.studio.workspace import Workspace

_MOST_OF_ONE = 256  # A scene that is opened asks for all its cut-outs at once.
_MOST = 1024


class Gate:
    """Lets through so many `at_once`, and so many of `each` visitor. Whoever has the fewest inside is next."""

    def __init__(self, *, at_once: int, each: int) -> None:
        self._at_once, self._each = at_once, each
        self._turns: dict[Future[None], Workspace] = {}
        self._lock = threading.Lock()

    @asynccontextmanager
    async def turn(self, visitor: Workspace) -> AsyncIterator[None]:
        turn = Future[None]()
        with self._lock:
            if len(self._turns) >= _MOST or list(self._turns.values()).count(visitor) >= _MOST_OF_ONE:
                raise BusyError("the studio has too much to do just now; try again in a moment")
            self._turns[turn] = visitor
            self._admit()
        try:
            await asyncio.shield(asyncio.wrap_future(turn))
            yield
        finally:
            with self._lock:
                del self._turns[turn]
                # The visitor's other requests go to the back, or one visitor's fifty would all go before another's one.
                for other in [other for other, owner in self._turns.items() if owner == visitor]:
                    self._turns[other] = self._turns.pop(other)
                self._admit()

    def _admit(self) -> None:
        inside = Counter(visitor for turn, visitor in self._turns.items() if turn.done())
        waiting = [turn for turn, visitor in self._turns.items() if not turn.done() and inside[visitor] < self._each]
        if waiting and inside.total() < self._at_once:
            min(waiting, key=lambda turn: inside[self._turns[turn]]).set_result(None)
