"""A serial console, with this machine's shells and terminals as the board."""

import contextlib
import fcntl
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import termios

import pytest

from boards.process import run_tool, tied_to_us, wait_until
from boards.recording import info
from boards.runner import PROGRAM
from boards.wire import BYTES_AT_115200, local_console

STATE = "stty -g; set | grep -v '^_\\|PIPESTATUS\\|LINENO' | cksum; trap; umask; pwd; echo $$; ls -A"
# Stands in for getty and login, which need root here.
LOGIN = """
while printf '\\nboard login: '; read -r user; do
    [ -n "$user" ] || continue
    stty -echo; printf 'Password: '; read -r password; stty echo
    echo "$user" >>../attempts
    if [ "$user:$password" = "pi:it's #1" ]
    then echo 'Last login: never'; sh -i
    else echo 'Login incorrect'; fi
done"""


@pytest.fixture
def console(tmp_path):
    with contextlib.ExitStack() as cleanup:
        def start(*argv, prompt=r"\$ ", **options):
            wire = cleanup.enter_context(local_console(argv or ["sh", "-i"], tmp_path / "home", **options))
            wire.expect(prompt)
            return wire

        yield start


@pytest.fixture
def reach(tmp_path):
    return lambda wire: ["--board", wire.dest, "--agent-dir", tmp_path / "it's 100% the agent's"]


def installed(tmp_path):
    return {path.name: path.read_bytes() for path in tmp_path.glob("it's*/*")}


def carried():
    arch = {"aarch64": "arm64"}.get(os.uname().machine, os.uname().machine)
    return {name: (PROGRAM.parent / f"{name}-{arch}").read_bytes() for name in ("xagent", "xrelay")}


def relay_pids(tmp_path):
    """The parent, and then the child that does the work."""
    rows = [line.split(maxsplit=2) for line in run_tool("ps", "-eww", "-o", "pid=,ppid=,args=").splitlines()]
    parents = {int(pid): int(parent) for pid, parent, command in rows
               if re.match(rf"{re.escape(str(tmp_path))}/.*/xrelay serve", os.fsdecode(command))}
    return sorted(parents, key=lambda pid: parents[pid] in parents)


@pytest.mark.parametrize("shell, terminal", [("sh -i", "vt100"), ("bash --norc -i", "xterm"),
                                             ("bash --norc -i", "dumb")])
def test_a_command_runs_and_the_shell_is_left_as_it_was(console, reach, xanalyze, shell, terminal):
    wire = console(*shell.split(), env={"TERM": terminal})
    before = wire.run(f"set +o history 2>/dev/null; {STATE}" if "bash" in shell else STATE)
    wire.expect("half", "touch half")
    every_byte = "import sys; sys.stdout.buffer.write(bytes(range(256)) * 400); sys.exit('to stderr')"
    result = xanalyze("record", *reach(wire), "--sysroot", "/", "--", sys.executable, "-Sc", every_byte,
                      status=1)
    assert result.stdout_bytes == bytes(range(256)) * 400 and "to stderr\n" in result.stderr
    assert "Installing the agent" in result.stderr and "and its relay " in result.stderr
    assert info(xanalyze)["finished"]
    assert wire.run(STATE) == before


def test_what_is_in_place_is_not_sent_again_unless_it_is_damaged(console, reach, xanalyze, tmp_path):
    wire = console()
    xanalyze("deploy", *reach(wire))
    before = len(wire.to_board.sent)
    again = xanalyze("deploy", *reach(wire))
    assert "was already installed" in again.stdout and not again.stderr
    assert len(wire.to_board.sent) - before < 8000
    for path in tmp_path.glob("it's*/*"):
        path.write_bytes(path.read_bytes()[:-1] + b"\xff")
    xanalyze("deploy", *reach(wire))
    assert installed(tmp_path) == carried()


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_heavy_noise_damages_nothing(console, reach, xanalyze, tmp_path, seed):
    wire = console(seed=seed)
    before = wire.run(STATE)
    with wire.set_to(damage_one_in=4000):
        printed = xanalyze("record", *reach(wire), "--sysroot", "/", "--", "seq", 50000).stdout
    assert printed == "".join(f"{number}\n" for number in range(1, 50001))
    assert wire.to_board.damaged > 20 and wire.from_board.damaged > 20
    assert installed(tmp_path) == carried() and wire.run(STATE) == before


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["sh -i", "bash --norc -i"])
def test_a_typed_byte_that_becomes_a_key_or_syntax_does_no_harm(console, reach, xanalyze, shell):
    """The places are in the keys that find the prompt, the one typed command, and the first checked lines."""
    xanalyze("deploy", *reach(console()))
    faults = zip([*range(3, 240, 13), *range(240, 2000, 150)],
                 itertools.cycle([b"\r", b">", b"\x03", b"'", b"\x04", b"", b"\x13", b"\x1a", b"\x1c"]))
    trials = []
    for place, byte in faults:
        wire = console(*shell.split(), env={"HISTFILE": ""})
        before = wire.run(STATE)
        wire.to_board.fault = len(wire.to_board.sent) + place, byte
        trials.append((wire, before, xanalyze.start("deploy", *reach(wire))))
    for wire, before, running in trials:
        assert "was already installed" in running.wait().stdout
        assert wire.to_board.damaged == 1 and wire.run(STATE) == before


@pytest.mark.parametrize("bare, zeros", [
    pytest.param(False, b"\\0\\0\\0", id="printf"),
    pytest.param(True, b"\\0000\\0000", id="no printf and no echo", marks=pytest.mark.slow),
])
def test_a_board_with_few_tools(console, reach, xanalyze, tmp_path, bare, zeros):
    (tmp_path / "bin").mkdir()
    for tool in "cat", "chmod", "mv", "rm", "mkdir", "uname":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    (tmp_path / "bin/sh").write_text(f'#!/bin/sh\nexec {shutil.which("bash")} "$@"\n')
    (tmp_path / "bin/sh").chmod(0o755)
    (tmp_path / "no-printf").write_text("enable -n printf\n" * bare)
    wire = console(env={"BASH_ENV": str(tmp_path / "no-printf")})
    wire.run("stty -echo; " * bare + f"PATH={tmp_path}/bin")
    xanalyze("deploy", *reach(wire))
    assert installed(tmp_path) == carried() and zeros in wire.to_board.sent


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
@pytest.mark.parametrize("stage", ["typing", "sending", "recording"])
def test_both_ends_are_put_back(console, reach, xanalyze, tmp_path, stage, number):
    wire = console()
    before = wire.run(STATE)
    settings = termios.tcgetattr(wire.terminal)
    settings[4] = settings[5] = termios.B2400
    termios.tcsetattr(wire.terminal, termios.TCSANOW, settings)
    settings = termios.tcgetattr(wire.terminal)
    with wire.set_to(0 if stage == "recording" else 8 * BYTES_AT_115200):
        running = xanalyze.start("record", *reach(wire), "--sysroot", "/", "--", "sh", "-c",
                                 "echo started; exec sleep 600")
        if stage == "recording":
            running.wait_for("started")
        else:
            size = {"typing": 7000, "sending": 60000}[stage]
            wait_until(lambda: len(wire.to_board.sent) > size, "the deployment")
        assert termios.tcgetattr(wire.terminal) != settings
        os.killpg(running.pid, number)
        running.wait(None)
        wire.wait_until_free()
    assert termios.tcgetattr(wire.terminal) == settings
    assert wire.run(STATE) == before and not relay_pids(tmp_path)
    wait_until(lambda: not list(tmp_path.glob("it's*/.*")), "a part of a file to be removed")
    assert installed(tmp_path).items() <= carried().items()


def start_sleeper(wire, reach, xanalyze):
    running = xanalyze.start("record", *reach(wire), "--sysroot", "/", "--", "sh", "-c",
                             "echo started; exec sleep 600")
    running.wait_for("started")
    return running


def kill_with_keeper(running):
    for pid in [*run_tool("pgrep", "-P", running.pid).split(), running.pid]:
        os.kill(int(pid), signal.SIGKILL)
    running.wait(None)


def test_a_relay_that_was_left_running_gives_way(console, reach, xanalyze):
    wire = console()
    before = wire.run(STATE)
    kill_with_keeper(start_sleeper(wire, reach, xanalyze))
    assert "was already installed" in xanalyze("deploy", *reach(wire)).stdout
    assert wire.run(STATE) == before


@pytest.mark.slow
def test_a_relay_that_hears_nothing_leaves_by_itself(console, reach, xanalyze, tmp_path):
    wire = console()
    before = wire.run(STATE)
    kill_with_keeper(start_sleeper(wire, reach, xanalyze))
    wait_until(lambda: not relay_pids(tmp_path), "the relay to end")
    assert wire.run(STATE) == before


@pytest.mark.slow
def test_a_killed_relay_is_reported_and_the_shell_gets_no_packets(console, reach, xanalyze, tmp_path):
    wire = console()
    before = wire.run(STATE)
    running = start_sleeper(wire, reach, xanalyze)
    os.kill(relay_pids(tmp_path)[1], signal.SIGKILL)
    assert "the relay has not answered" in running.wait(1).stderr
    assert b"#" not in wire.from_board.sent.rpartition(b"\xc0")[2]
    assert wire.run(STATE) == before


def test_an_unplugged_adapter_is_reported(console, reach, xanalyze):
    wire = console()
    running = start_sleeper(wire, reach, xanalyze)
    wire.close()
    assert f"lost the connection to {wire.device}" in running.wait(1).stderr


def test_it_logs_in_and_out_and_names_a_refusal(console, reach, xanalyze, tmp_path):
    wire = console("sh", "-c", LOGIN, prompt="login: ")

    def deploy(*args, status=1, **env):
        return xanalyze("deploy", *reach(wire), *args, status=status, env=env).stderr

    assert "is at a login prompt. Give --login USER" in deploy()
    assert "refused the login of pi" in deploy("--login", "pi", XANALYZE_PASSWORD="wrong")
    assert (tmp_path / "attempts").read_text() == "pi\npi\n"
    assert "Set XANALYZE_PASSWORD" in deploy("--login", "pi")
    assert "control character" in deploy("--login", "pi", XANALYZE_PASSWORD="a\nreboot", status=2)
    deploy("--login", "pi", XANALYZE_PASSWORD="it's #1", status=0)
    assert installed(tmp_path) == carried() and b"it's #1" not in wire.from_board.sent
    wire.expect("login: $", "\r")


def test_on_a_terminal_it_asks_for_the_password_and_shows_progress(console, reach, tmp_path):
    wire = console("sh", "-c", LOGIN, prompt="login: ")
    with wire.set_to(8 * BYTES_AT_115200), \
            local_console([PROGRAM, "deploy", *reach(wire), "--login", "pi"], tmp_path / "user") as user:
        user.expect(f"Password for pi on {wire.device}: ")
        shown = user.expect("is now installed", "it's #1\r").string
    assert "#1" not in shown
    assert set(re.findall(r"Installing the (\w+) in [^,\x1b]*, \d\d%", shown)) == {"relay", "agent"}


def test_top(console, reach, tmp_path):
    wire = console()
    before = wire.run(STATE)
    top = [PROGRAM, "top", *reach(wire), "--sysroot", "/", "--", "sh", "-c", "while :; do :; done"]
    with local_console(["sh", "-c", '"$@"; echo "status $?"', "sh", *top], tmp_path / "user") as user:
        user.expect(r"\d\.\d+%")
        assert user.expect(r"status (\d+)\n", "q")[1] == "0"
    assert wire.run(STATE) == before


def test_a_console_with_no_shell_is_described_and_left_alone(xanalyze, tmp_path):
    def prompting(prompt, answer=""):
        return f"while printf %s '{prompt}'; read -r line; do [ -z \"$line\" ] || echo \"{answer}\"; done"

    rows = [
        ("stty -echo -icanon; exec sleep 600", "is silent"),
        ("exec sleep 600", "shows no login or shell prompt"),
        (r"stty -echo; while read -r line; do printf '\370\200\0\376\346'; done",
         "Check the baud rate, now 115200"),
        (prompting("=> "), "boot loader's prompt, '=>'"),
        (prompting("cam # ", "Unknown command 'sh' - try 'help'"), "boot loader's prompt, 'cam #'"),
        (f"exec {sys.executable} -Sq", "shows '>>>', which is not a login prompt or a shell"),
        (prompting("Password: "), "shows 'Password:', which is not"),
    ]
    with contextlib.ExitStack() as cleanup:
        wires = [cleanup.enter_context(local_console(["sh", "-c", f"echo ready; {script}"], tmp_path))
                 for script, _ in rows]
        for wire in wires:
            wire.expect("ready")
        runs = [xanalyze.start("deploy", "--board", wire.dest) for wire in wires]
        for running, wire, (_, message) in zip(runs, wires, rows):
            assert message in running.wait(1).stderr
            assert not set(wire.to_board.sent) & set(b"\x03\x04\x1a\x1c"), "a key that ends a program"


@pytest.mark.parametrize("args, status, message", [
    (["--board", "serial:"], 2, "needs a device"),
    (["--board", "serial:/dev/null,fast"], 2, "'fast' is not a baud rate"),
    (["--board", "serial:/dev/null,115201"], 2, "'115201' is not a baud rate"),
    (["--board", "serial:/dev/null,"], 2, "'' is not a baud rate"),
    (["--board", "serial:/dev/null", "--login", "a b"], 2, "--login takes a user's name"),
    (["--board", "serial:/dev/null", "--ssh", "false"], 2, "--ssh does not apply"),
    (["--login", "pi"], 2, "--login is for --board serial:"),
    (["--board", "serial:no-such-port"], 1, "cannot open no-such-port: No such file"),
    (["--board", "serial:/dev/null"], 1, "/dev/null is not a serial port"),
    (["--board", "serial:."], 1, ". is not a serial port"),
])
def test_a_wrong_port_or_option(xanalyze, args, status, message):
    assert message in xanalyze("deploy", *args, status=status).stderr


@pytest.mark.parametrize("lock", [lambda fd: fcntl.flock(fd, fcntl.LOCK_EX),
                                  lambda fd: fcntl.ioctl(fd, termios.TIOCEXCL)], ids=["flock", "exclusive"])
def test_a_port_in_use_is_not_touched(console, xanalyze, lock):
    wire = console()
    lock(wire.terminal)
    message = xanalyze("deploy", "--board", wire.dest, status=1).stderr
    assert f"{wire.device} is in use" in message and f"Process {os.getpid()} (" in message
    assert not wire.to_board.sent


def test_a_port_without_permission(console):
    wire = console()
    os.chmod(wire.device, 0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    done = subprocess.run(tied_to_us([*as_a_user, PROGRAM, "deploy", "--board", wire.dest]),
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and f"cannot open {wire.device}: Permission denied" in done.stderr
