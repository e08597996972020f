"""Each order takes hold in each phase of a task, and none needs its supervisor to be killed."""

import json
import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from cgroups import Cgroups
from harness import TIMEOUT, Sleep, eventually, write
from servers import events_of

# What the task's document says while each order that does not end it stands.
MARKS = {"pause": ("state", "paused"), "cut": ("cut", True), "revoke": ("revoked", True),
         "freeze": ("frozen", True)}


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)[name])


def supervisor_of(user, task):
    """The process that listens at the task's control socket."""
    scratch = os.open(user.store / f"tasks/{task}/scratch", os.O_PATH)
    user.cleanup.callback(os.close, scratch)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as call:
        call.connect(f"/proc/self/fd/{scratch}/operator")  # Its own path may be too long.
        return struct.unpack("3i", call.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


class Supervisor:
    """A `mayfly run` of the task "live". Each of its system calls named in `slow` takes 50 ms."""

    def __init__(self, repo, script, *flags, spec=None, slow=None, **options):
        self.user = repo.user
        tracer = ("strace", "-D", "-o", "/dev/null", "-e", f"trace={slow}",
                  "-e", f"inject={slow}:delay_enter=50ms") if slow else ()
        self.process = repo.start(*tracer, self.user.executable, "run", "--name", "live",
                                  *repo.run_arguments(script, flags, spec), **options)

    def end_slowness(self):
        if self.process.poll() is None and (tracer := status_field(self.process.pid, "TracerPid")):
            os.kill(tracer, signal.SIGKILL)

    def events(self, kind):
        return events_of(self.user, {"id": "live"}, kind)

    def end(self, status):
        """The ended task, after checking that its supervisor ended it and then exited."""
        exited = self.process.wait(TIMEOUT)
        assert not any(event.get("forced") for event in self.events("operator.stop"))
        task = self.user.show("live")
        assert exited == status, task
        return task


# Each of these returns a supervisor that stays in one phase until `sleep` is ended.

def in_setup(repo, sleep):
    return Supervisor(repo, "touch new", "--setup", f"{sleep} || true")


def waiting_for_setup(repo, sleep):
    setup = "--setup", f"{sleep} || true"
    other = repo.mayfly("run", "--detach", *setup, "--", "true").stdout.strip()
    repo.user.cleanup.callback(repo.mayfly, "stop", other, status=None)
    eventually(sleep.pids)

    # The wait is shown only at a terminal.
    screen, terminal = (repo.user.cleanup.enter_context(open(fd, "r+b", 0)) for fd in os.openpty())
    supervisor = Supervisor(repo, "touch new", "--class", "ordered", *setup, stderr=terminal)
    os.set_blocking(screen.fileno(), False)
    shown = bytearray()
    eventually(lambda: shown.extend(screen.read(4096) or b"") or b"another task's set-up" in shown)
    return supervisor


def in_command(repo, sleep):
    return Supervisor(repo, f"touch new; {sleep} || true")


def in_checkpoint(repo, sleep):
    """A checkpoint makes that call once for each file, so these few stand in for very many."""
    script = f"touch new; cd; seq 500 | xargs touch; {sleep} || true"
    supervisor = Supervisor(repo, script, slow="sync_file_range")
    eventually(sleep.pids)
    unfinished = repo.user.store / f"tasks/{repo.user.show('live')['id']}/checkpoints/unfinished"
    repo.start(repo.user.executable, "checkpoint", "live")
    eventually(unfinished.exists)
    return supervisor


def in_malware_scan(repo, sleep):
    user = repo.user
    write(user / "rules/never.yar", "rule never { condition: false }")
    write(user / "bin/yara", f'#!/bin/sh\n{sleep}\nexec /usr/bin/yara "$@"\n', 0o755)
    user.env["PATH"] = f"{user / 'bin'}:{user.env['PATH']}"
    return Supervisor(repo, "touch new", spec='gates.yara = ["rules"]')


def in_check(repo, sleep):
    return Supervisor(repo, "touch new", "--check", sleep.as_check("new"))


every_phase = pytest.mark.parametrize("phase", [
    in_setup, waiting_for_setup, in_command, in_checkpoint, in_malware_scan, in_check])


@every_phase
@pytest.mark.parametrize("order", MARKS)
def test_an_order_holds_and_the_task_goes_on_after_a_thaw(user, repo, phase, order):
    sleep = Sleep()
    supervisor = phase(repo, sleep)
    eventually(sleep.pids)

    repo.mayfly(order, "live")
    assert supervisor.process.poll() is None, "the supervisor was killed"
    key, value = MARKS[order]
    assert user.show("live")[key] == value and len(supervisor.events(f"operator.{order}")) == 1

    repo.mayfly("thaw", "live")
    assert (user.show("live")[key] == value) == (order == "revoke")
    supervisor.end_slowness()
    sleep.end()
    task = supervisor.end(0)
    assert task["state"] == "accepted" and task.changes == {"new": "added"}


@every_phase
@pytest.mark.parametrize("order", ["stop", "halt"])
def test_an_order_ends_the_task(user, repo, phase, order):
    sleep = Sleep()
    supervisor = phase(repo, sleep)
    eventually(sleep.pids)

    # The task whose set-up is waited for has to go on, or else the wait would end by itself.
    is_waiting = phase is waiting_for_setup
    target = ["live"] if order == "stop" else ["--class", "ordered"] if is_waiting else []
    ordering = repo.start(user.executable, order, *target)
    eventually(lambda: ordering.poll() is not None or supervisor.events(f"operator.{order}"))
    supervisor.end_slowness()  # A stop takes a checkpoint of its own.
    assert ordering.wait(TIMEOUT) == 0, ordering.stderr.read()

    assert supervisor.end(3).verdict == ("stopped", "operator")
    assert len(supervisor.events(f"operator.{order}")) == 1
    assert bool(sleep.pids()) == is_waiting and repo.branches() == []


def test_halt_ends_a_program_that_it_froze_as_it_started(user, repo):
    cgroups = Cgroups(user, "all")
    assert cgroups.has("freezer") or cgroups.has("unified"), "this test needs a cgroup freezer"
    supervisor = Supervisor(repo, str(Sleep()), slow="sendmsg,sendto,recvmsg")

    # A halt begins by freezing. Doing that for it, before the program has joined its cgroup,
    # leaves the supervisor waiting for a start that cannot finish.
    freezers = eventually(lambda: [
        path for path in cgroups.made()
        if (path / "freezer.state").exists() or (path / "cgroup.freeze").exists()])
    cgroups.freeze()
    supervisor.end_slowness()
    eventually(lambda: any((path / "cgroup.procs").read_text() for path in freezers))
    user.mayfly("halt")
    assert supervisor.end(3).verdict == ("stopped", "operator") and cgroups.made() == []


def test_a_command_whose_supervisor_dies_is_not_called_refused(user, repo):
    task = repo.mayfly("create").stdout.strip()
    user.cleanup.callback(repo.mayfly, "stop", task, status=None)
    sleep = Sleep()
    caller = repo.start(user.executable, "exec", "--json", task, "--", "sh", "-c", str(sleep))
    eventually(sleep.pids)
    os.kill(supervisor_of(user, task), signal.SIGKILL)

    error = json.loads(caller.communicate(timeout=TIMEOUT)[0])["error"]
    assert caller.returncode == 125 and "the command was cut off" in error["message"], error
    assert user.wait(task)["state"] == "interrupted"
    assert "cut off" not in repo.refusal("exec", task, "--", "true")["text"]
