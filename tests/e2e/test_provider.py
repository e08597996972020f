"""What a task can make its model's provider do, and which key that server gets."""

import json
import shlex

import pytest

from harness import ended, write
from servers import denials, events_of

KEY = "made-up-key-0123456789"

PRESET = """
program = "sh"
headless = ["-c", 'eval "$WORK"']
with_web = { search = "on" }
env = { SEARCH = "{search}" }

[[login]]
variables = ["MODEL_KEY"]
url = "https://api.test"
url_variable = "MODEL_URL"
paths = ["/v1/messages"]
"""

PLAIN = {"model": "m", "messages": [{"role": "user", "content": "Read https://other.test"}],
         "tools": [{"name": "fetch", "input_schema": {"properties": {"url": {}}}}]}
SEARCH = PLAIN | {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
PICTURE = PLAIN | {"messages": [{"role": "user", "content": [
    {"type": "image", "source": {"type": "url", "url": "https://other.test/private"}}]}]}


def post(body, options="", path="messages"):
    return (f'curl -sS -H "X-Api-Key: $MODEL_KEY" {options} -d {shlex.quote(json.dumps(body))}'
            f" https://api.test/v1/{path}\n")


@pytest.fixture
def agent(user, repo):
    """Runs an agent that is a shell script."""
    write(user.config.parent / "agents/script.toml", PRESET)
    user.env["MODEL_KEY"] = KEY

    def run(server, script, *flags, **options):
        return ended(repo.mayfly(
            "run", "--json", "--agent=script", f"--base-url=http://{server.to}", *flags,
            f"--env=WORK={script}", "Go.", status=None, **options))
    return run


def test_the_provider_reaches_the_web_only_with_the_flag(user, agent, outside):
    server = outside.serve()
    script = (post(PLAIN, "-H 'Content-Type: application/json; charset=utf-7'") + post(SEARCH)
              + post(PICTURE) + post(PLAIN, "-H 'Content-Encoding: gzip'") + "echo search=$SEARCH.")
    task = agent(server, script)
    [request] = server.requests
    assert json.loads(request.body) == PLAIN
    assert request.headers.get_all("Content-Type") == ["application/json"]
    [denial] = task["denied"]
    assert (denial["reason"], denial["allow"], denial["count"]) == ("browsing", "--web", 3)
    assert all(text in user.log(task) for text in ("--web", '"web_search_20250305"', "search=."))
    assert task["effects"] == []

    task = agent(server, script, "--web")
    assert len(server.requests) == 5 and task["denied"] == [] and "search=on" in user.log(task)
    assert [effect["count"] for effect in task["effects"]] == [3]
    assert sum("provider_browses" in one for one in events_of(user, task, "network.request")) == 3


def test_a_rule_that_names_a_model_is_held_to_the_same(user, repo, outside):
    server = outside.serve(tls=True)
    spec = outside.rule(server, model="anthropic", trusted=True)
    script = (post({"model": "m", "input": "text"}, path="embeddings") + post(SEARCH)
              + post(SEARCH, path="%6dessages")
              + post({"requests": [{"params": SEARCH}]}, path="messages/batches")
              + "curl -s -H 'Connection: Upgrade' -H 'Upgrade: websocket' --http1.1"
                " https://api.test/v1/realtime")
    task = repo.run(script, spec=spec)
    assert server.seen() == ["POST /v1/embeddings"] and denials(task) == {("api.test", "browsing")}
    assert repo.run(script, "--web", spec=spec)["denied"] == [] and len(server.requests) == 6


def test_the_web_is_untrusted_input_and_a_way_out(user, repo, agent):
    secret = "--secret", "TOKEN@other.test"
    user.env["TOKEN"] = "made-up"
    error = repo.refusal("plan", "--agent=script", "--web", *secret, "Go.")
    assert error["code"] == "policy.composition" and error["message"].count("--web") == 2
    assert not repo.json("plan", "--agent=script", *secret, "Go.")["agent"]["web"]
    assert repo.json("plan", "--agent=script", "--web", "Go.")["agent"]["web"]
    assert "may search" in repo.mayfly("plan", "--agent=script", "--web", "Go.").stdout


@pytest.mark.parametrize("text", ["agent.web = true", 'agent.key = "MODEL_KEY"',
                                  'network.allow = ["api.test,opaque"]'])
def test_a_repository_needs_trust_for_the_new_keys(user, repo, text):
    write(user.config, 'network.allow = ["api.test"]')
    write(repo / "mayfly.toml", text)
    assert repo.refusal("run", "--", "true")["code"] == "spec.untrusted"
    repo.mayfly("trust")
    repo.inside("true")


def wanting_a_key(web):
    given = web.headers["X-Api-Key"] or web.headers.get("Authorization", "")
    web.reply("{}", 200 if KEY in given else 401)


def test_a_key_goes_only_to_a_server_that_it_is_paired_with(user, agent, outside):
    server = outside.serve(v1=wanting_a_key)
    script = 'test -n "$MODEL_KEY" && ' + post(PLAIN, "--fail")
    for flags in (), ("--secret", "MODEL_KEY@api.test"):
        task = agent(server, script, *flags)
        assert task["state"] == "failed" and "--key" in task["reason"]["hint"]
    assert len(server.requests) == 2
    assert not any(KEY in str(request.headers) for request in server.requests)

    for flags, env in ((("--key", "MODEL_KEY"), {}),
                       (("--key", "ROUTER_KEY"), {"ROUTER_KEY": KEY, "MODEL_KEY": "another"}),
                       (("--secret", "MODEL_KEY@127.0.0.1"), {}),
                       ((), {"MODEL_URL": f"http://{server.to}/v1"})):
        assert agent(server, script, *flags, env=env)["state"] == "unchanged"


def test_a_key_that_cannot_be_paired_is_refused(user, repo, agent):
    arguments = "plan", "--agent=script", "--base-url=https://other.test"
    assert "no key" in repo.mayfly(*arguments, "Go.").stdout
    assert repo.refusal(*arguments, "--key=UNSET", "Go.")["code"] == "agent.no_key"
    passed = user.spec('environment.pass_env = ["MODEL_KEY"]')
    assert repo.refusal(*arguments, *passed, "Go.")["code"] == "secret.exposed"


@pytest.mark.parametrize("model, variable", [("m", "OPENAI_API_KEY"),
                                             ("claude-m", "ANTHROPIC_API_KEY")])
def test_the_built_in_agent_says_how_to_pair_a_key(repo, outside, model, variable):
    server = outside.serve(v1=lambda web: web.reply_json({"error": {"message": "No."}}, 401))
    for flags in (), ("--key", variable):
        task = ended(repo.mayfly(
            "run", "--json", "--agent=builtin", f"--model={model}", *flags,
            f"--base-url=http://{server.to}", "Go.", status=None, env={variable: KEY}))
        assert (KEY in str(server.requests[-1].headers)) == bool(flags)
        assert ("--key" in (task["reason"].get("hint") or "")) != bool(flags)
