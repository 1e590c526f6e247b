"""doctor finds each lack, gives a remedy for it, and leaves the board as it was."""

import json
import re

import pytest

from boards.recording import kernel_setting
from boards.unusual import (DEBUGFS_ONLY, NO_TRACEFS, agent_under, agent_with_mounts, offline,
                            without_uprobes)

on_arm64 = pytest.mark.boards("arm64")


def doctor(xanalyze, *args, status=0):
    report = json.loads(xanalyze("doctor", "--json", *args, status=status).stdout)
    assert report["can_record"] == (status == 0)
    assert all((check["status"] == "ok") == (check["remedy"] is None) for check in report["checks"])
    return {check["name"]: "{status}: {detail}: {remedy}".format(**check) for check in report["checks"]}


def lacks(checks):
    """The time of day is left out: an emulated board's may drift."""
    return {name for name, text in checks.items() if not text.startswith("ok")} - {"time-of-day"}


def test_this_machine_is_not_asked_for_a_system_wide_event(xanalyze):
    text = xanalyze("doctor").stdout
    assert "not tried on this machine" in text and text.endswith("Recording works on this machine.\n")


@pytest.mark.slow
def test_sound_board_is_left_as_it_was(board, xanalyze):
    state = "cat /proc/mounts /proc/sys/kernel/perf_*; grep -E 'arm-pmu|PMI:' /proc/interrupts"
    before = board.run(state).stdout
    checks = doctor(xanalyze)
    assert board.run(state).stdout == before
    assert lacks(checks) <= {"counters"}
    assert f"Linux {board.run('uname -r').stdout.strip()}, {board.arch}, 2 of 2 CPUs" in checks["kernel"]
    assert ("cycles counts" if board.arch == "arm64" else "cycles does not open") in checks["counters"]


@pytest.mark.slow
@on_arm64
def test_interrupts_are_provoked_where_that_is_harmless(board, board_dir, compile, xanalyze):
    pretend = board.push(compile("pretend.c"), f"{board_dir}/pretend")
    limit = board.read("/proc/sys/kernel/perf_event_max_sample_rate")
    with kernel_setting(board, "perf_cpu_time_max_percent", 0):
        assert doctor(xanalyze)["counters"].startswith("ok: cycles counts and interrupts")
        for kind, lack in ("silent-pmu", "never interrupts"), ("stuck-pmu", "never counts"):
            found = doctor(xanalyze, *agent_under(f"{pretend} {kind}"))["counters"]
            assert found.startswith("missing") and lack in found and "cpu-clock" in found
    assert "has interrupted since boot" in doctor(xanalyze)["counters"]
    assert board.read("/proc/sys/kernel/perf_event_max_sample_rate") == limit


@pytest.mark.slow
@on_arm64
def test_user_without_privilege(board, xanalyze):
    guest = ["--board", board.guest_dest]
    assert "perf_event_paranoid to 2" in doctor(xanalyze, *guest, status=1)["perf-events"]
    with kernel_setting(board, "perf_event_paranoid", 2):
        checks = doctor(xanalyze, *guest, *agent_under("", "ulimit -l 0; ulimit -n 64"))
    assert lacks(checks) - {"counters"} == {"permissions", "whole-system", "kernel-names", "locked-memory",
                                            "open-files", "waits", "wakers", "tracefs", "uprobes",
                                            "bpf-filters"}
    assert "rings of 256.0 KiB" in checks["locked-memory"]


@pytest.mark.slow
@on_arm64
def test_kernel_without_a_feature(board, board_dir, compile, xanalyze):
    deny = board.push(compile("deny.c"), f"{board_dir}/deny")
    assert "CONFIG_PERF_EVENTS" in doctor(xanalyze, *agent_under(f"{deny} perf"), status=1)["perf-events"]
    assert "CONFIG_BPF_SYSCALL" in doctor(xanalyze, *agent_under(f"{deny} bpf"))["bpf-filters"]
    assert "CONFIG_FTRACE" in doctor(xanalyze, *agent_with_mounts(NO_TRACEFS))["tracefs"]
    assert lacks(doctor(xanalyze, *agent_with_mounts(DEBUGFS_ONLY))) <= {"counters"}
    with without_uprobes(board) as options:
        assert "CONFIG_UPROBE_EVENTS" in doctor(xanalyze, *options)["uprobes"]


@pytest.mark.slow
@on_arm64
def test_low_rate_small_disk_wrong_clock_and_offline_cpu(board, board_dir, xanalyze):
    board.run(f"mount -t tmpfs -o mode=700,size=1m tmpfs {board_dir}; date -s @$(($(date +%s) - 86400))")
    try:
        with kernel_setting(board, "perf_event_max_sample_rate", 100), offline(board, 1):
            checks = doctor(xanalyze, "--agent-dir", board_dir)
    finally:
        board.run(f"date -s @$(($(date +%s) + 86400)); umount -l {board_dir}")
    assert lacks(checks) - {"counters"} == {"sample-rate", "room"} and "1 of 2 CPUs" in checks["kernel"]
    assert checks["time-of-day"].startswith("limited: 86") and "behind" in checks["time-of-day"]


@pytest.mark.boards("arm32")
def test_thumb_programs_cannot_be_probed(board, xanalyze):
    assert re.fullmatch("limited: .*not in Thumb code.*-marm", doctor(xanalyze)["uprobes"])


@pytest.mark.slow
@on_arm64
def test_32_bit_programs_cannot_be_probed(board, board_dir, compile, xanalyze):
    narrow = board.push(compile("traced.c", arch="arm32", link="static"), f"{board_dir}/narrow")
    checks = doctor(xanalyze, *agent_with_mounts(f"mount --bind {narrow} /bin/sh"))
    assert checks["uprobes"].startswith("limited") and "not in 32-bit programs" in checks["uprobes"]
