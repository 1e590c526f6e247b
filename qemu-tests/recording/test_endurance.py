"""The agent costs a bounded amount, and a crowd, a slow link, a sudden end or a damaged byte loses little."""

import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from boards.catalog import BOARDS
from boards.compiler import WORKLOADS, Compiler
from boards.process import quote, run_tool, wait_until
from boards.qemu import boot
from boards.recording import agent_peak_kib, folded, info, samples_by, start_recording
from boards.runner import Xanalyze
from xrec.reader import HEADER

pytestmark = [pytest.mark.slow, pytest.mark.boards("x86_32")]

MEMORY_LIMIT_KIB = 16 << 10
LINK_BYTES_PER_SECOND = 11520
TICK = 0.05
# One sample for each piece of work that crowd.c or ticker.c does.
MARKS = ["-e", "syscalls:sys_enter_getpgid", "--stack-size", "2048"]


@pytest.fixture
def crowd(board, board_dir, compile):
    """Its path on the board, and the flags that find its files."""
    program = compile("crowd.c")
    return board.push(program, f"{board_dir}/crowd"), ["--debug-dir", program.debug_dir, "--sysroot",
                                                       board.sysroot]


def test_5000_processes_and_500_threads(crowd, xanalyze):
    path, files = crowd
    early, late, _ = xanalyze("record", *files, *MARKS, "--", path, "come-and-go").stdout.split("======")
    facts = info(xanalyze, *files)
    print(f"peak {agent_peak_kib(early)} KiB after 500 processes, {agent_peak_kib(late)} KiB after 5,000; "
          f"{facts['samples']} kept, {facts['losses']}")
    assert facts["finished"] and facts["samples"] + facts["lost"] == 5500 and not facts["losses"]["memory"]
    # To remember 4,500 ended processes would take over 800 KiB. The heap grows by 256 KiB at a time.
    assert agent_peak_kib(late) <= min(agent_peak_kib(early) + 640, MEMORY_LIMIT_KIB)


def test_at_the_memory_limit_samples_are_counted_and_none_is_wrong(board, board_dir, crowd, xanalyze):
    path, files = crowd
    running = start_recording(xanalyze, *files, *MARKS, "--", path, "hoard", f"{board_dir}/end")
    # The last child's mappings do not fit until the others have gone.
    wait_until(lambda: time.sleep(1) or "survivor" in samples_by(xanalyze, "comm"), "its samples")
    board.write(f"{board_dir}/end", "")
    result = running.wait()
    facts, stacks, peak = info(xanalyze, *files), folded(xanalyze, *files), agent_peak_kib(result.stdout)
    print(f"peak {peak} KiB; {facts['samples']} kept, {facts['losses']}; {stacks}")
    assert 7 << 10 < peak <= MEMORY_LIMIT_KIB
    assert facts["finished"] and facts["samples"] + facts["lost"] == int(result.stdout.split()[0])
    assert facts["losses"]["memory"] and "reached its memory limit" in result.stderr
    assert all(re.match(r"\w+;_start;.*;main;hoard;work;(__)?getpgid", stack) for stack in stacks)
    assert {stack.split(";")[0] for stack in stacks} == {"crowd", "survivor"}


def test_the_agent_and_not_its_command_is_the_oom_killers_choice(board, xanalyze):
    scores = xanalyze("record", "--sysroot", board.sysroot, "--", "sh", "-c",
                      "cat /proc/$PPID/oom_score_adj /proc/$$/oom_score_adj").stdout
    assert scores.split() == ["1000", board.read("/proc/self/oom_score_adj").decode().strip()]


def test_rings_take_at_most_a_quarter_of_the_available_memory(board, board_dir, xanalyze):
    meminfo = board.write(f"{board_dir}/meminfo", "MemTotal: 65536 kB\nMemAvailable: 16384 kB\n")
    board.run(["mount", "--bind", meminfo, "/proc/meminfo"])
    try:
        result = xanalyze("record", "--sysroot", board.sysroot, "--off-cpu", "--", "sh", "-c",
                          "grep perf_event /proc/$PPID/maps")
    finally:
        board.run("umount /proc/meminfo")
    sizes = [int(end, 16) - int(start, 16) for start, end in re.findall(r"(?m)^(\w+)-(\w+)", result.stdout)]
    assert len(sizes) == 8 and 2 << 20 < sum(sizes) <= 4 << 20 and "free some memory" in result.stderr


@pytest.fixture
def slow_link(board, board_dir, compile, xanalyze, tmp_path):
    """A value for --ssh. The pacing is at the board's end: ssh, QEMU and dropbear would absorb megabytes."""
    pacer = board.push(compile("slow_link.c"), f"{board_dir}/slow_link")
    script = tmp_path / "slow-link"
    script.write_text(f'#!/bin/bash\nexec {xanalyze.env["XANALYZE_SSH"]} "$1" {quote([pacer])} "${{2@Q}}"\n')
    script.chmod(0o755)
    return script


def test_sqlite3_at_99_hz_loses_nothing_on_a_slow_link(board, board_dir, slow_link, xanalyze, tmp_path):
    """The agent and sqlite3 cross the link too. Its libraries would take minutes."""
    for folder in "lib", "usr/lib":
        run_tool("mkdir", "-p", (tmp_path / "libraries" / folder).parent)
        run_tool("cp", "-a", board.sysroot / folder, tmp_path / "libraries" / folder)
    workload = board.push(WORKLOADS / "sensors.sql", f"{board_dir}/sensors.sql")
    files = ["--sysroot", tmp_path / "libraries"]
    xanalyze("record", "--ssh", slow_link, "--agent-dir", f"{board_dir}/agent", *files, "-F", 99,
             "--duration", "15s", "--", "sqlite3", ":memory:", f".read {workload}")
    facts = info(xanalyze, *files)
    rate = facts["bytes"] / facts["duration"]
    print(f"{facts['samples']} samples in {facts['duration']:.1f} s, {rate:.0f} bytes a second")
    assert facts["finished"] and facts["samples"] > 100 and not any(facts["losses"].values())
    assert rate < LINK_BYTES_PER_SECOND / 2  # So it is not the backlog that saved them.
    assert (board.sysroot / "usr/bin/sqlite3").read_bytes() in [
        file.read_bytes() for file in xanalyze.cache.glob("xanalyze/binaries/*")]


def test_kept_and_lost_add_up_on_a_link_that_is_too_slow(crowd, slow_link, xanalyze):
    """The program ends only once its output has got past a backlog that stays full."""
    path, files = crowd
    xanalyze("deploy")
    result = xanalyze("record", "--ssh", slow_link, *files, "-x", path, "--probe",
                      "step id noise_1 noise_2 noise_3 noise_4", "--", path, "flood", 25000)
    *lines, calls = map(int, result.stdout.split())
    facts = info(xanalyze, *files)
    print(f"{calls} calls in {facts['duration']:.1f} s: {facts['samples']} kept, {facts['losses']}")
    assert lines == list(range(1200))
    assert facts["finished"] and facts["samples"] + facts["lost"] == calls
    assert facts["losses"]["output"] and "the link or the disk did not keep up" in result.stderr
    assert not facts["losses"]["task-output"]
    ids = [int(number) for number in re.findall(r" id=(\d+)", xanalyze("script", *files).stdout)]
    assert len(ids) == facts["samples"] and ids == sorted(set(ids)) and ids[-1] < calls


def last_tick(name, text):
    return max(map(int, re.findall(rf"{name} (\d+)\.", text)), default=0)


def check_ending(xanalyze, name, file, ticks, bound):
    result = xanalyze("info", "--json", file)
    facts = json.loads(result.stdout)
    missing = (ticks - facts["samples"]) * TICK
    print(f"{name}: {missing:.2f} s missing of {ticks * TICK:.2f} s")
    assert "warning" in result.stderr and not facts["finished"] and not facts["lost"]
    assert ticks * TICK > 2 * bound and missing <= bound + TICK


@pytest.mark.parametrize("victim", ["host", "link", "agent"])
def test_a_stream_lacks_at_most_its_last_second(board, board_dir, compile, xanalyze, victim):
    ticker = board.push(compile("ticker.c"), f"{board_dir}/ticker")
    running = xanalyze.start("record", *MARKS, "--sysroot", board.sysroot, "--", ticker, "tick",
                             *[55] * (victim == "agent"), env=board.environment)
    if victim != "agent":
        running.wait_for("tick 55.")
        ssh, = Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text().split()
        os.kill(running.pid if victim == "host" else int(ssh), signal.SIGKILL)
    result = running.wait(-signal.SIGKILL if victim == "host" else 1)
    check_ending(xanalyze, victim, "profile.xrec", max(55, last_tick("tick", result.stdout)), 1)
    board.wait_until("! pidof xagent ticker")


def test_a_detached_agent_that_is_killed(board, board_dir, compile, xanalyze):
    ticker = board.push(compile("ticker.c"), f"{board_dir}/ticker")
    xanalyze("record", *MARKS, "--detach", "-o", f"{board_dir}/spool", "--", ticker, "tick", 47)
    board.wait_until("! pidof xagent")
    xanalyze("pull", "--sysroot", board.sysroot, f"{board_dir}/spool")
    check_ending(xanalyze, "detached", "profile.xrec", 47, 0.5)


def test_a_power_cut(tmp_path):
    """Of a stream, and of a file and a ring on ext4. The console tells how far each program had come."""
    disk, spec = tmp_path / "disk", BOARDS["x86_32"]
    run_tool("/sbin/mke2fs", "-q", "-t", "ext4", disk, "64M")
    with boot(spec, disk=disk) as board, Xanalyze(tmp_path / "xanalyze", board) as xanalyze:
        ticker = board.push(Compiler(spec.arch, tmp_path)("ticker.c"))
        board.run("mount -t ext4 /dev/vda /mnt")
        for name, flags in ("file", []), ("ring", ["--ring", "512K"]):
            xanalyze("record", *MARKS, "--detach", *flags, "-o", f"/mnt/{name}", "--", "sh", "-c",
                     f"exec {ticker} {name} >/dev/console")
        stream = xanalyze.start("record", *MARKS, "--sysroot", board.sysroot, "--", ticker, "stream")
        wait_until(lambda: last_tick("ring", board.console()) >= 150, "the ring's ticks")
        stream.wait_for("stream 55.")
        board.cut_power()
        check_ending(xanalyze, "stream", "profile.xrec", last_tick("stream", stream.wait(1).stdout), 1)

        run_tool("/sbin/e2fsck", "-y", "-E", "journal_only", disk)
        for name in "file", "ring":
            run_tool("/sbin/debugfs", "-R", f"rdump {name} .", disk, cwd=tmp_path)
            parts = sorted((tmp_path / name).glob("*")) or [tmp_path / name]
            (xanalyze.cwd / name).write_bytes(b"".join(part.read_bytes() for part in parts))
            check_ending(xanalyze, name, name, last_tick(name, board.console()), 2.6)


def places_to_damage(data):
    """Each byte of the header of a segment's first block, both ends of the file, and 100 bytes anywhere."""
    at, segments = 0, []
    while at < len(data):
        _, _, kind, _, _, _, stored_size, _ = HEADER.unpack_from(data, at)
        segments += [at] * (kind == 1)
        at += HEADER.size + stored_size
    assert len(segments) >= 3
    return [*range(segments[1], segments[1] + HEADER.size), 0, 4, 6, len(data) - 1, *segments,
            *(start - 1 for start in segments), *random.Random(1).sample(range(len(data)), 100)]


def read_naps(xanalyze, files, name):
    """Each sample's time, heading and frames; how many calls were paired; and the warnings."""
    result = xanalyze("script", *files, name)
    samples = [text.splitlines() for text in result.stdout.strip("\n").split("\n\n")]
    report = json.loads(xanalyze("report", "--json", *files, name).stdout)
    return ([(float(re.search(r" (\d+\.\d+):", lines[0])[1]), lines[0], lines[1:]) for lines in samples],
            report["latency"][0]["count"], result.stderr)


def test_one_damaged_byte_in_a_real_recording(crowd, xanalyze):
    path, files = crowd
    xanalyze("record", *files, "--off-cpu", "-F", 99, "-g", "--stack-size", 4096, "-x", path, "--latency",
             "nap id", "--", path, "nap", 330)
    data = (xanalyze.cwd / "profile.xrec").read_bytes()
    whole, paired, warnings = read_naps(xanalyze, files, "profile.xrec")
    hits = [index for index, (_, heading, _) in enumerate(whole) if " nap" in heading]
    assert (len(hits), paired, warnings) == (660, 330, "")
    losses = []
    for place in places_to_damage(data):
        (xanalyze.cwd / "damaged").write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 8])
                                               + data[place + 1:])
        kept, paired, warnings = read_naps(xanalyze, files, "damaged")
        start = next((index for index, (old, new) in enumerate(zip(whole, kept)) if old != new), len(kept))
        if len(kept) == len(whole):
            # What was lost held no sample. It could have, so a call around it is still not paired.
            (xanalyze.cwd / "cut").write_bytes(data[:place])
            start = xanalyze("script", *files, "cut", status=None).stdout.count("\n\n")
        end = start + len(whole) - len(kept)
        assert "damaged" in warnings or "cut short" in warnings, place
        for (_, heading, frames), new in zip(whole[:start] + whole[end:], kept, strict=True):
            # Without a call's entry, a stack within the call ends at its return probe.
            shown = new[2][:-1] if new[2] and "return-probe" in new[2][-1] else new[2]
            assert new[1] == heading and (new[2] == frames or shown == frames[:len(shown)] != new[2]), place
        assert paired == sum(leaving < start or entering >= end
                             for entering, leaving in zip(hits[::2], hits[1::2])), place
        losses.append(whole[end - 1][0] - whole[start][0] if end > start else 0)
    print(f"{len(losses)} places in {len(data)} bytes; at most {max(losses):.3f} s lost")
    assert 0 < max(losses) <= 5
