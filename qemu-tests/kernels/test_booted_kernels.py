"""What is particular to Linux 5.10, to PREEMPT_RT and to a Raspberry Pi Zero."""

import re

import pytest

from boards.unusual import agent_under


@pytest.mark.boards("arm64-5.10", "x86_32-5.10", "arm64-rt", "armv6")
def test_the_board_is_what_its_name_says(board):
    wanted = {"arm64-5.10": r"5\.10\..*aarch64", "x86_32-5.10": r"5\.10\..*i686", "arm64-rt": "PREEMPT_RT",
              "armv6": "armv6l"}
    assert re.search(wanted[board.name], board.run("uname -a").stdout)


@pytest.mark.boards("arm64-5.10", "x86_32-5.10", "arm64-rt", "armv6")
def test_a_condition_loads_beside_the_rings(board, board_dir, compile, xanalyze):
    """The command must not inherit the limit that the agent lifts for that."""
    path = board.push(compile("traced.c").unstripped, f"{board_dir}/traced")
    limited = agent_under("", "ulimit -l 64")
    result = xanalyze("trace", *limited, "-x", path, "handle id if id == 7", "--", "sh", "-c",
                      f"{path} call 10; echo limit $(ulimit -l)")
    assert re.findall(r"id=(\d)", result.stdout) == ["7"] and "limit 64\n" in result.stdout
    assert "the host applies" not in result.stderr
    assert re.search(r"^ok +bpf-filters", xanalyze("doctor", *limited).stdout, re.MULTILINE)


@pytest.mark.boards("armv6")
def test_soft_float_programs_can_be_probed(xanalyze):
    assert re.search(r"^ok +uprobes", xanalyze("doctor").stdout, re.MULTILINE)
