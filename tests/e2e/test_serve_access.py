"""Who can use `mayfly serve`, and how much."""

import socket
import ssl

from harness import TIMEOUT
from servers import PUBLIC_ADDRESS, PUBLIC_NAME, denials
from api_server import DOCUMENT, TOKEN, VIEWER_TOKEN, ApiServer


def test_every_operation_needs_a_token_and_a_viewer_can_only_read(repo):
    server = ApiServer(repo, "--rate", "1000")
    for path, methods in DOCUMENT["paths"].items():
        for method in {"get", "post", "delete"} & set(methods):
            for token in ("", TOKEN[:-1], TOKEN + "x"):
                assert server.refusal(401, method.upper(), path, token=token) == "api.token"
            if method != "get":
                assert server.refusal(403, method.upper(), path,
                                      token=VIEWER_TOKEN) == "api.read_only"
    assert server.get("/v1/overview", token=VIEWER_TOKEN)["read_only"]
    assert server.post("/v1/unhalt") == {"halted": []}


def test_tokens_are_made_when_none_is_given_and_a_given_one_is_never_printed(user, repo):
    made = ApiServer(user, env={"MAYFLY_TOKEN": "", "MAYFLY_READ_TOKEN": ""})
    assert made.origin.startswith("http://127.0.0.1:")
    assert not made.get("/v1/overview", token=made.said["token"])["read_only"]
    assert made.get("/v1/overview", token=made.said["read_token"])["read_only"]
    assert TOKEN not in str(ApiServer(repo).said)
    assert user.refusal("serve", env={"MAYFLY_TOKEN": "short"})["code"] == "serve.token"


def test_another_site_cannot_use_it(repo):
    server = ApiServer(repo, "--host", "team.test")
    for path in ("/", "/v1/tasks"):
        assert server.refusal(421, "GET", path, Host=f"rebound.test:{server.port}") == "api.host"
        server.get(path, Host=f"team.test:{server.port}", Origin=f"http://team.test:{server.port}")
        assert "default-src 'none'" in server.response.headers["Content-Security-Policy"]
    for header in ({"Origin": "http://evil.test"}, {"Origin": "null"},
                   {"Origin": "http://127.0.0.1:1"}, {"Sec_Fetch_Site": "same-site"}):
        assert server.refusal(403, "POST", "/v1/unhalt", **header) == "api.origin"
    assert server.refusal(415, "POST", "/v1/unhalt", "{}",
                          Content_Type="text/plain") == "api.media_type"
    server.post("/v1/unhalt", {}, Origin=server.origin)


def test_any_address_but_loopback_needs_tls(repo, authority):
    listen = "--listen", f"{PUBLIC_ADDRESS}:0"
    assert repo.refusal("serve", *listen)["code"] == "serve.tls"
    assert repo.refusal("serve", *listen, "--tls-cert", authority.ca,
                        "--tls-key", authority.key)["code"] == "serve.tls"
    server = ApiServer(repo, *listen, "--tls-cert", authority.certificate,
                       "--tls-key", authority.key,
                       tls=ssl.create_default_context(cafile=authority.ca))
    assert server.origin.startswith("https://") and server.get("/v1/tasks") == []


def test_no_workbench_reaches_it_whatever_its_spec(repo, outside, authority):
    server = ApiServer(repo, "--listen", "0.0.0.0:0", "--tls-cert", authority.certificate,
                       "--tls-key", authority.key)
    other = outside.serve(tls=True, address="0.0.0.0")
    for port, reaches in ((other.port, True), (server.port, False)):
        for host, spec in (
                ("localhost", f"network.forward = [{port}]"),
                ("api.test", f'network.allow = [{{host="api.test", port={port}, to="127.0.0.1"}}]'),
                (PUBLIC_NAME, f'network.allow = [{{host="{PUBLIC_NAME}", port={port}}}]')):
            task = repo.run(f"curl -ksf https://{host}:{port}/", spec=spec,
                            env={"SSL_CERT_FILE": str(authority.ca)})
            assert (task["state"] == "unchanged") == reaches, (spec, task)
            assert {reason for _, reason in denials(task)} == (set() if reaches else {"own_server"})


def test_no_task_gets_its_token(user, repo):
    task = ApiServer(repo).submit("env")["task"]
    log = user.log(user.wait(task))
    assert "PATH=" in log and "made-up-token" not in log
    assert repo.refusal("run", *user.spec('environment.pass_env = ["MAYFLY_TOKEN"]'), "--",
                        "true")["code"] == "secret.own_token"


def test_large_and_malformed_requests_are_refused_at_once(repo):
    server = ApiServer(repo)
    head = f"POST /v1/unhalt HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    for request, status in ((f"{head}Content-Length: 2000000\r\n\r\n", b" 413 "),
                            (f"{head}X: {'x' * 100_000}", b" 400 "),
                            (f"{head}Content-Length: -1\r\n\r\n", b" 400 ")):
        with socket.create_connection(("127.0.0.1", server.port), TIMEOUT) as connection:
            connection.sendall(request.encode())
            assert status in connection.recv(100)
    for body in ("{", "[]", "[" * 100_000, '{"class": 1}', '{"clas": "a"}', b'{"class": "\xff"}'):
        assert server.refusal(400, "POST", "/v1/unhalt", body) == "usage"
    server.post("/v1/unhalt", {"class": "a"})


def test_a_flood_is_refused_and_keeps_nobody_else_out_nor_a_halt(repo):
    server = ApiServer(repo, "--rate", "1")
    for token in ("wrong", VIEWER_TOKEN, TOKEN):
        statuses = [server.send("GET", "/v1/tasks", token=token).status for _ in range(30)]
        assert statuses[0] == (401 if token == "wrong" else 200) and 429 in statuses
    assert server.post("/v1/halt")["stopped"] == []
