"""The gateway holds a new host, a guarded write and a guarded secret for a person."""

import concurrent.futures
import json
import os
import shlex
import signal
import types
from pathlib import Path

import grpc
import pytest

from harness import TIMEOUT, eventually, write
from servers import (
    PUBLIC_ADDRESS, PUBLIC_NAME, GreetingHandler, Proxy, denials, events_of, git_over_http)

VALUE = "made-up-value-0123456789"
SECRET = "--secret", "TOKEN@api.test"
ASK = '[network]\nunlisted = "ask"\n'
CURL = "curl -sS -w '%{http_code}\\n'"
AS_USER = '-H "Authorization: Bearer $TOKEN"'


class Asker:
    """A running task, and the person who answers it."""

    def __init__(self, repo, script, *flags, spec):
        self.user = repo.user
        self.user.env["TOKEN"] = VALUE
        arguments = repo.run_arguments(script, ("--name", "asker", *flags), spec)
        self.process = repo.start(self.user.executable, "run", *arguments)

    def waiting(self, count=1):
        def requests():
            assert self.process.poll() is None, self.process.communicate()
            found = self.user.json("approvals")
            return [found] if len(found) == count else None
        return eventually(requests)[0]

    def answer(self, verb, *flags):
        [request] = self.waiting()
        self.user.mayfly(verb, request["id"], *flags)
        return request

    def go_on(self):
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def finish(self):
        """What the script printed, and the task."""
        output, errors = self.process.communicate(timeout=TIMEOUT)
        return output.decode() + errors.decode(), self.user.show("asker")


def effects(task):
    return {(effect["what"], effect["status"], effect["count"]) for effect in task["effects"]}


def asked(user, task):
    return [event["action"] for event in events_of(user, task, "approval.requested")]


@pytest.fixture
def internet(user, outside):
    """A server that stands for api.test and other.test, which no rule names, behind a proxy."""
    server = outside.serve(tls=True)
    server.proxy = outside.serve(Proxy)
    server.proxy.routes.update({"api.test:443": server.port, "other.test:443": server.port})
    user.env.update(HTTPS_PROXY=f"http://me:made%2Fup@{server.proxy.to}",
                    SSL_CERT_FILE=str(outside.authority.ca))
    return server


def test_an_unlisted_host_waits_and_the_approval_binds_to_host_and_access(user, repo, internet):
    asker = Asker(repo, f"{CURL} 'https://api.test/a?q=1' https://api.test/b;"
                  f"{CURL} -d x https://api.test/c; {CURL} https://other.test/[1-2];"
                  f"{CURL} https://api.test/f", spec=ASK)
    [request] = asker.waiting()
    assert (request["kind"], request["target"]) == ("host", "api.test:443")
    assert "GET https://api.test/a?q=1" in request["data"] and internet.proxy.connections == 0
    asker.answer("approve")
    assert "write to api.test" in asker.answer("deny", "--reason", "Only read it")["action"]
    assert asker.answer("deny")["target"] == "other.test:443"
    output, task = asker.finish()
    assert internet.seen() == ["GET /a?q=1", "GET /b", "GET /f"]
    assert output.count("403\n") == 3 and "Only read it" in output and len(asked(user, task)) == 3
    assert denials(task) == {("api.test", "access"), ("other.test", "host")}
    assert task["approved_hosts"] == ["api.test:443,read"]
    assert events_of(user, task, "network.approved") == [{"host": "api.test:443", "access": "read"}]


def test_a_flood_of_hosts_reaches_the_person_as_three_which_outlast_their_clients(
        user, repo, internet):
    asker = Asker(repo, "curl -s https://api.test/ & read -r _; kill $!;"
                  "curl -s -m 0.2 'https://n[1-40].many.test/' || true;"
                  f"mayfly task note gone; read -r _; {CURL} https://api.test/again", spec=ASK)
    [request] = asker.waiting()
    asker.go_on()
    eventually(lambda: events_of(user, {"id": "asker"}, "agent.noted"))
    user.mayfly("approve", request["id"])
    asker.go_on()
    output, task = asker.finish()
    assert internet.seen() == ["GET /again"] and len(asked(user, task)) == 3
    assert "too many hosts" in output
    assert [event["path"] for event in events_of(user, task, "network.request")
            if "path" in event] == ["/again"]


def test_a_task_asks_for_any_port_and_keeps_it_on_resume_but_not_in_a_fork(user, repo, outside):
    server = outside.serve(GreetingHandler, address=PUBLIC_ADDRESS)
    place = f"{PUBLIC_NAME}:{server.port}"
    greet = f"bash -c 'head -1 < /dev/tcp/{PUBLIC_NAME}/{server.port}'"
    script = (f"if [ -e asked ]; then {greet} || echo closed; exit 1; fi; touch asked;"
              f"{greet} || echo closed; mayfly task ask {place}; {greet};"
              f"mayfly task ask {place},read; cat $MAYFLY_NETWORK_LOG; exit 1")
    asker = Asker(repo, script, spec=ASK)
    assert asker.waiting()[0]["target"] == place and server.connections == 0
    asker.answer("approve")
    output, task = asker.finish()
    assert output.startswith(f"closed\n{place} is allowed.\nhello\n")
    assert f"mayfly task ask {place}" in output and len(asked(user, task)) == 1

    fork = user.json("fork", "asker", status=None)
    assert fork["untrusted_inputs"] == [place] and "approved_hosts" not in fork
    assert user.mayfly("resume", "asker", status=1).stdout == "hello\n"
    assert user.mayfly("resume", fork["id"], status=1).stdout == "closed\n"


def test_an_approval_outlasts_a_gateway_that_hangs_and_its_waiting_write_does_not(
        user, repo, outside):
    greeter, guarded = outside.serve(GreetingHandler, address=PUBLIC_ADDRESS), outside.serve()
    asker = Asker(repo, f"getent hosts other.test; mayfly task ask {PUBLIC_NAME}:{greeter.port};"
                  "curl -s -d x http://api.test/ || true; read -r _; getent hosts other.test;"
                  f"bash -c 'head -1 < /dev/tcp/{PUBLIC_NAME}/{greeter.port}'",
                  spec=ASK + outside.rule(guarded, approval=True))
    asker.answer("approve")
    assert asker.waiting()[0]["kind"] == "write"
    supervisor = asker.process.pid
    [gateway] = [pid for pid in Path(f"/proc/{supervisor}/task/{supervisor}/children")
                 .read_text().split() if b"__gateway" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    os.kill(int(gateway), signal.SIGSTOP)
    user.mayfly("cut", "asker")
    asker.waiting(0)
    user.mayfly("thaw", "asker")
    asker.go_on()
    before, _, after, greeting, *_ = asker.finish()[0].splitlines()
    assert (after, greeting) == (before, "hello") and guarded.connections == 0


def test_what_cannot_be_approved_is_never_asked(user, repo):
    hosts = "localhost 10.0.0.1 203.0.113.1 printer *.many.test @npm https://a.test/path a.test,ask"
    script = "".join(f"mayfly task ask --json '{host}' || true;" for host in hosts.split())
    task = repo.run(script + "getent hosts printer || echo unknown; getent hosts a.test", spec=ASK)
    log = user.log(task)
    assert log.count('"error"') == 8 and "unknown\n198.18." in log and asked(user, task) == []
    assert "unlisted" in repo.inside("mayfly task ask a.test 2>&1 || true")


def test_beside_a_secret_only_reading_is_offered(user, repo, internet):
    asker = Asker(repo, f"{CURL} -d x https://other.test/a; mayfly task ask api.test;"
                  f"{CURL} {AS_USER} https://api.test/b; {CURL} -d x https://api.test/c",
                  *SECRET, spec=ASK)
    request = asker.answer("approve")
    assert request["action"].startswith("read from api.test ") and "TOKEN" in request["risk"]
    output, task = asker.finish()
    assert "for reading only" in output and output.count("nobody can approve") == 2
    assert internet.seen() == ["GET /b"] and len(asked(user, task)) == 1
    assert internet.requests[0].headers["Authorization"] == f"Bearer {VALUE}"


@pytest.mark.parametrize("table", ["network.allow", "setup.allow"])
def test_a_host_that_would_complete_the_composition_of_any_phase_is_refused(
        user, repo, outside, table):
    spec = (ASK + '[setup]\nrun = "true"\n[[check]]\nrun = "true"\n'
            + outside.rule(outside.serve(), table=table, trusted=True))
    task = repo.run("mayfly task ask other.test,read", *SECRET, spec=spec, env={"TOKEN": VALUE})
    assert "untrusted input (other.test)" in user.log(task) and asked(user, task) == []


def test_an_approved_host_counts_as_untrusted_input_of_a_fork(user, repo, outside):
    spec = (ASK + '[environment]\npass_env = ["API_KEY"]\n'
            + outside.rule(outside.serve(), trusted=True))
    asker = Asker(repo, "[ -e asked ] || mayfly task ask other.test,read; touch asked; exit 1",
                  spec=spec)
    user.mayfly("fork", asker.waiting()[0]["task"], "--name", "before")
    asker.answer("approve")
    asker.finish()
    user.mayfly("fork", "asker", "--name", "after")
    error = user.refusal("resume", "after", env={"API_KEY": VALUE})
    assert error["code"] == "policy.composition" and "other.test" in error["message"]
    assert user.json("resume", "after", status=1)["state"] == "failed"
    assert "untrusted_inputs" not in user.show("before")


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_a_guarded_write_waits_whole_and_works_once(user, repo, outside, version):
    server = outside.serve(tls=True)
    post = f"{CURL} {version} {AS_USER} --data-binary @/tmp/body 'https://api.test/notes?to=all'"
    asker = Asker(repo, f"seq 100000 > /tmp/body; {CURL} https://api.test/read; {post}; {post}",
                  *SECRET, spec=outside.rule(server, approval=True))
    [request] = asker.waiting()
    for part in "POST https://api.test/notes?to=all\n", "588,895 bytes:\n1\n2\n":
        assert part.replace(",", "") in request["data"].replace(",", "")
    assert request["action"] == "send POST api.test/notes as TOKEN"
    assert server.seen() == ["GET /read"]
    assert effects(user.show("asker")) == {("POST api.test/notes", "requested", 1)}
    asker.answer("approve")
    assert asker.answer("deny", "--reason", "Once is enough")["digest"] == request["digest"]
    output, task = asker.finish()
    assert server.seen() == ["GET /read", "POST /notes?to=all"]
    assert len(server.requests[1].body) == 588895
    assert "Once is enough" in output and "403\n" in output
    assert effects(task) == {("POST api.test/notes", status, 1)
                             for status in ("performed", "requested")}
    assert "to=all" not in str(events_of(user, task, "approval.requested"))


def test_no_other_rule_or_protocol_lets_a_write_past_the_guard(user, repo, outside):
    server = outside.serve(tls=True)
    rules = outside.rule(server, "*.many.test", approval=True, paths=["/guarded"], methods=["PUT"])
    rules += outside.rule(server, "a.many.test") + outside.rule(server)
    tries = ["-d x", "-X GET -d x", "-H 'X-HTTP-Method-Override: DELETE'",
             "--http1.1 -H 'Connection: Upgrade' -H 'Upgrade: websocket'"]
    script = "".join(f"{CURL} {one} https://a.many.test/open;" for one in tries)
    script += (f"sleep 4 | {CURL} --http2 -T . -H 'Content-Type: application/grpc' -o /tmp/reply"
               f" https://a.many.test/stream; {CURL} -d x https://api.test/control")
    task = repo.run(script, spec='approval_timeout = "100ms"\n' + rules)
    assert server.seen() == ["POST /control"] and len(asked(user, task)) == 3
    assert user.log(task).count("nobody answered in time") == 3
    assert {one["reason"]: one["count"] for one in task["denied"]} == {
        "unapproved": 3, "endless": 2}


@pytest.mark.parametrize("url", ["--http2 https://api.test/", "--http1.1 https://api.test/",
                                 "http://api.test/"])
def test_a_client_that_hangs_up_withdraws_its_request(user, repo, outside, url):
    server = outside.serve(tls="https" in url)
    asker = Asker(repo, f"curl -s -d first {url} & read -r _; kill $!; read -r _;"
                  f"curl -s -d second {url}", spec=outside.rule(server, approval=True))
    [request] = asker.waiting()
    asker.go_on()
    asker.waiting(0)
    user.refusal("approve", request["id"])
    asker.go_on()
    assert asker.answer("approve")["digest"] != request["digest"]
    _, task = asker.finish()
    assert [one.body for one in server.requests] == [b"second"]
    assert denials(task) == {("api.test", "unapproved")}


def test_a_grpc_call_is_approved_like_any_write(user, repo, outside):
    pool = user.cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(1))
    server = grpc.server(pool, [grpc.method_handlers_generic_handler("test", {
        "Say": grpc.unary_unary_rpc_method_handler(lambda request, _: request.upper())})])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    user.cleanup.callback(server.stop, 0)
    client = ("import grpc; say = grpc.insecure_channel('api.test:80').unary_unary('/test/Say');"
              "print(say(b'hello'), say.future(b'again').exception().code().name)")
    asker = Asker(repo, f"python3 -c {shlex.quote(client)}",
                  spec=outside.rule(types.SimpleNamespace(to=f"127.0.0.1:{port}"), approval=True))
    assert "hello" in asker.answer("approve")["data"]
    asker.answer("deny")
    assert asker.finish()[0].startswith("b'HELLO' PERMISSION_DENIED\n")


def test_an_approved_write_that_is_never_sent_stays_approved(repo, outside):
    server = outside.serve(tls=True)
    spec = (outside.rule(server, approval=True)
            + '[[secret]]\nenv = "TOKEN"\nfrom = "cmd:false"\nhosts = ["api.test"]\n')
    asker = Asker(repo, f"{CURL} {AS_USER} -d x https://api.test/", spec=spec)
    asker.answer("approve")
    assert effects(asker.finish()[1]) == {("POST api.test/", "approved", 1)}
    assert server.connections == 0


def test_a_body_over_the_limit_is_refused_unasked(user, repo, outside):
    server = outside.serve()
    task = repo.run(f"head -c 65M /dev/zero | {CURL} -T - http://api.test/",
                    spec=outside.rule(server, approval=True))
    assert "64 MiB\n413" in user.log(task) and asked(user, task) == [] and server.seen() == []


def test_git_push_asks_once_and_shows_the_branch(user, repo, outside):
    remote = user.new_repo({"hello": "hello\n"}, name="remote")
    server = outside.serve(tls=True, git=git_over_http(user.home, VALUE))
    asker = Asker(repo, 'git clone -q "https://me:$TOKEN@api.test/git/remote" /tmp/c; cd /tmp/c;'
                  "head -c 3M /dev/urandom > big; git add big; git commit -qm Big;"
                  "git push -q origin HEAD:denied || git push -q origin HEAD:approved",
                  *SECRET, spec=outside.rule(server, approval=True))
    assert "refs/heads/denied" in asker.answer("deny")["data"]
    assert "refs/heads/approved" in asker.answer("approve")["data"]
    _, task = asker.finish()
    assert remote.git("branch", "--format=%(refname:short)").split() == ["approved", "main"]
    assert server.seen().count("POST /git/remote/git-receive-pack") == 1
    assert len(asked(user, task)) == 2


def test_a_guarded_secret_is_not_fetched_until_a_request_is_approved(user, repo, outside):
    server = outside.serve(tls=True)
    source = write(user / "source", f"touch {shlex.quote(str(user / 'fetched'))}; echo {VALUE}")
    spec = outside.rule(server, access="read") + (
        f'[[secret]]\nenv = "KEY"\nfrom = {json.dumps(f"cmd:sh {source}")}\n'
        'hosts = ["api.test"]\napproval = true\n')
    asker = Asker(repo, f"{CURL} https://api.test/open;"
                  f'{CURL} -H "X-Key: $KEY" https://api.test/[1-3]', spec=spec)
    assert asker.answer("deny")["kind"] == "secret"
    assert asker.waiting()[0]["action"] == "send GET api.test/2 as KEY"
    assert not (user / "fetched").exists()
    asker.answer("approve")
    asker.answer("deny")
    _, task = asker.finish()
    assert [(one.path, one.headers["X-Key"]) for one in server.requests] == [
        ("/open", None), ("/2", VALUE)]
    assert (user / "fetched").exists() and task["effects"] == []


def test_plan_shows_what_waits_and_a_guard_is_no_unattended_write(user, repo):
    user.env["TOKEN"] = VALUE
    spec = user.spec(ASK + '[[secret]]\nenv = "TOKEN"\nhosts = ["api.test"]\napproval = true\n')
    plan = repo.mayfly("plan", *spec, "--allow", "api.test,ask", "--", "true").stdout
    for words in "each write waits", "each use waits", "once a person has approved":
        assert words in plan
    error = repo.refusal("plan", *spec, "--allow", "api.test", "--", "true")
    assert error["code"] == "policy.composition" and "HOST,ask" in error["hint"]


def test_a_repository_cannot_drop_the_users_guard_untrusted(user, repo):
    write(user.config, '[network]\nallow = ["*.many.test", "a.many.test,ask"]\n')
    write(repo / "mayfly.toml", '[network]\nallow = ["*.many.test"]\n')
    assert "trust" in repo.refusal("run", "--", "true")["text"]
    write(repo / "mayfly.toml", '[network]\nallow = ["a.many.test,ask"]\n')
    repo.inside("true")
