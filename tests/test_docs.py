"""The manual's links lead somewhere, and its commands and scenes are ones that Jostle takes."""

import json
import re
import shlex
from pathlib import Path

import pytest
import typer

from app.cli import cli
from pipelines.scene import Scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "assets/intragen/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


@each_page
def test_commands_have_only_options_that_exist(page):
    commands = typer.main.get_command(cli).commands
    for block in blocks(page, "sh"):
        for line in re.findall(r"^(?:\S+/)?jostle (\w.*)", block.replace("\\\n", ""), re.MULTILINE):
            name, *words = shlex.split(line, comments=True)
            known = {option for each in commands[name].params for option in [*each.opts, *each.secondary_opts]}
            assert {word for word in words if word.startswith("-")} <= known, line


def test_the_scenes_that_are_shown_are_valid():
    scenes = [json.loads(block) for page in PAGES for block in blocks(page, "json") if '"background"' in block]
    assert scenes
    for data in scenes:
        assert len(Scene.model_validate(data).objects) == len(data["objects"])
