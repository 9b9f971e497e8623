"""Writes commands.md and settings.md from the code: python -m docs.reference"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer

from faqcluster.cli import app
from faqcluster.settings import Settings

_GENERATED = "<!-- Written by docs/reference.py. Change the code, then run: python -m docs.reference -->"

_COMMANDS = """# Commands

`faqcluster [--db PATH_OR_URL] COMMAND`. Commands that add data create the database; the others say that it is missing.
With `--json`, standard output holds JSON alone, and progress and notes go to standard error. A failure exits non-zero
with its cause and its fix.
"""

_SETTINGS = """# Settings

Each setting comes from the first of these that has it:

1. `--db`, or an argument of `FaqBot(db, max_wrong=0.02)`.
2. The environment, as `FAQCLUSTER_MAX_WRONG`.
3. `faqcluster.toml` in the working folder, or the file that `FAQCLUSTER_CONFIG` names. A path in it is relative to it.

A misspelt setting is an error.

| Setting | Default | Meaning |
|---|---|---|"""


def _commands(command: Any, words: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for name, member in command.commands.items():
            yield from _commands(member, f"{words} {name}".strip())
        return
    usage, rows, hints = [words], [], get_type_hints(command.callback)
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            name = (parameter.metavar or parameter.name).upper().strip("[]")
            usage.append(name if parameter.required else f"[{name}]")
        else:
            value = parameter.metavar or "\\|".join(_choices(hints[parameter.name])) or parameter.name.upper()
            name = " / ".join(parameter.opts + parameter.secondary_opts)
            name += "" if parameter.is_flag or parameter.count else f" {value.rstrip('_')}"
        default = f" Default: `{parameter.default}`." if parameter.default else ""
        if name != "--json" and (parameter.help or name.startswith("-")):
            rows.append(f"| `{name}` | {(parameter.help or '') + default} |")
    usage += ["[--json]"] * any("--json" in parameter.opts for parameter in command.params)
    yield f"## `{' '.join(usage)}`\n\n{command.help}\n"
    if rows:
        yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows, ""])


def _choices(hint: Any) -> list[str]:
    return [hint] if isinstance(hint, str) else [choice for part in get_args(hint) for choice in _choices(part)]


def _settings() -> Iterator[str]:
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, []) else f"`{str(field.default).lower()}`"
        yield f"| `{name}` | {default} | {field.description} |"


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name("commands.md"): "\n".join(
            [_GENERATED, _COMMANDS, *_commands(typer.main.get_command(app), "")]
        ),
        Path(__file__).with_name("settings.md"): "\n".join([_GENERATED, _SETTINGS, *_settings(), ""]),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
