"""Each sample must use the mappings and the files of its own process, at its own time."""

import re
from collections import Counter

import pytest

from boards.recording import folded, info, start_recording

pytestmark = [pytest.mark.every_arch, pytest.mark.slow]


class Builds:
    """Programs with different code at the same addresses. Their names come only from the board's files."""

    def __init__(self, board, board_dir, compile):
        self.board, self.folder, self.compile = board, board_dir, compile

    def push(self, work, path=None, link="no-pie"):
        program = self.compile("lifecycle.c", name=work, link=link,
                               flags=[f"-DWORK={work}", "-pthread", "-funwind-tables", "-Wl,-Bsymbolic"])
        return self.board.push(program.unstripped, path or f"{self.folder}/{work}")

    def spawn(self, command, name):
        pid = self.board.spawn(command)
        self.board.wait_until(f"grep -qx {name} /proc/{pid}/comm")
        return pid


@pytest.fixture
def builds(board, board_dir, compile):
    return Builds(board, board_dir, compile)


def check_work(xanalyze, **work_by_thread):
    """Each thread's samples are in its own build's function, and reach main by the true chain."""
    stacks = folded(xanalyze)
    for thread, work in work_by_thread.items():
        own = [(stack, count) for stack, count in stacks.items() if stack.startswith(f"{thread};")]
        assert {name for stack, _ in own for name in re.findall(r";(alpha|beta)\b", stack)} == {work}
        working = [(stack, count) for stack, count in own if f";{work}" in stack]
        assert sum(count for _, count in working) >= 10
        for stack, _ in working:
            assert re.search(rf";main;(\w+;)*stage;{work}(;|$)", stack), stack


def test_child_keeps_the_mappings_of_a_parent_that_exits_first(builds, xanalyze):
    xanalyze("record", "--", builds.push("alpha"), "orphan", "-")
    check_work(xanalyze, orphan="alpha")


def test_running_programs_each_keep_their_own_mappings(builds, xanalyze):
    for work, name in [("alpha", "first"), ("beta", "second")]:
        builds.spawn([builds.push(work), "forever", name], name)
    xanalyze("record", "-a", "-F", "199", "--duration", "2")
    check_work(xanalyze, first="alpha", second="beta")


def exec_another(builds):
    return [builds.push("alpha"), "exec", builds.push("beta")]


def swap_libraries(builds):
    libraries = [builds.push(work, link="shared") for work in ("alpha", "beta")]
    return [builds.push("main_work"), "swap", *libraries]


def reuse_a_pid(builds):
    return [builds.push("alpha"), "reuse", builds.push("beta")]


@pytest.mark.parametrize("command", [exec_another, swap_libraries, reuse_a_pid])
def test_other_code_takes_the_same_place(builds, xanalyze, command):
    places = xanalyze("record", "--", *command(builds)).stdout.split()
    assert places[:1] == places[1:], "the address or the pid was not used again"
    check_work(xanalyze, first="alpha", second="beta")


@pytest.mark.parametrize("change", ["rm {path}", "mv {other} {path}"], ids=["deleted", "replaced"])
def test_running_build_is_used_when_its_files_are_gone(board, builds, xanalyze, change):
    path = builds.push("alpha")
    pid = builds.spawn([path, "forever", "first"], "first")
    board.run(change.format(path=path, other=builds.push("beta")))
    xanalyze("record", "-p", pid, "--duration", "1")
    check_work(xanalyze, first="alpha")
    assert path in [module["path"] for module in info(xanalyze)["modules"] if module["found"]]


CONTAINERS = {
    "chroot": "mkdir -p {dir}/root/{dir} && cp {dir}/inner {dir}/root/{path} && "
              "exec chroot {dir}/root {path} forever first",
    "bind-mount": "exec unshare -m sh -c 'mount --bind {dir}/inner {path} && exec {path} forever first'",
    "overlay": "mkdir -p {dir}/low/{dir} {dir}/up {dir}/work {dir}/root && "
               "cp {dir}/inner {dir}/low/{path} && "
               "exec unshare -m sh -c 'mount -t overlay -o lowerdir={dir}/low,upperdir={dir}/up,"
               "workdir={dir}/work overlay {dir}/root && exec chroot {dir}/root {path} forever first'",
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_contained_process_has_its_own_file(board_dir, builds, xanalyze, kind):
    path = builds.push("beta", f"{board_dir}/app", link="static")
    builds.push("alpha", f"{board_dir}/inner", link="static")
    pid = builds.spawn(["sh", "-c", CONTAINERS[kind].format(dir=board_dir, path=path)], "first")
    xanalyze("record", "-p", pid, "--duration", "1")
    check_work(xanalyze, first="alpha")


def test_every_thread_is_attached_once_while_more_start(board, board_dir, builds, xanalyze):
    """A tracepoint counts exactly: each thread makes two gettid calls once it is let go."""
    output = f"{board_dir}/output"
    pid = board.spawn([builds.push("alpha"), "crowd", f"{board_dir}/go"], output=output)
    board.wait_until(f"grep -q ready {output}")
    running = start_recording(xanalyze, "-p", pid, "-e", "syscalls:sys_enter_gettid", "--stack", "none")
    board.run(f"touch {board_dir}/go")
    running.wait()
    threads = board.read(output).decode().split()[1:]
    assert len(threads) > 204
    counts = Counter(xanalyze("script", "-F", "tid").stdout.split())
    del counts[str(pid)]
    assert counts == {tid: 2 for tid in threads}
