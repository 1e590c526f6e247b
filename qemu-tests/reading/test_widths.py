"""No line of help, of a heading or of a message is over 100 columns. The runner checks the last two."""

import re

import pytest

from boards.folding import MAX_COLUMNS, Printed, columns
from boards.recording import FIXTURES

VIEWS = ["--tree", "--waits", "--wakeups", "--processes", "--syscalls", "--leaks", "--during=handle"]


def test_help(xanalyze):
    overview = xanalyze("--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview, re.M)
    assert "record" in commands
    for text in overview, *(xanalyze(command, "--help").stdout for command in commands):
        # An example is a command to paste, so it stays one line.
        lines = [line for line in text.splitlines() if not line.startswith("  xanalyze ")]
        assert [line for line in lines if len(line) > MAX_COLUMNS] == []


@pytest.mark.parametrize("path", sorted([*FIXTURES.glob("*.xrec"), *FIXTURES.glob("*.xpack")]),
                         ids=lambda path: path.name)
def test_headings_and_messages(xanalyze, path):
    assert xanalyze("report", path).stdout.startswith("# ")
    for command in *(["report", view] for view in VIEWS), ["stacks"], ["crashes"]:
        result = xanalyze(*command, path, status=None)
        assert result.stdout or result.stderr
    for command in ["info"], ["pack", "-o", "out.xpack"]:
        lines = xanalyze(*command, path).stdout_bytes.decode().partition("\nModules:")[0].splitlines()
        assert lines and [line for line in lines if columns(line) > MAX_COLUMNS] == []


def test_a_long_message_has_a_line_for_each_sentence(xanalyze):
    result = xanalyze("record", "-e", "nonsense", "-a", status=2)
    assert result.stderr_bytes.startswith(b"xanalyze: unknown event 'nonsense'.\n    'xanalyze list' shows")
    assert result.stderr.startswith("xanalyze: unknown event 'nonsense'. 'xanalyze list' shows")


def test_the_check_can_fail():
    words, path = "word " * 20 + "end", "/folder" * 20
    printed = Printed("", 0, f"# {words}\n# in {path}\n".encode(), f"xanalyze: {words}\n{words}\n".encode())
    assert printed.too_wide(with_headings=True) == [f"xanalyze: {words}", f"# {words}"]
