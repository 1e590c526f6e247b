"""Building from the source archive, apart from this checkout."""

import os
import re
from pathlib import Path

from .process import REPOSITORY, run_tool


def source_archive() -> Path:
    printed = run_tool("make", "dist", cwd=REPOSITORY).decode()
    return REPOSITORY / str(re.findall(r"build/\S+\.tar\.gz", printed)[0])


def unpacked(archive: Path, folder: Path) -> Path:
    run_tool("tar", "-xf", archive, "-C", folder)
    return folder / archive.name.removesuffix(".tar.gz")


def users_environment() -> dict[str, str]:
    """Ours, less what the make that runs the tests has added."""
    return {name: value for name, value in os.environ.items()
            if not re.match("MAKE|MFLAGS|SUDO_|WERROR", name)}


def path_without(folder: Path, pattern: str) -> str:
    """Makes a PATH of one folder, which has links to the system's programs whose names do not match."""
    folder.mkdir()
    for program in *Path("/usr/bin").iterdir(), *Path("/bin").iterdir():
        if not re.fullmatch(pattern, program.name) and not (folder / program.name).is_symlink():
            (folder / program.name).symlink_to(program)
    return str(folder)
