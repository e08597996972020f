"""Has a test's Mayfly run where it may make all, some or none of the cgroups that it wants."""

import contextlib
import os
import shlex
from pathlib import Path

from harness import eventually, write
from isolation import ENFORCEMENT

DELEGATED = dict(word.split("=") for word in os.environ.get("E2E_CGROUPS", "").split())

# Which of the delegated hierarchies each kind of host has.
HOSTS = {
    "all": lambda name: True,
    "unified": lambda name: name == "unified",
    "no-freezer": lambda name: name not in ("unified", "freezer", "pids"),
    "none": lambda name: False,
}


class Cgroups:
    def __init__(self, user, host):
        self.isolation = user.isolation
        self.own = {name: Path(top) / f"test-{os.urandom(6).hex()}"
                    for name, top in DELEGATED.items() if HOSTS[host](name)}
        for path in self.own.values():
            path.mkdir()
        user.cleanup.callback(self.remove)

        steps = [f"echo 0 > {path}/{'cgroup.procs' if name == 'unified' else 'tasks'}"
                 for name, path in self.own.items()]
        prefix = ""
        if os.getuid() == 0:  # Root may write to any hierarchy that it can see.
            prefix = "unshare --mount"
            steps += [f"umount {mount_of(top)}"
                      for name, top in DELEGATED.items() if name not in self.own]
        script = "; ".join([*steps, f'exec {user.executable} "$@"'])
        user.executable = str(write(user / "mayfly", f'#!/bin/sh\nexec {prefix} sh -ec '
                                    f'{shlex.quote(script)} sh "$@"\n', 0o755))

    def has(self, controller):
        return any(controller in name.split(",") for name in self.own)

    @property
    def enforcement(self):
        """A cgroup of version 2 that holds the tests gives its children no controller."""
        return {"cpu": "cgroup" if self.has("cpuacct") or self.has("unified") else "polled",
                "memory": "cgroup" if self.has("memory") else "polled",
                "processes": "cgroup" if self.has("pids") else "rlimit",
                "disk": "polled", **ENFORCEMENT[self.isolation]}

    def made(self):
        return [path for own in self.own.values() for path in own.iterdir() if path.is_dir()]

    def freeze(self):
        for path in self.made():
            if (path / "freezer.state").exists():
                (path / "freezer.state").write_text("FROZEN")
                eventually(lambda: (path / "freezer.state").read_text() == "FROZEN\n")
            elif (path / "cgroup.freeze").exists():
                (path / "cgroup.freeze").write_text("1")
                eventually(lambda: "frozen 1" in (path / "cgroup.events").read_text())

    def remove(self):
        for path in self.own.values():
            with contextlib.suppress(OSError):  # What a failed test leaves goes with the whole run.
                path.rmdir()


def mount_of(path):
    return next(parent for parent in Path(path).parents if os.path.ismount(parent))
