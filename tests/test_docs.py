"""The manual's code blocks, the examples and the docstrings run, and the manual's links hold."""

import doctest
import re
import runpy
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest
import typer

import sevenfold
from sevenfold.auto.families import MAKERS
from sevenfold.cli.app import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
MODULES = [
    "sevenfold." + ".".join(path.relative_to(ROOT / "src/sevenfold").with_suffix("").parts)
    for path in sorted((ROOT / "src/sevenfold").rglob("*.py"))
    if ">>> " in path.read_text()
]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each call of sevenfold in the page's shell blocks."""
    blocks = re.findall(
        r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    )
    lines = re.findall(r"^(?:\$ )?sevenfold (.*)", "".join(blocks), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [*filter(python_blocks, PAGES)], ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, empty_folder):
    names = {}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)
    assert names.keys() > {"__builtins__"}


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_parse_and_those_on_the_example_run(page, empty_folder):
    for name, *arguments in commands(page):
        typer.main.get_command(app).commands[name].make_context(name, list(arguments))
        if "examples/penguins.csv" in arguments:
            assert run([name, *arguments]) == 0


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_draws_pictures_of_the_manual(example, empty_folder):
    runpy.run_path(str(example), run_name="__main__")
    drawn = {picture.name for picture in empty_folder.glob("*.png")}
    assert drawn
    assert drawn <= {picture.name for picture in (ROOT / "docs/images").iterdir()}


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples(module, empty_folder):
    failed, attempted = doctest.testmod(import_module(module.removesuffix(".__init__")))
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in sevenfold.__all__ if name not in manual] == []


def test_every_method_and_family_is_on_the_page_of_methods():
    page = (ROOT / "docs/methods.md").read_text()
    names = {*sevenfold.__all__, *sevenfold.deep.__all__} - {"deep", "Estimate"}
    names -= {"load", "read_table", "save"}
    assert [name for name in names if not re.search(rf"[`.]{name}`", page)] == []
    assert set(re.findall(r"--family ([a-z_]+)", page)) == MAKERS.keys()
