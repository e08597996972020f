"""The main job: a command's work becomes one branch, or is held."""

import pytest

from harness import PROJECT, snapshot, write

FIX = "echo 'echo fixed' > src/app.sh"
CHECK = ("--check", "sh tests/run.sh")


def test_a_patch_that_passes_make_test_becomes_a_branch(user):
    sample = snapshot(PROJECT / "examples/calendar")
    repo = user.new_repo({name: content for name, (_, content) in sample.items()})
    repo.call("make", "test", status=2)

    task = repo.deliver("patch -p1 < fix.diff", "--check", "make test")

    assert task.changes == {"src/calendar.c": "modified"}
    repo.git("checkout", "-q", task["branch"])
    repo.call("make", "--always-make", "test")


def test_the_record_of_an_accepted_task(repo):
    task = repo.deliver(FIX, *CHECK)

    assert set(task) >= {"id", "name", "class", "state", "reason", "base", "commit", "branch",
                         "exit_code", "changes", "gates", "checks", "effects", "denied", "usage",
                         "enforcement"}
    assert task["branch"] == f"mayfly/{task['id']}"
    assert task["commit"] == repo.git("rev-parse", task["branch"])
    assert task["base"] == repo.git("rev-parse", "HEAD")
    assert repo.git("log", "-1", "--format=%P", task["commit"]) == task["base"]
    assert (task["name"], task["class"], task["reason"], task["exit_code"]) == (None, None, None, 0)
    assert [(check["status"], check["exit_code"]) for check in task["checks"]] == [("passed", 0)]
    assert task.gate("scope")["status"] == task.gate("size")["status"] == "passed"
    assert task["effects"] == task["denied"] == []
    assert task["usage"]["time"] > 0


def test_the_commit_has_the_users_name_and_the_objective(repo):
    task = repo.deliver(FIX, "Make the app work")
    assert repo.git("log", "-1", "--format=%an <%ae>", task["branch"]) == (
        "Test User <test@example.com>")
    assert "Make the app work" in repo.git("log", "-1", "--format=%s", task["branch"])


def test_a_user_with_no_git_identity_still_gets_a_branch(user, repo):
    (user.home / ".gitconfig").unlink()
    repo.deliver(f"{FIX}; git commit -qam Fix")
    repo.git("fsck", "--strict")


@pytest.mark.parametrize("script, flags, verdict", [
    ("true", (), ("unchanged", None)),
    ("true", ("--check", "true"), ("unchanged", None)),
    ("true", CHECK, ("rejected", "check")),
    ("true", ("--require-change",), ("rejected", "no_change")),
    (FIX, ("--require-change",), ("accepted", None)),
    ("echo 'All tests pass!' | tee README.md", CHECK, ("rejected", "check")),
    (f"{FIX}; exit 7", CHECK, ("failed", "command")),
])
def test_verdicts(repo, script, flags, verdict):
    task = repo.run(script, *flags)
    assert task.verdict == verdict
    assert repo.branches() == ([task["branch"]] if verdict[0] == "accepted" else [])


@pytest.mark.parametrize("script, exit_code", [("exit 7", 7), ("kill -KILL $$", 137)])
def test_a_failed_commands_status_is_recorded_and_its_work_is_held(repo, script, exit_code):
    task = repo.run(f"{FIX}; {script}", *CHECK)
    assert (task["state"], task["exit_code"]) == ("failed", exit_code)
    assert task.check_statuses == ["skipped"]
    assert "+echo fixed" in repo.mayfly("diff", task["id"]).stdout


def test_a_command_that_does_not_exist_is_named(repo):
    result = repo.mayfly("run", "--", "no-such-program", status=1)
    assert "no-such-program" in result.stderr


def test_the_repository_gains_one_branch_and_objects_only(repo):
    write(repo / "README.md", "An edit in progress.\n")
    write(repo / "untracked.txt", "Mine.\n")
    before = snapshot(repo.path)

    task = repo.deliver(f"{FIX}; git tag v1; git branch other; git config user.name Other", *CHECK)

    after = snapshot(repo.path)
    assert {path: after.get(path) for path in before} == before
    added = {path for path in after.keys() - before.keys() if not path.startswith(".git/objects/")}
    reflog = f".git/logs/refs/heads/{task['branch']}"
    assert added - {reflog} == {f".git/refs/heads/{task['branch']}"}
    assert not [path for path in after if path.endswith("/alternates")]


@pytest.mark.parametrize("script", ["true", "echo new > README.md", f"{FIX}; false"])
def test_undelivered_work_leaves_no_trace_in_the_repository(repo, script):
    before = snapshot(repo.path)
    assert repo.run(script, *CHECK)["branch"] is None
    assert snapshot(repo.path) == before


def test_a_branch_is_whole_without_the_store(user, repo):
    task = repo.deliver(f"{FIX}; mkdir new; seq 50000 > new/numbers")
    user.store.rename(user / "elsewhere")
    repo.git("fsck", "--strict", "--full")
    assert repo.read(task["branch"], "new/numbers").endswith("\n50000\n")


def test_a_name_names_the_branch_and_addresses_the_task(user, repo):
    task = repo.deliver(FIX, "--name", "fix-app", "--class", "bugfix")
    assert (task["branch"], task["name"], task["class"]) == ("mayfly/fix-app", "fix-app", "bugfix")
    assert user.show("fix-app") == user.show(task["id"]) == task


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("branch", ["mayfly/taken", "mayfly/taken/more", "mayfly"])
def test_a_name_whose_branch_exists_is_refused_at_the_start(user, repo, branch, packed):
    repo.git("branch", branch)
    if packed:
        repo.git("pack-refs", "--all")
    assert f"branch {branch} " in repo.refusal("run", "--name", "taken", "--", "true")["text"]
    assert user.json("ls") == []
    repo.git("branch", "-m", branch, "mayfly/taken-not")
    repo.deliver(FIX, "--name", "taken")


@pytest.mark.parametrize("name", ["a b", "../up", "a..b", "x.lock", "-dash", "a\nb", "x" * 300])
def test_a_name_unfit_for_a_branch_is_refused(repo, name):
    assert "name" in repo.refusal("run", f"--name={name}", "--", "true")["text"]


def test_a_branch_made_during_the_task_is_not_overwritten(user, repo):
    live = repo.hold(before=FIX, name="race")
    repo.git("branch", "mayfly/race")
    task = live.release()
    assert repo.git("rev-parse", "mayfly/race") == repo.git("rev-parse", "main")
    assert task["branch"] != "mayfly/race"
    assert "+echo fixed" in user.mayfly("diff", task["id"]).stdout


def test_without_json_the_streams_pass_through(repo):
    result = repo.mayfly("run", "--", "sh", "-c", "cat; echo to-stderr >&2", input="a\0b\udcff\n")
    assert result.stdout == "a\0b\udcff\n"
    assert "to-stderr\n" in result.stderr


def test_large_input_and_output_pass_through_whole(repo):
    text = "".join(f"line {number}\n" for number in range(300_000))
    assert repo.inside("cat", input=text) == text


def test_with_json_the_streams_go_to_the_log(user, repo):
    result = repo.mayfly("run", "--json", "--", "sh", "-c", "echo one$((1)); echo two$((2)) >&2")
    assert "one1" not in result.stdout and "two2" not in result.stderr
    [task] = user.json("ls")
    assert sorted(user.log(task).split()) == ["one1", "two2"]


def test_arguments_reach_the_command_untouched(repo):
    arguments = ["--json", "", "a b", "$HOME", "--", "-C", "[x,y]", "é"]
    assert repo.mayfly("run", "--", "printf", "%s\\n", *arguments).stdout.splitlines() == arguments


def test_the_summary_of_accepted_work(repo):
    result = repo.mayfly("run", "--name", "good", *CHECK, "--", "sh", "-c", FIX)
    assert result.stdout == ""
    for expected in ("accepted", "mayfly/good", "src/app.sh", "sh tests/run.sh"):
        assert expected in result.stderr


def test_the_summary_says_when_nothing_was_checked(repo):
    assert "no checks" in repo.mayfly("run", "--", "sh", "-c", FIX).stderr.lower()


def test_the_summary_of_rejected_work_shows_why_and_what_to_do(repo):
    summary = repo.mayfly("run", "--check", "echo wrong-$((6 * 7)); false", "--", "touch", "new",
                          status=1).stderr
    for expected in ("rejected", "wrong-42", "mayfly diff"):
        assert expected in summary
