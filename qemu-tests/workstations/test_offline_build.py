"""The source archive, on a workstation with no apt, no dpkg, no network and not every cross compiler."""

import re
import subprocess
from types import SimpleNamespace

import pytest

from boards.packaging import path_without, source_archive, unpacked, users_environment
from boards.process import Result, run_tool
from boards.recording import folded
from boards.runner import Xanalyze


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    top = tmp_path_factory.mktemp("offline")
    sources = unpacked(source_archive(), top)
    env = {**users_environment(), "XANALYZE_BUILD_CACHE": str(top / "empty-cache"),
           "PATH": path_without(top / "bin", r"(apt|dpkg|deb|arm-linux).*")}
    done = subprocess.run(["unshare", "--net", "make", "CC=clang", "ARCHES=arm64,arm32"], cwd=sources,
                          env=env, capture_output=True, timeout=3600)
    return SimpleNamespace(folder=sources / "build",
                           result=Result("make", done.returncode, done.stdout, done.stderr).expect(0))


def test_only_the_agents_that_were_asked_for_and_have_a_compiler_are_built(built):
    assert {path.stem for path in built.folder.glob("xagent-*")} == {"xagent-arm64"}
    assert re.findall(r"Left out the (\w+) agent", built.result.stderr) == ["arm32"]
    assert "apt" not in built.result.stderr and "warning" not in built.result.stderr
    assert b"clang version" in run_tool("readelf", "-p", ".comment", built.folder / "xanalyze")


@pytest.mark.boards("arm64")
def test_it_records(built, board, board_dir, compile, tmp_path):
    program = compile("demo.c")
    with Xanalyze(tmp_path, board, built.folder / "xanalyze") as xanalyze:
        xanalyze("record", "--debug-dir", program.debug_dir, "--", board.push(program, f"{board_dir}/demo"))
        assert any(re.match(r"demo;_start;.*;main;.*window_median", stack) for stack in folded(xanalyze))


@pytest.mark.boards("x86_32")
def test_a_board_whose_agent_was_left_out_is_refused(built, board, tmp_path):
    with Xanalyze(tmp_path, board, built.folder / "xanalyze") as xanalyze:
        refusal = xanalyze("record", "--", "true", status=1).stderr
    assert "x86_32 board, and this xanalyze was built without the agent" in refusal
