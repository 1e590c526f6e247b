"""The blocks and records of docs/internals/format.md, for a file with no damage."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# mypy: disable-error-code=import
import lz4.block

from xrec.samples import Sample, SampleReader

HEADER = struct.Struct("<4sBBQIIII")
MACHINE, SEGMENT, EVENT, FORK, FILE, EXEC, MAPPING, SAMPLES = 1, 3, 5, 6, 7, 8, 9, 11
SWITCHES, CPU_USE = 24, 26
SYSCALL = 6  # A kind of event.
HIDDEN_KINDS = (7, 11, 12)  # No view shows their samples: the stacks of system calls, and deaths.


class Fields:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size:self.at]

    def num(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 0x80 else byte & 0x7F | self.num() << 7

    def diff(self) -> int:
        folded = self.num()
        return folded >> 1 ^ -(folded & 1)

    def string(self) -> str:
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1].decode(errors="replace")


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    path: str


@dataclass
class PlacedSample:
    sample: Sample
    mappings: list[Mapping]  # Those announced for its process so far, newest first.
    segment: int


@dataclass
class Switch:
    kind: int
    time: int
    pid: int
    tid: int
    cpu: int


@dataclass
class CpuUse:
    kind: int
    cpu: int
    time: int
    numbers: list[int]
    text: str | None


@dataclass
class Syscall:
    number: int
    paths: list[str]
    result: int | None


def blocks(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        sync, version, _, _, _, size, stored_size, checksum = HEADER.unpack_from(data, at)
        stored = data[at + HEADER.size:at + HEADER.size + stored_size]
        if (sync, version, checksum) != (b"\x89XRC", 1, zlib.crc32(data[at:at + 26] + stored)):
            raise ValueError(f"bad block at byte {at}")
        yield stored if stored_size == size else lz4.block.decompress(stored, uncompressed_size=size)
        at += HEADER.size + stored_size


def records(data: bytes) -> Iterator[tuple[int, Fields]]:
    for block in map(Fields, blocks(data)):
        while block.at < len(block.data):
            yield block.num(), Fields(block.take(block.num()))


def read_samples(path: Path) -> Iterator[PlacedSample]:
    segment = 0
    for kind, fields in records(path.read_bytes()):
        if kind == MACHINE:
            *_, unit = [fields.string() for _ in range(3)], *(fields.num() for _ in range(6))
        elif kind == SEGMENT:
            segment += 1
            reader = SampleReader(fields.num(), unit)
            files: list[str] = []
            mappings: dict[int, list[Mapping]] = defaultdict(list)
        elif kind == FILE:
            files.append(fields.string())
        elif kind == MAPPING:
            pid, start, length, _, file = (fields.num() for _ in range(5))
            mappings[pid] = [Mapping(start, start + length, files[file]), *mappings[pid]]
        elif kind in (EXEC, FORK):
            _, pid, tid = (fields.num() for _ in range(3))
            if pid == tid:
                mappings[pid] = []
        elif kind == SAMPLES:
            count = fields.num()
            reader.start(fields.data[fields.at:])
            for _ in range(count):
                sample = reader.sample()
                yield PlacedSample(sample, mappings[sample.pid], segment)


def read_switches(path: Path) -> Iterator[Switch]:
    for kind, fields in records(path.read_bytes()):
        if kind == MACHINE:
            *_, unit = [fields.string() for _ in range(3)], *(fields.num() for _ in range(6))
        elif kind == SEGMENT:
            start = fields.num() // unit
        elif kind == SWITCHES:
            time, pid = start, 0
            while fields.at < len(fields.data):
                head = fields.num()
                time += fields.diff()
                pid += fields.diff()
                yield Switch(head & 7, time * unit, pid, pid + fields.diff(), fields.num())


def read_event_kinds(path: Path) -> dict[int, int]:
    return dict((fields.num(), fields.num()) for kind, fields in records(path.read_bytes()) if kind == EVENT)


def read_cpu_use(path: Path) -> Iterator[CpuUse]:
    for kind, fields in records(path.read_bytes()):
        if kind == SEGMENT:
            start = fields.num()
        elif kind == CPU_USE:
            time = start
            while fields.at < len(fields.data):
                cpu, what = divmod(fields.num(), 16)
                time += fields.diff()
                numbers = [fields.num() for _ in range((1, 0, 1, 0, 2, 1, 4, 1, 2)[what])]
                yield CpuUse(what, cpu, time, numbers, fields.string() if what >= 6 else None)


def read_syscall(sample: Sample) -> Syscall:
    fields = Fields(sample.fields)
    _, number = fields.num(), fields.num()
    for _ in range(fields.num()):
        fields.num()
    paths = []
    while fields.num():
        paths.append(fields.string())
    return Syscall(number, paths, fields.diff() if fields.at < len(fields.data) else None)
