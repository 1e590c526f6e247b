"""What the tests of unwinding share."""

import re
from collections.abc import Mapping, Sequence

from .process import Argument
from .runner import Xanalyze

START = r"_start;__libc_start_main;[^;]+;main"

AddressStack = tuple[list[str], bool]


def count(stacks: Mapping[str, int], pattern: str) -> int:
    """The samples of the folded stacks that match."""
    return sum(samples for stack, samples in stacks.items() if re.fullmatch(pattern, stack))


def address_stacks(xanalyze: Xanalyze, *args: Argument) -> list[AddressStack]:
    """Each sample's addresses, innermost first, and whether its stack is complete."""
    stacks = []
    for block in xanalyze("script", "--no-inline", "-F", "tid,ip,sym", *args).stdout.split("\n\n")[:-1]:
        lines = block.split("\n")[1:]
        addresses = [line.split()[0] for line in lines if "[cut: " not in line]
        stacks.append((addresses, len(addresses) == len(lines)))
    return stacks


def check_agreement(reference: Sequence[AddressStack], checked: Sequence[AddressStack],
                    cut_depth: int | None = None) -> int:
    """Each stack that the reference completes must be just the same. With `cut_depth`, one that it cuts after
    that many frames must start the same. Half of the stacks must be compared; returns how many were."""
    compared = []
    for (true, is_complete), stack in zip(reference, checked, strict=True):
        if is_complete:
            compared.append(((true, True), stack))
        elif cut_depth and len(true) >= cut_depth:
            compared.append(((true, False), (stack[0][:len(true)], False)))
    different = [pair for pair in compared if pair[0] != pair[1]]
    assert not different, f"{len(different)} of {len(compared)} differ, such as {different[:3]}"
    assert len(compared) >= max(100, len(reference) / 2), f"only {len(compared)} of {len(reference)} compared"
    return len(compared)


def are_new_threads(xanalyze: Xanalyze) -> list[bool]:
    """For each sample, whether its stack is complete, and its only frame outside the kernel is clone."""
    blocks = xanalyze("script", "--no-inline", "-F", "tid,ip,sym,dso").stdout.split("\n\n")[:-1]
    frames = [[line for line in block.split("\n")[1:] if "[kernel" not in line] for block in blocks]
    return [len(lines) == 1 and lines[0].split()[1] in ("clone", "__clone") for lines in frames]


def check_engines_agree(xanalyze: Xanalyze, cut_depth: int | None = None) -> int:
    reference, checked = address_stacks(xanalyze, "--unwinder", "libunwind"), address_stacks(xanalyze)
    # A new thread has no caller yet. libunwind gives it the one in its parent's link register, then stops.
    kept = [i for i, is_new in enumerate(are_new_threads(xanalyze)) if reference[i][1] or not is_new]
    return check_agreement([reference[i] for i in kept], [checked[i] for i in kept], cut_depth)
