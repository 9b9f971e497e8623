import re
import shlex
import shutil

import pytest
import typer
from markdown_it import MarkdownIt

from docs import reference
from faqcluster.cli import app
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def test_the_reference_is_up_to_date():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python -m docs.reference"


@pytest.mark.parametrize("name", ["README.md", "docs/python.md"])
def test_the_examples_run(name, cli, tmp_path):
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True)
    examples, names = blocks(ROOT / name, "sh|python"), {}
    assert examples
    for language, code in examples:
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                cli(*shlex.split(line)[1:])


@each_page
def test_commands_and_their_options_exist(page):
    code = [token.content for token in MarkdownIt().parse(page.read_text(encoding="utf-8")) if token.tag == "code"]
    for line in re.findall(r"^faqcluster ((?:--db \S+ )?[a-z].*)", "".join(code), re.M):
        words, command = re.sub(r"^--db \S+ |\s#.*", "", line).split(), typer.main.get_command(app)
        while hasattr(command, "commands"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= options, line


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
