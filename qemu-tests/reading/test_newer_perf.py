"""What perf writes only on CPUs or kernels that cannot be booted here. The files are made from the format."""

import re
import struct

import pytest

from boards.compiler import PROGRAMS
from boards.crafted import CODE, PID, perf_mapping, perf_pipe, perf_record
from boards.process import run_tool
from boards.recording import folded, info, report, samples_by
from boards.toolchain import toolchain

IP, TID, TIME, CHAIN, IDENTIFIER = 1, 2, 4, 1 << 5, 1 << 16
ALL_HAVE_IDS, DEFERS_CHAIN = 1 << 18, 1 << 38
KERNEL, USER_DEFERRED = 2**64 - 128, 2**64 - 640
IN_KERNEL = 0xFFFFFFFF81000000
ROUND_END = perf_record(68, b"")
LITTLE, BIG = "armv8_cortex_a55/cycles/P", "armv8_cortex_a76/cycles/P"


def event(number, name, fields=0, flags=0):
    attributes = struct.pack("<IIQQQQQ", 0, 128, 0, 1, IP | TID | TIME | IDENTIFIER | fields, 0,
                             ALL_HAVE_IDS | flags).ljust(128, b"\0")
    return (perf_record(64, attributes + struct.pack("<Q", number))
            + perf_record(78, struct.pack("<QQ", 2, number) + name.encode() + b"\0"))


def trailer(time, tid=PID):
    return struct.pack("<IIQQ", PID, tid, time, 1)


def mapping(path, time=0):
    return perf_record(10, perf_mapping(path)[8:] + trailer(time))


def sample(number, time, *chain, tid=PID):
    body = struct.pack("<QQIIQ", number, chain[1] if chain else CODE, PID, tid, time * 1000)
    if chain:
        body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)
    return perf_record(9, body, misc=1 if chain else 2)


def recording(xanalyze, *records):
    (xanalyze.cwd / "perf.data").write_bytes(perf_pipe(*records))
    return "perf.data"


def counted(xanalyze, names, counts):
    return recording(xanalyze, *(event(*each) for each in enumerate(names, 1)), mapping(b"/app"),
                     *(sample(number, 1) * count for number, count in enumerate(counts, 1)))


@pytest.mark.parametrize("options, name, samples", [
    ([], "cycles:P", 8), (["--event", "cycles"], "cycles:P", 8), (["--event", "cycles:P"], "cycles:P", 8),
    (["--event", BIG], BIG, 5), (["--event", LITTLE], LITTLE, 3),
    (["--event", "instructions"], "instructions", 3),
])
@pytest.mark.parametrize("is_packed", [False, True])
def test_one_event_on_two_kinds_of_cpu_is_summed(xanalyze, options, name, samples, is_packed):
    file = counted(xanalyze, [LITTLE, BIG, "little/instructions/", "big/instructions/"], [3, 5, 1, 2])
    if is_packed:
        xanalyze("pack", "-o", "packed.xpack", file)
        file = "packed.xpack"
    shown = report(xanalyze, *options, file)["recording"]
    assert (shown["event"], shown["samples"]) == (name, samples)
    assert sum(folded(xanalyze, *options, file).values()) == samples


def test_each_kind_of_cpu_keeps_its_name_and_count(xanalyze):
    file = counted(xanalyze, [LITTLE, BIG], [3, 5])
    events = info(xanalyze, file)["events"]
    assert [(each["name"], each["samples"]) for each in events] == [(LITTLE, 3), (BIG, 5)]
    assert samples_by(xanalyze, "event", file) == {f"{LITTLE}:": 3, f"{BIG}:": 5}


@pytest.mark.parametrize("names, samples", [
    ([LITTLE, BIG, LITTLE, BIG], 2), (["cpu/cycles/u", "cpu/cycles/k"], 1), (["cycles", "cpu/cycles/"], 1),
    (["cpu_core/cycles:Pu/", "cpu_atom/cycles:Pu/"], 2), (["a/cycles,period=9/", "b/cycles,period=9/"], 2),
    (["a/event=0x11/", "b/event=0x11/"], 1),
])
def test_only_the_same_event_is_summed_and_only_once(xanalyze, names, samples):
    assert report(xanalyze, counted(xanalyze, names, [1] * len(names)))["recording"]["samples"] == samples


def waiting(time, cookie, tid=PID):
    return sample(1, time, KERNEL, IN_KERNEL, USER_DEFERRED, cookie, tid=tid)


def deferred(time, cookie, *addresses, tid=PID):
    return perf_record(22, struct.pack(f"<{len(addresses) + 2}Q", cookie, len(addresses), *addresses)
                       + trailer(time * 1000, tid))


def user_frames(xanalyze, *records):
    file = recording(xanalyze, event(1, "cycles", CHAIN, DEFERS_CHAIN), mapping(b"/app"), *records)
    result = xanalyze("script", "-F", "time,ip,dso", file)
    assert "damaged" not in result.stderr
    blocks = [block.split() for block in result.stdout.strip().split("\n\n")]
    assert all(words[1] == f"{IN_KERNEL:x}" for words in blocks)
    return [(int(words[0].strip(":")[2:]), [int(word, 16) - CODE for word in words[3::2]], set(words[4::2]))
            for words in blocks]


def test_samples_get_the_chain_that_follows_them(xanalyze):
    assert user_frames(xanalyze, waiting(1, 50), waiting(2, 60, tid=8), waiting(3, 50),
                       deferred(4, 60, CODE + 3, tid=8), deferred(5, 50, CODE + 1, CODE + 2),
                       deferred(5, 50, CODE + 1, CODE + 2), waiting(6, 70)) == [
        (1, [1, 2], {"(/app)"}), (2, [3], {"(/app)"}), (3, [1, 2], {"(/app)"}), (6, [], set())]


def test_a_chain_may_come_many_rounds_later(xanalyze):
    """The thread sleeps. Meanwhile a file is mapped over its code, and must not name the earlier sample."""
    others = [waiting(time, time, tid=8) + deferred(time, time, CODE + 9, tid=8) + ROUND_END
              for time in range(3, 40)]
    found = user_frames(xanalyze, waiting(1, 500), mapping(b"/other", 2000), *others,
                        deferred(50, 500, CODE + 1))
    assert found == [(1, [1], {"(/app)"}), *((time, [9], {"(/other)"}) for time in range(3, 40))]


@pytest.mark.parametrize("place, words, stack", [
    ("at_push", ["after_call", "after_outer"], "_start;outer"),
    ("at_call", ["after_call", "after_call", "after_outer"], "_start;outer"),
    ("after_call", ["after_outer", "after_call"], "_start;outer"),
    ("at_call", ["outer", "after_call", "after_call", "after_outer"], "[cut: precise-sample];outer"),
    ("at_return", ["after_call", "after_outer"], "[cut: precise-sample];outer"),
])
def test_a_precise_sample_has_the_registers_of_a_later_instruction(xanalyze, place, words, stack):
    """`words` is the stack by then. Its spare return addresses would give a wrong caller."""
    tools, app = toolchain("x86_64"), xanalyze.cwd / "app"
    run_tool(tools.tool("gcc"), "-nostdlib", "-static-pie", "-o", app, PROGRAMS / "precise.S")
    listing = run_tool(tools.tool("nm"), app).decode()
    at = {name: CODE + int(value, 16) for value, name in re.findall(r"(\w+) [tT] (\w+)", listing)}
    registers_and_stack, sp_and_ip, exact = 3 << 12, 3 << 7, 1 << 14
    attributes = struct.pack("<IIQQQ48xQI", 0, 128, 0, 1, IP | TID | registers_and_stack, sp_and_ip, 64)
    copy = struct.pack(f"<{len(words)}Q", *(at[word] for word in words)).ljust(64, b"\0")
    body = struct.pack("<QII4Q64sQ", at[place], PID, PID, 2, 0x7ffc0000, at[place], 64, copy, 64)
    path = recording(xanalyze, perf_record(64, attributes.ljust(128, b"\0")), perf_mapping(b"/app"),
                     perf_record(9, body, misc=2 | exact))
    found, = folded(xanalyze, path, "--sysroot", xanalyze.cwd)
    assert found.split(";", 1)[1] == stack
