"""Other workstations, each a root folder that commands enter. Making and entering one takes root."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .cache import CACHE, build_once, digest
from .folding import Printed
from .process import DEADLINE, REPOSITORY, Argument, Result, quote, run_tool, tied_to_us

USER_ID = 1000
HOME = "/home/user"
_BOOTSTRAP_DEADLINE = 1800


@dataclass(frozen=True)
class Workstation:
    root: Path

    @property
    def home(self) -> Path:
        return self.root / HOME.lstrip("/")

    def add_user(self) -> None:
        for name, line in {"passwd": f"user:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh", "shadow": "user:*:::::::",
                           "group": f"user:x:{USER_ID}:"}.items():
            with open(self.root / "etc" / name, "a") as file:
                print(line, file=file)
        self.home.mkdir(parents=True)
        self.give_to_user()

    def give_to_user(self) -> None:
        run_tool("chown", "-R", f"{USER_ID}:{USER_ID}", self.home)

    def command(self, script: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Runs shell text there as the user, at home. Its mounts and processes end with it."""
        steps: list[list[Argument]] = [["mount", "--bind", self.root, self.root],
                                       ["mount", "-t", "proc", "proc", f"{self.root}/proc"]]
        for folder in "/dev", "/sys":
            steps.append(["mount", "--rbind", folder, f"{self.root}{folder}"])
        settings = {"HOME": HOME, "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", **(env or {})}
        steps.append(["env", "-i", *(f"{name}={value}" for name, value in settings.items()),
                      shutil.which("chroot") or "chroot", f"--userspec={USER_ID}:{USER_ID}", self.root,
                      "/bin/sh", "-c", f"cd && {script}"])
        # With `exit` last, bash stays as process 1, and reaps orphans.
        return tied_to_us(["unshare", "--mount", "--pid", "--kill-child", "bash", "-c",
                           " && ".join(map(quote, steps)) + "; exit"])

    def run(self, script: str | Sequence[Argument], env: Mapping[str, str] | None = None,
            status: int | None = 0, timeout: float = DEADLINE) -> Result:
        text = script if isinstance(script, str) else quote(script)
        done = subprocess.run(self.command(text, env), stdin=subprocess.DEVNULL, capture_output=True,
                              timeout=timeout)
        return Printed(f"in {self.root}: {text}", done.returncode, done.stdout, done.stderr).expect(status)


def debian(folder: Path, suite: str, *packages: str) -> Workstation:
    """The least that debootstrap makes, with those packages. Its user may use sudo, if that is one."""
    def bootstrap(out: Path) -> None:
        mirror = run_tool(REPOSITORY / "toolchain/debian", "mirror").decode().strip()
        run_tool("debootstrap", "--variant=minbase", f"--include={','.join(packages)}", suite, out, mirror,
                 timeout=_BOOTSTRAP_DEADLINE)

    cached = build_once(CACHE / "workstations" / f"{suite}-{digest(packages)}", bootstrap)
    run_tool("cp", "-a", cached, folder)
    for name in "hosts", "resolv.conf":
        shutil.copy(f"/etc/{name}", folder / "etc")
    with open(folder / "etc/hosts", "a") as hosts:
        print("127.0.1.1", os.uname().nodename, file=hosts)
    if "sudo" in packages:
        (folder / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
    workstation = Workstation(folder)
    workstation.add_user()
    return workstation


def busybox(folder: Path, program: Path) -> Workstation:
    """A static busybox, and this machine's ssh with its libraries."""
    for name in "bin", "dev", "etc", "proc", "sys", "tmp":
        (folder / name).mkdir(parents=True)
    (folder / "tmp").chmod(0o1777)
    shutil.copy(program, folder / "bin")
    run_tool("chroot", folder, "/bin/busybox", "--install", "-s", "/bin")
    libraries = re.findall(r"/\S+", run_tool("ldd", "/usr/bin/ssh").decode())
    run_tool("cp", "--parents", "--dereference", "/usr/bin/ssh", *libraries, folder)
    workstation = Workstation(folder)
    workstation.add_user()
    return workstation
