"""Checks that each folder includes only what its place in the layering allows. Run from the root."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# In each, a folder may include those before it. "" is for the files at the top.
FOLDER_ORDER = {
    "host": ("base", "binary", "code", "store", "recording", "perf_data", "input", "process", "unwind",
             "symbolize", "probe", "type", "variable", "condition", "hit", "syscall", "event", "resolve",
             "profile", "heap", "history", "wording", "text", "terminal", "page", "export", "transport",
             "board", "cli"),
    "target": ("base", "process", "perf", "probe", "record", "spool", "serve", "relay", "heap", "dump",
               "crash", "memory", "assistant", ""),
}
TOP_FOLDERS = ("common", "arch", "target", "host")

# Libraries that only the host links, and the top folders that may use each.
LIBRARY_USERS = {
    r"Zydis/|Zycore/|libunwind|dwarf\.h": ("arch", "host"),
    r"elfutils/|libelf|gelf|traceevent/|event-parse|libiberty/|zstd|zlib|lzma|n?curses": ("host",),
}

# The part of arch/ that the agent links.
REGISTER_TABLES = re.compile(r"arch/(\w+/)?(register\w+|agent|check|heap|atomics)\.[ch]")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^">]+)[">]')
# Found through -Iarch/ARCH, since the adapter is compiled once for each architecture.
PER_ARCH_HEADER = "libunwind_target.h"


def top_folder(path: str) -> str:
    return path.split("/")[0]


def rank(path: str) -> int | None:
    """The place of a file's folder in FOLDER_ORDER."""
    top, *folders, _ = path.split("/")
    folder = folders[0] if folders else ""
    return FOLDER_ORDER[top].index(folder) if folder in FOLDER_ORDER[top] else None


def may_include(source: str, header: str) -> bool:
    user, used = top_folder(source), top_folder(header)
    if "/tests/" in header and "/tests/" not in source:
        return False
    if used == "common":
        return True
    if used == "arch":
        is_in_agent = user == "target" or REGISTER_TABLES.fullmatch(source)
        return bool(REGISTER_TABLES.fullmatch(header)) if is_in_agent else user != "common"
    if used != user:
        return False
    user_rank, used_rank = rank(source), rank(header)
    return user_rank is not None and used_rank is not None and used_rank <= user_rank


def include_problem(source: str, header: str, quoted: bool) -> str | None:
    if top_folder(header) in TOP_FOLDERS and header == posixpath.normpath(header):
        return None if may_include(source, header) else f"{posixpath.dirname(source)}/ may not use {header}"
    if quoted and (top_folder(source), header) != ("arch", PER_ARCH_HEADER):
        return f"name {header} by its path from the root, or a library's header in <>"
    for pattern, users in LIBRARY_USERS.items():
        if re.match(pattern, header) and top_folder(source) not in users:
            return f"{top_folder(source)}/ may not use <{header}>"
    return None


def problems(root: Path) -> Iterator[str]:
    for path in sorted(path for folder in TOP_FOLDERS for path in (root / folder).rglob("*.[ch]")):
        source = path.relative_to(root).as_posix()
        if top_folder(source) in FOLDER_ORDER and rank(source) is None:
            yield f"{source}: its folder has no place in FOLDER_ORDER"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (problem := include_problem(source, match[2], quoted=match[1] == '"')):
                yield f"{source}:{number}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path())) or 0)
