"""A command that can cost work reaches only the task that its user means."""

import shutil

import pytest

from harness import Repo, eventually, write
from api_server import ApiServer


def other_places(user, repo):
    """Two other repositories, of which one lies inside `repo`, and a folder in none."""
    inner = user.new_repo({"a": "a"}, "project/inner")
    return user.new_repo({"a": "a"}, "other"), inner, user


def test_rm_and_going_back_take_a_name_only_in_its_repository(user, repo):
    task = repo.run("touch new; exit 1", "--name", "fix")
    for place in other_places(user, repo):
        for command in (("rm", "fix"), ("resume", "fix@1")):
            error = place.refusal(*command)
            assert error["code"] == "task.not_found" and task["id"] in error["hint"]
        assert place.json("show", "fix") == task
    repo.mayfly("resume", "fix@1", status=1)
    user.mayfly("rm", task["id"])


def test_a_live_task_is_not_stopped_or_driven_from_another_repository(user, repo):
    repo.hold()
    other = user.new_repo({"a": "a"}, "other")
    for command in (("stop", "live"), ("finish", "live"), ("exec", "live", "--", "true")):
        assert other.refusal(*command, status=None)["code"] == "task.not_found"
    assert user.show("live")["state"] == "running"
    assert repo.json("stop", "live")["state"] == "stopped"


def test_a_name_means_this_checkouts_task_and_then_another_worktrees(user, repo):
    repo.git("worktree", "add", "-q", user / "linked")
    linked = Repo(user, user / "linked")
    other = user.new_repo({"a": "a"}, "other")
    ids = [place.run("exit 1", "--name", "fix")["id"] for place in (repo, linked, other)]
    assert [repo.json("rm", "fix")["id"] for _ in range(2)] == ids[:2]
    assert repo.refusal("rm", "fix")["code"] == "task.not_found"


def test_the_api_takes_a_name_only_of_the_servers_repository(user, repo):
    foreign = user.new_repo({"a": "a"}, "other").run("exit 1", "--name", "theirs")
    own = repo.run("exit 1", "--name", "ours")
    server = ApiServer(repo)
    assert server.refusal(404, "DELETE", "/v1/tasks/theirs") == "task.not_found"
    assert server.refusal(404, "POST", "/v1/tasks/theirs/stop") == "task.not_found"
    assert server.ask("DELETE", "/v1/tasks/ours")["id"] == own["id"]
    assert server.ask("DELETE", f"/v1/tasks/{foreign['id']}")["removed"]


@pytest.mark.parametrize("verb", ["rm", "fork", "checkpoint"])
def test_a_command_given_while_resume_starts_is_refused_at_once(user, repo, verb):
    task = repo.run("echo run >> runs; exit 1")
    # This git holds the resume up just after it has taken the task's lock.
    write(user / "bin/git", f"""#!/bin/sh
        : > {user / 'held'}; until [ -e {user / 'go'} ]; do sleep 0.02; done
        exec {shutil.which('git')} "$@"
        """, 0o755)
    resume = repo.start(user.executable, "resume", "--accept-drift", task["id"],
                        env={"PATH": f"{user / 'bin'}:{user.env['PATH']}"})
    eventually((user / "held").exists)
    assert "being resumed" in user.refusal(verb, task["id"])["message"]
    write(user / "go", "")
    assert resume.wait() == 1
    assert user.mayfly("diff", task["id"]).stdout.count("+run") == 2
    user.mayfly(verb, task["id"])
