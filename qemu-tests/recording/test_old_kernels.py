"""Kernels that cannot be booted here. pretend.c gives their version, and refuses what they refuse."""

import re

import pytest

from boards.recording import folded
from boards.unusual import agent_under, without_uprobes

pytestmark = pytest.mark.slow
on_arm64 = pytest.mark.boards("arm64")
on_x86_32 = pytest.mark.boards("x86_32")


@pytest.fixture(scope="module")
def pretend(board, compile):
    yield board.push(compile("pretend.c"))
    board.run("rm /tmp/pretend")


@pytest.fixture
def linux(pretend):
    return lambda version: agent_under(f"{pretend} linux-{version}")


@pytest.fixture
def program(board, board_dir, compile):
    return board.push(compile("old_values.c").unstripped, f"{board_dir}/app")


def check_of(xanalyze, name, *options, status=0):
    printed = xanalyze("doctor", *options, status=status).stdout
    return re.search(rf"^\w+ +{name} .*(\n +Remedy: .*)?", printed, re.MULTILINE)[0]


def test_sampling_and_waits_on_4_4(board, board_dir, compile, linux, xanalyze):
    program = board.push(compile("places.c").unstripped, f"{board_dir}/places")
    xanalyze("record", *linux("4.4.0"), "--off-cpu", "--", program)
    assert any(";main;" in stack and "leaf" in stack for stack in folded(xanalyze))


@on_x86_32
def test_a_kernel_that_is_too_old_is_named(linux, xanalyze):
    assert "needs Linux 4.4" in xanalyze("record", *linux("3.18.0"), "--", "true", status=1).stderr
    assert re.match("(?s)missing.*Linux 4.4", check_of(xanalyze, "perf-events", *linux("3.18.0"), status=1))


@on_x86_32
def test_values_on_4_4(linux, program, xanalyze):
    said = xanalyze("trace", *linux("4.4.0"), "-x", program, "handle request id:x8 request->length", "--",
                    program).stdout
    assert re.findall(r"request=0x\w+ id=(\w+) length=(.*)", said) == [
        ("0x0", "7"), ("0x1", "0"), ("0x2", "(0 or fault)")]


@on_x86_32
def test_conditions_on_4_4(linux, program, xanalyze):
    trace = ["trace", *linux("4.4.0"), "-x", program]
    in_memory = xanalyze(*trace, "handle id if request->length > 0", "--", program)
    assert re.findall(r"id=(\d)", in_memory.stdout) == ["0"]
    assert "needs Linux 5.5" in in_memory.stderr
    assert "takes a number behind a bad pointer for 0" in in_memory.stderr
    assert re.match("(?s)limited.*Linux 5.5", check_of(xanalyze, "bpf-filters", *linux("4.4.0")))


@on_arm64
def test_a_condition_on_a_register_is_applied_by_4_14(linux, program, xanalyze):
    result = xanalyze("trace", *linux("4.14.0"), "-x", program, "handle id if id == 1", "--", program)
    assert re.findall(r"id=(\d)", result.stdout) == ["1"] and "the host applies" not in result.stderr


@on_x86_32
def test_arrays_and_semaphores_need_4_20(board, board_dir, compile, linux, program, xanalyze):
    marked = board.push(compile("marked.c", flags=board.toolchain.sdt_flags()), f"{board_dir}/marked")
    for path, probe, what, hit in ((program, "handle levels", "an array", "levels={4,-5,6}"),
                                   (marked, "sdt_shop:sale", "a semaphore", "sale")):
        trace = ["-x", path, probe, "--", path]
        refused = xanalyze("trace", *linux("4.19.0"), *trace, status=1)
        assert f"{what}, which needs Linux 4.20" in refused.stderr and not refused.stdout
        assert hit in xanalyze("trace", *linux("4.20.0"), *trace).stdout
    assert re.match("(?s)limited.*Linux 4.20", check_of(xanalyze, "uprobes", *linux("4.19.0")))


@on_x86_32
def test_overlayfs_needs_4_17(board, board_dir, linux, program, xanalyze):
    board.run(f"cd {board_dir} && mkdir lower upper work both && cp app lower && "
              "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay both")
    try:
        path = f"{board_dir}/both/app"
        said = xanalyze("trace", *linux("4.4.0"), "-x", path, "handle", "--", path, status=1).stderr
    finally:
        board.run(f"umount -l {board_dir}/both")
    assert path in said and "overlayfs needs Linux 4.17" in said


@pytest.mark.boards("arm64", "x86_32")
@pytest.mark.parametrize("version, needs", [
    ("4.9.0", {"arm64": "Linux 4.10 with CONFIG_UPROBE_EVENT", "x86_32": "CONFIG_UPROBE_EVENT"}),
    ("4.11.0", {"arm64": "CONFIG_UPROBE_EVENTS", "x86_32": "CONFIG_UPROBE_EVENTS"}),
])
def test_missing_uprobes_have_their_name_on_that_kernel(board, pretend, program, xanalyze, version, needs):
    with without_uprobes(board, f"{pretend} linux-{version}") as options:
        said = xanalyze("trace", *options, "-x", program, "handle", "--", program, status=1).stderr
        assert f"needs {needs[board.arch]}.\nFor a few functions, --breakpoints" in said
        assert check_of(xanalyze, "uprobes", *options).endswith(f"needs {needs[board.arch]}")


@pytest.mark.boards("x86_64")
@pytest.mark.parametrize("version, is_refused", [("6.10.14", False), ("6.11.0", True), ("6.12.13", True),
                                                 ("6.12.14", False), ("6.13.2", True), ("6.13.3", False)])
def test_a_return_probe_that_seccomp_could_kill_for(board, board_dir, compile, linux, xanalyze, version,
                                                    is_refused):
    """The program inherits pretend's filter, as it would a container's."""
    library = compile("forwarder.c", link="shared")
    path = board.push(library.unstripped, f"{board_dir}/{library.name}")
    user = compile("forwarder_user.c", flags=["-L", library.debug_dir, "-lforwarder", "-Wl,-rpath,$ORIGIN"])
    result = xanalyze("record", *linux(version), "-x", path, "--latency", "forward", "--",
                      board.push(user, f"{board_dir}/user"), status=int(is_refused))
    assert ("seccomp" in result.stderr) == is_refused and result.stdout == ("" if is_refused else "42\n")
