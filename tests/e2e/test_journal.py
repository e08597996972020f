"""The journal is a hash chain from its first event, and is only ever added to."""

import contextlib
import hashlib
import json
import os
import re
import signal
import sqlite3

from harness import PROJECT
from servers import events_of


def sql(user, statement, *parameters):
    with contextlib.closing(sqlite3.connect(user.store / "mayfly.db")) as database, database:
        return database.execute(statement, parameters).fetchall()


def fault(user, task_id, *flags):
    result = user.json("audit", task_id, *flags, status=1)
    assert not result["intact"]
    assert result["fault"]["message"] in user.mayfly("audit", task_id, *flags, status=1).stdout
    return result["fault"]["code"], result["fault"]["seq"]


def verified_events(user, task_id):
    lines = user.mayfly("events", "--json", task_id).stdout.split("\n")[:-1]
    events = [json.loads(line) for line in lines]
    previous = "0" * 64
    for position, event in enumerate(events):
        data = json.dumps(event["data"], sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        text = f"{previous}\n{task_id}\n{event['seq']}\n{event['time']}\n{event['type']}\n{data}"
        assert event["seq"] == events[0]["seq"] + position
        assert event["prev"] == previous
        assert event["hash"] == hashlib.sha256(text.encode()).hexdigest()
        previous = event["hash"]
    assert user.json("audit", task_id)["head"] == previous
    return events


def test_the_chain_of_a_delivered_task_verifies_and_tells_its_story(user, repo):
    task = repo.deliver(r"""touch é "$(printf 'a\377\tb')" """, "--check", "test -e é")
    events = verified_events(user, task["id"])
    story = json.dumps(events, ensure_ascii=False)
    for expected in ("touch é", task["base"], "test -e é", task["commit"], task["branch"]):
        assert expected in story
    text = user.mayfly("events", task["id"]).stdout
    assert all(event["type"] in text for event in events)


def test_recovery_and_accept_extend_the_chain(user, repo):
    live = repo.hold(before="touch new")
    task_id = user.show("live")["id"]
    journals = [verified_events(user, task_id)]
    live.signal(signal.SIGKILL)
    user.wait("live")
    journals.append(verified_events(user, task_id))
    user.mayfly("accept", "live", "--reason", "Wanted")
    journals.append(verified_events(user, task_id))

    for earlier, later in zip(journals, journals[1:]):
        assert earlier and len(later) > len(earlier) and later[:len(earlier)] == earlier


def test_a_persons_acts_name_the_user_and_leave_the_task_intact(user, repo):
    task = repo.run('touch "$MAYFLY_OUT/a"; test -e once || { touch once; exit 1; }',
                    "--check", "false")
    fork = user.json("fork", task["id"])
    verified_events(user, fork["id"])
    user.mayfly("resume", task["id"], "--budget", "time=1h", status=1)
    verified_events(user, task["id"])
    user.mayfly("accept", task["id"], "--reason", "Wanted")
    repo.mayfly("apply", task["id"])
    user.mayfly("artifacts", task["id"], "copies")

    acts = {event["type"]: event["data"]["uid"] for event in verified_events(user, task["id"])
            if "uid" in event["data"]}
    assert acts == dict.fromkeys(["task.created", "task.resumed", "work.applied",
                                  "override.decided", "artifacts.exported"], os.getuid())
    assert events_of(user, fork, "task.created")[0]["uid"] == os.getuid()


def test_the_manual_has_every_type_of_event():
    manual = (PROJECT / "docs/reference/proof.md").read_text()
    source = (PROJECT / "src/model/event_type.h").read_text()
    types = re.findall(r'X\(\w+, "(.+)"\)', source)
    assert len(types) > 25
    assert [one for one in types if f"`{one}`" not in manual] == []


def test_audit_finds_a_chain_that_was_rewritten_or_extended_with_good_hashes(user, repo):
    task_id = repo.deliver("touch new")["id"]
    rows = sql(user, "SELECT seq, time, type, data FROM events ORDER BY seq")

    def write_chain(entries):
        sql(user, "DELETE FROM events")
        previous = "0" * 64
        for entry in entries:
            digest = hashlib.sha256("\n".join(map(str, (previous, task_id, *entry))).encode())
            sql(user, "INSERT INTO events VALUES (1, ?, ?, ?, ?, ?, ?)", *entry, previous,
                previous := digest.hexdigest())

    write_chain((*row[:3], row[3].replace("touch new", "true")) for row in rows)
    assert fault(user, task_id) == ("journal.rewritten", 1)
    write_chain([*rows, (len(rows) + 1, rows[0][1], "work.applied", "{}")])
    assert fault(user, task_id) == ("journal.unsealed", len(rows) + 1)
    write_chain(rows)
    verified_events(user, task_id)


def test_a_tail_cut_from_a_dead_supervisors_journal_is_not_hidden_by_recovery(user, repo):
    live = repo.hold()
    assert user.json("audit", "live")["live"]
    live.signal(signal.SIGKILL)
    sql(user, "DELETE FROM events WHERE type = 'command.started'")
    assert user.wait("live")["state"] == "interrupted"
    assert fault(user, "live") == ("journal.rewritten", 1)


def test_only_a_head_noted_elsewhere_shows_a_rollback(user, repo):
    task_id = repo.deliver("touch new")["id"]
    early = user.json("audit", task_id)
    [seal] = sql(user, "SELECT * FROM seals")
    repo.mayfly("apply", task_id)
    late = user.json("audit", task_id, "--head", early["head"])

    sql(user, "DELETE FROM events WHERE seq > ?", early["last"])
    assert fault(user, task_id) == ("journal.cut", late["last"])
    sql(user, "REPLACE INTO seals VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *seal)
    (user.store / "tasks" / task_id / "record").unlink()  # Or else it would undo the rollback.
    assert user.json("audit", task_id) == early
    assert fault(user, task_id, "--head", late["head"]) == ("journal.head", None)
    for head in ("", "abc"):
        assert user.refusal("audit", task_id, "--head", head)["code"] == "usage"


def test_a_lost_key_fails_the_audit_but_costs_no_work(user, repo):
    held = repo.run("touch new; exit 1")
    key = user.store / "key.pem"
    key.write_text("damaged")
    assert "Restore" in repo.refusal("run", "--", "true", status=125)["hint"]
    key.unlink()
    assert fault(user, held["id"]) == ("seal.key", None)
    verified_events(user, repo.deliver("touch new")["id"])
    user.mayfly("accept", held["id"], "--reason", "Wanted")
    assert fault(user, held["id"]) == ("seal.key", None)


def test_a_passed_variables_value_is_not_stored(user, repo):
    repo.deliver('test -n "$TOKEN"; touch new', spec='[environment]\npass_env = ["TOKEN"]',
                 env={"TOKEN": "made-up-value"})
    user.call("grep", "-rqsa", "TOKEN", user.store)
    assert user.call("grep", "-rlsa", "made-up-value", user.store, status=None).stdout == ""
