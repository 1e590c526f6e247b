"""`make agent` with the headers and C library of old SDKs, from conda-forge. It has none of Linux 4.4,
so Red Hat's 3.10 stands in, which has backports."""

import shutil

import pytest

from boards.cache import CACHE, build_once
from boards.packaging import source_archive, unpacked
from boards.process import run_tool
from boards.recording import folded
from boards.toolchain import source_of


@pytest.mark.skipif(not shutil.which("micromamba"), reason="it needs micromamba")
@pytest.mark.boards("x86_64")
@pytest.mark.parametrize("glibc, headers", [("2.17", "3.10.0"), ("2.28", "4.18.0")])
def test_the_agent_builds_and_records(board, board_dir, compile, xanalyze, tmp_path, glibc, headers):
    def install(out):
        run_tool("micromamba", "create", "-y", "-p", out / "sdk", "-c", "conda-forge",
                 f"sysroot_linux-64={glibc}", f"kernel-headers_linux-64={headers}", timeout=1800)

    root = build_once(CACHE / "sdks" / f"linux-{headers}", install) / "sdk/x86_64-conda-linux-gnu/sysroot"
    sources = unpacked(source_archive(), tmp_path)
    compiler = (f"{board.toolchain.tool('gcc')} -nostdinc -isystem {root}/usr/include -iwithprefix include "
                f"--sysroot={root} -B{root}/usr/lib64")
    run_tool("env", "-u", "MAKEFLAGS", "make", "agent", "ARCH=x86_64", f"CC={compiler}", "CFLAGS=-O2 -Werror",
             f"LZ4_DIR={source_of('lz4')}/lib", cwd=sources, timeout=600)

    agent = board.push(sources / "build/sdk/x86_64/xagent", f"{board_dir}/sdk-agent")
    program = board.push(compile("traced.c").unstripped, f"{board_dir}/traced")
    board.run([agent, "record", "--off-cpu", "-o", f"{board_dir}/spool", "--", program, "spin"])
    xanalyze("pull", f"{board_dir}/spool")
    assert any(";main;spin" in stack for stack in folded(xanalyze))
