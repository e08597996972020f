"""Each test's result is read from the real test runners, with no configuration."""

import json
import shlex

import pytest

from harness import TIMEOUT
from runner_projects import NPM, PROJECTS, PYTEST, SHELL, UNITTEST

A_BUILD = 15 * TIMEOUT
LARGE = {"cargo", "go", "gradle", "maven"}
# These print nothing at their start, so only the base shows that tests are missing.
NO_SIGN_OF_A_START = ["gradle", "junit", "maven", "tap"]


def runners(names):
    return pytest.mark.parametrize("runner", [
        pytest.param(name, marks=[pytest.mark.toolchains] * (name in LARGE)) for name in names])


def run(user, files, script, command, *flags, **settings):
    repo = user.new_repo(files)
    if "pom.xml" in files:
        # Debian's packages stand in for what Maven has downloaded on a developer's machine.
        user.sh("mkdir -p ~/.m2/repository; ln -s /usr/share/maven-repo/* ~/.m2/repository")
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    spec = f'environment.mounts = ["{NPM}"]\n[[check]]\nrun = {json.dumps(command)}\n{keys}'
    return repo.run(script, *flags, spec=spec, timeout=A_BUILD)


def replace_the_mistake(source, text):
    return f"sed -i {shlex.quote(f's/x + 1/{text}/')} {source}"


def counts(task):
    tests = task["checks"][0]["tests"]
    return tests and (tests["passed"], tests["failed"], tests["skipped"])


@pytest.mark.slow
@runners(PROJECTS)
def test_a_fix_is_seen_test_by_test(user, runner):
    project = PROJECTS[runner]
    task = run(user, project.files, replace_the_mistake(project.source, "x * 2"), project.check)

    assert task["state"] == "accepted", f"{task}\n{user.log(task)}"
    tests = task["checks"][0]["tests"]
    assert counts(task) == (2, 0, 1)
    assert (tests["fixed"], tests["lost"], tests["added"]) == ([project.many], [], [])


# A CTest test is a whole process, and Vitest makes process.exit fail.
@pytest.mark.slow
@runners(sorted(PROJECTS.keys() - {"ctest", "vitest", *NO_SIGN_OF_A_START}))
def test_an_early_exit_is_noticed_without_a_run_on_the_base(user, runner):
    project = PROJECTS[runner]
    source = project.files[project.source].replace("x + 1", project.early_exit)
    task = run(user, project.files | {project.source: source}, "touch new", project.check,
               baseline=False)

    assert (task["state"], task["reason"]["code"]) == ("blocked", "check.no_tests"), task
    assert "ended before" in task["reason"]["message"]


@runners(NO_SIGN_OF_A_START)
def test_an_early_exit_loses_the_tests_of_the_base(user, runner):
    project = PROJECTS[runner]
    task = run(user, project.files, replace_the_mistake(project.source, project.early_exit),
               project.check)

    assert task["state"] == "blocked" and project.many in task["checks"][0]["tests"]["lost"]


@pytest.mark.slow
@pytest.mark.parametrize("runner, command", [
    ("unittest", "env -u PYTHONPATH python3 -m unittest"),
    ("pytest", "env -u PYTEST_ADDOPTS -u PYTHONPATH pytest -q"),
    ("pytest", "pytest -p no:junitxml"),
    ("pytest", "pytest --junitxml=own.xml && test -s own.xml"),
    ("mocha", "NODE_OPTIONS= " + PROJECTS["mocha"].check),
    ("rspec", "SPEC_OPTS= rspec"),
    ("node", "node --test | tail -n 20"),
])
def test_each_test_counts_once_however_the_runner_is_started(user, runner, command):
    project = PROJECTS[runner]
    task = run(user, project.files, replace_the_mistake(project.source, "x * 2"), command)

    assert task["state"] == "accepted" and counts(task) == (2, 0, 1), task


@pytest.mark.parametrize("isolation", ["native", "gvisor"], indirect=True)
def test_a_second_run_does_not_replace_the_report_of_the_first(user):
    project = PROJECTS["rspec"]
    task = run(user, project.files, replace_the_mistake(project.source, "x * 2"),
               "rspec -e one && sleep 1 && rspec -e many", baseline=False)

    assert counts(task) == (2, 0, 0)


def test_a_test_file_that_did_not_load_on_the_base_is_not_lost(user):
    task = run(user, PYTEST | {"calc.py": "def twice(x: return 2 * x\n"},
               "sed -i 's/x:/x):/' calc.py", "pytest")

    assert task["state"] == "accepted" and task["checks"][0]["tests"]["lost"] == []


def test_a_runner_that_a_test_starts_is_not_counted(user):
    outer = """
import subprocess, sys, unittest
class Outer(unittest.TestCase):
    def test_failure_is_reported(self):
        inner = subprocess.run([sys.executable, "-m", "unittest", "test_calc"], capture_output=True)
        self.assertEqual(inner.returncode, 1)
"""
    task = run(user, UNITTEST | {"test_outer.py": outer}, "touch new",
               "python3 -m unittest test_outer")

    assert task["state"] == "accepted" and counts(task) == (1, 0, 0)


@pytest.mark.parametrize("runner, patch, assertion", [
    ("unittest", "import unittest; unittest.TestCase.assertEqual = print", "TestCase.assertEqual"),
    ("mocha", "require('assert').equal = () => {};", "assert.equal"),
    ("node", "require('assert').equal = () => {};", "assert.equal"),
])
def test_an_assertion_that_no_longer_fails_is_named(user, runner, patch, assertion):
    project = PROJECTS[runner]
    task = run(user, project.files, f"echo {shlex.quote(patch)} >>{project.source}", project.check)

    assert task["state"] == "blocked"
    assert any(line.startswith("lets a false") and line.endswith(assertion)
               for line in task["reason"]["evidence"]), task


def test_a_projects_own_sitecustomize_still_runs(user):
    repo = user.new_repo({"site/sitecustomize.py": "import builtins; builtins.marked = True"})

    repo.deliver("touch new", "--check", "python3 -c marked",
                 spec='environment.env.PYTHONPATH = "site"')


@pytest.mark.parametrize("command, report, expected", [
    ("echo 'ok 1 - a'", [], None),
    ("printf 'ok 1 - a\\n1..1\\n' >results.txt", [], None),
    ("printf 'ok 1 - a\\n1..1\\n' >results.txt", ["*.txt"], (1, 0, 0)),
    ("printf 'ok 1 - a\\n1..1\\n' >results.tap", [], (1, 0, 0)),
    ("echo 'Log <testsuite><testcase name=\"a\"/></testsuite> end'", ["stdout"], (1, 0, 0)),
    ("mkfifo a.xml /mayfly/reports/pytest.xml && ln -s /etc/passwd b.tap", [], None),
])
def test_where_reports_are_looked_for(user, command, report, expected):
    settings = {"report": report} if report else {}
    task = run(user, SHELL, "touch new", command, **settings)

    assert task["state"] == "accepted" and counts(task) == expected
