"""The ways into a program's heap, and what the program notices of them."""

import re

import pytest

from boards.heap import amounts, push_library
from boards.process import REPOSITORY, run_tool
from boards.recording import info, report, start_recording
from xrec.heap import read_heap

ALL_BOARDS = ("arm64", "x86_32", "armv5-no-perf")


def carry(board, folder, *command):
    """Starts it with the library, and returns its pid."""
    pid = board.spawn(["env", f"LD_PRELOAD={push_library(board, folder)}", *command],
                      output=f"{folder}/log")
    board.wait_until(f"grep -q ready {folder}/log")
    return pid


def shared_kib(board, pid):
    """Resident in each mapping that it shares with a recording. The sums in `status` lag behind."""
    mappings = board.run(f"cat /proc/{pid}/smaps").stdout
    return [int(kib) for kib in re.findall(r"xanalyze-heap.*?^Rss: +(\d+)", mappings, re.S | re.M)]


@pytest.mark.boards(*ALL_BOARDS)
def test_a_running_process_is_woken_again_and_again(board, board_dir, heap, xanalyze):
    pid = carry(board, board_dir, heap, "serve")
    files = board.run(f"ls /proc/{pid}/fd /proc/{pid}/task").stdout
    assert "xanalyze-heap" not in board.run(f"cat /proc/{pid}/maps").stdout
    for interval in ("1", "16K"):
        xanalyze("record", "--sysroot", board.sysroot, "--heap", "--heap-interval", interval, "-p", "heap",
                 "--duration", "1s")
        live = amounts(xanalyze, "live")
        assert live["leak"] > 0 and live["leak"] % 20000 == 0 and not live["before_main"]
        assert live["replace_oldest"] <= 10 * 50000
    assert board.run(f"ls /proc/{pid}/fd /proc/{pid}/task").stdout == files
    if board.name != "armv5-no-perf":  # Its kernel has no smaps.
        left = shared_kib(board, pid)
        assert left and sum(left) < 32


@pytest.mark.slow
@pytest.mark.boards(*ALL_BOARDS)
def test_waiting_and_detached(board, board_dir, heap, xanalyze):
    xanalyze("record", "--heap", "--heap-interval", "32K", "--wait", "-p", "heap", "--detach", "-o",
             f"{board_dir}/kept.xrec")
    for _ in range(2):
        board.run(["env", f"LD_PRELOAD={push_library(board, board_dir)}", heap, "serve", "5"])
    xanalyze("pull", "--stop", "--sysroot", board.sysroot, f"{board_dir}/kept.xrec", "-o", "profile.xrec")
    live = amounts(xanalyze, "live")
    assert (live["before_main"], live["fill_cache"]) == (2 * 70001, 2 * 5 * 210000)
    assert amounts(xanalyze, "peak")["before_main"] == 70001
    assert not board.run("ls /dev/shm").stdout


@pytest.mark.slow
def test_no_root_is_needed_and_no_other_user_gets_in(board, board_dir, heap, xanalyze):
    guest = ["--board", board.guest_dest, "--sysroot", board.sysroot]
    xanalyze("record", *guest, "--heap", "--", heap, "serve", "5")
    assert amounts(xanalyze, "live")["fill_cache"] == 5 * 210000

    pid = carry(board, board_dir, heap, "serve")
    assert "may not wake it" in xanalyze("record", *guest, "--heap", "-p", pid, status=1).stderr
    xanalyze("record", *guest, "--heap", "--wait", "-p", "other", "--detach", "-o", "/tmp/guest.xrec")
    board.run(f"cp {heap} {board_dir}/other; rm {board_dir}/log")
    other = carry(board, board_dir, f"{board_dir}/other", "serve")
    assert "xanalyze-heap" not in board.run(f"cat /proc/{other}/maps").stdout
    xanalyze("pull", *guest, "--stop", "/tmp/guest.xrec", "-o", "guest.xrec", status=None)
    board.run("rm -rf /tmp/guest.xrec*")


@pytest.mark.boards("x86_32")
def test_each_refusal_gives_the_ways_that_work(board, board_dir, compile, heap, xanalyze):
    def refusal(*args, status=1):
        return xanalyze("record", "--heap", *args, status=status).stderr

    static = board.push(compile("heap.c", link="static"), f"{board_dir}/static")
    assert all(words in refusal("--", static, "known") for words in ("is a static program", "--heap=probes"))
    board.run(f"cp {heap} {board_dir}/suid && chown guest {board_dir}/suid && chmod u+s {board_dir}/suid")
    assert "setuid" in refusal("--", f"{board_dir}/suid", "known")
    said = refusal("-p", board.spawn([heap, "serve"]))
    library = said.split("LD_PRELOAD=")[1].split(",")[0]
    assert "does not carry" in said and "--heap=probes" in said and board.read(library).startswith(b"\x7fELF")
    assert "needs -p PID" in refusal("-a", status=2)
    assert "only =probes" in refusal("--heap=all", "--", heap, status=2)

    script = board.write(f"{board_dir}/script", "#!/bin/sh\ntrue\n", mode=0o755)
    assert "did not load the heap library" in refusal("--", script, status=0)


@pytest.mark.slow
def test_a_second_recording_is_refused(board, board_dir, heap, xanalyze):
    pid = carry(board, board_dir, heap, "serve")
    first = start_recording(xanalyze, "--sysroot", board.sysroot, "--heap", "-p", pid)
    assert "being recorded already" in xanalyze("record", "--heap", "-p", pid, "-o", "second",
                                                status=1).stderr
    first.interrupt()
    first.wait()


@pytest.mark.boards("x86_32")
def test_a_program_that_confines_itself_is_not_killed(board, heap, xanalyze):
    assert xanalyze("record", "--sysroot", board.sysroot, "--heap", "--heap-interval", "1", "--",
                    heap, "confine").stdout == "alive\n"
    assert amounts(xanalyze, "allocations")["churn"] == 500


@pytest.mark.boards("x86_32")
def test_a_child_of_a_sandbox_is_not_killed(heap, xanalyze):
    assert "ready" in xanalyze("record", "--heap", "--", heap, "sandbox", heap, "serve", "1").stdout


@pytest.mark.boards("x86_32")
def test_a_process_in_a_sandbox_is_not_woken(board, board_dir, heap, xanalyze):
    pid = carry(board, board_dir, heap, "sandbox", heap, "serve")
    refusal = xanalyze("record", "--heap", "-p", pid, "--duration", "1s", status=1).stderr
    assert "has a seccomp filter" in refusal
    board.run(f"kill {pid}")


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_library_from_another_sdk_records(board, board_dir, heap, xanalyze, tmp_path):
    for name in "Makefile", "arch", "common", "target", "toolchain":
        (tmp_path / name).symlink_to(REPOSITORY / name)
    run_tool("env", "-u", "MAKEFLAGS", "make", "heap-library", f"ARCH={board.arch}",
             f"CC={board.toolchain.tool('gcc')}", cwd=tmp_path)
    library = board.push(tmp_path / f"build/sdk/{board.arch}/libxheap.so", f"{board_dir}/libxheap.so")
    pid = board.spawn(["env", f"LD_PRELOAD={library}", heap, "serve"], output=f"{board_dir}/log")
    board.wait_until(f"grep -q ready {board_dir}/log")
    xanalyze("record", "--sysroot", board.sysroot, "--heap", "--heap-interval", "1", "-p", pid,
             "--duration", "1s")
    leaked = amounts(xanalyze, "live")["leak"]
    assert leaked > 0 and leaked % 20000 == 0


@pytest.mark.slow
def test_with_the_agent_stopped_allocations_are_lost_but_no_free(board, heap, xanalyze):
    running = start_recording(xanalyze, "--sysroot", board.sysroot, "--heap", "--heap-interval", "1",
                              "--stack-size", "512", "--", heap, "flood")
    board.wait_until("grep -q 'T (stopped)' /proc/$(pidof heap)/status")
    board.run("kill -STOP $(pidof xassist); kill -CONT $(pidof heap)")
    running.wait_for("done")
    board.run("kill -CONT $(pidof xassist)")
    assert "the agent fell behind" in running.wait().stderr
    calls = amounts(xanalyze, "allocations")
    assert calls["flood"] > 1000
    assert calls["flood"] + calls["churn"] + info(xanalyze)["losses"]["heap"] >= 360000
    assert not {"flood", "churn"} & {*amounts(xanalyze, "live")}


@pytest.mark.parametrize("stack, has_secret", [("pointers", False), ("full", True)])
@pytest.mark.boards("arm64")
def test_the_programs_data_stays_on_the_board(board, heap, xanalyze, stack, has_secret):
    xanalyze("record", "--sysroot", board.sysroot, "--heap", "--stack", stack, "--force", "--",
             "env", "SECRET=" + "Sesame!!" * 7, heap, "known")
    words = {value for each in read_heap(xanalyze.cwd / "profile.xrec") for value in each.words}
    assert len(words) > 10 and (int.from_bytes(b"Sesame!!", "little") in words) == has_secret


@pytest.mark.slow
def test_cpu_samples_beside_the_heap(board, heap, xanalyze):
    xanalyze("record", "--sysroot", board.sysroot, "--heap", "-F", "499", "--", heap, "churn", "1000000")
    assert report(xanalyze)["weight"] == "live" and amounts(xanalyze, "allocated")["churn"] > 0
    cpu = report(xanalyze, "--event", "cpu-clock")
    assert cpu["unit"] == "nanoseconds" and any(row["sym"] == "churn" for row in cpu["rows"])
