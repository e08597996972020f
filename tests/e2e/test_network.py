"""What a task can reach, and what it and the user are told about the rest."""

import hashlib
import os
import shlex
import signal
import socket
from pathlib import Path

import pytest

from harness import eventually, write
from servers import PUBLIC_ADDRESS, PUBLIC_NAME, GreetingHandler, Proxy, denials, events_of

STATUS = "status() { curl -s --path-as-is -o /dev/null -w '%{http_code} ' \"$@\" || true; }\n"


def python(script):
    return f"python3 -c {shlex.quote(script)}"


def gateways_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(pid) for pid in children
            if b"__gateway" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_closed_by_default_and_both_agent_and_user_are_told(user, repo):
    result = repo.mayfly("run", "--name", "t", "--", "sh", "-c",
                         "curl -s https://api.test; curl -s https://api.test; echo $?;"
                         'until grep api.test "$MAYFLY_NETWORK_LOG"; do sleep 0.02; done')
    assert result.stdout.startswith("6\n") and "no rule allows this host" in result.stdout
    assert "--allow api.test" in result.stderr
    [denial] = user.show("t")["denied"]
    assert (denial["host"], denial["count"]) == ("api.test", 2)


def test_the_gateway_starts_on_first_use_and_is_confined(repo, outside):
    spec = outside.rule(outside.serve())
    idle = repo.hold(spec=spec, name="idle")
    assert gateways_of(idle.process) == []
    busy = repo.hold("curl -s http://api.test", spec=spec)
    [gateway] = gateways_of(busy.process)
    lines = Path(f"/proc/{gateway}/status").read_text().splitlines()
    status = dict(line.split(":\t", 1) for line in lines)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == 0
    assert "0" not in status["Uid"].split()
    [mount] = Path(f"/proc/{gateway}/mountinfo").read_text().splitlines()
    assert " ro," in mount and "tmpfs" in mount
    assert Path(f"/proc/{gateway}/environ").stat().st_uid != int(status["Uid"].split()[0])
    busy.signal(signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{gateway}/fd").exists()
               or "zombie" in Path(f"/proc/{gateway}/status").read_text())


def test_a_task_whose_gateway_dies_is_stopped_with_its_work_held(user, repo, outside):
    live = repo.hold("touch new; curl -s http://api.test", spec=outside.rule(outside.serve()))
    os.kill(gateways_of(live.process)[0], signal.SIGKILL)
    task = user.wait("live")
    assert task.verdict == ("error", "gateway.lost")
    assert "new" in repo.mayfly("diff", "live").stdout


def test_names_match_whole_and_ports_exactly(repo, outside):
    server = outside.serve()
    task = repo.run(
        STATUS + "for url in API.Test api.test. a.b.many.test notapi.test many.test api.test:8080;"
        "do status http://$url/; done; sleep 0.2",
        spec=outside.rule(server) + outside.rule(server, "*.many.test"))
    assert repo.user.log(task) == "200 200 200 000 000 000 "
    assert denials(task) == {("notapi.test", "host"), ("many.test", "host"),
                             ("api.test:8080", "port")}


@pytest.mark.parametrize("host", [PUBLIC_NAME, PUBLIC_ADDRESS])
def test_a_flag_allows_a_host_and_opaque_tls_passes_untouched(user, repo, outside, host):
    server = outside.serve(tls=True, address=PUBLIC_ADDRESS)
    url = f"https://{host}:{server.port}/"
    task = repo.run(f"curl -sv {url} 2>&1", "--allow", f"{url},opaque",
                    env={"SSL_CERT_FILE": str(outside.authority.ca)})
    assert "CN=Test-Server" in user.log(task) and "\nok\n" in user.log(task)
    assert [effect["status"] for effect in task["effects"]] == ["unknown"]
    assert events_of(user, task, "network.connection")[0]["received"] > 0


def test_tls_name_and_host_header_have_to_agree_with_the_destination(repo, outside):
    secure, plain = outside.serve(tls=True), outside.serve()
    task = repo.run(
        STATUS + "status https://api.test; status https://other.test --connect-to ::api.test:;"
        "status http://api.test; status http://api.test -H 'Host: other.test'",
        spec=outside.rule(secure, port=443) + outside.rule(plain, port=80))
    assert repo.user.log(task) == "200 000 200 403 "
    assert secure.seen() == plain.seen() == ["GET /"]
    assert denials(task) == {("api.test", "other_name")}


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_rules_by_access_method_path_type_and_size(user, repo, outside, version):
    def endless(web):
        web.start(Transfer_Encoding="chunked")
        while True:
            web.chunk(b"x" * 999)

    server = outside.serve(tls=True, page=lambda web: web.reply("", Content_Type="text/html"),
                           html=lambda web: web.reply("<p>", Content_Type="text/html"),
                           big=lambda web: web.reply("x" * 5000), endless=endless)
    spec = (outside.rule(server, access="read", types=["text/plain"], max_response="2K")
            + outside.rule(server, "other.test", methods=["put"], paths=["/v1/**"]))
    task = repo.run(STATUS + f"""
        echo '{version}' > ~/.curlrc
        status https://api.test/; status -I https://api.test/big; status https://api.test/page
        status -d x https://api.test/; status https://api.test/html; status https://api.test/big
        for path in v1/@scope%2fname v2/a v1/../a v1/%2e%2e/a; do
          status -X PUT -d x "https://other.test/$path?q=private"
        done
        status https://other.test/v1/a
        curl -s https://api.test/endless >/dev/null || echo cut
        curl -s -d x https://api.test/notes""", spec=spec)
    assert user.log(task).startswith("200 200 200 403 403 403 200 403 403 403 403 cut\n")
    assert "reading only" in user.log(task) and "--allow api.test" in user.log(task)
    assert [seen for seen in server.seen() if seen.startswith("P")] == [
        "PUT /v1/@scope%2fname?q=private"]
    assert {reason for _, reason in denials(task)} == {"access", "type", "size", "path", "method"}
    assert [(effect["what"], effect["status"]) for effect in task["effects"]] == [
        ("PUT other.test/v1/@scope%2fname", "performed")]
    assert "private" not in str([events_of(user, task, f"network.{kind}")
                                 for kind in ("write", "request", "denied")])


def test_every_request_is_journaled_and_connections_are_reused(user, repo, outside):
    server = outside.serve()
    task = repo.run("curl -s 'http://api.test/[1-300]' >/dev/null", spec=outside.rule(server))
    journaled = events_of(user, task, "network.request")
    assert [event["path"] for event in journaled] == [f"/{n}" for n in range(1, 301)]
    assert server.connections == 1 and task["effects"] == []


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_bulk_arrives_whole_and_a_cut_download_fails(user, repo, outside, scheme):
    body = os.urandom(30_000_000)

    def cut(web):
        web.start(Content_Length=len(body))
        web.wfile.write(body[:-1])
        web.close_connection = True

    server = outside.serve(tls=scheme == "https", bulk=lambda web: web.reply(body), cut=cut)
    output = repo.inside(f"""
        curl -sS {scheme}://api.test/{{bulk,small,bulk}} | (sleep 0.2; sha256sum)
        curl -s --http1.1 -o /dev/null -w '%{{size_download}}' {scheme}://api.test/cut ||
          echo ' cut'
        """, spec=outside.rule(server))
    digest = hashlib.sha256(body + b"ok\n" + body).hexdigest()
    assert output == f"{digest}  -\n{len(body) - 1} cut\n"


def test_a_write_that_got_no_answer_is_unknown_and_is_not_repeated(repo, outside):
    server = outside.serve(drop=lambda web: web.break_off())
    task = repo.run(STATUS + "status http://api.test/; status -d x http://api.test/drop",
                    spec=outside.rule(server))
    assert repo.user.log(task) == "200 502 " and server.seen() == ["GET /", "POST /drop"]
    assert [effect["status"] for effect in task["effects"]] == ["unknown"]


def test_malformed_traffic_costs_one_connection(repo, outside):
    server = outside.serve()
    output = repo.inside(python(r"""
import socket
start = b"GET / HTTP/1.1\r\nHost: api.test\r\n"
for request in (
        start + b"Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        start + b"X: " + b"a" * 200000,
        start + b"\r\nPOST / HTTP/1.1\r\nHost: api.test\r\n\r\n" + start + b"\r\n"):
    with socket.create_connection(("api.test", 80)) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        print(*[line.split()[1] for line in connection.makefile() if line.startswith("HTTP/")])
"""), spec=outside.rule(server, access="read"))
    assert output == "400\n400\n200 403 200\n" and server.seen() == ["GET /", "GET /"]


def test_a_flood_of_denials_is_counted_and_stays_small(user, repo):
    task = repo.run(python("""
import socket
for number in range(10100):
    try:
        socket.gethostbyname(f"n{number}.test")
    except OSError:
        pass"""))
    assert len(task["denied"]) == 201 and sum(one["count"] for one in task["denied"]) == 10100
    assert events_of(user, task, "network.denials_left_out") == [{"count": 100}]


def test_plain_tcp_passes_whoever_speaks_first_but_not_under_a_filter(repo, outside):
    server = outside.serve(GreetingHandler)
    script = python("""
import socket, sys
for host, port in ("api.test", 25), ("localhost", %d):
    with socket.create_connection((host, port)) as connection:
        replies = connection.makefile()
        print(replies.readline(), end="")
        connection.sendall(bytes(5000000))
        connection.shutdown(socket.SHUT_WR)
        print(replies.read(), end="")
with socket.create_connection(("other.test", 25)) as connection:
    connection.sendall(b"SSH-2.0-client\\r\\n")
    connection.recv(1)""" % server.port)
    task = repo.run(script, spec=f"[network]\nforward = [{server.port}]\n"
                    + outside.rule(server, port=25)
                    + outside.rule(server, "other.test", port=25, access="read"))
    assert "hello\n5000000 bytes\n" * 2 in repo.user.log(task)
    assert denials(task) == {("other.test:25", "not_http")} and server.connections == 2


def test_an_allowed_port_stays_free_on_localhost(repo, outside):
    repo.inside(python("import socket; socket.create_server(('127.0.0.1', 5432))"),
                spec=outside.rule(outside.serve(), port=5432))


def test_two_tasks_publish_the_same_port(user, repo):
    ports = {}
    for name, address in ("four", "127.0.0.1"), ("six", "::1"):
        repo.hold(f"echo {name} > name; python3 -m http.server -b {address} 3000 >/dev/null 2>&1 &"
                  " until curl -s localhost:3000 >/dev/null; do sleep 0.05; done",
                  flags=("--publish", "3000"), name=name)
        [published] = user.show(name)["published"]
        assert published["port"] == 3000
        ports[name] = published["host_port"]
    for name, port in ports.items():
        assert user.sh(f"curl -s 'http://127.0.0.1:{port}/name?[1-40]'") == f"{name}\n" * 40


def test_a_check_has_only_its_own_rules_and_no_secrets(repo, outside):
    server = outside.serve()
    task = repo.run(
        "curl -s http://api.test > new", "--secret", "TOKEN@api.test", env={"TOKEN": "made-up"},
        spec=outside.rule(server, trusted=True)
        + '[[check]]\nrun = "! curl -s http://api.test"\n'
        + '[[check]]\nrun = "curl -s http://other.test && ! curl -s api.test && ! printenv TOKEN"\n'
        + outside.rule(server, "other.test", table="check.allow"))
    assert task.check_statuses == ["passed", "passed"]
    assert len(server.requests) == 3  # The command's, and the check's on the base and the result.


def test_traffic_goes_through_the_company_proxy_whose_password_stays_outside(repo, outside):
    server, proxy = outside.serve(tls=True), outside.serve(Proxy)
    proxy.routes = {"api.test:443": server.port, "other.test:443": server.port}
    url = f"http://me:made%2Fup@{proxy.to}"
    env = {"HTTPS_PROXY": url, "http_proxy": url, "SSL_CERT_FILE": str(outside.authority.ca)}
    flags = "--allow", "api.test", "--allow", "other.test,read"
    output = repo.inside("curl -sS https://api.test https://other.test http://api.test/a; env",
                         *flags, env=env)
    assert output.startswith("ok\nok\nproxied for Basic *****") and "made" not in output
    assert proxy.seen() == ["CONNECT api.test:443", "CONNECT other.test:443",
                            "GET http://api.test/a"]
    refused = repo.inside("curl -s https://other.test", *flags,
                          env={**env, "HTTPS_PROXY": proxy.to})
    assert "proxy refused with status 407" in refused


def test_an_unreachable_server_is_explained(repo, outside):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        spec = outside.rule(outside.serve(), to=f"127.0.0.1:{unused.getsockname()[1]}")
        assert "Connection refused" in repo.inside("curl -s http://api.test", spec=spec)


def test_the_composition_is_refused_and_any_two_parts_are_not(user, repo):
    env = {"TOKEN": "made-up"}
    secret, writable = ("--secret", "TOKEN@api.test"), ("--allow", "api.test")
    for verb in "run", "plan":
        error = repo.refusal(verb, *secret, *writable, "--", "true", env=env)
        assert error["code"] == "policy.composition"
        assert all(part in error["text"] for part in ("TOKEN", "api.test", ",read", "trusted"))
    passed = user.spec('[environment]\npass_env = ["TOKEN"]')
    assert "TOKEN" in repo.refusal("run", *passed, *writable, "--", "true", env=env)["message"]
    trusted = '[[network.allow]]\nhost = "api.test"\ntrusted = true\n'
    repo.refusal("run", *user.spec(trusted + "[workspace]\ntrusted = false"), *secret, "--", "true",
                 env=env)
    repo.inside("true", *secret, spec=trusted, env=env)
    repo.inside("true", *writable)
    plan = repo.mayfly("plan", *secret, "--allow", "api.test,read", "--", "true", env=env).stdout
    assert "api.test (read) as TOKEN" in plan and "env:TOKEN" in plan and "made-up" not in plan


@pytest.mark.parametrize("text", [
    '[[network.allow]]\nhost = "api.test"', "[network]\nforward = [5432]",
    '[network]\nunlisted = "ask"',
    "[network]\npublish = [3000]", '[[check]]\nrun = "true"\nallow = ["api.test"]',
    '[[secret]]\nenv = "A"\nfrom = "cmd:true"\nhosts = ["api.test"]'])
def test_a_repository_cannot_open_the_network_untrusted(repo, text):
    write(repo / "mayfly.toml", text)
    assert "trust" in repo.refusal("run", "--", "true")["text"]
    repo.mayfly("trust")
    repo.inside("true")


@pytest.mark.parametrize("text, code", [
    ('[network]\nunlisted = "allow"', "spec.invalid"),
    ('[network]\nallow = ["api.test,read,ask"]', "network.bad_rule"),
    ('[[network.allow]]\nhost = "a.test"\nprovider = true', "spec.unknown_key"),
    ('[[network.allow]]\nhost = "a.test"\npaths = []', "spec.invalid"),
    ('[[network.allow]]\nhost = "a.test"\nca = "absent.pem"', "network.bad_ca"),
    ('[[secret]]\nenv = "UNSET"\nhosts = ["a.test"]', "secret.missing"),
    ('[[secret]]\nenv = "A"\nfrom = "made-up"\nhosts = ["a.test"]', "secret.bad_source")])
def test_a_bad_rule_is_refused_before_anything_runs(user, repo, text, code):
    error = repo.refusal("run", *user.spec(text), "--", "true")
    assert error["code"] == code and "made-up" not in error["text"]
    assert user.json("ls") == []
