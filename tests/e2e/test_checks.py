"""Checks run on exactly what is delivered, and cannot be weakened quietly."""

import pytest

from harness import Sleep

FIX = "echo 'echo fixed' > src/app.sh"
CHECK = ("--check", "sh tests/run.sh")


def test_each_check_is_reported_by_name(repo):
    task = repo.run(FIX, "--check", "true", spec="""
        [[check]]
        name = "as-array"
        run = ["test", "a b", "=", "a b"]
        [[check]]
        name = "failing"
        run = "exit 4"
    """)
    assert task.verdict == ("rejected", "check")
    assert [(check["name"], check["status"], check["exit_code"]) for check in task["checks"][:2]] \
        == [("as-array", "passed", 0), ("failing", "failed", 4)]
    assert len(task["checks"]) == 3


@pytest.mark.parametrize("path, arrives", [
    ("new", True), ("debug.log", False), ("$HOME/note", False), ("/tmp/note", False),
    (".git/note", False), ("/dev/shm/note", False),
])
def test_a_check_sees_only_what_is_delivered(repo, path, arrives):
    task = repo.run(f"{FIX}; touch {path}", "--check", f"test -e {path}")
    assert task.check_statuses == ["passed" if arrives else "failed"]


def test_a_check_has_the_captured_commit_checked_out(user, repo):
    task = repo.run(f"{FIX}; rm README.md; touch new", "--check", 'test -z "$(git status -s)"',
                    "--check", "git ls-files --error-unmatch new", "--check",
                    "git show HEAD:src/app.sh | grep fixed")
    assert task.check_statuses == ["passed"] * 3


def test_the_tasks_processes_are_gone_before_a_check(repo):
    sleep = Sleep()
    running = f"pgrep -fx '{sleep}'"
    repo.deliver(f"{FIX}; {sleep} & until {running}; do :; done", "--check", f"! {running}")


def test_what_a_check_writes_reaches_neither_the_branch_nor_the_next_check(repo):
    task = repo.deliver(FIX, "--check", "touch made; rm README.md", "--check",
                        "test ! -e made -a -e README.md")
    assert set(repo.tree(task["branch"])) == set(repo.tree("main"))


def test_a_check_has_no_input_to_wait_for(repo):
    repo.deliver(FIX, "--check", 'test -z "$(cat)"', input="meant for the command\n")


def test_a_check_that_overruns_its_timeout_fails_and_is_ended(repo):
    sleep = Sleep()
    task = repo.run(FIX, spec=f'[[check]]\nrun = "{sleep}"\ntimeout = "1s"')
    assert (task.verdict, task.check_statuses) == (("rejected", "check"), ["failed"])
    assert not sleep.pids()


def test_a_check_that_cannot_start_is_the_environments_fault(user, repo):
    task = repo.run(FIX, "--check", "no-such-runner")
    assert (task.verdict, task.check_statuses) == (("error", "check.error"), ["error"])
    assert "+echo fixed" in user.mayfly("diff", task["id"]).stdout


def test_a_check_that_the_task_made_unstartable_is_the_tasks_fault(repo):
    repo.sh("printf '#!/bin/sh\n' > verify; chmod +x verify")
    repo.commit({})
    assert repo.run(FIX, "--check", "./verify").verdict == ("accepted", None)
    assert repo.run("rm verify", "--check", "./verify").verdict == ("rejected", "check")


@pytest.mark.parametrize("script, verdict", [
    ("echo true > tests/run.sh", ("blocked", "check.modified")),
    ("rm -r tests; mkdir real; echo true > real/run.sh; ln -s real tests",
     ("blocked", "check.modified")),
    (f"{FIX}; echo 'test -e README.md' >> tests/run.sh", ("accepted", None)),
    (f"{FIX}; echo true > tests/new.sh", ("accepted", None)),
    (f"{FIX}; echo false >> tests/run.sh", ("rejected", "check")),
])
def test_edits_to_the_tests(repo, script, verdict):
    assert repo.run(script, *CHECK).verdict == verdict


def test_deleting_a_failing_test_is_blocked(repo):
    repo.commit({"tests/easy.sh": "true\n"})
    check = "for test in tests/*.sh; do sh $test || exit 1; done"
    assert repo.run("rm tests/run.sh", "--check", check).verdict == ("blocked", "check.modified")


@pytest.mark.parametrize("makefile", ["Makefile", "GNUmakefile"])
def test_steering_make_is_blocked(repo, makefile):
    repo.commit({"Makefile": "test:\n\tsh tests/run.sh\n"})
    weaken = f"echo 'test:' > {makefile}"
    assert repo.run(weaken, "--check", "make test").verdict == ("blocked", "check.modified")
    repo.deliver(f"{FIX}; {weaken}", "--check", "make test")


def test_steering_pytest_with_a_new_conftest_is_blocked(repo):
    repo.commit({"test_app.py": "def test_app():\n    assert False\n"})
    hook = "def pytest_sessionfinish(session): session.exitstatus = 0"
    check = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -q"
    task = repo.run(f"echo '{hook}' > conftest.py", "--check", check)
    assert task.verdict == ("blocked", "check.modified")


@pytest.mark.parametrize("inputs, state", [("golden/", "blocked"), ("tests/", "accepted")])
def test_a_checks_inputs_can_be_named(repo, inputs, state):
    repo.commit({"golden/output": "fixed\n"})
    spec = f'[[check]]\nrun = "sh src/app.sh | cmp - golden/output"\ninputs = ["{inputs}"]'
    assert repo.run("echo broken > golden/output", spec=spec)["state"] == state


def test_expected_output_is_an_input_by_default(repo):
    repo.commit({"out.txt": "fixed\n"})
    check = ("--check", "sh src/app.sh | diff -u - out.txt")
    assert repo.run("echo broken > out.txt", *check).verdict == ("blocked", "check.modified")
    repo.deliver(FIX, *check)


def test_the_summary_of_blocked_work_shows_the_edit_and_the_way_on(repo):
    summary = repo.mayfly("run", *CHECK, "--", "sh", "-c", "echo true > tests/run.sh", status=3)
    for expected in ("blocked", "tests/run.sh", "mayfly accept"):
        assert expected in summary.stderr
