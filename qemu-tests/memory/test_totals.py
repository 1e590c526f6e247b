"""The heap of a program that knows its own."""

import pytest

from boards.heap import amounts, install_library, sites
from boards.recording import folded, info, report
from boards.toolchain import toolchain

PAGE = 65536
# Live bytes, bytes at the peak, all bytes, and calls.
KNOWN = {
    "before_main": (70001, 70001, 70001, 1),
    "keep_small": (600000, 600000, 600000, 1500),
    "keep_zeroed": (450000, 450000, 450000, 300),
    "keep_aligned": (300000, 300000, 300000, 300),
    "grow_one": (100000, 100000, 5050000, 100),
    "hold_for_a_while": (0, 3000000, 3000000, 1000),
    "churn": (0, 0, 1050000, 1500),
    "give_to_threads": (0, 0, 200000, 4),
    "in_thread": (440000, 440000, 440000, 400),
    "map": (6 * PAGE, 6 * PAGE, 9 * PAGE, 2),
    "map_pages": (3 * PAGE, 3 * PAGE, 3 * PAGE, 1),
}
WEIGHTS = ("live", "peak", "allocated", "allocations")
ALL_BOARDS = ("arm64", "x86_32", "armv5-no-perf")


def record(board, xanalyze, *args, **options):
    return xanalyze("record", "--sysroot", board.sysroot, *args, **options)


def missed(xanalyze, expected):
    """The figures that are further than three standard errors from the truth."""
    found = {weight: sites(xanalyze, weight) for weight in WEIGHTS}
    absent = {"self": 0, "self_error": 0}
    return {(site, weight, truth) for site, truths in expected.items() for weight,
            truth in zip(WEIGHTS, truths)
            for row in [found[weight].get(site, absent)] if abs(row["self"] - truth) > 3 * row["self_error"]}


@pytest.mark.boards(*ALL_BOARDS)
@pytest.mark.every_arch
@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_totals_are_exact_or_within_three_standard_errors(board, board_dir, compile, xanalyze, libc):
    app = board.push(compile("heap.c", libc=libc).unstripped, f"{board_dir}/app")
    record(board, xanalyze, "--heap", "--heap-interval", "1", "--", app, "known")
    facts = info(xanalyze)
    # musl has no unwind tables.
    assert facts["lost"] == 0 and facts["stacks"]["complete"] >= facts["samples"] - 5 * (libc == "musl")
    assert not missed(xanalyze, KNOWN)
    assert not any(row["self_error"] for row in sites(xanalyze, "allocations").values())
    assert any(stack.startswith("worker;") and stack.endswith(";in_thread") for stack in folded(xanalyze))

    # Chance alone misses one figure in 370, but hardly the same one three times.
    always_missed = None
    for _ in range(3):
        record(board, xanalyze, "--heap", "--heap-interval", "8K", "--", app, "known")
        assert info(xanalyze)["samples"] < 1500 and not {"churn",
                                                         "hold_for_a_while"} & {*sites(xanalyze, "live")}
        always_missed = missed(xanalyze, KNOWN) & (always_missed or missed(xanalyze, KNOWN))
        if not always_missed:
            break
    assert not always_missed


@pytest.mark.every_arch
@pytest.mark.parametrize("libc", ["glibc", pytest.param("musl", marks=pytest.mark.slow)])
def test_signals_plugins_forks_and_execs(board, board_dir, compile, xanalyze, libc):
    app = board.push(compile("heap.c", libc=libc).unstripped, f"{board_dir}/app")
    plugins = [board.push(compile("heap_plugin.c", libc=libc, link="shared", flags=[f"-DNAME={name}_plugin"]),
                          f"{board_dir}/{name}.so") for name in ("first", "second")]
    said = record(board, xanalyze, "--heap", "--heap-interval", "32K", "--", app, "tangled", *plugins)
    assert said.stdout == "3\n"
    live = amounts(xanalyze, "live")
    wanted = {"in_handler": 200003, "first_plugin": 500000, "second_plugin": 500000, "in_child": 400000,
              "tangled": 400000, "before_main": 2 * 70001, "before_exec": 0}
    assert {site: live[site] for site in wanted} == wanted
    assert amounts(xanalyze, "allocated")["before_exec"] == 300000
    assert amounts(xanalyze, "peak")["in_child"] == 0, "the children were not there at one time"


@pytest.mark.parametrize("way, execs", [("exec-in-a-crowd", 40), ("exec-without-library", 1)])
def test_an_exec_frees_all(board, board_dir, compile, xanalyze, way, execs):
    app = board.push(compile("heap.c").unstripped, f"{board_dir}/app")
    record(board, xanalyze, "--heap", "--", app, way)
    assert amounts(xanalyze, "allocated")["before_exec"] == execs * 300000
    assert amounts(xanalyze, "live")["before_exec"] == 0


@pytest.mark.every_arch
@pytest.mark.parametrize("allocator", ["libc", pytest.param("jemalloc", marks=pytest.mark.slow)])
def test_each_form_of_new_counts_once(board, board_dir, compile, xanalyze, allocator):
    app = board.push(compile("heap_objects.cpp").unstripped, f"{board_dir}/app")
    command = [app]
    if allocator == "jemalloc":
        library = install_library(board, "libjemalloc2", "libjemalloc.so.2")
        command = ["sh", "-c", f"LD_PRELOAD=$LD_PRELOAD:{library} exec {app}"]
    assert record(board, xanalyze, "--heap", "--heap-interval", "1", "--force", "--",
                  *command).stdout == "caught\n"
    assert not missed(xanalyze, {"keep_objects": (4172, 4172, 4172, 4)})
    assert (amounts(xanalyze, "live")["free_objects"],
            amounts(xanalyze, "allocated")["free_objects"]) == (0, 3380)
    assert report(xanalyze)["heap"]["live"]["value"] < 200000


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_a_32_bit_program_on_a_64_bit_kernel(board, board_dir, compile, xanalyze):
    program = compile("heap.c", arch="arm32", libc="musl")
    loader = next(toolchain("arm32").packages("musl").glob("**/libc.so"))
    installed = board.push(loader, "/lib/ld-musl-armhf.so.1")
    try:
        record(board, xanalyze, "--heap", "--heap-interval", "1", "--",
               board.push(program.unstripped, f"{board_dir}/app"), "known")
    finally:
        board.run(["rm", installed])
    assert not missed(xanalyze, KNOWN)


@pytest.mark.slow
@pytest.mark.parametrize("link", ["static", "pie"])
def test_probes_give_the_same(board, board_dir, compile, xanalyze, link):
    app = board.push(compile("heap.c", link=link).unstripped, f"{board_dir}/app")
    # Its signal stack is not in use here.
    for _ in range(5):  # On a busy machine the agent may fall behind the probes, and then nothing is exact.
        said = record(board, xanalyze, "--heap=probes", "--force", "--stack-size", "1024", "--", app, "known")
        if not info(xanalyze)["lost"]:
            break
    assert "slower" in said.stderr and info(xanalyze)["lost"] == 0
    # They see no mapping, and not where posix_memalign puts its block.
    expected = {site: figures for site, figures in KNOWN.items() if not site.startswith("map")}
    assert not missed(xanalyze, {**expected, "keep_aligned": (228000, 228000, 300000, 300)})
    xanalyze("pack", "-o", "heap.xpack")
    assert amounts(xanalyze, "peak", "heap.xpack") == amounts(xanalyze, "peak")
