"""The share of complete stacks in Debian's own programs, with no debug files."""

from pathlib import Path

from boards import software
from boards.catalog import BoardSpec
from boards.qemu import boot
from boards.recording import folded_paths
from boards.runner import Xanalyze


def measure_on(spec: BoardSpec, folder: Path, names: list[str]) -> None:
    """`names` picks programs; none picks them all."""
    print(f"\nOn {spec.name}: program, kind, samples, complete stacks, and the commonest cut", flush=True)
    with boot(spec) as board, Xanalyze(folder / f"stacks-{spec.name}", board) as xanalyze:
        for program in software.SOFTWARE.values():
            if spec.arch in program.leaves_out or (names and program.name not in names):
                continue
            software.record(board, xanalyze, program)
            ends: dict[str, int] = {}
            for path, samples in folded_paths(xanalyze).items():
                end = path[1] if path[1:] and path[1].startswith("[cut: ") else ""
                ends[end] = ends.get(end, 0) + samples
            total, complete = sum(ends.values()), ends.pop("", 0)
            commonest = max(ends, key=lambda end: ends[end], default="")
            print(f"{program.name:<10} {program.kind:<12} {total:>7,} {complete / total:>7.1%}  {commonest}",
                  flush=True)
