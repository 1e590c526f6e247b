"""A whole system's report starts with its processes."""

import re

import pytest

from boards.recording import report

RUNAWAY = ["taskset", "2", "sh", "-c", "while :; do /bin/true; /bin/echo; done"]


def record_system(board, xanalyze):
    xanalyze("record", "-a", "--sysroot", board.sysroot, "--duration", "2s")
    return report(xanalyze)


def test_a_runaway_loop_is_one_process(board, xanalyze):
    pid = board.spawn(RUNAWAY)
    found = record_system(board, xanalyze)
    first, cpu = found["processes"][0], found["cpu"]
    assert (first["comm"], first["pid"]) == ("sh", pid) and {"true", "echo"} <= set(first["children"])
    assert first["percent"] > first["children_percent"] > first["percent"] / 2
    assert first["percent"] == pytest.approx(100 * first["samples"] * 1e9 / 499 / cpu["elapsed_ns"], rel=0.01)
    assert first["kernel_percent"] > first["user_percent"] > 0 and first["percent"] <= 101
    assert not {"true", "echo", "xagent", "swapper"} & {each["comm"] for each in found["processes"]}
    shares = [each["percent"] for each in found["processes"]] + [cpu[key] for key in cpu if "percent" in key]
    assert sum(shares) == pytest.approx(200, abs=0.1)
    text = xanalyze("report").stdout
    print(text[:2000])
    assert re.search(rf"Hottest function\n.* sh {pid} \+ (.*\n)+.*\[idle\]\n(#.*\n)+.*Function\n", text)

    assert [row["cpu"] for row in report(xanalyze, "--sort", "cpu", "--comm", "true")["rows"]] == [1]
    assert pid not in [each["pid"] for each in report(xanalyze, "--cpu", "0")["processes"]]
    assert report(xanalyze, "--comm", "sh")["cpu"]["idle_percent"] is None
    rows = report(xanalyze, "--dso", "busybox")["rows"]
    assert {row["dso"] for row in rows if row["self"]} == {board.run("realpath /bin/busybox").stdout.strip()}
    xanalyze("pack", "-o", "all.xpack")
    assert report(xanalyze, "all.xpack")["processes"] == found["processes"]


@pytest.mark.slow
def test_an_idle_board_is_idle(board, xanalyze):
    found = record_system(board, xanalyze)
    print(found["recording"]["samples"], found["cpu"])
    assert found["cpu"]["idle_percent"] > 150 and sum(each["percent"] for each in found["processes"]) < 10
