"""A proposal runs only the code that was proposed, and only while its tool is granted."""

import json
import os
from datetime import datetime, timezone

import pytest

from harness import eventually, write
from test_journal import sql
from tool_support import call, tickets, tracker, waiting


def propose(user, repo, spec):
    repo.run(call("ticket title=a"), spec=spec)
    return waiting(user)[0]


def test_an_expired_proposal_is_not_released(user, repo):
    request = propose(user, repo, tracker(user, "proposal", 'expires = "1h"'))
    assert datetime.fromisoformat(request["expires"]) > datetime.now(timezone.utc)
    [(record,)] = sql(user, "SELECT record FROM tasks")
    sql(user, "UPDATE tasks SET record = json_set(record, '$.started', '2001-01-01T00:00:00.000Z')")
    error = user.refusal("approve", request["id"])
    assert error["code"] == "tool.expired" and f"mayfly deny {request['id']}" in error["hint"]
    assert tickets(user) == []

    sql(user, "UPDATE tasks SET record = ?", record)
    user.mayfly("approve", request["id"])
    assert tickets(user) == ["a"]


@pytest.mark.parametrize("command, mode", [
    (["./tracker"], 0o755), (["sh", "-u", "tracker"], 0o644), (["env", "sh", "tracker"], 0o644),
    (["timeout", "60", "./tracker"], 0o755), (["sh", "-c", 'sh tracker "$0"'], 0o644),
    (["sh", "-c", 'true;"./tracker" "$0"'], 0o755), (["env", "found-on-path"], 0o755)])
def test_a_proposal_whose_code_has_changed_is_not_released(user, repo, command, mode):
    spec = tracker(user, "proposal").replace('"./tracker", "--title={title}"',
                                             json.dumps([*command, "--title=a", "tickets"])[1:-1])
    script = user / "tracker"
    script.chmod(mode)
    (user / "on-path").mkdir()
    (user / "on-path/found-on-path").symlink_to(script)
    user.env["PATH"] += f":{user / 'on-path'}"
    repo.run(call("ticket"), spec=spec.partition("params")[0])
    request = waiting(user)[0]["id"]
    text, before = script.read_text(), script.stat()

    script.write_text(text.replace("no such", "NO SUCH"))
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert user.refusal("approve", request)["code"] == "approval.changed"
    assert tickets(user) == []

    script.write_text(text)
    write(user / "tickets", "data may change\n")
    user.mayfly("approve", request)
    assert len(tickets(user)) == 2


def test_a_changed_program_is_refused_while_the_task_runs(user, repo):
    live = repo.hold(call("ticket title=a"), spec=tracker(user, "proposal"))
    write(user / "tracker", "#!/bin/sh\necho changed > tickets\n")
    request = eventually(lambda: user.json("approvals"))[0]["id"]
    assert user.refusal("approve", request)["code"] == "approval.changed"
    user.mayfly("deny", request)
    assert live.release()["state"] == "unchanged" and tickets(user) == []


def test_a_proposal_without_a_digest_is_held_to_the_tasks_versions(user, repo):
    request = propose(user, repo, tracker(user, "proposal"))["id"]
    sql(user, "UPDATE calls SET content = json_remove(content, '$[#-1]')")
    before = (user / "tracker").stat()
    os.utime(user / "tracker", (0, 0))
    assert user.refusal("approve", request)["code"] == "approval.changed"
    os.utime(user / "tracker", ns=(before.st_atime_ns, before.st_mtime_ns))
    user.mayfly("approve", request)
    assert tickets(user) == ["a"]
