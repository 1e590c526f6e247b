"""A periodic task is made late in known ways, and the report must name each."""

import contextlib
import json
import re
import socket
import threading
from dataclasses import replace

import pytest

from boards.process import run_tool
from boards.qemu import boot
from boards.recording import report
from boards.runner import Xanalyze

pytestmark = pytest.mark.slow

SLOW_CYCLES = ["--during", "cycle", "--slower-than", "40ms"]


@pytest.fixture(scope="module")
def program(compile):
    return compile("late.c", flags=["-pthread"]).unstripped


class Task:
    def __init__(self, board, xanalyze, program, *way):
        self.board, self.xanalyze = board, xanalyze
        self.path = board.push(program, "/tmp/late")
        self.pid = board.spawn([self.path, *way], output="/tmp/late.log")
        board.wait_until("grep -q ready /tmp/late.log && rm /tmp/late.log")

    def record(self, *targets):
        self.xanalyze("record", *(targets or ["-p", self.pid]), "--sysroot", self.board.sysroot, "--off-cpu",
                      "--stack-size", "2048", "-x", self.path, "--latency", "cycle", "--duration", "2s")

    def leading_cause(self, *targets):
        self.record(*targets)
        text = self.xanalyze("report", *SLOW_CYCLES).stdout
        print(text)
        return re.search(r"^Leading cause: (.*(\nIt held .*)?)", text, re.M)[1]


def test_another_process_real_time_thread(board, xanalyze, program):
    task = Task(board, xanalyze, program, "alone")
    rival = board.spawn([task.path, "rival"])
    named = rf"motord {rival} \(SCHED_FIFO 50\)"
    assert re.fullmatch(rf"{named}, for .*: control {task.pid} was waiting for a CPU\.", task.leading_cause())
    assert re.search(f"was kept off the CPU by {named}", xanalyze("report", "--waits").stdout)
    assert re.match(f"{named} in burn < main, for", task.leading_cause("-a"))
    taker = report(xanalyze, *SLOW_CYCLES)["causes"][0]["taken_by"]
    assert [taker[key] for key in ("kind", "pid", "policy", "priority", "function")] == [
        "thread", rival, "SCHED_FIFO", 50, "burn"]

    for view in SLOW_CYCLES, ["--waits"]:
        assert not re.search(r" (other|sleep) .*\[waiting since before", xanalyze("report", *view).stdout)
    xanalyze("pack", "-o", "late.xpack")
    assert report(xanalyze, *SLOW_CYCLES, "late.xpack")["causes"] == report(xanalyze, *SLOW_CYCLES)["causes"]

    # A CPU's lane and the thread's own come from different records of the kernel.
    events = json.loads(xanalyze("export", "--format", "chrome").stdout)["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    runs = [event for event in events if event["cat"] == "cpu" and event["name"] == "motord"]
    assert {lanes[run["tid"]] for run in runs} == {"CPU 0"}
    own = [event for event in events if event["name"] == "running" and event["pid"] == rival]
    assert sum(run["dur"] for run in runs) == pytest.approx(sum(run["dur"] for run in own), rel=0.1)


def test_a_priority_inversion(board, xanalyze, program):
    task = Task(board, xanalyze, program, "inversion")
    assert re.fullmatch(r"a priority inversion by encoder \d+ \(SCHED_FIFO 20\) in burn < come_between, "
                        r"for .*: logger \d+ was waiting for a CPU\.\n"
                        rf"It held a lock that control {task.pid} \(SCHED_FIFO 30\) waited for\.",
                        task.leading_cause())


@contextlib.contextmanager
def flooded(board):
    done = threading.Event()

    def send():
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            address = board.discard_address
            while not done.wait(0.001):
                for _ in range(100):
                    sender.sendto(b"flood", address)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_flood_of_network_interrupts(board, xanalyze, program):
    task = Task(board, xanalyze, program, "weak")
    board.run("for irq in $(grep virtio /proc/interrupts | cut -d: -f1); do "
              "echo 1 >/proc/irq/$irq/smp_affinity || true; done")
    # The flooded link carries little: files are fetched before, and with -p, xassist would have to cross it.
    task.record("-a")
    with flooded(board):
        assert re.match("the soft interrupt NET_RX|the interrupt virtio", task.leading_cause("-a"))


def test_fsync_on_a_slow_disk(board, program, tmp_path):
    disk = tmp_path / "disk"
    run_tool("/sbin/mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", disk, "64M")
    with (boot(replace(board.spec, disk_writes_per_second=20), disk=disk) as own,
          Xanalyze(tmp_path / "xanalyze", own) as xanalyze):
        own.run("mount -t ext4 /dev/vda /mnt")
        task = Task(own, xanalyze, program, "fsync", "/mnt/state")
        for targets in [], ["-a"]:
            assert re.fullmatch(r"save_state \(late\), for .*: control \d+ was waiting for I/O in fsync\.",
                                task.leading_cause(*targets))


def test_a_cgroup_s_quota(board, xanalyze, program):
    task = Task(board, xanalyze, program, "weak")
    board.run("cd /sys/fs/cgroup && mount -t cgroup2 none . && cd /sys/fs/cgroup && mkdir tight && "
              f"echo +cpu >cgroup.subtree_control && echo 5000 100000 >tight/cpu.max && "
              f"echo {task.pid} >tight/cgroup.procs")
    try:
        assert task.leading_cause().startswith("the CPU quota of cgroup /tight, for")
        # The same cgroup, no longer held back, must not get the blame for a rival.
        board.run("cd /sys/fs/cgroup/tight && echo max >cpu.max && echo 10 >cpu.weight")
        rival = board.spawn(["taskset", "1", "sh", "-c", "while :; do :; done"])
        assert re.match(rf"sh {rival} \(SCHED_OTHER, nice 0\), for", task.leading_cause())
    finally:
        board.run(f"cd /sys/fs/cgroup && echo {task.pid} >cgroup.procs && rmdir tight && "
                  "echo -cpu >cgroup.subtree_control && cd / && umount /sys/fs/cgroup")


def test_wakers_are_followed_through_a_loopback_socket(board, xanalyze, program):
    task = Task(board, xanalyze, program, "loopback")
    server = board.run("grep -lx server /proc/*/comm | cut -d/ -f3").stdout.strip()
    assert re.fullmatch(rf"look_up_answer \(late\), for .*: server {server} was running\.",
                        task.leading_cause("-p", f"{task.pid},{server}"))


def test_wakeups_are_counted_with_their_places_and_wakers(board, xanalyze, program):
    task = Task(board, xanalyze, program, "loopback")
    task.record("-a")
    cycles = report(xanalyze, "--during", "cycle")["all_calls"]
    found = report(xanalyze, "--wakeups")
    control = next(thread for thread in found["threads"] if thread["tid"] == task.pid)
    places = {(place["function"], place["waker"]["source"], place["waker"]["comm"]): place["count"]
              for place in control["places"]}
    assert cycles > 5 and places["main", "timer", None] == pytest.approx(cycles, abs=2)
    # On the real-time kernel a socket's lock sleeps too, so the server may wake it twice in a cycle.
    most = cycles * (2 if board.name.endswith("-rt") else 1)
    assert cycles - 2 <= places["ask_server", "thread", "server"] <= most + 2
    assert control["per_second"] == pytest.approx(control["count"] / found["recording"]["duration"], rel=0.05)
    assert found["own_count"] and "xagent" not in [thread["comm"] for thread in found["threads"]]
    text = xanalyze("report", "--wakeups", "--comm", "control").stdout
    assert re.search(r"in usleep < main; woken by a timer", text) and "of 1 thread" in text
