"""Whatever dies, and whenever: the store is consistent, nothing is left, and the task goes on."""

import collections
import contextlib
import ctypes
import json
import os
import random
import re
import signal
from pathlib import Path

import pytest

from cgroups import Cgroups
from harness import Task, ended, eventually
from test_journal import sql, verified_events

MOMENTS, BATCHES = 200, 10

# A resumed task writes nothing again, so what it delivers is what had been kept.
SCRIPT = """
    test -z "${MAYFLY_RESUMED-}" || exec touch resumed
    (sleep 300 &); getent hosts denied.test || true
    for n in 1 2; do echo $n > file$n; mayfly task checkpoint; done
    echo report > $MAYFLY_OUT/report
"""
FLAGS = ("--setup", "mkdir -p build; touch build/made", "--check", "test -e build/made")

# Between two of these nothing happens that another process could see.
UNEVENTFUL = ("brk close execve exit_group fstat futex getrandom lseek mmap mprotect munmap "
              "newfstatat pread64 read readlink access rt_sigaction rt_sigprocmask getpid geteuid "
              "fcntl epoll_ctl").split()


@contextlib.contextmanager
def adopting_orphans():
    set_child_subreaper = 36
    assert ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        ctypes.CDLL(None).prctl(set_child_subreaper, 0, 0, 0, 0)


def has_no_orphans():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


def run_traced(repo, name, *options):
    """With a store of its own, so that making the store and the base are on the path too."""
    user = repo.user
    user.store = user / name
    user.env["MAYFLY_HOME"] = str(user.store)
    return repo.call("strace", "-qq", "-o", user / "trace", *options, user.executable, "run",
                     *repo.run_arguments(SCRIPT, ("--name", name, *FLAGS), None), status=None)


def moments_of(repo):
    """Each system call of one whole task's supervisor, as its name and its place among those."""
    assert run_traced(repo, "whole").returncode == 0
    seen = collections.Counter()
    for name in re.findall(r"^(\w+)\(", (repo.user / "trace").read_text(), re.MULTILINE):
        seen[name] += 1
        if name not in UNEVENTFUL:
            yield name, seen[name]


def assert_consistent(user, repo):
    assert sql(user, "PRAGMA integrity_check") == [("ok",)]
    assert str(user.store) not in Path("/proc/self/mountinfo").read_text()
    assert not list((repo / ".git").rglob("*.lock"))


def recover_from(repo, name, acknowledged):
    user = repo.user
    tasks = user.json("ls")
    assert_consistent(user, repo)
    if not tasks:
        assert not acknowledged and repo.deliver(SCRIPT, "--name", name, *FLAGS)
        return
    task = Task(tasks[0])
    assert task["state"] in ("interrupted", "accepted")
    assert (f"mayfly/{name}" in repo.branches()) == (task["state"] == "accepted")
    kept = {f"file{number}" for number in acknowledged}
    if acknowledged:
        fork = user.json("fork", f"{name}@{acknowledged[-1]}")
        assert set(user.show(fork["id"]).changes) == kept
    if task["state"] == "interrupted":
        task = ended(user.mayfly("resume", "--json", name, status=None))
    assert task["state"] == "accepted" and kept <= set(task.changes)
    for number in acknowledged:
        assert repo.read(task["branch"], f"file{number}") == f"{number}\n"
    verified_events(user, task["id"])
    user.mayfly("gc")
    assert not {"upper", "scratch"} & set(os.listdir(user.store / "tasks" / task["id"]))


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(BATCHES))
def test_the_supervisor_is_killed_at_any_moment(user, repo, batch):
    cgroups = Cgroups(user, "all" if batch // 2 % 2 else "unified")
    moments = list(moments_of(repo))
    share = moments[len(moments) * batch // BATCHES:len(moments) * (batch + 1) // BATCHES]
    random.Random(batch).shuffle(share)
    kills = 0
    with adopting_orphans():
        for call, place in share:
            name = f"{call}-{place}"
            result = run_traced(repo, name, "-e", f"inject={call}:signal=KILL:when={place}")
            # Frozen for a checkpoint by cgroups version 1, a process dies at the next command.
            user.mayfly("ls")
            eventually(has_no_orphans)
            recover_from(repo, name, result.stdout.split())
            assert cgroups.made() == []
            # How often it polls varies, so it may end before some moments come.
            kills += result.returncode == -signal.SIGKILL
            if kills == MOMENTS // BATCHES:
                break
    assert kills == MOMENTS // BATCHES
    repo.git("fsck", "--no-dangling")


def test_a_killed_gateway_ends_the_task_and_it_resumes(user, repo):
    live = repo.hold(before='test -z "${MAYFLY_RESUMED-}" || exit 0; touch new;'
                            "getent hosts denied.test || true")
    pid = live.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    [gateway] = [child for child in children
                 if b"__gateway" in Path(f"/proc/{child}/cmdline").read_bytes()]
    os.kill(int(gateway), signal.SIGKILL)
    task = user.wait("live")
    assert task["state"] == "error" and "gateway" in task["reason"]["message"]
    assert task.changes == {"new": "added"}
    live.process.wait()
    assert not any(Path(f"/proc/{child}").exists() for child in children)
    assert_consistent(user, repo)
    assert ended(user.mayfly("resume", "--json", "live")).changes == {"new": "added"}


FULL_DISK = r"""
    fill() { cat /dev/zero > $MAYFLY_HOME/filler 2>/dev/null || true; }
    $0 run --name live -- sh -ec '
        test -z "${MAYFLY_RESUMED-}" || exit 0
        echo early > work; mayfly task checkpoint
        while mayfly task note more || sleep 0.1; do :; done
    ' >/dev/null 2>&1 &
    until $0 show --json live 2>/dev/null | grep -q '"checkpoint":1'; do sleep 0.05; done
    eval "$1"; wait $! || true
    $0 ls --json
    rm $MAYFLY_HOME/filler
    $0 resume --json live
"""


@pytest.mark.parametrize("how", ["fill", "kill -STOP $!; fill; kill -KILL $!"])
def test_a_full_disk(user, repo, how):
    user.store.mkdir()
    own_mounts = ["unshare", "-m"] if os.geteuid() == 0 else ["unshare", "-Umc", "--keep-caps"]
    mount = ('mount -t tmpfs -o size=64m,mode=700 none "$MAYFLY_HOME";'
             'exec setpriv --inh-caps=-all --ambient-caps=-all "$@"')
    output = repo.call(*own_mounts, "sh", "-ec", mount, "sh", "sh", "-ec", FULL_DISK,
                       user.executable, how).stdout
    [while_full], resumed = map(json.loads, output.splitlines())
    assert while_full["state"] in ("error", "stopped", "interrupted")
    assert repo.read(resumed["branch"], "work") == "early\n"
