"""Many tasks at once on one repository and one store."""

import json

from harness import TIMEOUT, snapshot


def test_16_tasks_on_a_cold_repository_with_gc_beside_them_give_16_branches(user, repo):
    repo.commit({f"bulk/{number % 20}/{number}": str(number) for number in range(400)})
    processes = [
        repo.start(user.executable, "run", "--json", "--check", f"test -e task-{number}", "--",
                   "sh", "-ec", f"cat bulk/*/* >/dev/null; echo {number} > task-{number}")
        for number in range(16)]
    while any(process.poll() is None for process in processes):
        user.mayfly("gc")
        repo.git("gc", "-q", status=None)

    tasks = [json.loads(process.communicate(timeout=TIMEOUT)[0]) for process in processes]
    assert [task.get("state") for task in tasks] == ["accepted"] * 16, tasks
    assert sorted(task["branch"] for task in tasks) == repo.branches()
    for number, task in enumerate(tasks):
        assert repo.git("diff", "--name-only", "main", task["branch"]) == f"task-{number}"
    repo.git("fsck", "--strict")
    assert not [path for path in snapshot(repo / ".git") if path.endswith((".lock", ".keep"))]


def test_live_tasks_do_not_see_each_other(repo):
    live = repo.hold(before="touch first ~/first /tmp/first")
    second = repo.deliver("test ! -e first -a ! -e ~/first -a ! -e /tmp/first; touch second")
    assert (live.release().changes, second.changes) == ({"first": "added"}, {"second": "added"})


def test_gc_spares_the_base_of_a_live_task(user, repo):
    live = repo.hold(after="git fsck; cp -r src copy", flags=("--check", "diff -r src copy"))
    repo.commit({"README.md": "Newer.\n"})
    user.mayfly("rm", repo.run("true")["id"])
    user.mayfly("gc")
    assert live.release()["state"] == "accepted"


def test_the_name_of_a_live_task_is_refused(repo):
    live = repo.hold(name="mine")
    assert "mine" in repo.refusal("run", "--name", "mine", "--", "true")["text"]
    live.release()
