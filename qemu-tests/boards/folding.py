"""xanalyze folds prose at 100 columns. Tests check that it did, and match each message as one line."""

import re

from .process import Result

MAX_COLUMNS = 100
_LONGEST_WORD = 40
# A line, and those under it that are indented by 4 more.
_FOLDED = re.compile(r"^# ( *)\S.*(?:\n#\1 {5}(?!.*  )\S.*)+|^( *)[^#\s].*(?:\n\2 {4}(?!.*  |\^)\S.*)+", re.M)
_MESSAGE = re.compile(r"^(?:xanalyze: |Recorded |Lost |Stacks: | *\S+% of stacks ).*(?:\n {4,}[^ \n^].*)*",
                      re.M)


def columns(line: str) -> int:
    """Paths and very long names do not count."""
    return len(line) - sum(len(word) for word in line.split(" ") if "/" in word or len(word) > _LONGEST_WORD)


def _is_table(line: str) -> bool:
    return "  " in line.lstrip("# ")


def _unfold(text: str, start: str) -> str:
    def join(match: re.Match[str]) -> str:
        whole = re.sub(r"\n#? +", " ", match[0])
        was_folded = len(whole) > MAX_COLUMNS and not _is_table(whole) and re.match(start, whole)
        return whole if was_folded else match[0]

    return _FOLDED.sub(join, text) if "    " in text else text


class Printed(Result):
    """What xanalyze printed. The bytes are as it wrote them; the texts have folded lines joined again."""

    @property
    def stdout(self) -> str:
        return _unfold(super().stdout, r"# | +Remedy: | *\S+% of stacks ")

    @property
    def stderr(self) -> str:
        return _unfold(super().stderr, "")

    def too_wide(self, with_headings: bool) -> list[str]:
        """Of its messages, and perhaps its headings. A recorded command's output is not its own."""
        lines = "\n".join(_MESSAGE.findall(super().stderr)).split("\n")
        if with_headings:
            lines += re.findall(r"^# .*", super().stdout, re.M)
        return [line for line in lines if columns(line) > MAX_COLUMNS and not _is_table(line)]
