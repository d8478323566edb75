"""What the routes take from a request."""

from typing import Annotated, Any

from fastapi import Body, Depends, Request

from app.studio.jobs import Runner
from app.studio.workspace import Workspace


def _runner(request: Request) -> Runner:
    return request.app.state.runner


Visitor = Annotated[Workspace, Depends(Workspace.of)]
Given = Annotated[Any, Body(embed=True)]
Jobs = Annotated[Runner, Depends(_runner)]
