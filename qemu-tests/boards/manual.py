"""Finds the commands in README.md and docs/."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .process import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]

_BLOCK_OR_SPAN = re.compile(r"^```(\w*)\n(.*?)^```|`([^`\n]+)`", re.MULTILINE | re.DOTALL)
# Other code in a sentence is a name, or a mention of another tool.
_INLINE_COMMAND = re.compile(r"(xanalyze|pytest) |xagent \w+ |make( |$)")


@dataclass(frozen=True)
class Command:
    text: str
    comment: str = ""


def _commands_in_block(language: str, block: str) -> Iterator[Command]:
    """Each line of an `sh` block is a command. In other blocks, only those after a `$ ` prompt are."""
    for line in re.sub(r" *\\\n *", " ", block).splitlines():
        text, _, comment = f" {line.removeprefix('$ ')}".partition(" # ")
        if text.strip() and (language == "sh" or line.startswith("$ ")):
            yield Command(text.strip(), comment)


def commands_in(page: Path) -> list[Command]:
    """In the page's order."""
    commands: list[Command] = []
    for language, block, span in _BLOCK_OR_SPAN.findall(page.read_text()):
        commands += _commands_in_block(language, block)
        if _INLINE_COMMAND.match(span):
            commands.append(Command(span.replace("\\|", "|")))
    return commands


def spans_in(page: Path) -> list[str]:
    """All the code inside sentences and tables."""
    return [span for _, _, span in _BLOCK_OR_SPAN.findall(page.read_text()) if span]
