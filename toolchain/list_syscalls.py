"""Prints what an architecture's kernel headers call each system call and error, as lines of KIND NAME NUMBER.
The arguments are its compiler. host/syscall/names.c reads the result."""

import re
import subprocess
import sys

HEADERS = "".join(f"#include <{name}.h>\n"
                  for name in ("asm/unistd", "linux/errno", "linux/net", "linux/ipc"))
KINDS = (
    ("call", r"__(?:ARM_)?NR_(?!syscalls$|arch_specific_syscall$)([a-z_][a-z0-9_]*)"),
    ("error", r"(?!EWOULDBLOCK|EDEADLOCK)(E[A-Z0-9]+)"),
    ("socketcall", r"SYS_([A-Z0-9]+)"),
    ("ipc", r"((?:SEM|MSG|SHM)(?:OP|GET|CTL|TIMEDOP|SND|RCV|AT|DT))"),
)


def preprocess(source: str, *options: str) -> str:
    return subprocess.run([*sys.argv[1:], "-E", "-P", "-xc", *options, "-"], input=source, text=True,
                          stdout=subprocess.PIPE, check=True).stdout


def numbers(pattern: str) -> dict[str, int]:
    """Each macro is a number, or a sum of them."""
    macros = re.findall(r"^#define (\w+) ", preprocess(HEADERS, "-dM"), re.MULTILINE)
    names = {macro: found[1] for macro in macros if (found := re.fullmatch(pattern, macro))}
    expanded = preprocess(HEADERS + "".join(f'value "{name}" {macro}\n' for macro, name in names.items()))
    return {name: sum(int(term, 0) for term in re.findall(r"\w+", terms))
            for name, terms in re.findall(r'^value "(\w+)"([\s\da-fx()+]+)$', expanded, re.MULTILINE)}


if __name__ == "__main__":
    for kind, pattern in KINDS:
        for name, number in sorted(numbers(pattern).items(), key=lambda row: row[::-1]):
            print(kind, name if kind == "error" else name.lower(), number)
