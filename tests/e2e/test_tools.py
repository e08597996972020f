"""Tools that the host performs: arguments, grants, idempotency, faults and proposals."""

import json
import os

import pytest

from harness import Sleep, ended, eventually, write
from servers import events_of
from tool_support import BackgroundRun, answers, begin, call, effects, tickets, tracker, waiting

TOKEN = "made-up-token-81c5e07d44"


def command_tool(words, extra="", kind="local-read", name="show"):
    return f'[[tool]]\nname = "{name}"\nclass = "{kind}"\nrun = {json.dumps(words)}\n{extra}\n'


def test_a_value_stays_one_argument_and_is_never_an_option(repo):
    spec = command_tool(["printf", "[%s]", "{text}", "--to={to}"],
                        'params = { text = ".+", to = "[a-z]*" }')
    output = repo.inside("mayfly task call show 'text=[a b; $(id) {to},c]'; echo\n" + call(
        "show text=-v", "show text=a to=b7", "show to=b", "show text=a cc=b", "show text",
        "show text=\"$(printf 'a\\nb')\"", "show text=$(printf %17000s | tr ' ' x)", "id"),
        spec=spec)
    assert output.splitlines()[0] == "[[a b; $(id) {to},c]][--to=]"
    assert answers(output) == ["tool.arguments"] * 6 + ["too_large", "tool.not_found"]


def test_a_write_happens_once_for_each_key(user, repo):
    task = repo.run(call("ticket title=a", "ticket title=a", "ticket title=a --key again",
                         "ticket title=b --key again"), spec=tracker(user, "reversible"))
    first, second, third, fourth = map(json.loads, user.log(task).splitlines())
    assert second == first | {"replayed": True, "message": second["message"]}
    assert (first["output"], third["output"]) == ("ticket 1\n", "ticket 2\n")
    assert fourth["error"]["code"] == "tool.key_reused"
    assert tickets(user) == ["a", "a"] and effects(task) == [("a", "performed")] * 2
    assert [event["outcome"] for event in events_of(user, task, "tool.ended")] == ["succeeded"] * 2


def test_a_read_is_made_anew_and_is_no_effect(user, repo):
    task = repo.run(call("ticket title=a") * 2, spec=tracker(user, "local-read"))
    assert tickets(user) == ["a", "a"] and task["effects"] == []


@pytest.mark.parametrize("kind, title, runs, answer, listed", [
    ("reversible", "busy", 3, "succeeded", ["performed"]),
    ("reversible", "bad", 1, "failed", ["unknown"]),
    ("reversible", "die", 1, "tool.unknown", ["unknown"]),
    ("external-read", "die", 2, "succeeded", []),
    ("external-read", "bad", 1, "failed", [])])
def test_only_passing_faults_are_retried(user, repo, kind, title, runs, answer, listed):
    task = repo.run(call(f"ticket title={title}"), spec=tracker(user, kind))
    assert answers(user.log(task)) == [answer] and len(tickets(user)) == runs
    assert [status for _, status in effects(task)] == listed
    assert ("no such project" in user.log(task)) == (title == "bad")


def test_a_timeout_ends_all_of_a_tool(user, repo):
    sleep = Sleep()
    spec = tracker(user, "reversible", 'timeout = "1s"')
    live = repo.hold(call(f"ticket 'title={sleep}'"), spec=spec)
    assert not sleep.pids()
    assert answers(user.log(live.release())) == ["tool.unknown"]


def test_output_is_bounded_and_scrubbed(user, repo):
    write(user / "token", f"{TOKEN}-2")
    script = "echo $T $(cat token); printf %s $T | base64; printf %65400s; yes $T | head -c 9999999"
    spec = command_tool(["sh", "-c", script]) + (
        '[[secret]]\nenv = "T"\nhosts = ["a.test"]\n'
        '[[secret]]\nenv = "U"\nfrom = "cmd:cat token"\nhosts = ["a.test"]\n')
    output = repo.inside("mayfly task call show", spec=spec, env={"T": TOKEN})
    assert output.startswith(f"{'*' * len(TOKEN)} {'*' * (len(TOKEN) + 2)}\n****")
    assert "made" not in output and len(output) < 66000 and "left the rest out" in output


def test_a_secrets_command_runs_once_and_no_secret_is_an_argument(user, repo):
    secret = '[[secret]]\nenv = "T"\nfrom = "cmd:echo >> asked; echo 4711"\nhosts = ["a.test"]\n'
    spec = command_tool(["echo", "{v}"], 'params = { v = ".+" }') + secret
    output = repo.inside(call("show v=a", "show v=b", "show v=$T"), spec=spec)
    assert answers(output) == ["succeeded", "succeeded", "tool.secret"]
    assert (user / "asked").read_text() == "\n"


def test_uses_are_shared_with_resumes_and_forks(user, repo):
    script = call("ticket title=$(od -An -N4 -tx4 /dev/urandom | tr -d ' ')") + "exit 1"
    task = repo.run(script, spec=tracker(user, "reversible", "uses = 2"))
    fork = user.json("fork", task["id"])
    assert answers(user.log(ended(user.mayfly("resume", "--json", task["id"], status=1)))) == [
        "succeeded"] * 2
    user.mayfly("rm", task["id"])
    fork = ended(user.mayfly("resume", "--json", fork["id"], status=1))
    assert answers(user.log(fork)) == ["tool.used_up"] and len(tickets(user)) == 2
    assert answers(user.log(repo.run(script, spec=tracker(user, "reversible", "uses = 2")))) == [
        "succeeded"]


def test_uses_are_shared_by_sibling_attempts(user, repo):
    repo.run(call("ticket title=$MAYFLY_ATTEMPT") + "exit 1", "--attempts", "3",
             spec=tracker(user, "reversible", "uses = 2"))
    assert len(tickets(user)) == 2


@pytest.mark.parametrize("expires, answer", [("1h", "succeeded"), ("0.001s", "tool.expired")])
def test_a_grant_expires(user, repo, expires, answer):
    spec = tracker(user, "local-read", f'expires = "{expires}"')
    assert answers(repo.inside(call("ticket title=a"), spec=spec)) == [answer]


def test_after_a_crash_nothing_is_repeated_unasked(user, repo):
    sleep = Sleep()
    running = begin(repo, call("ticket title=done", f"ticket 'title={sleep}'"),
                    tracker(user, "reversible", "uses = 2"))
    eventually(lambda: len(sleep.pids()) == 2)
    running.process.kill()
    eventually(lambda: not sleep.pids())
    assert [status for _, status in effects(user.wait("job"))] == ["performed", "unknown"]

    resumed = BackgroundRun(repo, "resume", "job")
    [request] = waiting(user)
    assert "twice" in request["risk"] and len(tickets(user)) == 2
    write(user / "awake", "")
    user.mayfly("approve", request["id"])
    task = resumed.end()
    assert tickets(user) == ["done", str(sleep), str(sleep)]
    assert [status for _, status in effects(task)] == ["performed", "unknown", "performed"]
    assert len(events_of(user, task, "tool.replayed")) == 1


def test_a_proposal_runs_once_when_released_after_the_task(user, repo):
    task = repo.deliver(call("ticket title=a", "ticket title=a", "ticket title=b") + "touch new",
                        spec=tracker(user, "proposal"))
    assert answers(user.log(task)) == ["proposed"] * 3 and tickets(user) == []
    first, second = waiting(user, 2)
    assert first["id"] in user.mayfly("show", task["id"]).stdout
    assert user.mayfly("approve", first["id"]).stdout == "ticket 1\n"
    user.mayfly("deny", second["id"])
    for request in (first, second):
        assert user.refusal("approve", request["id"])["code"] == "approval.decided"
    assert tickets(user) == ["a"] and user.json("approvals") == []
    assert effects(user.show(task["id"])) == [("a", "performed"), ("b", "requested")]


def test_a_proposal_released_while_the_task_runs_gives_it_the_result(user, repo):
    live = repo.hold(call("ticket title=a"), call("ticket title=a"), spec=tracker(user, "proposal"))
    assert user.json("approve", waiting(user)[0]["id"])["output"] == "ticket 1\n"
    task = live.release()
    assert answers(user.log(task)) == ["proposed", "succeeded"] and tickets(user) == ["a"]
    assert effects(task) == [("a", "performed")]


def test_a_revoked_tasks_proposal_cannot_be_released(user, repo):
    live = repo.hold(call("ticket title=a", "ticket title=b"), spec=tracker(user, "proposal"))
    first, second = waiting(user, 2)
    user.mayfly("approve", first["id"])
    user.mayfly("revoke", "live")
    live.release()
    assert user.refusal("approve", second["id"])["code"] == "tool.revoked"
    assert tickets(user) == ["a"]


def test_a_proposal_that_could_not_start_is_not_lost(user, repo):
    spec = tracker(user, "proposal")
    write(user / "tracker", (user / "tracker").read_text().replace("/bin/sh", str(user / "shell")))
    repo.run(call("ticket title=a"), spec=spec)
    assert user.refusal("approve", waiting(user)[0]["id"], status=1)["code"] == "tool.unavailable"
    (user / "shell").symlink_to("/bin/sh")
    user.mayfly("approve", waiting(user)[0]["id"])
    assert tickets(user) == ["a"]


@pytest.mark.parametrize("write_tool, is_refused", [
    (("reversible", ""), True), (("reversible", "approval = true"), False),
    (("irreversible", ""), False), (("proposal", ""), False)])
def test_tools_count_for_the_composition(user, repo, write_tool, is_refused):
    spec = user.spec(tracker(user, *write_tool) + "\n"
                     + command_tool(["true"], kind="external-read", name="search"))
    assert "ticket (" in repo.mayfly("plan", *spec).stdout
    result = repo.mayfly("plan", *spec, "--secret", "T@a.test", "--allow", "a.test,read",
                         env={"T": TOKEN}, status=2 if is_refused else 0)
    assert not is_refused or "the tool search" in result.stderr and "tool ticket" in result.stderr


def test_a_missing_program_is_refused_and_a_changed_one_is_drift(user, repo):
    task = repo.run("exit 1", spec=tracker(user, "reversible"))
    os.utime(user / "tracker", (0, 0))
    assert "tool ticket" in user.refusal("resume", task["id"], status=3)["message"]
    (user / "tracker").unlink()
    assert repo.refusal("run", "-f", user / "spec.toml", "--", "true")["code"] == "tool.missing"


def test_a_repositorys_tool_needs_trust(repo):
    repo.commit({"mayfly.toml": command_tool(["echo", "hello"])})
    assert repo.refusal("run", "--", "true")["code"] == "spec.untrusted"
    repo.mayfly("trust")
    assert repo.inside("mayfly task call show") == "hello\n"


def test_a_fork_proposes_again_what_went_with_its_origin(user, repo):
    task = repo.run(call("ticket title=a") + "exit 1", spec=tracker(user, "proposal"))
    fork = user.json("fork", task["id"])["id"]
    assert "proposals are dropped" in user.mayfly("rm", task["id"]).stdout
    user.mayfly("resume", fork, status=1)
    user.mayfly("approve", waiting(user)[0]["id"])
    assert tickets(user) == ["a"]


def test_a_secret_in_a_name_or_a_reason_is_not_shown(user, repo):
    user.env["T"] = TOKEN
    spec = tracker(user, "irreversible", top=f'inputs = "{write(user / "value", TOKEN)}"')
    script = call("ticket title=a") + 'v=$(cat $MAYFLY_IN/value); touch "$v" "$MAYFLY_OUT/$v" plain'
    running = begin(repo, script, spec, "--secret", "T@a.test", "--allow", "a.test,read")
    user.mayfly("deny", waiting(user)[0]["id"], "--reason", f"Use {TOKEN} yourself")
    assert running.end().verdict == ("rejected", "gate.secrets")
    shown = "".join(user.mayfly(*command, "job").stdout for command in (
        ["show", "--json"], ["show", "--markdown"], ["events"], ["logs"]))
    assert "plain" in shown and "yourself" in shown and TOKEN not in shown
