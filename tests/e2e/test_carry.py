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


@pytest.mark.parametrize("workspace", ["", "copy"])
@pytest.mark.parametrize("flags", [(), ("--carry", "web/node_modules")])
@pytest.mark.parametrize("pattern", ["*.licence", "private/", "web/**/private/*"])
def test_hide_holds_at_any_depth_of_a_carried_folder(installed, pattern, flags, workspace):
    deep = "web/node_modules/a/b/c/private/paid.licence"
    write(installed / deep, "made-up")
    options = {"env": {"MAYFLY_WORKSPACE": workspace}}
    assert installed.succeeds_inside(f"test -e {deep}", *flags, **options)
    script = "grep mine web/node_modules/dep && ! grep -r made-up web"
    installed.deliver(f"{script}; touch new; test ! -e {deep}", *flags, "--check", script,
                      spec=f'workspace.hide = ["{pattern}"]', **options)


def test_a_file_left_out_of_a_venv_comes_with_the_flags_in_the_note(installed):
    installed.commit({"requirements.txt": ""})
    write(installed / ".venv/pip.conf", "made-up")
    script = "test -e web/node_modules/dep; cat .venv/pip.conf"
    note = installed.run(script)["notes"][-1]
    assert installed.inside(script, *note.split("add: ")[1].split()) == "made-up"


def test_a_named_folder_is_carried_without_its_credential_files(installed):
    write(installed / "cache/.env", "made-up")
    result = installed.mayfly("run", "--carry", "cache", "--", "ls", "-A", "cache")
    assert result.stdout == "big\n" and "--carry cache/.env" in result.stderr
    assert installed.inside("cat cache/.env", "--carry", "cache", "--carry", "cache/.env")
