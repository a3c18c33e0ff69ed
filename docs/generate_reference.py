"""Write docs/reference.md from the commands and the settings: python -m docs.generate_reference"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from topictree.service.cli.main import app
from topictree.service.cli.options import HELD, SECTIONS
from topictree.service.settings import PREFIX, Settings

PAGE = Path(__file__).with_name("reference.md")

_OPENING = f"""\
# Commands and settings

<!-- Generated from the code by `python -m docs.generate_reference`. Do not edit. -->

Results go to standard output; progress and errors go to standard error. `topictree --version`
prints the release, and `topictree --debug COMMAND` shows where a failure arose.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed, with a sentence that names the cause |
| 2 | The command line was not understood |
| {HELD} | The build is held for approval |
| 130 | Interrupted |
"""
# The library reads these itself, since it runs without the service's settings.
_LIBRARY_SETTINGS = {
    "MODEL_PATH": "Folders, separated as in PATH, that are searched first for a version's model.",
    "EMBEDDINGS_URL": "The OpenAI-compatible endpoint for `--model api:NAME`.",
    "EMBEDDINGS_API_KEY": "Its key, which is never stored.",
    "LLM_URL": "The OpenAI-compatible chat endpoint for `--names llm`.",
    "LLM_MODEL": "The model to ask there.",
    "LLM_API_KEY": "Its key, which is never stored.",
}


def reference() -> str:
    commands: dict[str, Any] = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    own = {"corpus", "overwrite", "tree", "as_json"}
    reading = {each.name for each in commands["add"].params} - own
    parts = [
        _OPENING,
        "## Reading options\n",
        "Every command that reads a corpus takes these. [Corpora](corpora.md) explains them.\n",
        _options(each for each in commands["add"].params if each.name in reading),
    ]
    for section in SECTIONS:
        parts.append(f"## {section}\n")
        for name, command in commands.items():
            if command.rich_help_panel == section:
                parts += _command(name, command, reading)
    parts += ["## Settings\n", "Environment variables. None is needed to start.\n"]
    others = [(f"`{PREFIX}{name}`", "", meaning) for name, meaning in _LIBRARY_SETTINGS.items()]
    parts.append(_table(("Variable", "Default", "Meaning"), [*_settings(), *others]))
    return "\n".join(parts)


def _command(name: str, command: Any, reading: set[str]) -> Iterator[str]:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    usage = (
        (each.metavar if each.required else f"[{each.metavar}]") + "..." * (each.nargs < 0)
        for each in arguments
    )
    yield f"### `{' '.join(['topictree', name, *usage])}`\n"
    yield f"{command.help}\n"
    reads = reading <= {each.name for each in command.params}
    yield _options(each for each in command.params if not (reads and each.name in reading))
    if reads:
        yield "It also takes the [reading options](#reading-options).\n"


def _options(parameters: Iterable[Any]) -> str:
    rows = []
    for each in parameters:
        if each.param_type_name == "argument":
            spelling = f"`{each.metavar}`"
        else:
            value = "" if each.is_flag else f" {each.metavar or each.name.upper()}"
            spelling = ", ".join(f"`{flag}{value}`" for flag in (*each.opts, *each.secondary_opts))
        rows.append((spelling, _default(each.default), each.help or ""))
    return _table(("Option", "Default", "Meaning"), rows)


def _settings() -> Iterator[tuple[str, str, str]]:
    for name, field in Settings.model_fields.items():
        yield f"`{PREFIX}{name.upper()}`", _default(field.default), field.description or ""


def _default(value: object) -> str:
    if value is None or value is False or value == ():
        return ""
    return "on" if value is True else f"`{value}`"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headers, ["---"] * len(headers), *rows)
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in escaped)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
