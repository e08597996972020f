"""`apply` is a three-way merge into the checkout as it is, and overwrites nothing of the user's."""

import os
import shutil

import pytest

from checkouts import LINES, files_of
from harness import Repo, snapshot, write

FIVE = "sed -i 's/^5$/five/' f"


@pytest.fixture
def repo(user):
    return user.new_repo({"f": LINES, "conf/c": "c\n", ".gitignore": "*.pyc\n.env\n"})


def apply(repo, task):
    return repo.mayfly("apply", task["id"]).stdout


def refused(repo, task, status=1):
    """The error, after checking that neither the files nor the repository changed."""
    before = snapshot(repo.path)
    error = repo.refusal("apply", task["id"], status=status)
    assert snapshot(repo.path) == before
    return error


def is_already_there(repo, task):
    before = files_of(repo)
    return "already" in apply(repo, task) and files_of(repo) == before


def words(repo, name="f"):
    return [line for line in (repo / name).read_text().splitlines() if not line.isdigit()]


def test_committed_staged_and_unstaged_edits_stay_and_so_does_the_repository(repo):
    task = repo.deliver(FIVE)
    repo.sh("""sed -i 's/^3$/committed/' f; git commit -qam Moved; git mv f g
               sed -i 's/^7$/staged/' g; git add g; sed -i 's/^9$/unstaged/' g; chmod 600 g""")
    before = snapshot(repo / ".git")
    assert "Changed 1 file" in apply(repo, task)
    assert words(repo, "g") == ["committed", "five", "staged", "unstaged"]
    assert (repo / "g").stat().st_mode & 0o777 == 0o600 and not (repo / "f").exists()
    assert snapshot(repo / ".git") == before


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_git_was_told_to_overlook_stay(repo, flag):
    task = repo.deliver(FIVE)
    repo.sh(f"git update-index {flag} f; sed -i 's/^9$/mine/' f")
    apply(repo, task)
    assert words(repo) == ["five", "mine"]


def test_a_conflict_names_the_file_and_its_hint_spares_ignored_files(repo):
    task = repo.deliver(f"{FIVE}; echo theirs > .env; git add -f .env", "--check", "true")
    repo.sh("sed -i 's/^5$/mine/' f; git commit -qam Mine; echo mine > .env")
    error = refused(repo, task)
    assert error["code"] == "apply.conflict"
    assert error["message"].endswith(" in f") and "files: .env;" in error["message"]
    assert "CONFLICT" in repo.sh(error["hint"][error["hint"].index("git worktree"):], status=1)
    assert (repo / ".env").read_text() == "mine\n"
    assert "git merge" not in repo.mayfly("show", task["id"]).stdout


@pytest.mark.parametrize("script, mine, named", [
    ("echo theirs > new", "echo mine > new", "new"),
    ("echo theirs > new", ": > new", "new"),
    ("echo theirs > a.pyc; git add -f a.pyc", "echo mine > a.pyc", "a.pyc"),
    ("mkdir new; touch new/a", "echo mine > new", "new"),
    ("touch new", "mkdir new; touch new/a.pyc", "new/a.pyc"),
    ("rm -r conf; touch conf", "touch conf/c.pyc", "conf/c.pyc"),
    ("git mv f new", "echo mine > new", "new"),
    ("mkdir new; touch new/a", "mkdir ../outside; ln -s ../outside new", "new"),
])
def test_untracked_and_ignored_files_are_never_overwritten(user, repo, script, mine, named):
    task = repo.deliver(f"{FIVE}; {script}")
    repo.sh(mine)
    assert f"ignored files: {named}" in refused(repo, task)["message"]
    assert not list(user.home.glob("outside/*"))
    (repo / named).unlink()
    assert "Changed" in apply(repo, task)


def test_a_file_that_is_no_longer_tracked_is_not_removed(repo):
    task = repo.deliver(f"{FIVE}; rm conf/c")
    repo.git("rm", "--cached", "conf/c")
    apply(repo, task)
    assert words(repo) == ["five"] and (repo / "conf/c").exists()


@pytest.mark.parametrize("afterwards", [
    ":", "git add -A; git commit -qm Taken", "sed -i 's/^five$/FIVE/' f; echo more >> new",
    "sed -i 's/^added$/reworded/' f; git add -A; git commit -qm Taken",
    "sed -i '/^added$/d; s/^17$/&\\nadded/' f; git checkout -qb other",
    "git add -A; git mv new renamed",
])
def test_nothing_is_applied_twice(repo, afterwards):
    task = repo.deliver(f"{FIVE}; sed -i 's/^10$/&\\nadded/' f; echo new > new; rm conf/c")
    apply(repo, task)
    repo.sh(afterwards)
    assert is_already_there(repo, task)


@pytest.mark.parametrize("taking", ["git merge -q", "git cherry-pick"])
def test_work_that_git_has_taken_is_already_there(repo, taking):
    task = repo.deliver(FIVE)
    repo.commit({"later": ""})
    repo.sh(f"{taking} {task['branch']}; sed -i 's/^five$/FIVE/' f")
    assert is_already_there(repo, task)


def test_work_that_was_undone_is_applied_again(repo):
    task = repo.deliver(f"{FIVE}; echo new > new")
    apply(repo, task)
    repo.sh("git checkout -q .; sed -i 's/^6$/adjacent/' f")
    assert refused(repo, task)["code"] == "apply.conflict"
    repo.sh("git checkout -q .; sed -i 's/^9$/mine/' f")
    assert "Changed 1 file" in apply(repo, task)
    assert words(repo) == ["five", "mine"]


@pytest.mark.parametrize("before", [
    ":", "$MAYFLY apply lib", "$MAYFLY apply lib; git add -A; git commit -qm Taken",
    "git merge -q mayfly/lib", "git commit -q --allow-empty -m On; git cherry-pick mayfly/lib",
    "$MAYFLY rm lib", "git checkout -q --detach; git commit -q --allow-empty -m Aside",
])
def test_a_stacked_task_brings_what_the_checkout_lacks_of_the_earlier_one(user, repo, before):
    repo.deliver(f"{FIVE}; echo one > lib", "--name", "lib")
    task = repo.deliver("echo two > lib; touch use", "--ref", "mayfly/lib")
    repo.sh(before, env={"MAYFLY": user.executable})
    apply(repo, task)
    assert (words(repo), words(repo, "lib"), words(repo, "use")) == (["five"], ["two"], [])
    assert is_already_there(repo, task)


def test_a_stack_may_have_kept_commits_and_the_users_own(user, repo):
    lib = repo.deliver("for n in a b; do touch $n; git add $n; git commit -qm $n; done",
                       spec='workspace.commits = "keep"')
    repo.sh(f"git checkout -q {lib['branch']}; touch c; git add c; git commit -qm Mine")
    task = repo.deliver("touch d")
    repo.git("checkout", "-q", "main")
    assert "built on: a, b, c" in apply(repo, task)
    assert repo.git("status", "--porcelain").split()[1::2] == ["a", "b", "c", "d"]
    assert is_already_there(repo, lib)


@pytest.mark.parametrize("since, expected", [
    (":", "draft"), ("sed -i 's/^draft$/final/' f", "final"), ("git stash -qu", "draft"),
    ("sed -i 's/^draft$/final/' f; git add -A; git commit -qm Mine", "final"),
])
def test_a_task_from_uncommitted_edits_merges_with_what_became_of_them(repo, since, expected):
    repo.sh("sed -i 's/^10$/&\\ndraft/' f; echo mine > notes")
    task = repo.deliver(f"{FIVE}; echo theirs >> notes", "--dirty")
    repo.sh(since)
    apply(repo, task)
    assert (words(repo), words(repo, "notes")) == (["five", expected], ["mine", "theirs"])


@pytest.mark.parametrize("since, expected", [
    ("s/^draft/final/", ["mine", "final1", "final2", "final3"]), ("/^draft/d", ["mine"]),
])
def test_uncommitted_edits_may_be_mostly_rewritten_or_removed(repo, since, expected):
    repo.sh("sed -i 's/^10$/mine/; s/^15$/draft1\\ndraft2\\ndraft3/' f")
    task = repo.deliver(FIVE, "--dirty")
    repo.sh(f"sed -i '{since}' f")
    apply(repo, task)
    assert words(repo) == ["five", *expected]


@pytest.mark.parametrize("since, is_named", [("git checkout -q f", True), (":", False)])
def test_earlier_work_that_comes_back_is_named_in_a_file_of_the_tasks_too(repo, since, is_named):
    repo.sh("sed -i 's/^10$/draft/' f")
    task = repo.deliver(FIVE, "--dirty")
    repo.sh(since)
    assert ("built on: f" in apply(repo, task)) == is_named and words(repo) == ["five", "draft"]


@pytest.mark.parametrize("move", ["git checkout -q HEAD~", "git checkout -qb other HEAD~",
                                  "git rm -q later; git commit -q --amend --allow-empty -m Other"])
def test_the_users_own_commits_are_not_carried_to_another_branch(repo, move):
    repo.commit({"later": ""})
    task = repo.deliver(FIVE)
    repo.sh(move)
    assert "1 commit of yours" in apply(repo, task)
    assert repo.git("status", "--porcelain") == " M f"


def test_a_conflict_with_an_untracked_rename_says_how_to_go_on(repo):
    rename, edit = repo.deliver("git mv f g"), repo.deliver(FIVE)
    apply(repo, rename)
    assert "`git add` its new name" in refused(repo, edit)["hint"]
    repo.git("add", "g")
    apply(repo, edit)
    assert words(repo, "g") == ["five"]


def test_an_unrelated_repository_at_the_same_path_is_refused(user, repo):
    task = repo.deliver("touch new")
    moved = Repo(user, user / "moved")
    shutil.move(repo.path, moved.path)
    assert refused(user.new_repo({"other": ""}), task, status=2)["code"] == "apply.elsewhere"
    apply(moved, task)
    assert (moved / "new").exists()


def test_a_linked_worktree_and_a_clone_take_it_alone(user, repo):
    clone = repo.clone("clone")
    task = repo.deliver(FIVE)
    repo.git("worktree", "add", "-q", user / "side")
    for place in (Repo(user, user / "side"), clone):
        place.sh("sed -i 's/^9$/mine/' f")
        apply(place, task)
        assert words(place) == ["five", "mine"]
    assert words(repo) == []


def test_unresolved_conflicts_are_refused(repo):
    task = repo.deliver("touch new")
    repo.sh("echo a > f; git stash -q; echo b > f; git commit -qam B; git stash pop || :")
    assert refused(repo, task, status=2)["code"] == "repository.unmerged"
    repo.git("add", "f")
    apply(repo, task)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_gets_changed_files_and_refuses_a_removal(repo, index):
    repo.commit({"conf/d": "d\n", "conf/e": "e\n"})
    edit, removal = repo.deliver(f"{FIVE}; echo more >> conf/c"), repo.deliver("rm conf/d")
    repo.sh(f"git sparse-checkout set --cone {index} other; sed -i 's/^9$/mine/' f")
    apply(repo, edit)
    assert os.listdir(repo / "conf") == ["c"] and words(repo, "conf/c") == ["c", "more"]
    assert is_already_there(repo, edit)
    assert "sparse-checkout disable" in refused(repo, removal)["hint"]
    repo.git("sparse-checkout", "disable")
    apply(repo, removal)
    assert sorted(os.listdir(repo / "conf")) == ["c", "e"]


def test_line_endings_follow_the_attributes_that_the_merge_leaves(repo):
    repo.commit({".gitattributes": "f eol=crlf\n"})
    task = repo.deliver("sed -i 's/^5/five/' f; echo 'g eol=crlf' >> .gitattributes; echo g > g")
    write(repo / "f", LINES.replace("\n9", "\nmine").replace("\n", "\r\n"))
    apply(repo, task)
    assert words(repo) == ["five", "mine"] and (repo / "f").read_bytes().count(b"\r\n") == 20
    assert (repo / "g").read_bytes() == b"g\r\n"


def test_filters_are_the_users_copies_and_merge_drivers_do_not_run(user, repo):
    marker = user / "marker"
    write(repo / "tool", "#!/bin/sh\nexec tr a-z n-za-m\n", 0o755)
    repo.sh(f"""git config filter.rot.clean ./tool; git config filter.rot.smudge ./tool
                git config merge.mine.driver 'touch {marker}'""")
    repo.commit({".gitattributes": "*.rot filter=rot\nf merge=mine\nlog merge=union\n", "log": ""})
    task = repo.deliver(f"{FIVE}; echo 'touch {marker}' > tool; echo b >> log; echo text > z.rot")
    repo.sh("sed -i 's/^9$/mine/' f; echo a >> log")
    assert refused(repo, task)["message"].endswith(" in f")
    repo.git("checkout", "f")
    apply(repo, task)
    assert (words(repo, "z.rot"), words(repo, "log")) == (["text"], ["a", "b"])
    assert not marker.exists()


@pytest.fixture
def library(user, repo):
    source = user.new_repo({"f": LINES}, name="library")
    source.sh("git lfs install --skip-repo; git lfs track '*.bin'")
    source.commit({"model.bin": "old\n"})
    repo.git("submodule", "add", "-q", source.path, "library")
    repo.commit({})
    return Repo(user, repo / "library")


@pytest.mark.parametrize("outside", [":", FIVE])
def test_edits_in_a_submodule_are_merged_with_the_rest_or_not_at_all(repo, library, outside):
    task = repo.run(f"{outside}; cd library; {FIVE}; echo new > model.bin")
    repo.mayfly("accept", task["id"], "--reason", "Wanted")
    library.sh("sed -i 's/^5$/mine/' f")
    assert repo.refusal("apply", task["id"], status=1)["message"].endswith(" in library/f")
    assert words(repo) == []

    library.sh("git checkout -q f; sed -i 's/^9$/mine/' f")
    apply(repo, task)
    assert (words(library), words(library, "model.bin")) == (["five", "mine"], ["new"])
    assert words(repo) == ([] if outside == ":" else ["five"])
    assert is_already_there(repo, task)
    repo.git("submodule", "deinit", "-f", "library")
    assert refused(repo, task, status=2)["code"] == "apply.no_submodule"


def test_a_removed_submodule_keeps_its_files(repo, library):
    task = repo.deliver("git rm -q library")
    assert "library" in apply(repo, task)
    assert (repo / ".gitmodules").read_text() == "" and (library / "f").exists()
