"""The man pages, in roff."""

import re

from help_text import Command, Option, Program

_ENVIRONMENT = {
    "XANALYZE_BOARD": "The default for --board.",
    "XANALYZE_SSH": "The default for --ssh.",
    "XANALYZE_PASSWORD": "The password for --login, on a serial console.",
    "XDG_CACHE_HOME": "Binaries and debug files are kept in its folder xanalyze; default ~/.cache.",
    "DEBUGINFOD_URLS": "Servers to ask for debug files that are found nowhere else.",
}
_STATUS = "0 for success, 1 for a failure, and 2 for a wrong call. A recording of a COMMAND gives its status."


def _text(text: str) -> str:
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti"):
        text = text.replace(plain, escaped)
    return rf"\&{text}"


def _item(term: str, text: str) -> list[str]:
    return [".TP", rf"\fB{_text(term)}\fR", _text(text)]


def _option(option: Option) -> list[str]:
    flags = ", ".join(rf"\fB{_text(flag)}\fR" for flag in option.flags[:1 + bool(option.letter)])
    value = rf"{' ' * option.needs_value}\fI{_text(option.value)}\fR" if option.value else ""
    # A long list without blanks needs places to break.
    return [".TP", flags + value, re.sub(r",(?=\w)", r",\\:", _text(option.help.removesuffix(".") + "."))]


def _examples(lines: list[str]) -> list[str]:
    return [".SH EXAMPLES", *(roff for line in lines for roff in (".HP 4", _text(line)))]


def _page(name: str, summary: str, version: str, body: list[str], see_also: str) -> str:
    return "\n".join([f'.TH {name.upper()} 1 "" "xanalyze {version}" "xanalyze manual"', ".nh", ".ad l",
                      ".SH NAME", rf"{name} \- {_text(summary[0].lower() + summary[1:])}", *body,
                      ".SH SEE ALSO", f".BR {see_also} (1)", ".PP",
                      "The full manual starts at share/doc/xanalyze/README.md, under the same prefix.", ""])


def _overview(program: Program) -> str:
    overview = program.overview
    body = [".SH SYNOPSIS", _text(overview.usage), ".br", _text("xanalyze --help | --version"),
            ".SH COMMANDS"]
    for command in program.commands:
        body += _item(f"xanalyze-{command.name}(1)", command.summary + ".")
    body += [".SH ENVIRONMENT", *(line for item in _ENVIRONMENT.items() for line in _item(*item))]
    body += [".SH EXIT STATUS", _text(_STATUS), *_examples(overview.examples)]
    return _page("xanalyze", overview.summary, program.version, body, "xagent")


def _command(command: Command, version: str) -> str:
    body = [".SH SYNOPSIS", _text(command.usage), ".SH OPTIONS"]
    for title, options in command.groups.items():
        body += [f".SS {title}", *(line for option in options for line in _option(option))]
    body += _examples(command.examples)
    return _page(f"xanalyze-{command.name}", command.summary, version, body, "xanalyze")


def _agent(program: Program, usage: str) -> str:
    title, _, verbs = usage.partition("\n\n")
    body = [".SH COMMANDS"]
    for verb in re.split(r"^  (?=xagent )", verbs, flags=re.MULTILINE)[1:]:
        synopsis, *_, summary = re.split(r"\s{2,}", verb.strip())
        body += _item(synopsis, summary + ".")
    record = next(command for command in program.commands if command.name == "record")
    body += [".SH OPTIONS OF RECORD", "These mean what they do in", ".BR xanalyze\\-record (1)."]
    for option in record.options:
        for flag in set(option.flags) & {word.lstrip("{") for word in verbs.split()}:
            help_text = "The file to write on the board" if flag == "-o" else option.help.partition("; -o")[0]
            body += _item(f"{flag} {option.value}".strip(), help_text + ".")
    body += [".SH EXIT STATUS", _text(_STATUS)]
    return _page("xagent", title.partition(", ")[2].rstrip("."), program.version, body, "xanalyze\\-pull")


def man_pages(program: Program, agent_usage: str) -> dict[str, str]:
    """By file name."""
    return {"xanalyze.1": _overview(program),
            **({"xagent.1": _agent(program, agent_usage)} if agent_usage else {}),
            **{f"xanalyze-{each.name}.1": _command(each, program.version) for each in program.commands}}
