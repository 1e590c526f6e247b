"""Checks that each folder includes only what its place in the layering allows. Run from the root."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may include those before it.
HOST_ORDER = ("base", "binary", "store", "recording", "perf_data", "input", "process", "unwind", "symbolize", "probe",
              "variable", "condition", "hit", "resolve", "profile", "history", "text", "terminal", "page",
              "export", "transport", "board", "cli")
TOP_FOLDERS = ("common", "arch", "target", "host")

# Libraries that only the host links, and the top folders that may use each.
LIBRARY_USERS = {
    r"Zydis/|Zycore/|libunwind|dwarf\.h": ("arch", "host"),
    r"elfutils/|libelf|gelf|traceevent/|event-parse|libiberty/|zstd|zlib|lzma|n?curses": ("host",),
}

# The part of arch/ that the agent links.
REGISTER_TABLES = re.compile(r"arch/(\w+/)?(register\w+|agent|check)\.[ch]")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^">]+)[">]')
# Found through -Iarch/ARCH, since the adapter is compiled once for each architecture.
PER_ARCH_HEADER = "libunwind_target.h"


def layer(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] == "host" else parts[0]


def may_include(source: str, header: str) -> bool:
    user, used = layer(source), layer(header)
    if "/tests/" in header and "/tests/" not in source:
        return False
    if used == "common":
        return True
    if user == "target" or REGISTER_TABLES.fullmatch(source):
        return bool(REGISTER_TABLES.fullmatch(header)) or used == user == "target"
    if user.startswith("host/"):
        allowed = HOST_ORDER[:HOST_ORDER.index(user.removeprefix("host/")) + 1]
        return used == "arch" or used in (f"host/{folder}" for folder in allowed)
    return used == user


def include_problem(source: str, header: str, quoted: bool) -> str | None:
    if header.split("/")[0] in TOP_FOLDERS and header == posixpath.normpath(header):
        return None if may_include(source, header) else f"{posixpath.dirname(source)}/ may not use {header}"
    if quoted and (layer(source), header) != ("arch", PER_ARCH_HEADER):
        return f"name {header} by its path from the root, or a library's header in <>"
    for pattern, users in LIBRARY_USERS.items():
        if re.match(pattern, header) and source.split("/")[0] not in users:
            return f"{layer(source)}/ may not use <{header}>"
    return None


def problems(root: Path) -> Iterator[str]:
    for path in sorted(path for folder in TOP_FOLDERS for path in (root / folder).rglob("*.[ch]")):
        source = path.relative_to(root).as_posix()
        if source.startswith("host/") and source.split("/")[1] not in HOST_ORDER:
            yield f"{source}: its folder has no place in HOST_ORDER"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (problem := include_problem(source, match[2], quoted=match[1] == '"')):
                yield f"{source}:{number}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path())) or 0)
