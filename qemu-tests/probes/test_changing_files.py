"""A probed file that changes never runs a stale instruction, and never loses hits in silence."""

import re

import pytest

from boards.recording import agent_wake_ups


class Builds:
    """Two builds of priced.c on the board. The first is installed as `path`."""

    def __init__(self, board, board_dir, compile):
        programs = [compile("priced.c", flags=[f"-DRATE={rate}", *board.spec.probe_flags]) for rate in (3, 7)]
        self.path = board.push(programs[0], f"{board_dir}/app")
        self.next = board.push(programs[1], f"{board_dir}/next")
        self.options = [word for program in programs for word in ("--debug-dir", program.debug_dir)]
        self.options += ["-x", self.path]


@pytest.fixture
def builds(board, board_dir, compile):
    return Builds(board, board_dir, compile)


@pytest.mark.every_arch
def test_a_file_that_is_overwritten_runs_its_own_instructions(builds, xanalyze):
    # The file stays busy for a moment after the exit, if anyone is reading that process's mappings just then.
    overwrite = f"cat {builds.next} >{builds.path}"
    script = f"{builds.path}; {overwrite} || {{ sleep 1; {overwrite}; }}; {builds.path}"
    result = xanalyze("trace", *builds.options, "rate", "--", "sh", "-c", script)
    assert "built with 3, got 3" in result.stdout and "built with 7, got 7" in result.stdout
    assert f"{builds.path} is being overwritten" in result.stderr


@pytest.mark.parametrize("change", ["mv {next} {path}", "cat {next} >{path}"], ids=["renamed", "overwritten"])
def test_a_new_build_is_probed_again(board, board_dir, builds, xanalyze, change):
    """Only the watched command's runs count, before and after."""
    path = builds.path
    script = f"{path}; touch {board_dir}/ran; until [ -e {board_dir}/go ]; do usleep 50000; done; {path}"
    running = xanalyze.start("trace", *builds.options, "rate%return $retval", "--latency", "main",
                             "--", "sh", "-c", script)
    board.wait_until(f"test -e {board_dir}/ran")
    board.run(change.format(next=builds.next, path=path))
    running.wait_for(f"the new build of {path} is probed from now on")
    board.run(f"{path}; touch {board_dir}/go")
    output = running.wait().stdout
    assert re.findall(r"retval=(\d+)", output) == ["3", "7"] and "main: count 2," in output


def test_a_new_build_that_does_not_resolve_gets_a_notice(board, board_dir, builds, compile, xanalyze):
    other = board.push(compile("hello.c"), f"{board_dir}/other")
    running = xanalyze.start("trace", *builds.options, "rate", "--",
                             "sh", "-c", f"{builds.path}; mv {other} {builds.path}; sleep 300")
    running.wait_for(f"{builds.path} has a new build, which is not probed")
    running.interrupt()
    result = running.wait()
    assert "no function rate" in result.stderr and result.stdout.count(" rate:") == 1


def test_a_file_that_is_open_for_writing_is_refused(board, board_dir, builds, xanalyze):
    board.spawn(["sh", "-c", f"exec 3>>{builds.path}; touch {board_dir}/open; exec sleep 300"])
    board.wait_until(f"test -e {board_dir}/open")
    assert "open for writing" in xanalyze("trace", *builds.options, "rate", "--", "true", status=1).stderr


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_file_with_no_lease_keeps_the_agent_awake(board, builds, xanalyze):
    """Only by looking does it learn that the file was overwritten."""
    board.run("echo 0 >/proc/sys/fs/leases-enable")
    try:
        running = xanalyze.start("trace", *builds.options, "rate", "--", "sleep", "300")
        running.wait_for("gives no lease")
    finally:
        board.run("echo 1 >/proc/sys/fs/leases-enable")
    assert agent_wake_ups(board, 1) > 3
    running.interrupt()
    running.wait()


def test_no_hits_are_explained_when_the_file_was_never_loaded(builds, xanalyze):
    reason = f"no watched process loaded {builds.path}"
    assert reason in xanalyze("trace", *builds.options, "rate", "--", builds.next).stderr
    unselected = xanalyze("trace", *builds.options, "rate if 0", "--", builds.path).stderr
    assert "Traced 0 hits" in unselected and reason not in unselected
