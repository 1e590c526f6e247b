"""From "it runs out of memory" to the line that leaks."""

import pytest

from boards.compiler import PROGRAMS
from boards.heap import amounts
from boards.recording import report

GROUP = "/tmp/memory-groups"


@pytest.mark.boards("arm64", "armv5-no-perf")
def test_a_leak_is_told_from_a_cache_and_a_queue(board, heap, xanalyze):
    xanalyze("record", "--sysroot", board.sysroot, "--heap", "--heap-interval", "16K", "--", heap, "serve",
             "120")
    found = report(xanalyze, "--leaks")
    (leak,) = found["leaks"]
    source = (PROGRAMS / "heap.c").read_text().splitlines()
    assert leak["function"] == "leak" and "malloc(20000)" in source[leak["line"] - 1]
    assert leak["live"] == 120 * 20000 and leak["callers"][0]["function"] == "serve"
    assert 0.5 < leak["bytes_per_second"] * found["recording"]["duration"] / leak["live"] < 2
    assert {"fill_cache", "replace_oldest"} <= {row["function"] for row in found["settled"]}
    assert not found["unsure"]


@pytest.mark.slow
@pytest.mark.boards("arm64", "armv5-no-perf")
def test_growth_that_is_not_the_heap_s(board, heap, xanalyze):
    for way, is_unseen in (("eat-unseen", True), ("eat", False)):
        xanalyze("record", "--sysroot", board.sysroot, "--heap", "--memory", "--", heap, way, "60")
        (process,) = report(xanalyze)["memory"]
        assert 40 << 20 < max(reading["anonymous"] for reading in process["readings"]) < 64 << 20
        assert ("the heap never held more" in xanalyze("report").stdout) == is_unseen


@pytest.mark.boards("x86_32")
def test_resident_memory_beside_cpu_samples(board, heap, xanalyze):
    xanalyze("record", "--sysroot", board.sysroot, "--memory", "--", heap, "eat", "30")
    found = report(xanalyze)
    assert found["unit"] == "nanoseconds" and "Resident in heap" in xanalyze("report").stdout
    assert max(reading["resident"] for reading in found["memory"][0]["readings"]) > 15 << 20


@pytest.mark.slow
def test_the_oom_killer(board, heap, xanalyze):
    board.run(f"mkdir -p {GROUP}; mount -t cgroup2 none {GROUP}; "
              f"echo +memory >{GROUP}/cgroup.subtree_control; "
              f"mkdir {GROUP}/small; echo 40M >{GROUP}/small/memory.max")
    try:
        said = xanalyze("record", "--sysroot", board.sysroot, "--heap", "--memory", "--force", "--", "sh",
                        "-c",
                        f"echo $$ >{GROUP}/small/cgroup.procs; exec {heap} eat 1000", status=137)
    finally:
        board.run(f"rmdir {GROUP}/small; umount {GROUP}", status=None)
    assert "The OOM killer ended heap" in said.stderr
    assert "The OOM killer ended heap" in xanalyze("report").stdout
    assert 30 << 20 < amounts(xanalyze, "live")["eat"] <= 41 << 20
