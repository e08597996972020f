"""No program in the repository runs on the host because PATH leads to it."""

import pytest

from harness import Repo, ended, write


@pytest.fixture
def marker(user):
    return user / "ran-on-the-host"


@pytest.fixture
def planted(repo, marker):
    """A repository whose bin/ has a program of each name that the host might look for."""
    for name in ("git", "sh", "cat", "tr", "helper", "kubectl", "yara", "busctl", "python3"):
        write(repo / f"bin/{name}",
              f'#!/bin/sh\necho {name} >>{marker}\nexec /usr/bin/{name} "$@"\n', 0o755)
    repo.commit({})
    return repo


def with_path(*entries):
    return {"PATH": ":".join(map(str, [*entries, "/usr/bin", "/bin"]))}


def test_the_planted_programs_do_run_for_a_shell(planted, marker):
    planted.call("/bin/sh", "-c", "git status", env=with_path(planted / "bin"))
    assert marker.read_text() == "git\n"


@pytest.mark.parametrize("way", ["directly", "relative", "linked directory", "linked program",
                                 "link out of the repository"])
def test_git_is_not_the_repositorys(planted, marker, way):
    outside = planted.user.home / "tools"
    entry = {"directly": planted / "bin", "relative": "bin"}.get(way, outside)
    if way == "linked directory":
        outside.symlink_to(planted / "bin")
    elif way == "linked program":
        outside.mkdir()
        (outside / "git").symlink_to(planted / "bin/git")
    elif way == "link out of the repository":
        write(outside / "git", (planted / "bin/git").read_text(), 0o755)
        entry = planted / "tools"
        entry.symlink_to(outside)
    task = planted.deliver("touch new", env=with_path(entry))
    planted.mayfly("apply", task["id"], env=with_path(entry))
    assert not marker.exists()


def test_nor_in_a_linked_worktree_or_from_elsewhere(planted, marker):
    user, env = planted.user, with_path(planted / "bin")
    planted.git("worktree", "add", "-q", user.home / "linked")
    Repo(user, user.home / "linked").deliver("touch new", env=env)
    task = planted.run("touch new; false")
    user.mayfly("diff", task["id"], env=env)
    user.mayfly("accept", task["id"], "--reason", "It is fine.", env=env)
    assert not marker.exists()


def test_nor_what_a_host_command_starts(planted, marker):
    user, env = planted.user, with_path(planted / "bin")
    told = user / "told"
    spec = f'escalate = "cat >>{told}"'
    task = planted.run("/mayfly/bin/mayfly task blocked why", spec=spec, env=env)
    assert task["state"] == "blocked"
    ended(user.mayfly("resume", "--json", task["id"], status=None, env=env))
    assert told.read_text().count("\n") == 2
    assert not marker.exists()


def test_nor_a_proposal_that_is_released_from_elsewhere(planted, marker):
    user, env = planted.user, with_path(planted / "bin")
    spec = f'[[tool]]\nname = "go"\nclass = "proposal"\nrun = ["sh", "-c", "cat >{user / "done"}"]'
    task = planted.run("mayfly task call go", spec=spec, env=env)
    user.mayfly("approve", task["requests"][0]["id"], env=env)
    assert (user / "done").exists()
    assert not marker.exists()


def test_a_helper_that_only_the_repository_has_is_missing(planted, marker):
    error = planted.refusal("run", *planted.user.spec('escalate = ["helper"]'), "--", "true",
                            env=with_path(planted / "bin"))
    assert "outside the repository" in error["text"]


def test_an_interpreter_loads_no_module_of_the_repositorys(repo, marker):
    repo.commit({"lib/sitecustomize.py": f"open('{marker}', 'w')"})
    env = {"PYTHONPATH": str(repo / "lib")}
    spec = f'''escalate = ["python3", "-c", "open('{repo.user / "told"}', 'w')"]'''
    repo.run("mayfly task blocked why", spec=spec, env=env)
    assert (repo.user / "told").exists()
    assert not marker.exists()


def test_the_task_still_has_those_entries(repo):
    write(repo / "bin/helper", '#!/bin/sh\necho "$PYTHONPATH"\n', 0o755)
    repo.commit({})
    env = {**with_path(repo / "bin"), "PYTHONPATH": str(repo / "lib")}
    spec = '[environment]\npass_env = ["PYTHONPATH"]'
    assert repo.inside("helper", spec=spec, env=env) == f"{repo / 'lib'}\n"
