"""The manual's examples run, its recipes and flags are real, and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

import duosynth
from duosynth.cli.main import app
from duosynth.recipe.model import Recipe, load_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = get_command(app).commands


def tokens(page):
    return MarkdownIt().parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info == language]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@pages_with("toml")
def test_recipes_load(page):
    for block in blocks(page, "toml"):
        load_recipe(tomllib.loads(block))


@pages_with("sh")
def test_commands_parse(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["duosynth"]:
            COMMANDS[words[1]].make_context(words[1], words[2:])


@pytest.mark.parametrize("command", ["tune", "compare", "release", "bias-variants"])
def test_a_commands_page_tabulates_only_its_flags(command):
    page = ROOT / "docs" / f"{command.replace('tune', 'tuning')}.md"
    listed = re.findall(r"\| `(--[a-z-]+)[^`]*` \|", page.read_text(encoding="utf-8"))
    assert listed
    assert set(listed) <= {name for flag in COMMANDS[command].params for name in flag.opts}


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    for link in filter(None, (t.attrGet("href") or t.attrGet("src") for t in inline)):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []


def test_the_reference_names_the_whole_public_surface():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    names = [*duosynth.__all__, *COMMANDS, *Recipe.model_fields]
    assert [name for name in names if not re.search(rf"`\[?{name}\b", reference)] == []
