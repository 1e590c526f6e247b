"""The link runs by itself: nothing that holds up the host ends a recording, or loses any of it."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from boards.crafted import nums
from boards.mock import mock_board, says
from boards.file_server import serving
from boards.process import DEADLINE, tied_to_us, wait_until
from boards.recording import FIXTURES, info
from boards.runner import PROGRAM, Xanalyze

STALL_SECONDS = 60
OWN_STATUS = 7  # Of numbered.c. A command that we stop counts as 0.
ONE_COMMAND_AT_A_TIME = threading.Lock()  # On the tests' shared connection.


@contextlib.contextmanager
def started(xanalyze, *args, **streams):
    argv = tied_to_us(["env", "--default-signal", PROGRAM, *args])
    with subprocess.Popen(argv, cwd=xanalyze.cwd, env=xanalyze.env, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


class Chatterbox:
    """A board whose command prints far more than pipes and the host's memory hold."""

    LINES = [f"{number} {'x' * 1000}\n".encode() for number in range(8000)]

    def __init__(self, folder):
        speech = b"".join(says("STDOUT", line) for line in self.LINES) + says("FINISHED", nums(OWN_STATUS))
        self.arguments = ["record", *mock_board(folder, speech, hangs_up=False),
                          "-o", "/dev/null", "--", "app"]
        self._heard = folder / "heard"

    def has_said_all(self):
        return self._heard.exists()

    def has_heard(self, frame):
        return self.has_said_all() and frame in self._heard.read_bytes()


def test_a_stalled_reader_holds_up_neither_the_stream_nor_heartbeats_nor_ctrl_c(xanalyze, tmp_path):
    board = Chatterbox(tmp_path)
    (tmp_path / "backlog").mkdir()
    xanalyze.env["TMPDIR"] = str(tmp_path / "backlog")
    with started(xanalyze, *board.arguments, stdout=subprocess.PIPE) as process:
        wait_until(lambda: board.has_heard(says("HEARTBEAT") * 4), "heartbeats during the stall")
        open_files = [os.readlink(entry) for entry in os.scandir(f"/proc/{process.pid}/fd")]
        assert any(re.fullmatch(rf"{tmp_path}/backlog/.* \(deleted\)", path) for path in open_files)
        process.send_signal(signal.SIGINT)
        wait_until(lambda: board.has_heard(says("STOP", nums(1))), "the request to stop")
        assert process.communicate(timeout=DEADLINE)[0] == b"".join(board.LINES)
    assert process.returncode == OWN_STATUS


def test_without_a_disk_the_board_is_held_back_with_a_warning(xanalyze, tmp_path):
    board = Chatterbox(tmp_path)
    xanalyze.env["TMPDIR"] = str(tmp_path / "missing")
    with started(xanalyze, *board.arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        select.select([process.stdout], [], [], DEADLINE)
        time.sleep(2)
        assert not board.has_said_all()
        output, messages = process.communicate(timeout=DEADLINE)
    assert output == b"".join(board.LINES) and process.returncode == OWN_STATUS
    assert messages.count(b"cannot buffer the board's data in") == 1 and b"TMPDIR" in messages


INHERITED = ["--ignore-signal=CHLD", "--ignore-signal", "--block-signal"]


def inheriting(setting, xanalyze, *args):
    return subprocess.Popen(tied_to_us(["env", "--default-signal", setting, *args]), cwd=xanalyze.cwd,
                            env=xanalyze.env, stdout=subprocess.PIPE, text=True)


def signal_sets(text):
    return [int(digits, 16) for digits in re.findall(r"Sig(?:Blk|Ign):\s*(\w+)", text)]


@pytest.mark.parametrize("setting", INHERITED)
def test_command_inherits_the_signal_settings_and_gives_its_status(xanalyze, tmp_path, setting):
    command = ["grep", "-h", "^Sig", "/proc/self/status", "missing"]
    alone = inheriting(setting, xanalyze, *command).communicate(timeout=DEADLINE)[0]
    process = inheriting(setting, xanalyze, PROGRAM, "record", "--agent-dir", tmp_path / "agent", "--",
                         *command)
    recorded = process.communicate(timeout=DEADLINE)[0]
    assert process.returncode == 2
    stopping = 1 << signal.SIGINT - 1 | 1 << signal.SIGTERM - 1
    assert any(signal_sets(alone))
    assert signal_sets(recorded) == [signals & ~stopping for signals in signal_sets(alone)]


@pytest.mark.parametrize("setting", INHERITED)
def test_sigterm_ends_a_recording_whatever_was_inherited(xanalyze, tmp_path, setting):
    process = inheriting(setting, xanalyze, PROGRAM, "record", "--agent-dir", tmp_path / "agent", "--",
                         "timeout", "-sKILL", DEADLINE, "sh", "-c", "while :; do :; done")
    wait_until((xanalyze.cwd / "profile.xrec").exists, "the first samples")
    process.terminate()
    assert process.wait(DEADLINE) == 0 and info(xanalyze)["finished"]


def test_tracepoints_are_printed_with_sigchld_ignored(xanalyze):
    """Their formats are first tried in a child."""
    recording = FIXTURES / "v1-arm64-full-registers-tracepoint.xrec"
    process = inheriting(INHERITED[0], xanalyze, PROGRAM, "script", recording)
    assert process.communicate(timeout=DEADLINE)[0] == xanalyze("script", recording).stdout


@contextlib.contextmanager
def slow_debuginfod(xanalyze, debug_file):
    """It takes STALL_SECONDS over its first answer, and has only that file, if any. Gives an event for the
    end of that time."""
    has_answered = threading.Event()

    def body_for(path):
        if has_answered.is_set():
            return b""
        time.sleep(STALL_SECONDS)
        has_answered.set()
        return debug_file.read_bytes() if debug_file else b""

    with serving(body_for) as url:
        xanalyze.env.update(DEBUGINFOD_URLS=url, no_proxy="127.0.0.1",
                            DEBUGINFOD_CACHE_PATH=str(xanalyze.cache / "client"))
        yield has_answered


def read_terminal(fd):
    shown = b""
    with contextlib.suppress(OSError):
        while data := os.read(fd, 65536):
            shown += data
    return shown.decode(errors="replace")


def run_stalled(board, xanalyze, program, path, command, cause):
    """Its stdout is a terminal, since top needs one. A stalled reader is then Ctrl-S."""
    stop_file = f"{path}.{command}.{cause}"
    probe = ["-x", path, "--probe", "handle id"]
    arguments = {"top": ["top"], "trace": ["trace", "-g", *probe], "record": ["record", *probe]}[command]
    # record asks the server only for the file that it probes. The others ask for libc's as they run.
    served = program.unstripped if (command, cause) == ("record", "debuginfod") else None
    arguments += [] if served else ["--debug-dir", program.debug_dir]
    xanalyze.env["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(os.close, ours)
        if cause == "debuginfod":
            has_answered = stack.enter_context(slow_debuginfod(xanalyze, served))
        with open(theirs, "rb", buffering=0) as terminal, open(xanalyze.cwd / "stderr", "w") as messages:
            process = stack.enter_context(started(xanalyze, *arguments, "-o", "profile.xrec", "--", path,
                                                  stop_file, stdin=terminal, stdout=terminal,
                                                  stderr=messages))
            shown = pool.submit(read_terminal, ours)
            if cause == "debuginfod":
                assert has_answered.wait(DEADLINE)
            wait_until(lambda: (xanalyze.cwd / "profile.xrec").exists() or process.poll() is not None,
                       "a hit")
            if cause == "reader":
                termios.tcflow(terminal, termios.TCOOFF)
                time.sleep(STALL_SECONDS)
                termios.tcflow(terminal, termios.TCOON)
        with ONE_COMMAND_AT_A_TIME:
            board.run(["touch", stop_file])
        assert process.wait(DEADLINE) == OWN_STATUS, (xanalyze.cwd / "stderr").read_text()
        output = shown.result(DEADLINE)
    del xanalyze.env["TERM"]
    xanalyze.env.pop("DEBUGINFOD_URLS", None)

    facts = info(xanalyze)
    assert facts["finished"] and facts["samples"] and facts["lost"] == 0
    if command != "top":
        expected = [str(number) for number in range(int(re.search(r"made (\d+) calls", output)[1]))]
        assert re.findall(r"^line (\d+) ", output, re.M) == expected
        assert re.findall(r"handle: id=(\d+)", xanalyze("script").stdout) == expected
        assert command != "trace" or re.findall(r"handle: id=(\d+)", output) == expected


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_minute_of_stall_loses_nothing_and_ends_nothing(board, board_dir, compile, tmp_path):
    """The cases run side by side, to take that minute once."""
    program = compile("numbered.c")

    def run_case(path, command, cause):
        with Xanalyze(tmp_path / f"{command}-{cause}", board) as xanalyze:
            xanalyze.env.update(board.environment)
            run_stalled(board, xanalyze, program, path, command, cause)

    cases = [(command, cause) for command in ("top", "trace", "record") for cause in ("debuginfod", "reader")]
    results = {}
    with ThreadPoolExecutor(len(cases)) as pool:
        for case in cases:
            with ONE_COMMAND_AT_A_TIME:
                path = board.push(program, f"{board_dir}/{'-'.join(case)}")
                logins = board.console().count("auth succeeded")
            results[case] = pool.submit(run_case, path, *case)
            # dropbear takes only five logins at once.
            wait_until(lambda: board.console().count("auth succeeded") > logins, "a login")
    assert {case: result.exception() for case, result in results.items() if result.exception()} == {}
