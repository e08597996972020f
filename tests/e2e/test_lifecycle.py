"""Signals, budgets, detached tasks, and that nothing outlives a task."""

import json
import signal

import pytest

from harness import TIMEOUT, Sleep, eventually, read_line

EDIT = "echo early > work"


def daemon(sleep):
    """Starts `sleep` as far from its parent as a process can get, and waits for it."""
    return (f"(trap '' HUP INT TERM; setsid {sleep} </dev/null >/dev/null 2>&1 &);"
            f"until pgrep -fx '{sleep}' >/dev/null; do :; done")


def assert_work_is_held(repo, task):
    assert repo.branches() == []
    assert "+early" in repo.mayfly("diff", task).stdout
    assert repo.read(repo.json("accept", task, "--reason", "Wanted")["branch"], "work") == "early\n"


def test_a_daemon_ends_with_its_task(repo):
    sleep = Sleep()
    live = repo.hold(before=daemon(sleep))
    assert sleep.pids()
    live.release()
    assert not sleep.pids()


def test_a_background_process_holding_the_output_open_does_not_hold_the_task(repo):
    assert repo.inside(f"{Sleep()} & echo done") == "done\n"


def test_init_reaps_orphans(repo):
    repo.inside("orphan=$(sh -c 'true & echo $!'); while [ -e /proc/$orphan ]; do sleep 0.01; done")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_task_and_holds_its_work(user, repo, number):
    sleep = Sleep()
    live = repo.hold(before=f"{EDIT}; {daemon(sleep)}")
    assert live.signal(number) == 3
    assert not sleep.pids()
    assert user.show("live").verdict == ("stopped", "signal")
    assert_work_is_held(repo, "live")


def test_a_stop_outranks_the_commands_own_exit_status(user, repo):
    live = repo.hold(before=f"{EDIT}; trap 'exit 0' TERM INT HUP")
    assert live.signal(signal.SIGTERM) == 3
    assert user.show("live").verdict == ("stopped", "signal")


def test_nothing_survives_a_killed_supervisor_and_the_work_is_held(user, repo):
    sleep = Sleep()
    live = repo.hold(before=f"{EDIT}; {daemon(sleep)}")
    assert sleep.pids()
    live.signal(signal.SIGKILL)
    eventually(lambda: not sleep.pids())

    assert [task["state"] for task in user.json("ls")] == ["interrupted"]
    assert user.wait("live")["state"] == "interrupted"
    user.mayfly("gc")
    assert_work_is_held(repo, "live")


@pytest.mark.parametrize("number, state", [
    (signal.SIGTERM, "stopped"), (signal.SIGKILL, "interrupted"),
])
def test_a_signal_during_a_check(user, repo, number, state):
    sleep = Sleep()
    process = repo.start(user.executable, "run", "--name", "live", "--check",
                         f"test ! -e work || {sleep}", "--", "sh", "-c", EDIT)
    eventually(sleep.pids)
    assert user.show("live")["state"] == "verifying"
    process.send_signal(number)
    assert user.wait("live")["state"] == state
    eventually(lambda: not sleep.pids())
    assert_work_is_held(repo, "live")


def test_the_time_budget(repo):
    task = repo.run(f"{EDIT}; {Sleep()}", "--budget", "time=1s")
    assert task.verdict == ("stopped", "budget.time")
    assert_work_is_held(repo, task["id"])


def test_the_output_budget(user, repo):
    spec = '[budget]\noutput = "64 KiB"'
    assert repo.run("yes | head -c 60000", spec=spec)["state"] == "unchanged"
    task = repo.run(f"{EDIT}; yes", spec=spec)
    assert task.verdict == ("stopped", "budget.output")
    assert len(user.log(task)) < 2 * 65536
    assert_work_is_held(repo, task["id"])


def test_a_reader_that_stalls_does_not_defeat_the_time_budget(user, repo):
    sleep = Sleep()
    process = repo.start(user.executable, "run", "--budget", "time=1s", "--", "sh", "-c",
                         f"{daemon(sleep)}; yes", bufsize=0)
    assert read_line(process.stdout) == b"y\n"
    eventually(lambda: not sleep.pids())


def test_a_reader_that_leaves_does_not_lose_the_work(user, repo):
    process = repo.start(user.executable, "run", "--name", "piped", "--", "sh", "-c",
                         f"{EDIT}; seq 200000", bufsize=0)
    read_line(process.stdout)
    process.stdout.close()
    process.wait(TIMEOUT)
    assert user.show("piped")["state"] in ("accepted", "failed", "stopped")
    assert "+early" in user.mayfly("diff", "piped").stdout


def test_a_detached_task_goes_on_alone(user, repo):
    sleep = Sleep()
    task = repo.inside(f"{sleep} || {EDIT}", "--detach", "--check", "test -e work").strip()
    eventually(sleep.pids)
    assert user.show(task)["state"] == "running"
    sleep.end()
    assert user.wait(task)["branch"] == f"mayfly/{task}"


def test_detach_with_json_prints_the_task_and_wait_gives_its_exit_status(user, repo):
    task = repo.json("run", "--detach", "--", "false")
    assert user.wait(task["id"]).verdict == ("failed", "command")
    result = user.mayfly("wait", task["id"], status=1)
    assert "failed" in result.stdout + result.stderr


def test_detach_still_reports_a_refusal(repo):
    assert "nowhere" in repo.refusal("run", "--detach", "--ref", "nowhere", "--", "true")["text"]


@pytest.mark.parametrize("follow", [("logs", "--follow"), ("attach",)])
def test_following_replays_the_log_and_ends_with_the_task(user, repo, follow):
    live = repo.hold(after="echo later")
    follower = user.start(user.executable, *follow, "live", bufsize=0)
    assert read_line(follower.stdout) == b"waiting\n"
    live.release()
    assert follower.communicate(timeout=TIMEOUT)[0] == b"later\n"
    assert follower.returncode == 0


def test_following_with_json_gives_a_document_a_line(user, repo):
    task = repo.run("echo one; echo two")
    lines = user.mayfly("logs", "--follow", "--json", task["id"]).stdout.splitlines()
    assert "".join(json.loads(line)["log"] for line in lines) == "one\ntwo\n"
