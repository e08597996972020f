"""Held work outlasts what happens to the repository, and enters no other repository."""

import json
import os
import shutil
import signal

import pytest

from harness import Repo, ended, snapshot
from test_journal import sql

WORK = 'test -z "${MAYFLY_RESUMED-}" || exec touch resumed; echo work > src/new; false'
HIDE = '[workspace]\nhide = ["docs", "src/lib"]\n'
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
AMEND = f"echo other | tee docs/guide.md > README.md; git commit -qa --amend -m Other; {PRUNE}"
TAKE = pytest.mark.parametrize("verb", [("accept", "--reason", "Wanted"), ("resume",)],
                               ids=lambda verb: verb[0])


def take(repo, verb):
    assert "+work" in repo.mayfly("diff", "t").stdout
    task = ended(repo.mayfly(*verb, "t", "--json"))
    assert repo.read(task["branch"], "src/new") == "work\n"
    assert "+work" in repo.mayfly("diff", "t").stdout
    repo.git("fsck", "--strict")
    return task


def move(repo):
    return Repo(repo.user, repo.path.rename(repo.user / "moved"))


def forget_id(user):
    """As in a record of the last release."""
    sql(user, "UPDATE tasks SET record = json_remove(record, '$.repository_id')")


@TAKE
@pytest.mark.parametrize("cached", [False, True])
def test_after_an_amend_and_a_prune_with_hidden_paths(repo, verb, cached):
    if cached:
        repo.run("true", spec=HIDE)
    base = repo.commit({"docs/guide.md": "Soon amended.\n"})
    repo.run(WORK, "--name", "t", spec=HIDE)
    repo.sh(AMEND)
    task = take(repo, verb)
    assert task["base"] == base and repo.read(task["branch"], "docs/guide.md") == "Soon amended.\n"


def test_a_prune_during_a_task_with_hidden_paths(repo):
    live = repo.hold(after="touch src/new", spec=HIDE)
    repo.sh(AMEND)
    assert repo.read(live.release()["branch"], "docs/guide.md") == "A guide.\n"


@TAKE
def test_after_more_history_is_pruned_than_the_task_saw(repo, verb):
    repo.commit({"one": "1"})
    repo.commit({"two": "2"})
    repo.run(WORK, "--name", "t", spec="[workspace]\nhistory = 1")
    repo.sh(f"git reset -q --hard HEAD~2; {PRUNE}")
    task = take(repo, verb)
    assert repo.git("rev-list", task["branch"]).split() == [task["commit"], task["base"]]
    repo.mayfly("apply", "t")
    assert (repo / "src/new").exists()


@TAKE
@pytest.mark.parametrize("spec", [HIDE, '[setup]\nrun = "touch made.log"'], ids=["hide", "setup"])
def test_after_a_move(user, repo, verb, spec):
    repo.run(WORK, "--name", "t", spec=spec)
    moved = move(repo)
    moved.sh(AMEND)
    assert "+work" in user.mayfly("diff", "t").stdout
    assert user.refusal(*verb, "t")["code"] == "repository.missing"
    assert take(moved, verb)["repository"] == str(moved.path)
    assert "+work" in user.mayfly("diff", "t").stdout


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("change", ["amend", "clone"])
def test_the_same_repository_is_not_unrelated(user, repo, change, has_id):
    if change == "clone":
        repo.commit({"second": ""})
    repo.run(WORK, "--name", "t")
    repo.sh(AMEND)
    if change == "clone":
        user.git("clone", "-q", f"file://{move(repo).path}", repo.path)
    if not has_id:
        forget_id(user)
    take(repo, ("accept", "--reason", "Wanted"))


@TAKE
@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("is_older", [False, True])
def test_an_unrelated_repository_at_the_path_gets_nothing(user, repo, verb, has_id, is_older):
    older = user.new_repo({"README.md": "# Sample\n"}, "older")
    repo.run(WORK, "--name", "t")
    moved = move(repo)
    older.path.rename(repo.path) if is_older else user.new_repo({"README.md": "# Sample\n"})
    if not has_id:
        forget_id(user)
    before = snapshot(repo.path)
    assert "unrelated" in repo.refusal(*verb, "t")["message"]
    assert "+work" in repo.mayfly("diff", "t").stdout
    take(moved, verb)
    assert snapshot(repo.path) == before


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_repository_that_is_replaced_during_the_task_gets_nothing(user, repo, is_linked):
    spare = repo.clone("spare")
    if is_linked:
        repo.git("worktree", "add", "-q", user.home / "linked")
        repo = Repo(user, user.home / "linked")
    live = repo.hold(before="echo work > src/new", name="t")
    shutil.rmtree(repo.path)
    user.new_repo({"other": ""}, repo.path.name)
    before = snapshot(repo.path)
    assert live.release().verdict == ("error", "repository.missing")
    assert snapshot(repo.path) == before
    take(spare, ("accept", "--reason", "Wanted"))


FULL_DISK = r"""
    cp -a "$MAYFLY_HOME.saved/." "$MAYFLY_HOME"
    for n in 1 2; do cat /dev/zero >> $MAYFLY_HOME/filler 2>/dev/null || $0 ls >/dev/null; done
    $0 diff --json t
    $0 artifacts t ../taken >/dev/null
    $0 accept --json t --reason Wanted
"""


@pytest.mark.parametrize("is_captured", [True, False])
def test_on_a_full_disk(user, repo, is_captured):
    live = repo.hold(before="seq 400000 > new; echo report > $MAYFLY_OUT/r", after="false",
                     name="t")
    live.release() if is_captured else live.signal(signal.SIGKILL)
    assert bool(user.json("ls")[0]["commit"]) == is_captured
    user.store.rename(f"{user.store}.saved")
    user.store.mkdir()
    own_mounts = ["unshare", "-m"] if os.geteuid() == 0 else ["unshare", "-Umc", "--keep-caps"]
    mount = ('mount -t tmpfs -o size=32m,mode=700 none "$MAYFLY_HOME";'
             'exec setpriv --inh-caps=-all --ambient-caps=-all "$@"')
    output = repo.call(*own_mounts, "sh", "-ec", mount, "sh", "sh", "-ec", FULL_DISK,
                       user.executable).stdout
    diff, task = map(json.loads, output.splitlines())
    assert diff["patch"].endswith("+400000\n") and (user.home / "taken/r").exists()
    assert repo.read(task["branch"], "new").endswith("\n400000\n")
