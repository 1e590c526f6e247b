"""Waits, wakers and slow calls."""

import re
from collections import Counter

import pytest

from boards.recording import FIXTURES, agent_peak_kib, folded, info, kernel_setting, report, whole_share
from boards.runner import Xanalyze
from xrec.reader import read_switches

SLOW_CALLS = FIXTURES / "v1-slow-calls.xpack"
KINDS = FIXTURES / "v1-arm64-off-cpu.xrec"
# The rings then hold seconds of switches, so a stalled emulator loses none.
ROOMY = ["--stack-size", "2048"]


def waits(xanalyze, *args):
    return report(xanalyze, "--waits", "--min", "0", *args)["waits"]


def time_under(stacks, function):
    return sum(us for stack, us in stacks.items() if function in stack.split(";"))


def lifetimes(xanalyze):
    """By tid, in seconds: from the fork, or the first exec, to the exit."""
    text = xanalyze("script", "-F", "tid,time", "--show-task-events").stdout
    starts, lives = {}, {}
    for tid, time, kind in re.findall(r"(\d+) +([\d.]+): PERF_RECORD_(FORK|COMM exec|EXIT)", text):
        starts.setdefault(int(tid), float(time))
        if kind == "EXIT":
            lives[int(tid)] = float(time) - starts[int(tid)]
    return lives


def wall_by_thread(xanalyze, *args):
    rows = report(xanalyze, "--weight", "wall", "--sort", "tid", *args)["rows"]
    return {row["tid"]: row["self"] / 1e9 for row in rows}


@pytest.fixture(scope="module")
def waiter(board, compile):
    program = compile("waiter.c", flags=["-pthread"])
    yield ["--debug-dir", program.debug_dir], board.push(program, "/tmp/waiter")
    board.run("rm /tmp/waiter")


@pytest.fixture(scope="module")
def kinds(board, waiter, tmp_path_factory):
    with Xanalyze(tmp_path_factory.mktemp("kinds") / "xanalyze", board) as xanalyze:
        xanalyze("record", "--off-cpu", *ROOMY, *waiter[0], "--", waiter[1], "kinds")
        yield xanalyze


def longest_wait_under(all_waits, function):
    return next(wait for wait in all_waits if function in wait["stack"] and wait["state"] != "runnable")


def test_wall_time_splits_between_computing_and_sleeping(waiter, xanalyze):
    said = xanalyze("record", "--off-cpu", *ROOMY, *waiter[0], "--", waiter[1], "split").stdout
    computed, rested, cpu_time = map(int, said.split())
    wall, off_cpu = folded(xanalyze, "--weight", "wall"), folded(xanalyze, "--weight", "off-cpu")
    share = time_under(wall, "compute") / time_under(wall, "main")
    running = wall.total() - off_cpu.total()
    print(f"computing: {share:.1%}, by its own clock {computed / (computed + rested):.1%}; "
          f"running {running} us, by the kernel {cpu_time} us")
    assert share == pytest.approx(0.3, abs=0.05)
    assert time_under(wall, "rest") / time_under(wall, "main") == pytest.approx(0.7, abs=0.05)
    assert all(re.fullmatch(r"waiter;_start;.*;main;split;rest;.*_\[k\];\[wait: sleep in rest\]", stack)
               for stack in off_cpu if "[wait: sleep" in stack)
    assert time_under(off_cpu, "[wait: sleep in rest]") > rested * 0.7 and running > cpu_time * 0.7


@pytest.mark.slow
@pytest.mark.every_arch
def test_each_kind_of_wait_is_told_apart(kinds):
    found = waits(kinds)
    assert [wait["ns"] for wait in found] == sorted((wait["ns"] for wait in found), reverse=True)
    states = {function: longest_wait_under(found, function)["state"]
              for function in ("take_lock", "read_pipe", "poll_pipe", "rest")}
    assert states == {"take_lock": "lock", "read_pipe": "io", "poll_pipe": "io", "rest": "sleep"}
    assert {wait["state"] for wait in found if wait["function"] == "await_child"} >= {"other"}
    # Three rivals on two CPUs: at any time, one is left out.
    assert sum(wait["ns"] for wait in found if wait["comm"] == "rival" and wait["state"] == "runnable") > 1e8


@pytest.mark.slow
def test_spans_add_up_to_each_lifetime(kinds):
    lives, wall = lifetimes(kinds), wall_by_thread(kinds)
    print("furthest from its lifetime:", max(abs(wall[tid] / life - 1) for tid, life in lives.items()))
    assert len(lives) == 9 and wall == pytest.approx(lives, rel=0.02)
    assert not any(wait["state"] == "unknown" for wait in waits(kinds))


@pytest.mark.slow
def test_wakers_are_followed_through_fellow_victims(kinds):
    found = waits(kinds)
    lockers = sorted((wait for wait in found if wait["state"] == "lock" and wait["function"] == "take_lock"
                      and wait["ns"] > 3e8), key=lambda wait: len(wait["chain"]))
    chains = [[link["comm"] for link in wait["chain"]] for wait in lockers]
    assert chains == [["waiter"], ["locker", "waiter"]]
    assert "main" in lockers[0]["chain"][0]["stack"] and "take_lock" in lockers[1]["chain"][0]["stack"]
    parent = next(wait for wait in found if wait["function"] == "await_child" and wait["state"] == "other")
    for wait in *lockers, longest_wait_under(found, "read_pipe"), parent:
        assert (wait["causes"][0]["state"], wait["causes"][0]["function"]) == ("sleep", "rest")
        assert sum(cause["ns"] for cause in wait["causes"]) == wait["ns"]
    for wait in longest_wait_under(found, "poll_pipe"), longest_wait_under(found, "rest"):
        assert [(link["source"], link["tid"]) for link in wait["chain"]] == [("timer", None)]


@pytest.mark.slow
def test_two_commands_name_the_plugin_that_holds_up_the_workers(board, board_dir, compile, xanalyze):
    program, plugin = compile("camd.c", flags=["-pthread"]), compile("camd_plugin.c", link="shared")
    camd, library = board.push(program, f"{board_dir}/camd"), board.push(plugin, f"{board_dir}/plugin.so")
    board.spawn([camd, library], output=f"{board_dir}/log")
    board.wait_until(f"grep -q ready {board_dir}/log")
    xanalyze("record", "--debug-dir", program.debug_dir, "--debug-dir", plugin.debug_dir,
             "-p", "camd", "--off-cpu", "-x", camd, "--latency", "handle", "--duration", "6s")
    text = xanalyze("report", "--during", "handle", "--slower-than", "30ms").stdout
    print(text)
    assert re.search(r"\nLeading cause: rebuild_index \(plugin.so\), .*: housekeeper \d+ was running", text)

    on_cpu = folded(xanalyze, "--comm", "worker")
    assert whole_share(on_cpu, "[^;]+;[^;]+", ["worker", "handle", "encode_frame"]) >= 0.9
    sleeps = [wait for wait in waits(xanalyze) if wait["state"] == "sleep"]
    sources = Counter(link["source"] for wait in sleeps for link in wait["chain"])
    print(sources)
    assert sources["timer"] > 20 and set(sources) <= {"timer", "never"}


@pytest.mark.slow
@pytest.mark.parametrize("paranoid, has_stacks", [(2, False), (1, True)])
def test_the_rest_works_without_permission(board, waiter, xanalyze, paranoid, has_stacks):
    with kernel_setting(board, "perf_event_paranoid", paranoid):
        said = xanalyze("record", "--board", board.guest_dest, "--off-cpu", *ROOMY, *waiter[0],
                        "--", waiter[1], "kinds").stderr
    assert re.search(r"waits will have no wakers: .*root", said)
    assert bool(re.search(r"waits will have no stacks or kinds: .*perf_event_paranoid", said)) != has_stacks
    found = report(xanalyze, "--waits")
    assert found["has"] == {"switches": True, "stacks": has_stacks, "wakers": False}
    assert wall_by_thread(xanalyze) == pytest.approx(lifetimes(xanalyze), rel=0.02)
    reader = next(wait for wait in found["waits"] if wait["comm"] == "reader")
    assert reader["function"] == ("read_pipe" if has_stacks else "[stack not recorded]")
    assert reader["ns"] > 3e8
    assert "sched:sched_waking" in xanalyze("report", "--waits").stdout


@pytest.mark.slow
def test_the_rest_works_without_the_tracepoint(board, waiter, xanalyze):
    events = "/sys/kernel/tracing/events/sched"
    board.run(f"[ -d {events} ] || mount -t tracefs none /sys/kernel/tracing; mount -t tmpfs none {events}")
    try:
        said = xanalyze("record", "--off-cpu", *ROOMY, *waiter[0], "--", waiter[1], "kinds").stderr
    finally:
        board.run(["umount", events])
    assert "waits will have no wakers: the kernel has no tracepoint sched:sched_waking" in said
    assert longest_wait_under(waits(xanalyze), "take_lock")["state"] == "lock"


def check_every_switch_is_kept_or_counted(xanalyze, switches):
    kept = sum(1 for _ in read_switches(xanalyze.cwd / "profile.xrec"))
    losses = info(xanalyze)["losses"]
    # A switch is two records. The program also counts a few from before its exec.
    assert kept + losses["switch-ring"] + losses["switch-output"] >= 2 * switches - 20


@pytest.mark.slow
@pytest.mark.boards("arm64-counted", "x86_32-counted")
def test_ten_thousand_switches_a_second_fit_the_memory_limit(board, waiter, xanalyze):
    # On x86 the emulator counts an instruction for each byte that the kernel copies.
    size = ["--stack-size", "512" if board.arch == "x86_32" else "32768"]
    script = f"{waiter[1]} switch 1000; cat /proc/$PPID/status /proc/$PPID/maps"
    said = xanalyze("record", "--off-cpu", *size, *waiter[0], "--", "sh", "-c", script).stdout
    switches, us = map(int, said.splitlines()[0].split())
    print(f"{switches * 10**6 // us} a second; agent {agent_peak_kib(said)} KiB; {info(xanalyze)['losses']}")
    assert switches * 10**6 // us >= 10000 and agent_peak_kib(said) <= 4096
    check_every_switch_is_kept_or_counted(xanalyze, switches)


@pytest.mark.slow
def test_time_that_a_loss_touches_is_unknown(waiter, xanalyze):
    """The agent is held while the program switches, until even the ring of switches has overflowed."""
    script = f"kill -STOP $PPID; taskset 1 {waiter[1]} count 4000; kill -CONT $PPID"
    said = xanalyze("record", "--off-cpu", *waiter[0], "--", "sh", "-c", script).stdout
    switches, us = map(int, said.split())
    losses = info(xanalyze)["losses"]
    assert losses["switch-ring"] and losses["sample-ring"]
    check_every_switch_is_kept_or_counted(xanalyze, switches)
    in_doubt = time_under(folded(xanalyze, "--weight", "wall", "--comm", "waiter"), "[unknown: records lost]")
    assert in_doubt > us / 2


def test_slow_calls_in_a_pack(xanalyze):
    found = report(xanalyze, "--during", "handle", "--slower-than", "30ms", SLOW_CALLS)
    assert (len(found["calls"]), found["all_calls"]) == (9, 292)
    assert found["ns"] == sum(call["ns"] for call in found["calls"])
    for table in "own", "causes":
        assert sum(row["ns"] for row in found[table]) == found["ns"]
    assert [(found[table][0]["comm"], found[table][0]["state"], found[table][0]["function"])
            for table in ("own", "causes")] == [("worker", "lock", "handle"),
                                                ("housekeeper", "running", "rebuild_index")]
    during = folded(xanalyze, "--during", "handle", "--slower-than", "30ms", SLOW_CALLS)
    everything = folded(xanalyze, SLOW_CALLS)
    assert during < everything and time_under(during, "rebuild_index") > 0.8 * during.total()
    assert time_under(during, "encode_frame") < 0.1 * time_under(everything, "encode_frame")
    one = found["calls"][0]
    only = report(xanalyze, "--during", "handle", "--slower-than=30ms", f"--tid={one['tid']}", SLOW_CALLS)
    assert only["calls"] == [call for call in found["calls"] if call["tid"] == one["tid"]]


def test_a_time_filter_takes_its_part_of_a_wait(xanalyze):
    wait = waits(xanalyze, KINDS)[0]
    start = wait["start_ns"] // 1000 + 1000
    part = folded(xanalyze, "--weight", "off-cpu", "--tid", str(wait["tid"]),
                  "--time", f"{start / 1e6:.6f},{start / 1e6 + 0.249999:.6f}", KINDS)
    assert list(part.values()) == [250000]


def test_the_second_reader_finds_the_same_waits(xanalyze):
    left, off_cpu = {}, Counter()
    for switch in read_switches(KINDS):
        if switch.kind:
            left[switch.tid] = switch.time
        elif switch.tid in left:
            off_cpu[switch.tid] += switch.time - left.pop(switch.tid)
    ours = Counter()
    for wait in waits(xanalyze, KINDS):
        ours[wait["tid"]] += wait["ns"] if wait["function"] != "[new thread]" else 0
    assert ours == off_cpu and len(ours) > 5


@pytest.mark.parametrize("args, status, text", [
    (["--waits", FIXTURES / "v1-arm64-default.xrec"], 1, "made with --off-cpu"),
    (["--weight", "wall", FIXTURES / "v1-arm64-default.xrec"], 1, "made with --off-cpu"),
    (["--during", "handel", SLOW_CALLS], 1, "--latency handel. This one timed handle"),
    (["--during", "handle", "--slower-than", "1m", SLOW_CALLS], 0, "longer than 60.00 s. The slowest of 292"),
    (["--slower-than", "1ms", SLOW_CALLS], 2, "goes with --during"),
    (["--min", "1ms", SLOW_CALLS], 2, "goes with --waits"),
])
def test_what_is_missing_is_named(xanalyze, args, status, text):
    assert text in xanalyze("report", *args, status=status).stderr
