"""The build's own checks can fail, and the agents are fit for any board."""

import subprocess
import sys

import pytest

from boards.catalog import BOARDS
from boards.process import REPOSITORY, run_tool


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


@pytest.mark.parametrize("arch", sorted({spec.arch for spec in BOARDS.values()}))
def test_agent_is_small_and_static(arch):
    agent = REPOSITORY / f"build/xagent-{arch}"
    assert agent.stat().st_size <= 128 * 1024
    assert b"There is no dynamic section" in run_tool("env", "LC_ALL=C", "readelf", "--dynamic", agent)
