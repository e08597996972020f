"""Content, artifacts, events and metrics each expire by themselves, and the task still audits."""

import pytest

from harness import snapshot, write

# The words are put together inside, so that the spec, which stays, does not hold them.
WORK = """w=words; echo "printed-$w"; echo "written-$w" > "$MAYFLY_OUT/report"; touch new
          mayfly task note --decision "claimed-$w"; mayfly task checkpoint"""
AT_ONCE = '"0.001s"'


def in_store(user, text):
    return any(text.encode() in content for _, content in snapshot(user.store).values()
               if isinstance(content, bytes))


def kept(user, task):
    assert user.json("audit", task["id"])["intact"]
    user.mayfly("attest", task["id"])
    user.mayfly("show", "--markdown", task["id"])
    assert in_store(user, "printed-words") == in_store(user, "claimed-words")
    present = {
        "content": in_store(user, "printed-words"),
        "artifacts": in_store(user, "written-words"),
        "events": in_store(user, "command.started"),
        "metrics": user.show(task["id"])["usage"]["output"] > 0,
    }
    assert user.show(task["id"])["expired"] == [kind for kind in present if not present[kind]]
    return {kind for kind in present if present[kind]}


@pytest.mark.parametrize("kind", ["content", "artifacts", "events", "metrics"])
def test_each_kind_expires_alone(user, repo, kind):
    task = repo.deliver(WORK, spec=f"[retention]\n{kind} = {AT_ONCE}")
    everything = kept(user, task)
    assert len(everything) == 4
    assert user.json("gc")["removed"][kind] == [task["id"]]
    assert kept(user, task) == everything - {kind}
    user.mayfly("artifacts", task["id"], "copies", status=2 if kind == "artifacts" else 0)
    assert bool(user.json("checkpoints", task["id"])) == (kind == "events")
    assert user.json("gc")["expired"] == []


def test_one_time_covers_content_and_artifacts_with_every_copy(user, repo):
    spec = f"retention = {AT_ONCE}"
    blocked = repo.run(WORK + '; mayfly task blocked "stuck-$w"', spec=spec)
    rejected = repo.run(WORK, "--check", 'w=words; echo "failing-$w"; false', spec=spec)
    user.mayfly("accept", blocked["id"], "--reason", "Wanted")
    assert in_store(user, "stuck-words") and in_store(user, "failing-words")
    assert "the content of 2 tasks" in user.mayfly("gc").stdout
    assert not in_store(user, "-words") and not list((user.store / "tasks").iterdir())
    assert kept(user, blocked) == kept(user, rejected) == {"events", "metrics"}
    assert user.show(rejected["id"]).verdict == rejected.verdict


def test_a_tools_result_is_content_and_a_freeze_outlasts_it(user, repo):
    spec = (f'retention.content = {AT_ONCE}\n[[tool]]\nname = "say"\nclass = "reversible"\n'
            'run = ["printf", "%s-words", "told"]')
    task = repo.deliver(WORK + "; mayfly task call say > /dev/null", spec=spec)
    user.mayfly("freeze", task["id"])
    assert in_store(user, "told-words")
    user.mayfly("gc")
    assert not in_store(user, "told-words") and "artifacts" in kept(user, task)
    assert user.refusal("artifacts", task["id"], "copies")["code"] == "task.frozen"


def test_held_work_keeps_all_that_a_resume_needs(user, repo):
    spec = f"retention = {{ artifacts = {AT_ONCE}, events = {AT_ONCE}, metrics = {AT_ONCE} }}"
    task = repo.run(WORK + "; exit 1", spec=spec)
    assert user.json("gc")["expired"] == [] and len(kept(user, task)) == 4


def test_layers_meet_by_kind_and_a_shorter_time_needs_trust(user, repo):
    write(user.config, f"retention.metrics = {AT_ONCE}")
    repo.commit({"mayfly.toml": 'retention = "forever"'})
    task = repo.deliver(WORK)
    user.mayfly("gc")
    assert user.show(task["id"])["expired"] == ["metrics"]
    repo.commit({"mayfly.toml": 'retention.events = "900d"'})
    assert "retention" in repo.refusal("run", "--", "true")["text"]
    for text, word in (("retention.event = 1", "retention.events"), ("retention = 0", "forever")):
        assert word in repo.refusal("run", *user.spec(text), "--", "true")["text"]
