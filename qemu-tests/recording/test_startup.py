"""Catching a service with --wait, and reading its start-up from `report --processes`."""

import json
import re
import subprocess
from types import SimpleNamespace

import pytest

from boards.recording import FIXTURES, info, kernel_setting, report, samples_by
from boards.runner import Xanalyze

slow = pytest.mark.slow


def processes(xanalyze, *args):
    return report(xanalyze, "--processes", *args)["processes"]


def await_start(xanalyze, command, name, *args):
    running = xanalyze.start(command, "-p", name, "--wait", *args)
    running.wait_for(f"waiting for {name} to start")
    return running


@pytest.fixture(scope="module")
def startup(board, compile, tmp_path_factory):
    """Two runs of the service, with an unrelated program before, between and after them."""
    program = compile("service.c")
    folder = board.run("mktemp -d").stdout.strip()
    board.push(program, f"{folder}/service")
    stranger = compile("service.c", flags=["-O1"], name="stranger")
    board.push(stranger, f"{folder}/stranger")
    board.run(f"cp {folder}/service {folder}/helper")
    with Xanalyze(tmp_path_factory.mktemp("startup"), board) as xanalyze:
        running = await_start(xanalyze, "record", "service", "--off-cpu", "--debug-dir", program.debug_dir)
        # The pipe closes when the daemon ends.
        logs = [board.run(f"cd {folder}; ./stranger --helper >/dev/null; ./service /dev/null | cat; "
                          "./stranger --helper >/dev/null").stdout for _ in range(2)]
        running.interrupt()
        running.wait()
        board.run(["rm", "-r", folder])
        phases = [(name, int(pid), int(start) * 1000, int(end) * 1000)
                  for name, pid, start, end in map(str.split, "".join(logs).splitlines())]
        found = ("--debug-dir", program.debug_dir)
        yield SimpleNamespace(xanalyze=xanalyze, found=found, listed=processes(xanalyze, *found),
                              stranger=stranger.stripped.read_bytes(),
                              phases=lambda name: [phase[1:] for phase in phases if phase[0] == name])


def process_of(startup, pid):
    process, = (process for process in startup.listed if process["pid"] == pid)
    return process


def time_in(process, function):
    return sum(cause["ns"] for cause in process["causes"] if function in cause["stack"])


@slow
def test_service_and_its_restart_are_caught_from_their_exec(startup):
    roots = [process for process in startup.listed if process["parent"] is None]
    assert [root["pid"] for root in roots] == [pid for pid, _, _ in startup.phases("device")]
    assert [(root["names"], root["start"], root["end"]) for root in roots] == [
        (["service"], "exec", "exit")] * 2
    assert roots[0]["elapsed_ns"] == 0
    for root, (_, start, end) in zip(roots, startup.phases("device")):
        sleep, = (cause for cause in root["causes"]
                  if (cause["state"], cause["function"]) == ("sleep", "wait_for_device"))
        assert root["start_ns"] < start and sleep["cut"] is None and "main" in sleep["stack"]
        # A wait begins a little after its timer was set, and more so on a busy machine.
        assert 0.8e9 < sleep["ns"] <= end - start


@slow
def test_helpers_last_as_long_as_the_program_says(startup):
    assert len(startup.phases("helper")) == 20
    for (pid, forked, reaped), (_, began, ended) in zip(startup.phases("helper"), startup.phases("firmware")):
        helper = process_of(startup, pid)
        assert helper["names"] == ["service", "helper"] and helper["cpu_from"] == "switches"
        assert startup.listed[helper["parent"]]["start"] == "exec" and not helper["is_orphan"]
        assert forked <= helper["start_ns"] <= began
        assert ended <= helper["start_ns"] + helper["wall_ns"] <= reaped
        assert time_in(helper, "load_firmware") and 0 < helper["cpu_ns"] < helper["wall_ns"]


@slow
def test_daemon_is_still_followed(startup):
    runs = zip(startup.phases("serve"), startup.phases("device"), strict=True)
    for (pid, start, end), (parent, _, _) in runs:
        daemon = process_of(startup, pid)
        assert daemon["is_orphan"] and startup.listed[daemon["parent"]]["pid"] == parent
        assert daemon["start_ns"] <= start and end <= daemon["start_ns"] + daemon["wall_ns"]
        assert time_in(daemon, "serve")
    text = startup.xanalyze("report", "--processes", *startup.found).stdout
    assert "sleeping in wait_for_device < main" in text and "  service (outlived its parent" in text


@slow
def test_unrelated_processes_leave_nothing(startup):
    assert len(startup.listed) == 24
    xanalyze = startup.xanalyze
    assert set(samples_by(xanalyze, "comm", "--event", "cpu-clock")) <= {"service", "helper"}
    assert "stranger" not in xanalyze("script", "--show-task-events").stdout
    assert not re.search("stranger|busybox|dropbear", json.dumps(info(xanalyze)["modules"]))
    fetched = [path.read_bytes() for path in xanalyze.cache.rglob("*") if path.is_file()]
    assert fetched and startup.stranger not in fetched
    assert not any(b"BusyBox" in content for content in fetched)


@slow
def test_script_with_a_long_name(board, board_dir, xanalyze):
    script = board.write(f"{board_dir}/S99-start-the-camera", "#!/bin/sh\n/bin/sleep 0.1\nexit\n", 0o755)
    running = await_start(xanalyze, "record", "S99-start-the-camera")
    board.run([script])
    running.interrupt()
    running.wait()
    assert [(process["comm"], process["parent"]) for process in processes(xanalyze)] == [
        ("S99-start-the-c", None), ("sleep", 0)]


@slow
@pytest.mark.parametrize("command", ["record", "trace"])
def test_probe_is_set_before_the_program_runs(board, board_dir, compile, xanalyze, command):
    program = compile("service.c")
    path = board.push(program, f"{board_dir}/service")
    running = await_start(xanalyze, command, "service", "-x", path, "--probe", "load_firmware",
                          "--debug-dir", program.debug_dir)
    board.run(f"cd {board_dir}; ln service other; ./other --helper")
    said = board.run([path, "--helper"]).stdout
    running.interrupt()
    traced = running.wait().stdout
    text = traced if command == "trace" else xanalyze("script", "-F", "comm,pid,event").stdout
    hit, = (line for line in text.splitlines() if "load_firmware" in line)
    assert "service" in hit and said.split()[1] in hit


@slow
def test_duration_counts_from_the_start_of_the_service(board, board_dir, xanalyze):
    script = board.write(f"{board_dir}/late", "#!/bin/sh\nsleep 1000\nexit\n", 0o755)
    running = await_start(xanalyze, "record", "late", "--duration", "500ms")
    board.run("sleep 1")
    assert running.process.poll() is None
    board.spawn([script])
    running.wait()
    late = processes(xanalyze)[0]
    assert (late["comm"], late["end"]) == ("late", "after") and late["wall_ns"] >= 499e6


@slow
@pytest.mark.own_login
def test_user_without_the_permission(board, xanalyze):
    with kernel_setting(board, "perf_event_paranoid", 2):
        said = xanalyze("record", "--board", board.guest_dest, "-p", "camd", "--wait", status=1).stderr
    assert "--wait" in said and "perf_event_paranoid is 2" in said and "--sudo" in said


@pytest.mark.boards("arm64")
def test_ctrl_c_before_it_starts(board, xanalyze):
    running = await_start(xanalyze, "record", "absent")
    running.interrupt()
    assert "absent did not start" in running.wait().stderr
    assert processes(xanalyze) == []


def test_tree_of_a_command_with_filters_packs_and_merging(xanalyze):
    (xanalyze.cwd / "a\033[2Jb").symlink_to("/bin/true")
    xanalyze("record", "--", "sh", "-c", "./a*b; env nice sleep 0.05; exit")
    shell, odd, sleep = listed = processes(xanalyze)
    assert [process["parent"] for process in listed] == [None, 0, 0]
    assert sleep["names"] == ["sh", "env", "nice", "sleep"] and sleep["cpu_from"] == "samples"
    assert shell["wall_ns"] > sleep["wall_ns"] >= 50e6
    text = xanalyze("report", "--processes").stdout
    assert "\033" not in text and "  a\\x1b[2Jb\n" in text and "  env > nice > sleep\n" in text
    assert [process["pid"] for process in processes(xanalyze, "--comm", "nice")] == [sleep["pid"]]
    late = processes(xanalyze, "--time", f"+{sleep['elapsed_ns'] // 1000 + 1000}us,")
    assert [process["pid"] for process in late] == [shell["pid"], sleep["pid"]]
    xanalyze("pack", "-o", "tree.xpack")
    assert processes(xanalyze, "tree.xpack") == listed
    merged = processes(xanalyze, "profile.xrec", "tree.xpack")
    assert [process["parent"] for process in merged] == [None, 0, 0, None, 3, 3]
    assert not any(process["reuses_pid"] for process in merged)
    assert "view of its own" in xanalyze("report", "--processes", "--tree", status=2).stderr


def test_tree_of_a_perf_data(xanalyze):
    subprocess.run(["perf", "record", "-N", "-e", "cpu-clock:u", "-o", "perf.data", "--",
                    "sh", "-c", "env sleep 0.05; exit"], cwd=xanalyze.cwd, check=True, capture_output=True)
    shell, sleep = processes(xanalyze, "perf.data")
    assert (shell["names"], shell["start"], shell["end"]) == (["sh"], "exec", "exit")
    assert (sleep["names"], sleep["parent"]) == (["sh", "env", "sleep"], 0) and sleep["wall_ns"] >= 50e6


def test_many_short_processes_are_summed_up(xanalyze):
    xanalyze("record", "--", "sh", "-c", "i=0; while [ $((i += 1)) -le 200 ]; do (:); done")
    text = xanalyze("report", "--processes").stdout
    rows = len(re.findall(r"^ *\d+ +\+", text, re.M))
    assert rows < 40 and rows + int(re.search(r"(\d+) more", text)[1]) == len(processes(xanalyze)) == 201


def test_processes_that_were_there_before(xanalyze):
    listed = processes(xanalyze, FIXTURES / "v1-x86_32-system.xrec")
    earlier = [process for process in listed if process["start"] == "before"]
    assert earlier and all(process["elapsed_ns"] == 0 and process["pid"] for process in earlier)
