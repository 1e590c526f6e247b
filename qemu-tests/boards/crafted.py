"""Recordings, packs, perf.data files and link frames that no honest writer makes."""

import struct
import zlib

from xrec.reader import HEADER

KIB, MIB = 1 << 10, 1 << 20
PID = 7
CODE = 0x400000
PERF_CALLCHAIN = 1 << 5


def nums(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value > 0x7F:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def blob(data: bytes) -> bytes:
    return nums(len(data)) + data


def record(kind: int, *fields: bytes) -> bytes:
    return nums(kind) + blob(b"".join(fields))


def event(index: int = 0, kind: int = 0, stack_size: int = 0, name: bytes = b"cpu-clock", layout: bytes = b"",
          note: bytes = b"") -> bytes:
    flags = nums(0) if kind == 2 else b""
    numbers = nums(index, kind, 1, 0, 0, 0, 1, 0, stack_size, 0, 0)
    return numbers + name + b"\0" + layout + b"\0" + blob(note) + flags


def block(kind: int, sequence: int, contents: bytes, size: int | None = None) -> bytes:
    """It is stored as it is, whatever `size` says."""
    header = HEADER.pack(b"\x89XRC", 1, kind, 1, sequence, size or len(contents), len(contents), 0)[:-4]
    return header + struct.pack("<I", zlib.crc32(header + contents)) + contents


def xrec(*blocks: bytes) -> bytes:
    """A finished recording of one segment, in which each argument is the records of a block."""
    machine = record(1, b"arm64\0board\0release\0", nums(4096, 1, 0, 32, 31, 1))
    rest = [*blocks, record(20, nums(2))]
    return (block(0, 0, machine) + block(1, 0, record(3, nums(1000, 1000)))
            + b"".join(block(2, number, contents) for number, contents in enumerate(rest, 1)))


def zstd(data: bytes, window_log: int = 17) -> bytes:
    """A frame of raw blocks (RFC 8878)."""
    out = b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3])
    for at in range(0, len(data), 128 * KIB):
        piece = data[at:at + 128 * KIB]
        out += (len(piece) << 3 | (at + len(piece) == len(data))).to_bytes(3, "little") + piece
    return out


def chunk(kind: int, contents: bytes) -> bytes:
    data = nums(kind, len(contents)) + blob(zstd(contents))
    return data + struct.pack("<I", zlib.crc32(data))


def pack(*chunks: bytes, text: bytes = b"text") -> bytes:
    """A finished pack with one event, whose string 0 is `text`."""
    machine = record(1, nums(0, 1, 0, 0, 0, 4096, 1, 0))
    start = record(105, text, b"\0") + machine + record(5, nums(0), event())
    return (b"\x89XPACK\r\n\1\0\0\0" + b"".join(chunk(0, contents) for contents in (start, *chunks))
            + chunk(1, b"\0"))


def packed_frame(names: int = 1, module: int = 0) -> bytes:
    return record(103, nums(0, CODE, 0, module, 0, 0, names), nums(0, 0, 0, 0, 0, 0, 1, 1, 0, 1) * names)


def packed_sample(frames: int = 1, fields: bytes = b"") -> bytes:
    return record(11, nums(2, 0, PID, PID, 0, 1, 8, 0, 0, 0), blob(fields), nums(0, 0, frames), bytes(frames))


def perf_record(kind: int, body: bytes, misc: int = 2) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def perf_event(more_fields: int = 0, ids: range = range(0)) -> bytes:
    """Its samples start with an address and a thread."""
    attributes = struct.pack("<IIQQQ", 1, 128, 0, 1, 3 | more_fields).ljust(128, b"\0")
    return perf_record(64, attributes + struct.pack(f"<{len(ids)}Q", *ids))


def perf_sample(*words: int) -> bytes:
    return perf_record(9, struct.pack(f"<QII{len(words)}Q", CODE, PID, PID, *words))


def perf_mapping(path: bytes, build_id: bytes = b"", size: int = MIB) -> bytes:
    identity = struct.pack("<B3x20s", len(build_id), build_id)
    body = struct.pack("<IIQQQ", PID, PID, CODE, size, 0) + identity + struct.pack("<II", 5, 2) + path + b"\0"
    return perf_record(10, body, misc=2 | 1 << 14 if build_id else 2)


def perf_pipe(*records: bytes) -> bytes:
    machine = perf_record(80, struct.pack("<QI8s", 6, 8, b"x86_64"))
    return b"PERFILE2" + struct.pack("<Q", 16) + machine + b"".join(records)


def perf_kernel_mapping(start: int, end: int) -> bytes:
    body = struct.pack("<iIQQQ", -1, 0, start, end - start, start) + b"[kernel.kallsyms]_stext\0"
    return perf_record(1, body, misc=1)


def perf_chain(*addresses: int, in_kernel: bool = False) -> bytes:
    """A sample of an event with PERF_CALLCHAIN."""
    context = (1 << 64) - (128 if in_kernel else 512)
    body = struct.pack(f"<QII{len(addresses) + 2}Q", addresses[0], PID, PID, len(addresses) + 1, context,
                       *addresses)
    return perf_record(9, body, misc=1 if in_kernel else 2)


def simpleperf_file(machine: bytes, *records: bytes) -> bytes:
    """The file form, with one event that has chains, and the section that only simpleperf writes."""
    attributes, data = perf_event(PERF_CALLCHAIN)[8:] + bytes(16), b"".join(records)
    name = struct.pack("<I16s", 16, machine)
    end = 104 + len(attributes) + len(data) + 32
    header = struct.pack("<8s12Q", b"PERFILE2", 104, len(attributes), 104, len(attributes),
                         104 + len(attributes), len(data), 0, 0, 1 << 6, 0, 1 << 1, 0)
    return header + attributes + data + struct.pack("<4Q", end, len(name), end + len(name), 0) + name


def frame(kind: int, payload: bytes = b"") -> bytes:
    return bytes([kind]) + len(payload).to_bytes(3, "little") + payload
