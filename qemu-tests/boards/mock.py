"""An --ssh program that plays a board, and says what a test tells it to."""

import functools
import re
import shlex
from pathlib import Path

from .crafted import frame, nums
from .process import REPOSITORY, Argument

_LINK = (REPOSITORY / "common/link.h").read_text()
FRAMES = {name: number for number, name in
          enumerate(re.findall(r"^\tFRAME_(\w+),", _LINK.partition("enum frame_check")[0], re.MULTILINE))}
MAGIC = b"\n" + re.findall(r"<xagent link \w+>", _LINK)[0].encode() + b"\n"


@functools.cache
def agent_checksum(arch: str) -> int:
    value = 0xCBF29CE484222325
    for byte in (REPOSITORY / f"build/xagent-{arch}").read_bytes():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def says(name: str, payload: bytes = b"") -> bytes:
    return frame(FRAMES[name], payload)


def mock_board(folder: Path, speech: bytes, banner: bytes = b"", hangs_up: bool = True) -> list[Argument]:
    """Returns the options that lead to it. It has the agent already, which says hello and then `speech`.
    After that, the file `heard` takes what the host sends."""
    checksum = agent_checksum("arm64")
    (folder / "speech").write_bytes(banner + MAGIC + says("HELLO", nums(checksum)) + speech)
    heard, keep_stdout = shlex.quote(str(folder / "heard")), "" if hangs_up else "3>&1"
    program = folder / "mock-board"
    program.write_text(f"""#!/bin/sh
case $2 in
*serve) cat {shlex.quote(str(folder / "speech"))} && exec cat {keep_stdout} >{heard} ;;
*) printf '\\nxanalyze-machine aarch64\\nxanalyze-place {checksum:016x} /agent\\n' ;;
esac
""")
    program.chmod(0o755)
    return ["--board", "mock", "--ssh", shlex.quote(str(program))]
