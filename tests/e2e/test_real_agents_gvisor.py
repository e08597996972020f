"""A real agent on gVisor's kernel, against the scripted model."""

from model_server import key_of
from test_real_agents import FIX, KEY, assert_metered, model, run  # noqa: F401


def test_an_agent_finishes_a_task_on_gvisor(user, repo, model):  # noqa: F811
    server = model(f"{FIX}; cat /proc/version > kernel")
    task = run(repo, server, "codex", "--isolation", "gvisor")
    assert task["state"] == "accepted", user.log(task)
    assert task["enforcement"]["isolation"] == "gvisor"
    assert repo.read(task["branch"], "src/app.sh") == "echo fixed\n"
    assert "Sun Jan 10 15:06:54 PST 2016" in repo.read(task["branch"], "kernel")
    assert {key_of(request) for request in server.requests} == {KEY}
    assert_metered(task, server, steps=1)
