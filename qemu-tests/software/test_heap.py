"""The heap library in Debian's own programs."""

import re
from collections import Counter

import pytest

from boards import software
from boards.heap import heaptrack_sites, install_library, under_heaptrack
from boards.recording import info, report, start_recording
from boards.software import FOLDER, SOFTWARE

PATIENCE = 900
DEPTH = 4  # sqlite3 has wrappers of its own around malloc.
TEXT = f"{FOLDER}/text"
SQL = f"sqlite3 :memory: '.read {FOLDER}/sensors.sql'"
# Each gives the same output in every run, and takes some seconds.
# A name from SOFTWARE, or a package and a file.
PROGRAMS = {
    "bash": (("bash", "/bin/bash"),
             "/bin/bash -c 'for i in $(seq 150); do a[i]=$(printf %0999d $i | cksum); done; echo ${a[@]}'"),
    "python3": ("python3", "python3 -c 'import json, os, zlib\nfor n in range(6):\n"
                           " print(zlib.crc32(json.dumps([str(i) * 300 for i in range(9000)])"
                           ".encode()), flush=True)\n"
                           " os.fork() and os.wait() or os._exit(0)'"),
    "7zz": ("7zz", f"7zz a -mmt4 -txz -so -an -si <{TEXT}"),
    "sqlite3 with jemalloc": ("sqlite3", "LD_PRELOAD=$LD_PRELOAD:JEMALLOC " + SQL),
    "sqlite3": ("sqlite3", SQL),
    "xz": ("xz", f"/usr/bin/xz -T2 --block-size=200000 -c {TEXT}"),
    "rg": ("rg", f"rg -j2 --sort path '(\\w)7\\s+\\pL' {TEXT} {TEXT}"),
    "perl": ("perl", "perl -e '$h{$_} = join q(,), 1..$_ % 50 for 1..30000; print $h{$_} for sort keys %h'"),
    "lua5.4": ("lua5.4",
               "lua5.4 -e 'local t = {} for i = 1, 200000 do t[i % 999] = {i .. 1} end print(t[5][1])'"),
    "node": ("node", "node -e 'console.log([...Array(1e5).keys()].map(String).sort().join().length)'"),
    "ninja": ("ninja", f"ninja -f {FOLDER}/rules -t targets all"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_output_is_the_same_also_when_the_agent_is_killed(board, xanalyze, name):
    source, command = PROGRAMS[name]
    software.install(board, SOFTWARE[source if isinstance(source, str) else "sqlite3"])
    if isinstance(source, str):
        board.run(SOFTWARE[source].before or "true", timeout=PATIENCE)
    else:
        board.install_tool(*source)
    if "JEMALLOC" in command:
        command = command.replace("JEMALLOC", install_library(board, "libjemalloc2", "libjemalloc.so.2"))
    script = f"({command}; echo status $?) 2>&1 | md5sum >/tmp/sum.new; mv /tmp/sum.new /tmp/sum"
    assert board.run(f"({command}) >/dev/null; {script}", timeout=PATIENCE).returncode == 0
    expected = board.run("cat /tmp/sum; rm /tmp/sum").stdout

    options = ["--heap", "--force", "--sysroot", board.toolchain.packages(
        SOFTWARE[source].package if isinstance(source, str) else source[0], dependencies=True)]
    xanalyze("record", *options, "-o", "whole.xrec", "--", "sh", "-c", script, timeout=PATIENCE)
    assert board.run("cat /tmp/sum; rm /tmp/sum").stdout == expected
    facts = info(xanalyze, "whole.xrec")
    print(f"{facts['samples']} samples, {facts['lost']} lost, {facts['stacks']}")
    assert facts["samples"] > 3 and "bad-frame" not in facts["stacks"]["cut"]

    running = start_recording(xanalyze, *options, "--heap-interval", "1K", "--", "sh", "-c",
                              f"{script}; while [ -e /tmp/sum ]; do sleep 1; done")
    board.run("kill -KILL $(pidof xassist xagent)")
    running.wait(status=1, timeout=PATIENCE)
    board.wait_until("test -e /tmp/sum", timeout=PATIENCE)
    assert board.run("cat /tmp/sum; rm /tmp/sum").stdout == expected


def our_sites(xanalyze):
    """The bytes by the innermost return addresses, each as its offset in a page."""
    sites = Counter()
    for sample in xanalyze("script", "--no-inline", "-F", "period,ip").stdout.strip().split("\n\n"):
        size, *addresses = re.findall(r"\w+", sample)
        sites[tuple(int(address, 16) % 4096 for address in addresses[:DEPTH])] += int(size)
    return sites


def bytes_at(sites, their_site):
    """heaptrack takes one from each return address, and on some CPUs its unwinder takes another."""
    return sum(sites[tuple((address + taken) % 4096 for address in their_site)] for taken in (1, 2))


def test_sqlite3_agrees_with_heaptrack(board, xanalyze):
    software.install(board, SOFTWARE["sqlite3"])
    command = ["sqlite3", ":memory:", f".read {FOLDER}/sensors.sql"]
    board.run(under_heaptrack(board, command, "/tmp/heaptrack.raw"), timeout=PATIENCE)
    raw = board.run("cat /tmp/heaptrack.raw; rm /tmp/heaptrack.raw").stdout
    their_sites, their_totals = heaptrack_sites(raw, DEPTH)
    # heaptrack's own C++ library allocates at the start, and it has the C library free all at the end.
    slack = {"live": 80000, "peak": 80000, "allocated": 80000, "allocations": 20}
    always_missed = None
    for _ in range(3):
        xanalyze("record", "--sysroot", board.sysroot, "--heap", "--heap-interval", "8K", "--", *command,
                 timeout=PATIENCE)
        totals, sites = report(xanalyze)["heap"], our_sites(xanalyze)
        assert info(xanalyze)["lost"] == 0
        missed = {name for name, figure in their_totals.items()
                  if abs(totals[name]["value"] - figure) > 3 * totals[name]["error"] + slack[name]}
        missed |= {site for site, size in their_sites.most_common(5)
                   if abs(bytes_at(sites, site) - size) > 3 * (size * 8192) ** 0.5}
        print(their_totals, totals, their_sites.most_common(5), sites.most_common(6))
        always_missed = missed & (always_missed or missed)
        if not always_missed:
            break
    assert not always_missed
