"""What the catcher keeps, what it costs, and what it leaves as it was."""

import re

import pytest

from boards.compiler import line_of
from boards.crashing import PATTERN, core_pattern, crash, crashes, gdb
from boards.recording import folded, info

NULL_WRITE = line_of("crasher.c", "The null write")
SECRET = b"hunter2-card-4111"


def log_size(board, board_dir):
    return int(board.run(f"wc -c <{board_dir}/caught/crashes").stdout)


def test_a_crash_is_small_and_explained_and_keeps_no_secret(board, board_dir, app, symbols, catching,
                                                            xanalyze):
    xanalyze(*catching)
    assert xanalyze("crashes").stdout == "No crashes.\n"
    empty, start = log_size(board, board_dir), int(board.run("date +%s").stdout)
    pids = [crash(board, [app, how]) for how in ("null", "null", "abort")]
    text = xanalyze("crashes", "-o", "caught.xrec", *symbols).stdout
    size = (log_size(board, board_dir) - empty) // 3
    print(f"{board.name}: {size} bytes a crash\n{text}")
    assert size <= 4000
    assert text.startswith("2 crashes of app, by SIGSEGV at 0x28: a null pointer, in parse_header\n")
    assert "1 crash of app, by SIGABRT: an abort, called by give_up\n" in text
    assert f"#0   parse_header at crasher.c:{NULL_WRITE}\n" in text

    null, abort = crashes(xanalyze, "caught.xrec")
    assert (null["signal"], null["count"], null["comm"], null["fault_address"]) == ("SIGSEGV", 2, "app",
                                                                                    "0x28")
    assert start <= null["first_time"] < null["last_time"] < abort["first_time"] < start + 300
    assert [(build["path"], build["count"]) for build in null["builds"]] == [(app, 2)]
    assert null["threads"][0]["tid"] == pids[1] and null["threads"][0]["registers"]
    assert {each["function"]
            for each in null["threads"]} == {"parse_header", "wait_for_lock", "wait_for_input", "rest"}
    assert info(xanalyze, "caught.xrec")["samples"] == 12
    assert sum(count for stack, count in folded(xanalyze, "caught.xrec").items()
               if stack.endswith(";main;handle_packet;parse_header")) == 2
    xanalyze("pack", "-o", "caught.xpack", "caught.xrec")
    assert xanalyze("crashes", "caught.xpack", env={
        "XDG_CACHE_HOME": str(xanalyze.cwd / "empty")
    }).stdout == text

    # A core spells out all that was kept, with no compression to hide behind.
    said = xanalyze("export", "--format", "core", "--pid", pids[0], "-o", "core", "caught.xrec").stderr
    assert "use --stack full" in said
    assert not any(SECRET[i:i + 4] in (xanalyze.cwd / "core").read_bytes() for i in range(0, 16, 4))
    assert "Choose one with --pid" in xanalyze("export", "--format", "core", "-o", "x", "caught.xrec",
                                               status=1).stderr


@pytest.mark.every_arch
def test_gdb_shows_variables_from_a_full_stack(board, app, symbols, catching, xanalyze):
    xanalyze(*catching, "--stack", "full")
    crash(board, [app, "abort"])
    xanalyze("crashes", "-o", "caught.xrec", *symbols)
    said = xanalyze("export", "--format", "core", "-o", "core", "caught.xrec").stderr
    assert SECRET in (xanalyze.cwd / "core").read_bytes() and "warning" not in said
    words = re.search(r"Open it with: gdb-multiarch (.*) core\n", said)[1].split()
    shown = gdb(*words, xanalyze.cwd / "core", commands=[
        "bt", "frame function handle_packet", "print secret", "print sink", "info threads"])
    print(shown)
    assert "terminated with signal SIGABRT" in shown and len(re.findall(r"^[* ] \d +LWP", shown, re.M)) == 4
    assert re.search(r" abort \(.*\n#.* give_up \(.*\n#.* handle_packet \(how=.*\n#.* main \(", shown)
    assert f'$1 = "{SECRET.decode()}' in shown
    # The file has a global's first value, and not its last.
    assert "$2 =" not in shown and "Cannot access memory" in shown


@pytest.mark.parametrize("how, words", [
    ("bad-call", r"SIGSEGV at 0x\w+: a call through a bad pointer, from call_back"),
    ("assert", "SIGABRT: an abort for a failed assertion, in check"),
])
def test_plain_words(board, app, symbols, catching, xanalyze, how, words):
    xanalyze(*catching)
    crash(board, [app, how])
    # On arm64, glibc 2.41's __assert_fail jumps to a function that only the debug file names.
    if (board.arch, board.toolchain.suite) == ("arm64", "trixie"):
        symbols += ["--debug-dir", board.toolchain.packages("libc6-dbg") / "usr/lib/debug"]
    assert re.fullmatch(words, crashes(xanalyze, *symbols)[0]["description"])


def test_a_signal_from_outside_is_not_blamed_on_the_program(board, board_dir, app, symbols, catching,
                                                            xanalyze):
    xanalyze(*catching)
    pid = board.spawn([app, "wait"], f"{board_dir}/output")
    board.wait_until(f"grep -q ready {board_dir}/output")
    sender = board.run(
        f"echo $$; kill -SEGV {pid}; while [ -e /proc/{pid} ]; do usleep 10000; done").stdout.strip()
    (told,) = crashes(xanalyze, *symbols)
    assert f"a signal from another process, pid {sender}," in told["description"]
    assert not told["fault_address"]


def test_the_earlier_handler_gets_the_core_and_is_put_back(board, board_dir, app, symbols, catching,
                                                           xanalyze):
    handler = board.write(f"{board_dir}/handler",
                          f'#!/bin/sh\ncat >{board_dir}/piped; echo "$@" >{board_dir}/words\n', 0o755)
    pattern = f"|{handler} %e %p %s 100%%"
    with core_pattern(board, pattern):
        xanalyze(*catching)
        xanalyze(*catching)
        pid = crash(board, [app, "null"])
        board.wait_until(f"[ -s {board_dir}/words ]")
        assert board.read(f"{board_dir}/words").decode() == f"app {pid} 11 100%\n"
        assert len(crashes(xanalyze, "--stop", *symbols)) == 1
        assert board.read(PATTERN).decode() == pattern + "\n"
        assert board.read("/proc/sys/kernel/core_pipe_limit") == b"0\n"
    whole = board.read(f"{board_dir}/piped")
    (xanalyze.cwd / "core").write_bytes(whole)
    (told,) = crashes(xanalyze, "core", *symbols)
    assert told["description"] == "SIGSEGV at 0x28: a null pointer, in parse_header" and len(
        told["threads"]) == 4

    (xanalyze.cwd / "core").write_bytes(whole[:len(whole) // 2])
    said = xanalyze("crashes", "core", *symbols)
    assert "cut short" in said.stderr and "a null pointer, in parse_header" in said.stdout
    assert "[cut: " in said.stdout
    (xanalyze.cwd / "core").write_bytes(whole[:200])
    assert "cut short or damaged" in xanalyze("crashes", "core", status=1).stderr


def test_an_init_script_starts_it(board, board_dir, app, symbols, catching, xanalyze):
    agent = xanalyze("deploy").stdout.split()[-1]
    board.run([agent, "crashes", "--catch", "-o", f"{board_dir}/caught\r"])
    assert board.run("pidof xagent xassist xcatch", status=None).stdout.split() == []
    crash(board, [app, "null"])
    board.run([agent, "crashes", "--stop"])
    crash(board, [app, "null"])
    assert [each["count"] for each in crashes(xanalyze, "--dir", f"{board_dir}/caught", *symbols)] == [1]


def test_refusals(board, board_dir, catching, xanalyze):
    before = board.read(PATTERN)
    board.run(f"mkdir -m 777 {board_dir}/open")
    assert "another user may write" in xanalyze(*catching[:3], f"{board_dir}/open", status=1).stderr
    assert "no blank" in xanalyze(*catching[:3], f"{board_dir}/a b", status=1).stderr
    assert "nothing has been catching" in xanalyze("crashes", "--dir", board_dir, status=1).stderr
    assert "goes with --catch" in xanalyze("crashes", "--room", "1M", status=2).stderr
    assert board.read(PATTERN) == before


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_crash_loop_stays_in_its_room_and_is_counted(board, board_dir, app, symbols, catching, xanalyze):
    """Each program's name makes its crash a new one, until there is no room even for names."""
    xanalyze(*catching, "--room", "64K")
    board.run(
        f"ulimit -c 0; for i in $(seq 250); do ln -s {app} {app}$i; "
        f"{app} at-once; {app}$i at-once & done; wait"
    )
    told = crashes(xanalyze, *symbols)
    assert sum(each["count"] for each in told) == 500 and log_size(board, board_dir) <= 65536
    assert told[0]["count"] >= 250 and told[0]["function"] == "parse_header"
    assert all("only counted" in each["description"] for each in told[1:]) and len(told) > 1
