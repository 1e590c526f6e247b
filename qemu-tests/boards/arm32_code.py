"""What xanalyze reads from stripped arm32 code, against the symbols and CFI of its debug file."""

import bisect
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .process import REPOSITORY, run_tool

_FIRST_WIDE_THUMB = 0xe800
_LONGEST_EPILOGUE = 24
_PADDING = (b"\x00\xbf", b"\xaf\xf3\x00\x80", b"\x00\x00", b"\xc0\x46", b"\x00\xf0\x20\xe3",
            b"\x00\x00\xa0\xe1")


@dataclass(frozen=True)
class Function:
    start: int
    end: int
    name: str


@dataclass
class Comparison:
    verdicts: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[tuple[Function, str]]] = field(default_factory=lambda: defaultdict(list))
    # The starts that each function's instructions were given, and how often. 0 stands for none.
    starts: dict[Function, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def whole(self) -> list[Function]:
        return [function for function, starts in self.starts.items() if [*starts] == [function.start]]


def _text(binary: Path) -> tuple[int, bytes]:
    headers = run_tool("readelf", "--wide", "--section-headers", binary).decode()
    address, offset, size = (int(word, 16) for word in
                             re.findall(r" \.text +\w+ +(\w+) (\w+) (\w+)", headers)[0])
    return address, binary.read_bytes()[offset:offset + size]


def _is_call(code: bytes, is_thumb: bool) -> bool:
    if len(code) == 2:
        return bool(struct.unpack("<H", code)[0] & 0xff87 == 0x4780)
    word: int = struct.unpack("<I", code)[0]
    if is_thumb:
        return word & 0xc000f800 == 0xc000f000
    return word >> 24 & 15 == 0xb or word >> 25 == 0x7d or word & 0x0ffffff0 == 0x012fff30


def _releases_stack(code: bytes, is_thumb: bool) -> bool:
    """A pop, or a sum that is left in sp or r7."""
    if len(code) == 2:
        half: int = struct.unpack("<H", code)[0]
        return half & 0xff80 == 0xb000 or half >> 8 in (0xbc, 0x37) or half & 0xff87 == 0x4685
    word: int = struct.unpack("<I", code[2:] + code[:2] if is_thumb else code)[0]
    if word >> 16 & 0xfbf in (0x8bd, 0xcbd):
        return True
    if is_thumb:
        return word & 0xfff0cff == 0x85d0804 or (word >> 16 & 0xfbef in (0xf10d, 0xf20d, 0xf107)
                                                 and word >> 8 & 15 == word >> 16 & 15)
    return word & 0xfe0f000 in (0x280d000, 0x240d000, 0x1a0d000) or word & 0xfff0fff == 0x49d0004


def _places(binary: Path, debug: Path) -> Iterator[tuple[Function, str, bool]]:
    """Each instruction and return address, as the assembler's marks show them, and whether it may lie in an
    epilogue."""
    base, text = _text(binary)
    rows = re.findall(r"^ *\d+: (\w+) +(\w+) (\w+) +\w+ +\w+ +\d+ (\S+)",
                      run_tool("readelf", "--wide", "--symbols", debug).decode(), re.M)
    marks = sorted((int(value, 16), name[1]) for value, _, _, name in rows
                   if re.match(r"\$[atd](\.|$)", name))
    functions = {int(value, 16) & ~1: (int(size, 0), name) for value, size, kind, name in rows
                 if kind in ("FUNC", "IFUNC") and size != "0"}
    starts = sorted(start for start in functions if 0 <= start - base < len(text))
    for start, next_start in zip(starts, [*starts[1:], base + len(text)]):
        function = Function(start, min(start + functions[start][0], next_start), functions[start][1])
        address, epilogue_end = start, 0
        while address < function.end:
            index = bisect.bisect(marks, (address, "z"))
            kind = marks[index - 1][1]
            end = min(function.end, marks[index][0]) if index < len(marks) else function.end
            while kind != "d" and address < end:
                is_narrow = kind == "t" and text[address - base + 1] << 8 < _FIRST_WIDE_THUMB
                code = text[address - base:address - base + (2 if is_narrow else 4)]
                if code not in _PADDING:
                    yield function, f"{address:x}", address < epilogue_end
                if _releases_stack(code, kind == "t"):
                    epilogue_end = address + _LONGEST_EPILOGUE
                address += len(code)
                if _is_call(code, kind == "t"):
                    yield function, f"{address | (kind == 't'):x}r", False
            address = max(address, end)


def compare(binary: Path, debug: Path) -> Comparison:
    places = [*_places(binary, debug)]
    lines = run_tool(REPOSITORY / "build/tools/rules_from_code", binary, debug, timeout=1800,
                     stdin="".join(f"{place}\n" for _, place, _ in places).encode()).decode().splitlines()
    result = Comparison()
    for (function, place, is_in_epilogue), line in zip(places, lines, strict=True):
        _, verdict, start = line.split()
        # clang's CFI leaves out epilogues, and gcc's the first of two steps that release a large frame.
        if verdict == "different" and is_in_epilogue:
            verdict = "unchecked"
        result.verdicts[verdict] += 1
        result.starts[function][int(start, 16)] += 1
        if verdict != "same":
            result.places[verdict].append((function, place))
    return result
