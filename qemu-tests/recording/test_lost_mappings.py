"""When the kernel drops mapping records, no sample is read by the mappings that they would have replaced."""

import time

import pytest

from boards.process import wait_until
from boards.recording import info, start_recording

pytestmark = pytest.mark.boards("x86_32")


def test_samples_after_an_unseen_exec_are_counted_and_not_misnamed(board, board_dir, compile, xanalyze):
    builds = [compile("overflow.c", name=name, flags=[f"-DWORK={name}_work"], link="static")
              for name in ("old", "new")]
    files = [flag for build in builds for flag in ("--debug-dir", build.debug_dir)]
    paths = [board.push(build, f"{board_dir}/{build.name}") for build in builds]

    def count(function):
        return xanalyze("script", "-F", "sym", *files).stdout.split().count(function)

    running = start_recording(xanalyze, *files, "-e", "syscalls:sys_enter_getpgid", "--stack-size", "2048",
                              "--", *paths, f"{board_dir}/end")
    wait_until(lambda: time.sleep(0.5) or info(xanalyze, *files)["samples"] > 25, "later samples")
    board.write(f"{board_dir}/end", "")
    result = running.wait()
    facts = info(xanalyze, *files)
    assert count("old_work") == 1 and count("new_work") == facts["samples"] - 1
    assert facts["samples"] + facts["lost"] == int(result.stdout)
    assert facts["losses"]["task-ring"] and facts["losses"]["mappings"] >= 20
    assert "might have been misnamed" in result.stderr
