"""Submodules are present from local copies, and what a task does in one is never dropped."""

import shutil

import pytest

from harness import Repo, write

NESTED = "cat vendor/library/code vendor/library/inner/deep"


@pytest.fixture
def project(user, repo):
    """`repo` with vendor/library, which has inner. Where they were cloned from is gone."""
    inner = user.new_repo({"deep": "deep\n"}, name="inner")
    library = user.new_repo({"code": "old\n", "key.pem": "made up\n", ".gitignore": "*.o\n"},
                            name="library")
    library.git("submodule", "add", "-q", inner.path, "inner")
    library.commit({"code": "library\n"})
    repo.git("submodule", "add", "-q", library.path, "vendor/library")
    repo.git("submodule", "update", "-q", "--init", "--recursive")
    repo.commit({})
    shutil.rmtree(inner.path)
    shutil.rmtree(library.path)
    return repo


def test_they_are_present_at_the_recorded_commits_for_the_task_and_its_checks(user, project):
    recorded = project.git("submodule", "status", "--recursive")
    Repo(user, project / "vendor/library").commit({"code": "not recorded\n"})
    seen = project.inside(f"""git submodule update -q --init --recursive; git status --porcelain
                              git submodule foreach -q --recursive git fsck; git rev-parse HEAD
                              git submodule status --recursive | cut -c-41; {NESTED}""")
    assert seen.splitlines() == [project.git("rev-parse", "HEAD"),
                                 *(line[:41] for line in recorded.splitlines()), "library", "deep"]

    task = project.deliver("touch vendor/new vendor/library/code vendor/library/built.o",
                           "--check", f"{NESTED} && test ! -e vendor/library/built.o")
    assert (task.changes, task["notes"]) == ({"vendor/new": "added"}, [])
    assert project.tree(task["branch"]).items() > project.tree("main").items()


def test_each_base_has_the_commit_that_it_records(user, project):
    assert project.inside(NESTED) == "library\ndeep\n"
    project.commit({"unrelated": ""})
    assert project.inside(NESTED) == "library\ndeep\n"
    assert len(list(user.store.glob("bases/*/submodules-*"))) == 1

    Repo(user, project / "vendor/library").commit({"code": "newer\n"})
    project.commit({})
    assert project.inside(f"{NESTED}; git status --porcelain") == "newer\ndeep\n"
    assert project.inside(NESTED, "--ref", "HEAD~1") == "library\ndeep\n"


def test_a_linked_worktree_uses_the_main_ones_copies(user, project):
    project.git("worktree", "add", "-q", user / "side")
    assert Repo(user, user / "side").inside(NESTED) == "library\ndeep\n"


def test_one_that_is_not_checked_out_is_named_until_it_is(user, repo):
    library = user.new_repo({"code": "library\n"}, name="library")
    library.commit({"more": ""})
    repo.git("submodule", "add", "-q", f"file://{library.path}", "library")
    repo.commit({})
    clone = repo.clone("clone")
    [note] = clone.deliver('[ -z "$(ls -A library)" ]; touch new')["notes"]
    assert "library" in note and "git submodule update --init" in note
    assert clone.run("touch library/new").flagged("scope") == ["library"]

    clone.git("submodule", "update", "-q", "--init", "--depth=1")
    assert clone.deliver("cp library/code new")["notes"] == []


def test_hide_applies_inside_them(project):
    blob = project.git("-C", "vendor/library", "rev-parse", "HEAD:key.pem")
    look = f"test -e vendor/library/key.pem || git -C vendor/library cat-file -e {blob}"
    spec = '[workspace]\nhide = ["vendor/library/*.pem", "deep"]'
    assert project.succeeds_inside(look)
    assert not project.succeeds_inside(look, spec=spec)
    task = project.deliver('''[ -z "$(git status --porcelain)$(ls vendor/library/inner)" ]
                              cp vendor/library/code new''', spec=spec)
    assert task.changes == {"new": "added"}
    assert not project.succeeds_inside("test -e vendor", spec='workspace.hide = ["library/"]')


def test_edits_in_them_are_held_with_a_patch_that_applies(project):
    task = project.run("""echo outer > README.md; cd vendor/library; echo edited > code
                          echo new > only-the-parent-ignores.log; rm inner/deep; touch built.o""")
    assert task.verdict == ("rejected", "gate.scope")
    assert (task.flagged("scope"), task.changes) == (["vendor/library"], {"README.md": "modified"})

    assert "+edited" in project.mayfly("diff", task["id"]).stdout
    project.mayfly("accept", task["id"], "--reason", "Wanted")
    project.mayfly("apply", task["id"])
    assert (project / "README.md").read_text() == "outer\n"
    assert project.git("-C", "vendor/library", "status", "--porcelain").splitlines() == [
        " M code", " M inner", "?? only-the-parent-ignores.log"]


@pytest.mark.parametrize("script, flagged", [
    ("cd vendor/library/inner; echo more >> deep; git stash -q", "vendor/library/inner"),
    ("cd vendor/library; git commit -q --allow-empty -m Empty", "vendor/library"),
    ("git mv vendor/library moved", "moved"),
])
def test_other_work_on_them_is_reported(project, script, flagged):
    assert project.run(script).flagged("scope")[0] == flagged


def test_removing_one_is_delivered(project):
    task = project.deliver("git rm -q vendor/library", "--check", "test ! -e vendor/library")
    assert task.changes == {".gitmodules": "modified", "vendor/library": "deleted"}


def test_a_killed_task_keeps_its_edits_in_them_through_gc_fork_and_resume(user, project):
    project.hold(f"""if [ -n "$MAYFLY_RESUMED" ]; then
                         {NESTED} > seen; git -C vendor/library checkout -q code; exit
                     fi
                     echo edited > vendor/library/code""").signal(9)
    write(project / "vendor/library/code", "the user's edit\n")
    project.mayfly("gc", "--cache")
    assert "+edited" in project.mayfly("diff", "live").stdout

    project.mayfly("fork", "live", "--name", "again")
    branch = project.json("resume", "again")["branch"]
    assert project.read(branch, "seen") == "edited\ndeep\n"
    assert "library" not in project.mayfly("diff", "again").stdout
