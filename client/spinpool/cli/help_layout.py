"""How `--help` is laid out: plain text in sections. Typer's boxes leave too little room for a sentence."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

# Such as `0<=x<=255`. The error for a value out of range gives it.
_RANGE = re.compile(r"  \[\S*x[<>]=\S*\]$|; \S*x[<>]=\S*(?=\]$)")


def _write_description(formatter: Any, text: str | None) -> None:
    """A paragraph with an indented line, such as an example, keeps its line breaks."""
    paragraphs = inspect.cleandoc(text or "").split("\n\n")
    formatter.write_paragraph()
    with formatter.indentation():
        formatter.write_text("\n\n".join("\b\n" * ("\n " in part) + part for part in paragraphs))


def _write_sections(formatter: Any, entries: Iterable[tuple[str, str, str]]) -> None:
    """Each entry is a section's title, a name and what the name means."""
    sections = defaultdict(list)
    for title, name, meaning in entries:
        sections[title].append((name, meaning))
    for title in sorted(sections, key=lambda title: title == "Other options"):
        with formatter.section(title):
            formatter.write_dl(sections[title], col_max=22)


class Command(TyperCommand):
    """Its options are grouped by their `rich_help_panel`."""

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        _write_description(formatter, self.help)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        params: list[Any] = self.get_params(ctx)
        has_sections = any(getattr(param, "rich_help_panel", None) for param in params)
        usual = {"argument": "Arguments", "option": "Other options" if has_sections else "Options"}
        entries = []
        for param in params:
            if record := param.get_help_record(ctx):
                title = getattr(param, "rich_help_panel", None) or usual[param.param_type_name]
                name = param.metavar if title == "Arguments" else record[0]
                entries.append((title, name, _RANGE.sub("", record[1])))
        _write_sections(formatter, entries)


class Group(TyperGroup):
    """Its commands are grouped by their `rich_help_panel`, each with the first line of its help in full."""

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        _write_description(formatter, self.help)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: dict[str, Any] = dict(self.commands)
        _write_sections(
            formatter,
            (
                (command.rich_help_panel or "Commands", name, command.help.partition("\n")[0])
                for name, command in commands.items()
            ),
        )
