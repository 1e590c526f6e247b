"""Recordings that stay on the board, and pull."""

import re
import signal

import pytest

from boards.process import REPOSITORY, wait_until
from boards.recording import folded, info, whole_share

NOISY = ["--stack", "full", "--stack-size", "6000", "-F", "999"]


class Daemon:
    def __init__(self, board, folder, program):
        self.board, self.folder, self.spool = board, folder, f"{folder}/spool"
        self.path = board.push(program, f"{folder}/churn")
        self.pid = board.spawn([self.path], output=f"{folder}/log")
        self.files = ["--debug-dir", program.debug_dir]
        self.record = ["record", *self.files, "-p", "churn", "--detach", "-o", self.spool]
        board.wait_until(f"grep -q ready {folder}/log")

    def newest_part_and_size(self):
        """The size is what the ring takes on the disk, log and all."""
        listing = f"ls {self.spool} | tail -n 1; du -ck {self.spool}* 2>/dev/null | tail -n 1"
        text = self.board.run(listing).stdout
        return [int(line.split()[0]) for line in text.splitlines()]

    def await_parts(self, count):
        """Returns the most KiB that the ring took meanwhile."""
        last, sizes = self.newest_part_and_size()[0] + count, []

        def has_reached():
            newest, size = self.newest_part_and_size()
            sizes.append(size)
            return newest >= last

        wait_until(has_reached, f"part {last}", timeout=400)
        return max(sizes)


@pytest.fixture
def daemon(board, board_dir, compile):
    yield Daemon(board, board_dir, compile("churn.c"))
    board.run("killall -q xagent; while pidof xagent >/dev/null; do sleep 0.1; done")


def churn_share(stacks):
    return whole_share(stacks, "_start;__libc_start_main;[^;]+", ["main", "serve", "scramble"])


@pytest.mark.slow
def test_pull_leaves_it_running_until_stop(board, daemon, xanalyze):
    probe = ["-x", daemon.path, "--probe", "rare_fault code", "-F", "199"]
    said = xanalyze("record", *daemon.files, *probe, "-p", "churn", "--detach").stderr
    remote = re.search(r"Recording to (\S+) on the board", said)[1]
    assert not list(xanalyze.cwd.iterdir()) and board.run(["stat", "-c%a", remote]).stdout == "600\n"
    assert "still recording" in xanalyze("record", "-p", "churn", "--detach", status=1).stderr
    board.run(f"kill -USR1 {daemon.pid}")
    wait_until(lambda: xanalyze("pull", *daemon.files) and "code=1" in xanalyze("script").stdout, "the hit")
    early = xanalyze("script")
    assert early.stderr == "" and info(xanalyze)["finished"]

    assert "deleted on the board" in xanalyze("pull", "--stop", "-o", "all.xrec").stderr
    assert xanalyze("script", "all.xrec").stdout.startswith(early.stdout)
    assert info(xanalyze, "all.xrec")["finished"]
    assert churn_share(folded(xanalyze, "all.xrec")) > 0.99
    assert board.run(f"ls {remote}* 2>/dev/null; cat /sys/kernel/tracing/uprobe_events").stdout == ""
    assert not [path for path in xanalyze.cwd.iterdir() if path.is_dir()]
    assert "there is no" in xanalyze("pull", status=1).stderr


@pytest.mark.slow
def test_a_ring_that_has_wrapped_ten_times_is_small_and_whole(daemon, xanalyze):
    xanalyze(*daemon.record, *NOISY, "--ring", "1M")
    most = daemon.await_parts(10 * 16 + 1)  # Each part is at least a sixteenth of the ring.
    for stop in [], ["--stop"]:
        assert "warning" not in xanalyze("pull", *daemon.files, *stop, daemon.spool).stderr
        found, share = info(xanalyze), churn_share(folded(xanalyze))
        print(f"at most {most} KiB on the board; {found['bytes']} bytes pulled; {share:.2%} whole")
        assert most <= 1024 and 1 << 19 < found["bytes"] <= 1 << 20 and found["finished"] and share > 0.99


@pytest.mark.slow
def test_snapshots_outlast_the_ring(board, daemon, xanalyze):
    probe = ["-x", daemon.path, "--probe", "fault=rare_fault code if code != 1"]
    misspelt = xanalyze(*daemon.record, *probe, "--ring", "512K", "--snapshot-on", "falut", status=2)
    assert "not 'falut'. There is fault" in misspelt.stderr
    assert "kernel to apply" in xanalyze(*daemon.record, *probe, "--ring", "512K", "--snapshot-on", "fault",
                                         "--no-bpf", status=2).stderr
    xanalyze(*daemon.record, *probe, *NOISY, "-F", "99", "--ring", "512K", "--snapshot-on", "fault")
    for trigger in f"kill -USR1 {daemon.pid}", f"kill -USR1 {daemon.pid}", "killall -USR2 xagent":
        # A full ring in the kernel would lose the hit, so the agent catches up first.
        board.run(f"kill -STOP {daemon.pid}")
        board.wait_until("grep -q '^State:.S' /proc/$(pidof xagent)/status")
        board.run(f"{trigger}; kill -CONT {daemon.pid}")
        most = daemon.await_parts(20)
    said = xanalyze("pull", *daemon.files, "--stop", daemon.spool).stderr
    times = [float(time) for time in re.findall(r"snapshot \d was taken at ([\d.]+)", said)]
    assert len(times) == 2 and "warning" not in said and info(xanalyze)["finished"]
    assert most <= 512 + 2 * (512 + 4 * 80)
    assert re.findall(r"code=\d+", xanalyze("script", "--event", "fault").stdout) == ["code=2"]
    for span in f",{times[0]:.6f}", f"{times[0] + 1:.6f},{times[1]:.6f}":
        assert churn_share(folded(xanalyze, "--time", span)) > 0.99


@pytest.mark.slow
def test_an_interrupted_pull_deletes_nothing_and_goes_on(board, daemon, xanalyze, tmp_path):
    xanalyze(*daemon.record, *NOISY)
    board.wait_until(f"[ $(stat -c%s {daemon.spool}) -gt 3000000 ]")
    part = xanalyze.cwd / "profile.xrec.pulling/part-0"
    stalling = tmp_path / "stalling"  # So that the copy cannot finish before the signal comes.
    # It logs in for itself, so that its death cannot disturb the shared connection.
    stalling.write_text('#!/bin/sh\ncase $2 in *serve) ;; *) exec $XANALYZE_SSH "$@";; esac\n'
                        f'{board.ssh} "$@" | {{ stdbuf -o0 head -c 2500000; cat >/dev/null; }}\n')
    stalling.chmod(0o755)
    first = xanalyze.start("pull", "--ssh", stalling, "--stop", daemon.spool)
    wait_until(lambda: part.exists() and part.stat().st_size > 100000, "some of the copy")
    first.process.send_signal(signal.SIGKILL)
    first.wait(-signal.SIGKILL)
    original, arrived = board.read(daemon.spool), part.read_bytes()
    assert original.startswith(arrived) and not (xanalyze.cwd / "profile.xrec").exists()
    assert "had arrived before" in xanalyze("pull", daemon.spool).stderr
    assert (xanalyze.cwd / "profile.xrec").read_bytes() == original

    part.parent.mkdir()
    part.write_bytes(arrived[:-1] + bytes([arrived[-1] ^ 1]))
    assert "had arrived before" not in xanalyze("pull", daemon.spool).stderr
    assert (xanalyze.cwd / "profile.xrec").read_bytes() == original
    xanalyze("pull", "--stop", "-o", "absent/copy.xrec", daemon.spool, status=1)
    assert "not a recording" in xanalyze("pull", "--stop", "-o", "other.xrec", daemon.path, status=1).stderr
    board.run(["ls", daemon.spool, daemon.path])


@pytest.mark.slow
def test_a_killed_agent_leaves_a_file_that_opens(board, daemon, xanalyze):
    xanalyze(*daemon.record, "--ring", "1M")
    board.wait_until(f"[ $(cat {daemon.spool}/* | wc -c) -gt 12000 ]")
    board.run("killall -KILL xagent; while pidof xagent >/dev/null; do sleep 0.1; done")
    assert "is now" in xanalyze(*daemon.record).stderr
    assert "cut short" in xanalyze("pull", *daemon.files, f"{daemon.spool}.old").stderr
    assert not info(xanalyze)["finished"] and churn_share(folded(xanalyze)) > 0.99


@pytest.mark.slow
def test_the_reserve_of_disk_stays_free(board, daemon, xanalyze):
    disk = f"{daemon.folder}/disk"
    board.run(f"mkdir {disk} && mount -t tmpfs -o size=9m none {disk}")
    try:
        record = [*daemon.record, *NOISY, "-o", f"{disk}/spool"]
        assert "leaves 8 MiB free" in xanalyze(*record, "--ring", "2M", status=1).stderr
        xanalyze(*record)
        board.wait_until("! pidof xagent")
        assert int(board.run(f"df -k {disk}").stdout.splitlines()[1].split()[3]) >= 8192
        assert "ends early, to leave 8 MiB" in xanalyze("pull", "--stop", f"{disk}/spool").stderr
        assert info(xanalyze)["finished"] and info(xanalyze)["bytes"] > 1 << 19
    finally:
        board.run(["umount", "-l", disk])


@pytest.mark.slow
@pytest.mark.every_arch
def test_the_agent_records_with_no_host(board, daemon, xanalyze):
    agent = board.push(REPOSITORY / f"build/xagent-{board.arch}", f"{daemon.folder}/xagent")
    result = board.run([agent, "record", "-o", daemon.spool, "--", "sh", "-c", "echo out; exit 3"], status=3)
    assert (result.stdout, result.stderr) == ("out\n", "")
    board.run([agent, "record", "-p", "churn", "-F", "199", "--duration=1s", "--off-cpu", "-o", daemon.spool])
    xanalyze("pull", *daemon.files, daemon.spool)
    assert churn_share(folded(xanalyze)) > 0.99 and info(xanalyze)["events"][0]["frequency"] == 199
    wall = folded(xanalyze, "--weight", "wall").total() / 1e6
    assert 0.99 <= wall <= info(xanalyze)["duration"] + 0.001

    board.run([agent, "record", "-a", "--ring", "1M", "--detach", "-o", daemon.spool])
    board.wait_until(f"[ $(cat {daemon.spool}/* | wc -c) -gt 16000 ]")
    board.run("killall xagent; while pidof xagent >/dev/null; do sleep 0.1; done")
    (xanalyze.cwd / "joined.xrec").write_bytes(board.run(f"cat {daemon.spool}/*").stdout_bytes)
    assert info(xanalyze, "joined.xrec")["finished"]
    assert "scramble" in xanalyze("report", "joined.xrec").stdout
    for args, text in (["-a"], "-o FILE"), (["-o", "x"], "what to watch"), (["--ring", "1K"], "take '1K'"):
        assert text in board.run([agent, "record", *args], status=2).stderr
    failed = board.run([agent, "record", "-p", "nobody", "--detach", "-o", daemon.spool], status=1)
    assert "no process named nobody" in failed.stderr and board.run(["test", "-d", daemon.spool])


@pytest.mark.parametrize("args, text", [
    (["--ring", "1M"], "goes with --detach"),
    (["--detach", "--ring", "10K"], "at least 512K"),
    (["--detach", "--ring", "1MM"], "not '1MM'"),
    (["--detach", "--snapshot-on", "fault"], "goes with --ring"),
    (["--detach", "-o", "-"], "a file on the board"),
])
def test_wrong_calls(xanalyze, args, text):
    assert text in xanalyze("record", *args, "--", "true", status=2).stderr
