"""The heap records of docs/internals/format.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from xrec.reader import Fields, records

HEAP = 30
PROCESS, THREAD, MAPPING, STACK, ALLOCATION, FREE = range(6)
# For the kinds that have a time: how many numbers follow it.
NUMBER_COUNTS = {ALLOCATION: 3, FREE: 1, 6: 2, 7: 3, 8: 1, 9: 1, 10: 2, 11: 1, 12: 1}


@dataclass
class HeapItem:
    kind: int
    pid: int
    numbers: list[int]
    words: list[int]  # Of an allocation: its registers, and the words of its stack.


def _read_words(fields: Fields) -> list[int]:
    word_size = fields.num()
    values = [fields.num() for _ in range(fields.num().bit_count())]
    for _ in range(fields.num()):
        start, _, _ = (fields.num() for _ in range(3))
        coded, index, last_far = Fields(fields.take(fields.num())), -1, 0
        while coded.at < len(coded.data):
            skipped, base = divmod(coded.num(), 4)
            index += skipped + 1
            values.append((coded.diff() + (0, start + index * word_size,
                                           last_far)[base]) % 2**(8 * word_size))
            last_far = values[-1] if base == 2 else last_far
    return values


def read_heap(path: Path) -> Iterator[HeapItem]:
    for fields in (fields for kind, fields in records(path.read_bytes()) if kind == HEAP):
        pid, stacks = 0, []
        for _ in ("event", "serial", "time"):
            fields.num()
        while fields.at < len(fields.data):
            kind = fields.num()
            if kind in (PROCESS, THREAD):
                number, _ = fields.num(), fields.string()
                pid = number if kind == PROCESS else pid
            elif kind == MAPPING:
                _ = [fields.num() for _ in range(3)], fields.string(), fields.num(), fields.take(fields.num())
                fields.num()
            elif kind == STACK:
                stacks.append(_read_words(fields))
            else:
                _, *numbers = (fields.num() for _ in range(1 + NUMBER_COUNTS[kind]))
                yield HeapItem(kind, pid, numbers, stacks[numbers[2]] if kind == ALLOCATION else [])
