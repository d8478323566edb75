"""What the routes take from a request."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, Header, HTTPException, Request
from starlette.requests import ClientDisconnect

from app.studio.gates import Gate
from app.studio.guard import most_bytes
from app.studio.hosting import Hosting
from app.studio.jobs import Runner
from app.studio.stopping import in_time
from app.studio.workspace import Workspace, plain_name

_MEASURED_BYTES = 8_000_000  # of an upload, between two looks at the disk


async def _runner(request: Request) -> Runner:
    return request.app.state.runner


async def _visitor(x_visitor: Annotated[str, Header()] = "") -> Workspace:
    return Workspace.of(x_visitor)


async def _owner(request: Request, x_visitor: Annotated[str, Header()] = "") -> Workspace:
    home = request.path_params.get("home")
    return Workspace.of(x_visitor) if home is None else Workspace.at(home)


Visitor = Annotated[Workspace, Depends(_visitor)]
Owner = Annotated[Workspace, Depends(_owner)]
"""The visitor, or for a link, whoever's file it leads to."""
Given = Annotated[Any, Body(embed=True)]
Jobs = Annotated[Runner, Depends(_runner)]


async def _receive(request: Request, visitor: Visitor, name: str) -> AsyncIterator[Path]:
    """The request's body, as a file that lasts as long as the request."""
    name, megabytes = plain_name(name), Hosting.from_environment().limits.upload_mb
    stated = request.headers.get("Content-Length", "")
    if stated.isdecimal() and float(stated) > megabytes * 1e6:
        raise HTTPException(413, f"{name}: larger than this studio's {megabytes:g} MB; use a smaller file")
    most_bytes.set(megabytes * 1e6)
    with visitor.scratch() as scratch:
        with (scratch / name).open("wb") as sink:
            measured = 0
            async for chunk in request.stream():
                sink.write(chunk)
                if not chunk or sink.tell() > measured + _MEASURED_BYTES:  # The last chunk is empty.
                    sink.flush()
                    measured = sink.tell()
                    await asyncio.to_thread(visitor.require_room)
        yield scratch / name


Upload = Annotated[Path, Depends(_receive, scope="function")]


def _through(gate: Gate) -> Any:
    async def take_turn(request: Request, owner: Owner) -> AsyncIterator[None]:
        async with gate.turn(owner):
            if await request.is_disconnected():
                raise ClientDisconnect
            with in_time():
                yield

    return Depends(take_turn, scope="function")


# A route takes one of these after its `Upload`, so that a slow connection holds no turn.
Reading = Annotated[None, _through(Gate(at_once=3, each=2))]
"""For decoding and writing files."""
Modelling = Annotated[None, _through(Gate(at_once=3, each=2))]
"""For whatever runs a model."""
Tracking = Annotated[None, _through(Gate(at_once=1, each=1))]
