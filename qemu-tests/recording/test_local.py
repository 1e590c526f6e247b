"""Recording on this machine, with no board. Only our own children are watched."""

import os
import platform
import pty
import re
import select
import shutil
import signal
import sys
from pathlib import Path

import pytest

from boards.catalog import BOARDS
from boards.compiler import PROGRAMS
from boards.process import DEADLINE, run_tool, wait_until, write_script
from boards.recording import info, samples_by
from boards.runner import PROGRAM

# Prints how many SIGINTs it got, once its input has a line.
COUNTS_INTERRUPTS = """
import os, signal
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("terminal", [os.isatty(fd) for fd in range(3)], flush=True)
print("got", input(), len(seen))
"""


@pytest.fixture
def record(tmp_path):
    """Other checkouts may have their own agents in the usual place."""
    return ["record", "--agent-dir", tmp_path / "agent"]


def script_in_path(xanalyze, tmp_path, name, text):
    write_script(tmp_path / name, text)
    xanalyze.env["PATH"] = f"{tmp_path}:{xanalyze.env['PATH']}"


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_program_has_whole_stacks_and_needs_no_ssh(xanalyze, record, tmp_path):
    script_in_path(xanalyze, tmp_path, "ssh", "exit 255")
    run_tool("cc", "-O2", "-g", "-D_GNU_SOURCE", PROGRAMS / "traced.c", "-o", xanalyze.cwd / "app")
    xanalyze(*record, "--", "sh", "-c", "for i in 1 2 3 4 5 6 7 8 9 10; do ./app spin; done",
             env={"XANALYZE_SSH": "false"})
    lines = xanalyze("export", "--format", "folded").stdout.splitlines()
    in_spin = [line for line in lines if re.search(r";spin[; ]", line)]
    assert in_spin and all(re.match(r"app;_start;.*;main;spin[; ]", line) for line in in_spin)
    assert set(samples_by(xanalyze, "comm")) <= {"sh", "app"}


def test_the_command_has_our_surroundings_and_nothing_of_our_own(xanalyze, record):
    script = 'pwd; echo "$COLOUR"; cat; ls /proc/$$/fd; grep SigIgn /proc/$$/status; echo oops >&2; exit 7'
    result = xanalyze(*record, "--", "sh", "-c", script, env={"COLOUR": "sea green"}, stdin=b"typed\n",
                      status=7)
    *lines, ignored = result.stdout.splitlines()
    assert lines == [str(xanalyze.cwd), "sea green", "typed", "0", "1", "2"]
    assert int(ignored.split()[1], 16) & 0x7fffffff == 0
    assert "oops\n" in result.stderr and info(xanalyze)["finished"]


def test_a_recording_on_stdout_is_kept_apart_from_the_command(xanalyze, record):
    result = xanalyze(*record, "-o", "-", "--", "echo", "hello")
    assert "hello\n" in result.stderr
    (xanalyze.cwd / "profile.xrec").write_bytes(result.stdout_bytes)
    assert info(xanalyze)["finished"]


@pytest.mark.parametrize("how", ["duration", signal.SIGINT, signal.SIGTERM])
def test_an_ending_stops_the_command_and_its_children(xanalyze, record, how):
    running = xanalyze.start(*record, *(["--duration", "3"] if how == "duration" else []),
                             "--", "sh", "-c", "sh -c 'echo pid $$; exec sleep 1000'; exit 9")
    running.wait_for("pid")
    if how != "duration":
        os.kill(running.pid, how)
    sleeper = int(running.wait().stdout.split()[1])
    wait_until(lambda: has_ended(sleeper), "the command's child to end")
    assert info(xanalyze)["finished"]


def test_the_command_has_the_terminal_and_gets_ctrl_c_once(xanalyze, record):
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(xanalyze.cwd)
        argv = ["env", "--default-signal", PROGRAM, *record, "--", sys.executable, "-c", COUNTS_INTERRUPTS]
        os.execvpe("env", argv, xanalyze.env)
    screen = b""
    try:
        for expected, typed in [(b"terminal [True, True, True]", b"\x03"), (b"waiting for", b"word\n"),
                                (b"got word 1", b""), (b"Recorded", b"")]:
            while expected not in screen:
                assert select.select([terminal], [], [], DEADLINE)[0], screen
                screen += os.read(terminal, 4096)
            os.write(terminal, typed)
    except BaseException:
        os.killpg(pid, signal.SIGKILL)
        raise
    finally:
        status = os.waitpid(pid, 0)[1]
        os.close(terminal)
    assert status == 0 and info(xanalyze)["finished"]


def test_a_command_beside_a_pid_sets_the_length(xanalyze, record):
    busy = xanalyze.start(*record, "-o", "other.xrec", "--", "sh", "-c", "echo pid $$; while :; do :; done")
    busy.wait_for("pid")
    pid = busy.output().stdout.split()[1]
    xanalyze(*record, "-p", pid, "--", "sh", "-c", "sleep 1; exit 3", status=3)
    assert set(samples_by(xanalyze, "pid")) == {pid}
    busy.interrupt()
    busy.wait()


def test_sudo_starts_the_agent_and_not_the_command(xanalyze, record, tmp_path):
    script_in_path(xanalyze, tmp_path, "sudo",
                   f'echo sudo "$@" >{tmp_path}/asked; shift; cd /; exec env -i "$@"')
    result = xanalyze(*record, "--sudo", "--", "sh", "-c", 'echo "$PWD $COLOUR"', env={"COLOUR": "red"})
    assert result.stdout == f"{xanalyze.cwd} red\n"
    assert (tmp_path / "asked").read_text() == f"sudo -n {tmp_path}/agent/xagent serve\n"

    script_in_path(xanalyze, tmp_path, "sudo", "echo sudo: a password is required >&2; exit 1")
    assert "through sudo on this machine" in xanalyze(*record, "--sudo", "--", "true", status=1).stderr


@pytest.mark.parametrize("args, text", [
    ("-- no-such-program", "this machine has no such command"),
    ("-- /etc/passwd", "on this machine: Permission denied"),
    ("-p 99999999 -- touch ran", "is running on this machine"),
])
def test_a_failure_names_this_machine_and_leaves_nothing(xanalyze, record, args, text):
    assert text in xanalyze(*record, *args.split(), status=1).stderr
    assert not list(xanalyze.cwd.iterdir())


def test_deploy(xanalyze, tmp_path):
    for state in ("is now", "was already"):
        printed = xanalyze("deploy", "--agent-dir", tmp_path / "agent").stdout
        assert f"agent {state} installed as {tmp_path}/agent/xagent" in printed
    assert shutil.which(tmp_path / "agent/xagent")


@pytest.mark.slow
@pytest.mark.boards(*(spec.name for spec in BOARDS.values() if not spec.is_variant
                      and spec.toolchain.triplet.startswith(f"{platform.machine()}-")))
def test_probes_and_the_whole_system_from_inside_a_board(board, board_dir, compile):
    """These need root, so xanalyze itself moves to the board that can run it."""
    libraries = re.findall(r"(/\S+) \(0x", run_tool("ldd", PROGRAM).decode())
    board.run(f"tar -x -C {board_dir}",
              stdin=run_tool("tar", "-ch", "--transform=s,.*/,,", PROGRAM, *libraries))
    board.push(compile("traced.c").unstripped, f"{board_dir}/app")
    run = f"cd {board_dir} && XDG_CACHE_HOME=$PWD/cache ./ld-linux* --library-path . ./{PROGRAM.name}"
    hits = board.run(f"{run} trace -x ./app 'handle id if id > 6' -- ./app call 10").stdout
    assert re.findall(r"id=(\d+)", hits) == ["7", "8", "9"]
    board.run(f"{run} record -a -- ./app spin")
    assert re.search(r"^app;_start;.*;main;spin ", board.run(f"{run} export --format folded").stdout, re.M)
