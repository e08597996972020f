"""What is reported as delivered has been synced, in an order that a power cut cannot upset."""

import os
import re

import pytest

from harness import write

SPAWN = "spawn"


def syncs_of(repo, *arguments):
    """In order, up to the last commit to the database: each path synced, and each new process."""
    user = repo.user
    repo.call("strace", "-qqy", "-o", user / "trace", "-e",
              "trace=fsync,fdatasync,sync,syncfs,clone,clone3,vfork", user.executable, *arguments)
    trace = (user / "trace").read_text()
    assert not re.search(r"(?m)^sync(fs)?\(", trace)
    calls = re.findall(r"(?m)^(\w+)\((?:\d+<(.*)>\))?", trace.rpartition("\nfdatasync(")[0])
    return [path or SPAWN for _, path in calls]


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize("held", [False, True])
def test_the_objects_and_then_the_branch_are_synced_before_the_verdict(user, repo, held, count):
    repo.deliver("touch warm")
    git_dir = repo / ".git"
    before = files_in(git_dir / "objects")
    script = f"for n in $(seq {count}); do echo $n > new$n; done; cp README.md copy"
    if held:
        repo.run(script, "--name", "t", "--check", "false")
        syncs = syncs_of(repo, "accept", "t", "--reason", "Wanted")
    else:
        syncs = syncs_of(repo, "run", "--name", "t", "--", "sh", "-c", script)

    update_ref = len(syncs) - syncs[::-1].index(SPAWN)
    added = files_in(git_dir / "objects") - before
    assert added and {str(path.parent) for path in added} <= set(syncs[:update_ref])
    assert {str(git_dir / "refs/heads" / name) for name in ("", "mayfly", "mayfly/t")} <= set(
        syncs[update_ref:])
    if held:
        return

    # Whatever was not synced may be empty after a power cut.
    folder = user.store / "tasks" / user.show("t")["id"]
    assert {str(path) for path in (folder / "objects/pack", folder / "objects", folder,
                                   folder.parent)} <= set(syncs)
    synced_suffixes = {os.path.splitext(path)[1] for path in syncs} & {".pack", ".idx"}
    for path in files_in(folder / "objects"):
        if str(path) not in syncs and path.suffix not in synced_suffixes:
            path.unlink()
            path.touch()
    patch = repo.mayfly("diff", "t").stdout
    assert f"+{count}\n" in patch and "+# Sample" in patch
    assert len(syncs) < 60


def test_a_commit_that_the_user_has_just_made_is_synced_with_the_branch_on_it(repo):
    repo.run("true")  # So that the next base is a small one.
    base = repo.commit({"fresh": "Nor is this.\n"})
    syncs = syncs_of(repo, "run", "--", "touch", "new")
    for name in (base, repo.git("rev-parse", "HEAD:fresh")):
        assert str(repo / ".git/objects" / name[:2] / name[2:]) in syncs


def test_only_a_lock_from_before_the_last_boot_is_broken(repo):
    repo.run("touch new", "--name", "t", "--check", "false")
    lock = write(repo / ".git/refs/heads/mayfly/t.lock", "")
    assert "t.lock" in repo.refusal("accept", "t", "--reason", "Wanted", status=125)["text"]
    os.utime(lock, (1, 1))
    assert repo.json("accept", "t", "--reason", "Wanted")["branch"] == "mayfly/t"
