"""A delivered task's working files go, whatever cuts that short. Held work stays."""

import os
import shutil
import signal

import pytest

from harness import ended, write
from test_journal import sql

KILLING_GIT = """#!/bin/sh
case "$*" in *"update-ref -m mayfly"*) {git} "$@"; kill -KILL $PPID; exit ;; esac
exec {git} "$@"
"""


def files_of(user, name):
    return set(os.listdir(user.store / "tasks" / user.show(name)["id"]))


def run_traced(repo, name, *options):
    user = repo.user
    result = repo.call("strace", "-qq", "-o", user / "trace", *options, user.executable, "run",
                       "--name", name, "--", "touch", "new", status=None)
    assert result.returncode == (-signal.SIGKILL if options else 0)
    return (user / "trace").read_text()


def test_gc_clears_a_task_that_died_after_its_verdict(user, repo):
    repo.deliver("touch warm")
    # Its last sync is that of the verdict. Only the tidying comes after.
    before = run_traced(repo, "whole").rpartition("\nfdatasync(")[0]
    place = before.count("\nunlinkat(") + 1
    run_traced(repo, "cut", "-e", f"inject=unlinkat:signal=KILL:when={place}")
    assert user.show("cut")["state"] == "accepted"
    assert {"upper", "scratch"} <= files_of(user, "cut")

    assert user.json("gc")["leftovers"] == 1
    assert files_of(user, "cut") == files_of(user, "whole")
    assert not {"upper", "scratch"} & files_of(user, "whole")


def test_the_next_command_clears_a_task_that_died_as_its_branch_was_made(user, repo):
    repo.deliver("touch new", "--name", "whole")
    write(user / "bin/git", KILLING_GIT.format(git=shutil.which("git")), 0o755)
    repo.call("env", f"PATH={user / 'bin'}:{user.env['PATH']}", user.executable, "run",
              "--name", "cut", "--", "touch", "new", status=-signal.SIGKILL)
    [folder] = (user.store / "tasks").glob("*/upper")

    assert user.show("cut")["state"] == "accepted"
    assert not folder.exists() and files_of(user, "cut") == files_of(user, "whole")


def test_a_store_that_cannot_forget_costs_neither_the_verdict_nor_the_room(user, repo):
    repo.run('touch new; test -n "${MAYFLY_RESUMED-}"', "--name", "full")
    sql(user, "CREATE TRIGGER refuse BEFORE DELETE ON checkpoints "
              "BEGIN SELECT RAISE(FAIL, 'no room'); END")
    assert ended(user.mayfly("resume", "--json", "full"))["state"] == "accepted"
    assert "upper" not in files_of(user, "full") and "checkpoints" in files_of(user, "full")
    assert user.json("gc")["leftovers"] == 0

    sql(user, "DROP TRIGGER refuse")
    assert user.json("gc")["leftovers"] == 1
    assert not {"checkpoints", "scratch"} & files_of(user, "full")


@pytest.mark.parametrize("state", ["rejected", "overridden"])
def test_gc_takes_only_the_scratch_folder_of_other_tasks(user, repo, state):
    task = repo.run("touch new", "--name", "held", "--check", "false")
    if state == "overridden":
        user.mayfly("accept", "--reason", "Good enough", "held")
    assert user.show("held")["state"] == state
    kept = files_of(user, "held")
    assert "upper" in kept
    repo.call("mkdir", user.store / "tasks" / task["id"] / "scratch")

    assert user.json("gc")["leftovers"] == 1
    assert files_of(user, "held") == kept
