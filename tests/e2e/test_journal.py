"""The journal is a hash chain from its first event, and is only ever added to."""

import hashlib
import json
import signal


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


def test_a_passed_variables_value_is_not_stored(user, repo):
    repo.deliver('test -n "$TOKEN"; touch new', spec='[environment]\npass_env = ["TOKEN"]',
                 env={"TOKEN": "made-up-value"})
    user.call("grep", "-rqsa", "TOKEN", user.store)
    assert user.call("grep", "-rlsa", "made-up-value", user.store, status=None).stdout == ""
