"""Tasks in pods, which a test keeps waiting."""

import contextlib
import os
import signal
from pathlib import Path

from harness import eventually

FIX = "echo 'echo fixed' > src/app.sh"


def start(repo, script, *flags, spec=None):
    return repo.mayfly("run", "--detach", *repo.run_arguments(script, flags, spec)).stdout.strip()


def kill_supervisor(user, task):
    """The process on this machine that has the task's folder open, and kubectl with it."""
    folder = str(user.store / "tasks" / task)
    killed = set()
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == folder:
                killed.add(int(link.parts[2]))
    [pid] = killed
    os.kill(pid, signal.SIGKILL)


def await_log(user, task, text):
    eventually(lambda: text in user.log({"id": task}) or user.show(task)["ended"])
    assert text in user.log({"id": task}), user.show(task)
