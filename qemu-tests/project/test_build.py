"""The build's own checks can fail, and the agents are fit for any board."""

import re
import subprocess
import sys

import pytest

from boards.catalog import BOARDS
from boards.packaging import path_without, users_environment
from boards.process import REPOSITORY, Result, run_tool
from boards.toolchain import source_of


@pytest.mark.parametrize("source, header, allowed", [
    ("host/unwind/a.c", '"host/binary/b.h"', True),
    ("host/unwind/a.c", '"host/unwind/b.h"', True),
    ("host/unwind/a.c", '"arch/arch.h"', True),
    ("host/binary/a.c", '"host/unwind/b.h"', False),
    ("host/binary/a.h", "<host/unwind/b.h>", False),
    ("host/binary/a.c", '"../unwind/b.h"', False),
    ("host/binary/a.c", '"host/binary/../unwind/b.h"', False),
    ("host/binary/a.c", '"host/binary/tests/b.h"', False),
    ("host/binary/tests/test_a.c", '"host/binary/tests/b.h"', True),
    ("host/cli/a.c", '"target/b.h"', False),
    ("host/unlisted/a.c", "<stdio.h>", False),
    ("target/a.c", '"target/serve/b.h"', True),
    ("target/record/a.c", '"target/perf/b.h"', True),
    ("target/perf/a.c", '"target/record/b.h"', False),
    ("target/serve/a.c", '"target/b.h"', False),
    ("target/unlisted/a.c", "<stdio.h>", False),
    ("target/a.c", '"arch/registers.h"', True),
    ("target/a.c", '"arch/arch.h"', False),
    ("target/a.c", '"host/base/b.h"', False),
    ("target/a.c", "<elfutils/libdw.h>", False),
    ("arch/arm64/registers.c", '"arch/arch.h"', False),
    ("arch/x86_32/a.c", "<Zydis/Zydis.h>", True),
    ("arch/x86_32/a.c", '"host/base/b.h"', False),
    ("common/a.c", "<lz4.h>", True),
    ("common/a.c", '"arch/registers.h"', False),
])
def test_include_checker(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f"#include {header}\n")
    done = subprocess.run([sys.executable, REPOSITORY / "toolchain/check_includes.py"], cwd=tmp_path,
                          capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.partition(":")[0]) == ((0, "") if allowed else (1, source))


@pytest.mark.parametrize("second, allowed", [("struct frames {", True), ("struct frame {", False),
                                             ("enum frame {", False), ("struct frame;", True)])
def test_tag_checker(tmp_path, second, allowed):
    for path, text in (("host/a.h", "struct frame {"), ("target/b.c", second)):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_text(text + "\n")
    done = subprocess.run([sys.executable, "-B", REPOSITORY / "toolchain/check_tags.py"], cwd=tmp_path,
                          capture_output=True, text=True, timeout=60)
    assert done.stderr == ("" if allowed else "the tag frame is defined in host/a.h and target/b.c\n")
    assert done.returncode == (not allowed)


@pytest.mark.parametrize("call, allowed", [
    ('printf("%s %5d %016" PRIx64 " %zu %.*s %c 100%%")', True),
    ("assert(count % 2 == '\"')", True),
    ('printf("%f")', False),
    ('printf("%-5s")', False),
    ('printf("%.3s")', False),
    ('printf("%p")', False),
    ('printf("%" PRIo64)', False),
    ('printf("%*d")', False),
])
def test_agents_formats_are_checked(call, allowed):
    source = f"#include <assert.h>\n#include <inttypes.h>\nvoid f(void) {{ {call}; }}\n"
    expanded = subprocess.run(["gcc", "-E", "-xc", "-"], input=source, capture_output=True, text=True,
                              check=True)
    done = subprocess.run([sys.executable, REPOSITORY / "toolchain/check_agent_formats.py"],
                          input=expanded.stdout, capture_output=True, text=True, timeout=60)
    assert done.returncode == (not allowed)
    assert ("the agent's printf cannot print" in done.stderr) == (not allowed)


def test_missing_package_is_named():
    done = subprocess.run([REPOSITORY / "toolchain/packages", "check", "dpkg", "xanalyze-no-such-package"],
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.endswith("--no-install-recommends xanalyze-no-such-package\n")


@pytest.fixture
def make(tmp_path):
    """Runs make on these sources, with a build folder of its own."""
    (tmp_path / "sources").mkdir()
    for name in "Makefile", "arch", "common", "host", "target", "toolchain":
        (tmp_path / "sources" / name).symlink_to(REPOSITORY / name)

    def run(*args, status=0, hidden=None):
        path = {"PATH": path_without(tmp_path / "bin", hidden)} if hidden else {}
        done = subprocess.run(["make", *args], cwd=tmp_path / "sources", env={**users_environment(), **path},
                              capture_output=True, timeout=300)
        return Result(f"make {args}", done.returncode, done.stdout, done.stderr).expect(status)

    return run


@pytest.mark.parametrize("goal, is_strict", [("all", False), ("deb", False), ("unit", True)])
def test_a_warning_is_an_error_only_in_our_own_checks(make, goal, is_strict):
    compiled = [line for line in make("-n", goal).stdout.splitlines() if "-Wconversion" in line]
    assert {"-Werror" in line for line in compiled} == {is_strict}


def test_arches_picks_the_agents_and_one_with_no_compiler_is_left_out(make):
    planned = make("-n", "ARCHES=x86_32, arm64", hidden="aarch64-.*").stdout
    assert set(re.findall(r"-o build/xagent-(\w+)", planned)) == {"x86_32"}
    assert re.findall(r"Left out the (\w+) agent", planned) == ["arm64"]


@pytest.mark.parametrize("args, hidden, text", [
    (["ARCHES=mips"], None, "ARCHES takes one or more of: arm32 arm64"),
    (["XANALYZE_BUILD_CACHE=my cache"], None, 'cannot be built in "my cache", which has a blank'),
    (["arm64_CC=i686-linux-gnu-gcc"], None, '"i686-linux-gnu-gcc" is not a compiler for arm64'),
    (["build/lz4/lz4.c", "LZ4_SOURCE=nowhere"], None, "LZ4_SOURCE: there is no folder or archive nowhere"),
    (["build/lz4/lz4.c", "LZ4_SOURCE=host"], None, "is not the source of lz4: it has no lib/lz4.c"),
    (["build/lz4/lz4.c", "LZ4_SOURCE=Makefile"], None, "is neither a folder nor a tar archive"),
    (["build/libraries/libs"], "pkg-?conf.*", "The build needs these programs: pkg-config"),
])
def test_a_wrong_setting_or_missing_tool_is_named(make, args, hidden, text):
    assert text in make(*args, hidden=hidden, status=2).stderr


def test_a_flag_after_a_comma_is_a_reason_to_rebuild_musl(make, tmp_path):
    make("-n", "build/musl/arm64/lib/libc.a", "ARCHES=arm64", "arm64_AGENT_FLAGS=-Wl,-z,now -mstrict-align")
    assert "-mstrict-align" in (tmp_path / "sources/build/settings/musl-arm64").read_text()


def test_a_library_that_does_not_compile_is_named(make, tmp_path):
    (tmp_path / "zstd.h").write_text("#error too old\n")
    refusal = make("build/libraries/libs", f"CPPFLAGS=-I{tmp_path}", status=2).stderr
    assert "are missing, or too old: libzstd\n" in refusal


@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_without_apt_a_setting_names_a_source(make, kind, tmp_path):
    (tmp_path / "lz4 1.0/lib").mkdir(parents=True)
    for name in "lz4.c", "lz4.h":
        text = (source_of("lz4") / "lib" / name).read_text()
        (tmp_path / "lz4 1.0/lib" / name).write_text(text + "/* ours */")
    run_tool("tar", "-cf", "lz4.tar", "lz4 1.0", cwd=tmp_path)
    make("build/lz4/lz4.c", f"LZ4_SOURCE={tmp_path}/{'lz4 1.0' if kind == 'folder' else 'lz4.tar'}",
         f"XANALYZE_BUILD_CACHE={tmp_path}/cache", hidden="(apt|dpkg).*")
    assert (tmp_path / "sources/build/lz4/lz4.c").read_text().endswith("/* ours */")


@pytest.mark.parametrize("arch", sorted({spec.arch for spec in BOARDS.values()}))
def test_agent_is_small_and_static(arch):
    agent, relay = REPOSITORY / f"build/xagent-{arch}", REPOSITORY / f"build/xrelay-{arch}"
    assert agent.stat().st_size <= 128 * 1024
    assert relay.stat().st_size <= 16 * 1024  # It is typed into a shell.
    assistant = REPOSITORY / f"build/xassist-{arch}"
    library = REPOSITORY / f"build/libxheap-{arch}.so"
    assert library.stat().st_size <= 16 * 1024
    assert sum(program.stat().st_size for program in (agent, relay, assistant, library)) <= 256 * 1024
    for program in agent, relay, assistant:
        assert b"There is no dynamic section" in run_tool("env", "LC_ALL=C", "readelf", "--dynamic", program)
