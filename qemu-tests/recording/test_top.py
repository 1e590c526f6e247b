"""top, in a tmux server of the test's own."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from boards.budget import ODD_FUNCTION, build
from boards.compiler import PROGRAMS
from boards.process import HarnessError, quote, run_tool, tied_to_us, wait_until
from boards.runner import PROGRAM

FOREVER = 10**6


class Terminal:
    """A shell that runs top, and notes its status and the terminal's modes around it."""

    def __init__(self, xanalyze):
        self.folder = xanalyze.cwd
        self.server = subprocess.Popen(tied_to_us(["tmux", "-D", "-f", "/dev/null", "-S", "socket"]),
                                       cwd=self.folder, env={**xanalyze.env, "LC_ALL": "C.UTF-8",
                                                             "SHELL": "/bin/sh", "LINES": "24",
                                                             "COLUMNS": "80"},
                                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        wait_until((self.folder / "socket").exists, "tmux")

    def tmux(self, *arguments):
        return run_tool("tmux", "-u", "-S", "socket", *arguments, cwd=self.folder).decode()

    def start(self, *arguments):
        top = quote(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", PROGRAM, "top", *arguments])
        self.tmux("new-session", "-d", "-x", 100, "-y", 24,
                  f"trap : INT; stty -g >before; {top}; status=$?; stty -g >after; echo status $status; cat")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, pattern):
        screens = [""]
        try:
            wait_until(lambda: screens.append(self.screen()) or re.search(pattern, screens[-1], re.M),
                       pattern)
        except HarnessError:
            pytest.fail(f"no {pattern!r} in:\n{screens[-1]}")
        return screens[-1]

    def signal(self, number):
        os.kill(int((self.folder / "pid").read_text()), number)

    def wait_for_clean_end(self, status):
        screen = self.wait_for(r"^(\^C)?status \d")
        assert f"status {status}" in screen and "q quit" not in screen
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0\n"
        assert (self.folder / "before").read_text() == (self.folder / "after").read_text()
        return screen


@pytest.fixture
def terminal(xanalyze):
    started = Terminal(xanalyze)
    yield started
    started.server.terminate()
    started.server.wait()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("top") / "my app")


@pytest.fixture
def local(tmp_path):
    return ["--agent-dir", tmp_path / "agent"]


def test_keys_sizes_and_a_noisy_command(terminal, local, app):
    noise = r"yes | head -c 300000; printf 'last \033[2J words\n' >&2; cat"
    terminal.start(*local, "--", "sh", "-c", f"{noise}; exec {shlex.quote(str(app))} 0 0 {FOREVER} 0")
    terminal.wait_for(r"by self *\n.* of stacks complete; \d+ lost.*\n.*Function *\n.*my app +parse *$")
    assert not re.search("^y", terminal.wait_for(r"^last \\x1b\[2J words"), re.M)
    terminal.press("p")
    terminal.wait_for("PAUSED")
    terminal.press("Enter")
    terminal.wait_for(r"callers of parse(.*\n){3}.* parse *\n.*   descend *\n.*     main *$")
    terminal.press("Down", "Enter")
    terminal.wait_for("callers of descend")
    terminal.press("Left", "BSpace", "s")
    totals = re.findall(r"% +([\d.]+)%", terminal.wait_for("by total *\n"))
    assert len(totals) > 4 and totals == sorted(totals, key=float, reverse=True)
    terminal.tmux("resize-window", "-x", 1, "-y", 1)
    terminal.press("End", "Home")
    terminal.tmux("resize-window", "-x", 20, "-y", 3)
    terminal.wait_for(r"\A( *[\d.]+% +[\d.]+% *\n){3}\Z")
    terminal.tmux("resize-window", "-x", 90, "-y", 30)
    terminal.wait_for(r"\A PAUSED(.*\n){29} q quit")
    terminal.press("r")
    terminal.wait_for("^ 0 samples")
    terminal.press("Down", "Enter", "p")
    terminal.wait_for("my app +parse")
    terminal.press("q")
    assert r"last \x1b[2J words" in terminal.wait_for_clean_end(0)


@pytest.mark.parametrize("ending", ["ctrl-c", pytest.param("sigterm", marks=pytest.mark.slow)])
def test_a_signal_ends_it_cleanly(terminal, local, app, ending):
    terminal.start(*local, "--", "sh", "-c", f'echo $$ >child; exec "$0" 0 0 0 {FOREVER}', app)
    terminal.wait_for(re.escape(ODD_FUNCTION))
    terminal.press("C-c") if ending == "ctrl-c" else terminal.signal(signal.SIGTERM)
    terminal.wait_for_clean_end(0)
    child = Path("/proc", (terminal.folder / "child").read_text().strip())
    wait_until(lambda: not child.exists(), "the command's end")


@pytest.mark.slow
def test_old_samples_leave_the_window(terminal, local, app):
    terminal.start(*local, "--window", "2s", "--", "sh", "-c",
                   f'"$0" {FOREVER} 0 0 0 & echo $! >child; wait; exec sleep {FOREVER}', app)
    terminal.wait_for("my app +parse")
    os.kill(int((terminal.folder / "child").read_text()), signal.SIGTERM)
    terminal.wait_for("^ 0 samples in the last 2 s")


@pytest.mark.slow
def test_a_command_that_ends_leaves_its_table_and_status(terminal, local, app):
    terminal.start(*local, "--window", "10m", "--", "sh", "-c", '"$0" 200 0 0 0; exit 7', app)
    assert re.search("my app +parse", terminal.wait_for_clean_end(7))


def test_wrong_calls_are_explained(xanalyze):
    assert "top needs a terminal" in xanalyze("top", "--", "true", status=1).stderr
    assert "nothing to watch" in xanalyze("top", status=2).stderr
    assert "at least 1s" in xanalyze("top", "--window", "0", "--", "true", status=2).stderr
    assert "goes with --off-cpu" in xanalyze("top", "--weight", "wall", "--", "true", status=2).stderr


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_waits_are_shown_while_they_last(board, terminal):
    """One child sleeps for good, while others come and go."""
    terminal.start("--off-cpu", "--weight", "wall", "--window", "10m", "--", "sh", "-c",
                   f"sleep {FOREVER} & while :; do sleep 1; done")
    terminal.wait_for(r"s of wall time in the last 600 s.*\n.* Time +Module")
    terminal.wait_for(r"\d s +\[schedule\] +\[wait: sleep")
    terminal.press("q")
    terminal.wait_for_clean_end(0)


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_live_wall_time_is_that_of_the_saved_recording(board, compile, board_dir, terminal, xanalyze):
    program = compile("waiter.c", flags=["-pthread"])
    terminal.start("--off-cpu", "--weight", "wall", "--window", "10m", "--debug-dir", program.debug_dir,
                   "--stack-size", "2048", "-o", "saved.xrec",
                   "--", board.push(program, f"{board_dir}/waiter"), "kinds")
    live = terminal.wait_for_clean_end(0)
    saved = xanalyze("report", "--weight", "wall", "--debug-dir", program.debug_dir, "saved.xrec").stdout
    for pattern in r"# (\S+ s) of wall time", r"% +(\S+ m?s) +\[schedule\] +\[wait: sleep in rest\]":
        assert re.search(pattern, live)[1] == re.search(pattern, saved)[1]


@pytest.mark.slow
@pytest.mark.boards("arm64")
@pytest.mark.own_login
@pytest.mark.parametrize("ending", ["q", "lost link"])
def test_a_whole_board_is_watched_and_left_clean(board, board_dir, compile, terminal, ending):
    program = compile("budget.c", flags=["-O1"])
    board.spawn([board.push(program, f"{board_dir}/budget"), "0", "0", str(FOREVER), "0"])
    terminal.start("--debug-dir", program.debug_dir)
    terminal.wait_for(r"budget \d+ +parse *$")
    terminal.press("f")
    terminal.wait_for(r"budget +parse *$")
    terminal.press("s")
    terminal.tmux("resize-window", "-x", 100, "-y", 200)
    terminal.wait_for(r"budget +main *$")
    agents = "ls -l /proc/[0-9]*/exe 2>/dev/null | grep -q xagen[t]"
    board.run(agents)
    if ending == "q":
        terminal.press("q")
    else:
        pid = (terminal.folder / "pid").read_text().strip()
        for ssh in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            os.kill(int(ssh), signal.SIGKILL)
    screen = terminal.wait_for_clean_end(0 if ending == "q" else 1)
    # The advice comes only on a board slow enough for the fetch to be long, and is no error.
    advice = r"xanalyze: fetching [\d.]+ \w+ of files takes about \d+ s more\. --sysroot DIR avoids that\."
    assert ("xanalyze: " in re.sub(advice, "", screen)) == (ending != "q")
    board.wait_until(f"! {{ {agents}; }}")


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_a_whole_board_starts_with_processes(board, terminal):
    pid = board.spawn(["sh", "-c", "while :; do /bin/true; done"])
    terminal.start("--sysroot", board.sysroot)
    terminal.wait_for(rf"\| processes *\n.*\n.*Hottest function *\n.* sh {pid} \+ .*true(.*\n)+.*\[idle\]")
    terminal.press("Enter")
    terminal.wait_for(rf"\| sh {pid} \| by self *\n.*\n.*Function *\n.*kernel")
    terminal.press("Enter")
    terminal.wait_for(rf"\| sh {pid} \| callers of ")
    terminal.press("Left", "Left")
    terminal.wait_for(r"\| processes")
    terminal.press("f")
    terminal.wait_for(r"Hz \| by self")
    terminal.press("q")
    terminal.wait_for_clean_end(0)


def test_the_heap(terminal, local, tmp_path):
    run_tool("gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", PROGRAMS / "heap.c", "-o", tmp_path / "heap")
    terminal.start(*local, "--heap", "--window", "1s", "--", tmp_path / "heap", "serve")
    # The cache was filled long before the window.
    terminal.wait_for(r"of live memory(.*\n)+.* leak *\n.* 3\.0 MiB +heap +fill_cache *$")
    terminal.press("q")
    terminal.wait_for(r"^status 0")
