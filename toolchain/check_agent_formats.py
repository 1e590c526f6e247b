"""Refuses a conversion that the agent's small printf lacks. Reads the preprocessed source on stdin."""

import re
import sys
from collections.abc import Iterator

# As target/base/small_libc.h lists them.
KNOWN = re.compile(r"%(?:%|\.\*s|\d*(?:[sc]|(?:l|ll|z)?[dux]))")

LITERAL = r'"(?:[^"\\\n]|\\.)*"'
CHARACTER = r"'(?:[^'\\\n]|\\.)+'"
LINE_MARK = r'^# \d+ ".*'
GAP = rf"(?:\s|{LINE_MARK})*"
STRING = rf"{LITERAL}(?:{GAP}{LITERAL})*"
NOT_A_FORMAT = rf"\b(?:__assert_fail|__asm__|asm)\b[\w ]*\({GAP}{STRING}"
TOKEN = re.compile(rf'^# \d+ "(?P<path>.*)".*|{CHARACTER}|{NOT_A_FORMAT}|(?P<string>{STRING})', re.MULTILINE)


def problems(source: str) -> Iterator[str]:
    """Any string may reach printf, so each counts as a format, but for assembly and assertions."""
    path = ""
    for token in TOKEN.finditer(source):
        path = token["path"] or path
        pieces = re.findall(LITERAL, re.sub(LINE_MARK, "", token["string"] or "", flags=re.MULTILINE))
        text = "".join(piece[1:-1] for piece in pieces)
        if "%" in KNOWN.sub("", text):
            yield f'{path}: the agent\'s printf cannot print "{text}"'


if __name__ == "__main__":
    sys.exit("\n".join(sorted(set(problems(sys.stdin.read())))) or 0)
