"""`python -m app` is the `jostle` command."""

from app.cli import cli

cli(prog_name="jostle")
