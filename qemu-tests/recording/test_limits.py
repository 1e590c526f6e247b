"""What is at a limit is taken, and one past it is refused, in a second of CPU time and 1 GiB of addresses."""

import resource
import struct
import subprocess

import pytest

from boards.crafted import (KIB, MIB, block, event, nums, pack, packed_frame, packed_sample, perf_event,
                            perf_pipe, perf_record, perf_sample, record, xrec, zstd)
from boards.folding import Printed
from boards.mock import mock_board, says
from boards.process import DEADLINE, REPOSITORY, quote

# A sanitizer cannot start under the cap, so this is always the plain program.
PROGRAM = REPOSITORY / "build/xanalyze"
HUGE = 2**60
CHAIN, RAW, STACK = 1 << 5, 1 << 10, 1 << 13


def set_caps():
    for kind, most in (resource.RLIMIT_CPU, 1), (resource.RLIMIT_AS, 1024 * MIB), (resource.RLIMIT_CORE, 0):
        resource.setrlimit(kind, (most, most))


@pytest.fixture
def capped(xanalyze):
    def run(*args):
        done = subprocess.run([PROGRAM, *args], cwd=xanalyze.cwd, env=xanalyze.env, preexec_fn=set_caps,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE)
        result = Printed(quote(args)[:200], done.returncode, done.stdout, done.stderr)
        assert result.returncode in (0, 1, 2) and "out of memory" not in result.stderr, result
        return result
    return run


def padding(size):
    """One record of a type that readers skip, `size` bytes long in all."""
    return record(100, bytes(size - 1 - len(nums(size))))


def files(count):
    each = record(7, b"\0", nums(0, 0))
    return [each * min(count - done, 200_000) for done in range(0, count, 200_000)]


def perf_ids(count):
    return [perf_event(ids=range(1 + done, 1 + min(count, done + 8000))) for done in range(0, count, 8000)]


def noted_condition(text):
    layout = b"name: p\nID: 1\nformat:\n\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n"
    return xrec(record(5, event(kind=2, layout=layout, note=b"\0f\0\0" + text + b"\0\0")))


# A name, the most that is allowed, and what makes a file with so many.
FILE_LIMITS = [
    ("xrec block", MIB, lambda n: xrec(padding(n))),
    ("xrec events", 8192, lambda n: xrec(b"".join(record(5, event(index)) for index in range(n)))),
    ("xrec stack size", 65528, lambda n: xrec(record(5, event(stack_size=n)))),
    ("xrec path", 8 * KIB - 1, lambda n: xrec(record(7, b"/" * n, b"\0", nums(0, 0)))),
    ("xrec files", 2**20, lambda n: xrec(*files(n))),
    ("xrec varint", 2**64 - 1, lambda n: xrec(record(16, nums(0, 0, 1, n)))),
    ("pack chunk", 16 * MIB, lambda n: pack(padding(n))),
    ("pack events", 8192, lambda n: pack(record(5, nums(0), event(n - 1)))),
    ("pack names", 1024, lambda n: pack(packed_frame(n))),
    ("pack stack", 65536, lambda n: pack(packed_frame() + packed_sample(n))),
    ("pack inlined frames", 262144 // 1024, lambda n: pack(packed_frame(1024) + packed_sample(n))),
    ("pack fields", 16 * KIB, lambda n: pack(packed_frame() + packed_sample(fields=bytes(n)))),
    ("perf events", 8192, lambda n: perf_pipe(perf_event() * n)),
    ("perf ids", 2**19, lambda n: perf_pipe(*perf_ids(n))),
    ("perf window", 27, lambda n: perf_pipe(perf_event(), perf_record(83, blob64(zstd(perf_sample(), n))))),
]
LARGE = "xrec files", "pack chunk", "perf ids"

# Files that are past a limit, or whose lengths and counts promise what is not there.
FALSE_FILES = {
    "xrec unpacked size": lambda: xrec() + block(2, 2, b"x", size=2**32 - 1),
    "xrec record length": lambda: xrec(nums(100, HUGE)),
    "xrec samples": lambda: xrec(record(5, event()) + record(11, nums(HUGE), b"\xff" * 64)),
    "xrec false headers": lambda: xrec() + block(2, 2, bytes(MIB))[:30] * 100_000,
    "pack record length": lambda: pack(nums(100, HUGE)),
    "pack string number": lambda: pack(record(4, nums(0, 1, 1, 0, 0, HUGE))),
    "pack stack of inlined frames": lambda: pack(packed_frame(1024) + packed_sample(65536)),
    "perf chain": lambda: perf_pipe(perf_event(CHAIN), perf_sample(HUGE)),
    "perf fields": lambda: perf_pipe(perf_event(RAW), perf_sample(2**32 - 1)),
    "perf stack": lambda: perf_pipe(perf_event(STACK), perf_sample(HUGE)),
    "perf tracing data": lambda: perf_pipe(perf_event(), perf_record(66, struct.pack("<I", 64 * MIB + 1))),
    "perf event names": lambda: perf_pipe(perf_event(), perf_record(80, struct.pack("<QQ", 12, 2**32 - 1))),
    "perf attributes": lambda: b"PERFILE2" + struct.pack("<6Q528x", 104, 144, 104, HUGE, 104, HUGE),
}


def blob64(data):
    return struct.pack("<Q", len(data)) + data


def complaint(capped, xanalyze, data):
    (xanalyze.cwd / "profile.xrec").write_bytes(data)
    lines = capped("report").stderr.splitlines()
    return [line for line in lines if "damaged" in line or "cut short" in line]


@pytest.mark.parametrize("most, make", [
    pytest.param(*row, id=name, marks=[pytest.mark.slow] * (name in LARGE)) for name, *row in FILE_LIMITS])
def test_file_limit(capped, xanalyze, most, make):
    assert not complaint(capped, xanalyze, make(most))
    assert complaint(capped, xanalyze, make(most + 1))


@pytest.mark.parametrize("name", FALSE_FILES)
def test_false_length_or_count(capped, xanalyze, name):
    assert complaint(capped, xanalyze, FALSE_FILES[name]())


@pytest.mark.parametrize("most, make, message", [
    (56, lambda n: "n" * n + "=main", "at most 56 characters"),
    (32, lambda n: "main if " + "(" * n + "a" + ")" * n, "may nest 32 deep"),
    (32, lambda n: "main if " + "!" * n + "a", "may nest 32 deep"),
    (24, lambda n: "main if " + "||".join(f"v{i}" for i in range(n)), "24 different names"),
    (64, lambda n: "main if " + "||".join(["a==1"] * n), "256"),
], ids=["name", "parentheses", "negations", "names", "terms"])
def test_probe_limit(capped, most, make, message):
    def said(count):
        return capped("trace", "--board", "none", "--ssh", "false", "-a", "-x", "/app", make(count)).stderr

    assert "cannot run a shell command on none" in said(most)
    assert message in said(most + 1) and message in said(15_000)


def test_condition_in_a_recording_has_the_same_limits(capped, xanalyze):
    def nested(depth):
        return complaint(capped, xanalyze, noted_condition(b"(" * depth + b"1" + b")" * depth))

    assert not nested(32) and nested(33) and nested(400_000)


def test_what_a_board_may_send(capped, tmp_path):
    def said(speech=b"", banner=b""):
        board = mock_board(tmp_path, speech + says("ERROR", b"all heard\0"), banner)
        return capped("record", *board, "-a").expect(1).stderr

    assert "all heard" in said(says("HEARTBEAT", bytes(2 * MIB)), banner=bytes(MIB // 2))
    assert "garbled" in said(says("HEARTBEAT", bytes(2 * MIB + 1)))
    assert "cannot run a shell command" in said(banner=bytes(2 * MIB))


NO_TARGETS = nums(0, 0, 0, 0, 0, 0, 0) + b"\0" + nums(0) + b"\0"


@pytest.mark.parametrize("request_bytes, answer", [
    (says("HEARTBEAT", bytes(2 * MIB + 1))[:4], b""),
    (says("RECORD", nums(HUGE)), b"cannot read its plan"),
    (says("RECORD", NO_TARGETS + nums(1025) + b"".join(map(event, range(1025)))), b"cannot read its plan"),
    (says("RECORD", NO_TARGETS + nums(1, 0, 1, 0, 1, 0, 1, 65529) + bytes(16)), b"cannot read its plan"),
], ids=["frame", "list", "events", "stack size"])
def test_what_an_agent_may_be_asked(xanalyze, tmp_path, request_bytes, answer):
    xanalyze("deploy", "--agent-dir", tmp_path / "agent")
    with subprocess.Popen([tmp_path / "agent/xagent", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          preexec_fn=set_caps) as agent:
        agent.stdin.write(request_bytes)
        agent.stdin.flush()
        heard = b""
        while not (answer and answer in heard) and (more := agent.stdout.read1()):
            heard += more
        agent.stdin.close()
        heard += agent.stdout.read()
    assert agent.returncode == 0 and answer in heard and b"fell silent" not in heard
