"""Ignored paths that a task brings along."""

import pytest

from harness import write


@pytest.fixture
def installed(repo):
    repo.commit({".gitignore": "node_modules/\n.venv/\n.env\ncache/\n", "web/package.json": "{}"})
    for path in "web/node_modules/dep", "node_modules/stray", "cache/big", ".env":
        write(repo / path, "mine\n")
    return repo


def test_dependencies_beside_a_manifest_are_carried_by_default(installed):
    task = installed.deliver(
        "grep mine web/node_modules/dep; echo spoiled >web/node_modules/dep; touch new; "
        "test ! -e node_modules; test ! -e cache", "--check", "grep mine web/node_modules/dep")
    assert task.changes == {"new": "added"}
    assert (installed / "web/node_modules/dep").read_text() == "mine\n"


def test_a_manifest_in_a_later_commit_counts(installed):
    assert not installed.succeeds_inside("test -e node_modules/stray")
    installed.commit({"package.json": "{}"})
    assert installed.succeeds_inside("test -e node_modules/stray")


@pytest.mark.parametrize("spec", [
    "[workspace]\ncarry = []", '[setup]\nrun = "true"', '[workspace]\nhide = ["node_modules/"]'])
def test_the_default_can_be_turned_off(installed, spec):
    assert not installed.succeeds_inside("test -e web/node_modules/dep", spec=spec)


def test_named_files_and_folders_are_carried_and_never_delivered(installed):
    task = installed.deliver("grep mine .env cache/big; echo edit | tee .env cache/big; touch new",
                             "--carry", ".env", "--carry", "cache/", "--check", "grep mine .env")
    assert task.changes == {"new": "added"} and (installed / ".env").read_text() == "mine\n"


@pytest.mark.parametrize("path", ["missing", "src", ".git/config", "untracked", "cache/link"])
def test_what_is_not_an_ignored_path_is_refused(user, installed, path):
    write(installed / "untracked", "")
    (installed / "cache/link").symlink_to(user.home)
    assert installed.refusal("run", "--carry", path, "--", "true")["code"] == "spec.carry"


def test_a_repository_cannot_carry_without_trust(installed):
    installed.commit({"mayfly.toml": '[workspace]\ncarry = [".env"]'})
    assert installed.refusal("run", "--", "true")["code"] == "spec.untrusted"


def test_a_carried_file_that_looks_secret_counts_as_one(installed):
    installed.json("plan", "--carry", "cache", "--allow", "api.test")
    assert ".env" in installed.refusal("plan", "--carry", ".env", "--allow", "api.test")["text"]


def test_an_editable_install_imports_the_tasks_code(installed):
    installed.commit({"pyproject.toml": "", "src/thing.py": "value = 1\n"})
    installed.sh("python3 -m venv --without-pip .venv; "
                 "cd .venv/lib/*/site-packages; echo $OLDPWD/src >thing.pth")
    check = "--check", ".venv/bin/python -c 'import thing; assert thing.value == 1'"
    installed.deliver("echo '# fine' >>src/thing.py", *check)
    assert installed.run("echo 'value = 2' >src/thing.py", *check)["state"] == "rejected"
