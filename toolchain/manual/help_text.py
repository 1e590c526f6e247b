"""The program's command tables, read back from what --help prints of them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_OPTION = re.compile(r"  (?:-(\w), |    )--([\w-]+)(\[=\S+]| '[^']+'| [A-Z]\S*| \w+[|\[]\S+)?\s+(\S.*)")
# The help of a flag with one of these values lists its choices.
_LISTED_VALUES = {"FORMAT", "WEIGHT", "MODE", "LIST", "KEY,...", "EVENT,..."}


@dataclass(frozen=True)
class Option:
    letter: str
    name: str
    value: str  # Empty for a switch, and in brackets if it is optional.
    help: str

    @property
    def flags(self) -> list[str]:
        short = [f"-{self.letter}"] if self.letter else []
        return [*short, f"--{self.name}", *re.findall(r"\(also (--[\w-]+)\)$", self.help)]

    @property
    def needs_value(self) -> bool:
        return bool(self.value) and not self.value.startswith("[")

    @property
    def takes_list(self) -> bool:
        return self.value == "LIST" or self.value.endswith(",...")

    @property
    def choices(self) -> list[str]:
        if self.value[:1].islower():
            return self.value.partition("[")[0].split("|")
        if self.value not in _LISTED_VALUES:
            return []
        lists = re.findall(r"[\w:-]+(?:(?:, ?| or )[\w:-]+)+", re.sub(r" \(.*?\)", "", self.help))
        if not lists:
            raise ValueError(f"the help of --{self.name} lists no choices")
        words = (word for text in lists for word in re.split(r", ?| or ", text))
        return list(dict.fromkeys(word for word in words if ":" not in word))

    @property
    def completion(self) -> str:
        """What kind of word its value is: choice, list, folder, file, host or other."""
        if self.choices:
            return "list" if self.takes_list else "choice"
        kinds = {"DIR": "folder", "FILE": "file", "ELF": "file", "PATH": "file", "DEST": "host"}
        return kinds.get(self.value, "other")


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    summary: str
    groups: dict[str, list[Option]]
    examples: list[str]

    @property
    def options(self) -> list[Option]:
        own = [option for group in self.groups.values() for option in group]
        return [*own, Option("h", "help", "", "Describe this command")]


@dataclass(frozen=True)
class Program:
    version: str
    overview: Command
    commands: list[Command]


def _parse_option(line: str) -> Option:
    match = _OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"cannot read this line of --help: {line!r}")
    return Option(*(part.strip() for part in match.groups("")))


def _parse(name: str, text: str) -> tuple[Command, list[str]]:
    """Also returns the commands that the text lists."""
    usage, summary, *paragraphs = re.sub(r"\n {20,}", "  ", text).strip().split("\n\n")
    sections = {title.rstrip(":"): lines for title, *lines in map(str.splitlines, paragraphs) if lines}
    examples = [line.strip() for line in sections.pop("Examples")]
    listed = [line.split()[0] for line in sections.pop("Commands", [])]
    groups = {title: [_parse_option(line) for line in lines] for title, lines in sections.items()}
    return Command(name, usage.removeprefix("Usage: "), summary.rstrip("."), groups, examples), listed


def read_program(path: Path) -> Program:
    def output(*args: str) -> str:
        return subprocess.run([path, *args], check=True, stdout=subprocess.PIPE, text=True).stdout

    overview, names = _parse("", output("--help"))
    commands = [_parse(name, output(name, "--help"))[0] for name in names]
    return Program(output("--version").split()[1], overview, commands)


def read_agent_usage(path: Path) -> str:
    """From the file's bytes, since this machine may not run it."""
    match = re.search(rb"xagent [\d.]+, [^\0]+", path.read_bytes())
    if not match:
        raise ValueError(f"{path} has no usage text")
    return match[0].decode()
