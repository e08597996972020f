"""A secret reaches its own hosts and nothing else: not the task, the store or a reply."""

import base64
import urllib.parse

import pytest

from harness import snapshot, write
from servers import PUBLIC_ADDRESS, PUBLIC_NAME, denials, echo_credentials, events_of

VALUE = "made-up/value+0123456789"
ENV = {"TOKEN": VALUE}
SECRET = "--secret", "TOKEN@api.test"
CURL = 'curl -sS -H "Authorization: Bearer $TOKEN"'


def sent(server):
    return [request.headers["Authorization"] for request in server.requests]


def test_the_value_goes_into_headers_only_and_exists_nowhere_inside(user, repo, outside):
    server = outside.serve(tls=True)
    task = repo.run(
        f'{CURL} -H "X-Api-Key: $TOKEN" -A "$TOKEN" -d "$TOKEN" "https://api.test/n?t=$TOKEN";'
        'curl -sS -u "me:$TOKEN" https://api.test/; echo "$TOKEN" | rev;'
        "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc/mayfly/* > found 2>&1 || true",
        *SECRET, spec=outside.rule(server, trusted=True), env=ENV)
    placeholder = user.log(task).split()[-1][::-1]
    post, get = server.requests
    assert (post.headers["Authorization"], post.headers["X-Api-Key"]) == (f"Bearer {VALUE}", VALUE)
    assert post.body.decode() == post.headers["User-Agent"] == post.path[5:] == placeholder
    assert base64.b64decode(get.headers["Authorization"][6:]).decode() == f"me:{VALUE}"
    assert task["effects"] == [
        {"what": "POST api.test/n", "as": "TOKEN", "status": "performed", "count": 1}]
    assert [event["as"] for event in events_of(user, task, "network.request")] == [["TOKEN"]] * 2
    user.mayfly("accept", task["id"], "--reason", "To read what it found")
    found = repo.mayfly("diff", task["id"]).stdout + repo.read(task["commit"], "found")
    assert placeholder in found and VALUE not in found
    assert not any(VALUE.encode() in content for _, content in snapshot(user.store).values()
                   if isinstance(content, bytes))
    assert repo.inside('echo "$TOKEN"', *SECRET, env=ENV).strip() != placeholder


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
@pytest.mark.parametrize("credentials", ['-H "Authorization: Bearer $TOKEN"', '-u "me:$TOKEN"'])
def test_replies_are_scrubbed(repo, outside, version, credentials):
    server = outside.serve(tls=True, echo=echo_credentials)
    output = repo.inside(
        f"curl -sS --compressed -D - {version} {credentials} https://api.test/echo/{{plain,gzip}}",
        *SECRET, spec=outside.rule(server, access="read"), env=ENV)
    scheme, real = sent(server)[0].split()
    assert real not in output and output.count(f"{scheme} {'*' * len(real)}") == 6


def test_a_redirect_does_not_take_the_secret_along(repo, outside):
    other = outside.serve(tls=True)
    server = outside.serve(
        tls=True, go=lambda web: web.reply("", 302, Location="https://other.test/"))
    repo.inside(f"{CURL} --location-trusted https://api.test/go", *SECRET, env=ENV,
                spec=outside.rule(server, access="read")
                + outside.rule(other, "other.test", access="read"))
    assert sent(server) == [f"Bearer {VALUE}"] and sent(other)[0].startswith("Bearer mayfly-")


def test_it_needs_verified_tls_or_an_explicit_address(repo, outside):
    secure, plain = outside.serve(tls=True), outside.serve(address=PUBLIC_ADDRESS)
    task = repo.run(
        f"{CURL} https://api.test https://wrong.test http://{PUBLIC_NAME}:{plain.port}"
        " http://other.test",
        "--secret", f"TOKEN@api.test,wrong.test,other.test,{PUBLIC_NAME}",
        "--allow", f"{PUBLIC_NAME}:{plain.port},read", env=ENV,
        spec=outside.rule(secure, ca=None, access="read")
        + outside.rule(secure, "wrong.test", access="read")
        + outside.rule(plain, "other.test", access="read"))
    assert repo.user.log(task).count("certificate does not verify") == 2
    assert denials(task) == {(f"{PUBLIC_NAME}:{plain.port}", "plain_secret")}
    assert sent(secure) == [] and sent(plain) == [f"Bearer {VALUE}"]


def secret_from(source, more=""):
    return f'[[secret]]\nenv = "TOKEN"\nfrom = {source}\nhosts = ["api.test"]\n{more}\n'


def test_a_file_is_read_as_an_editor_saves_it(user, repo, outside):
    server = outside.serve(tls=True)
    write(user.home / "token", f"\ufeff{VALUE}\r\n")
    repo.inside(f"{CURL} https://api.test",
                spec=secret_from('"file:~/token"') + outside.rule(server, access="read"))
    assert sent(server) == [f"Bearer {VALUE}"]


def test_a_command_runs_on_first_use_and_again_after_the_ttl(user, repo, outside):
    server = outside.serve(tls=True)
    spec = (secret_from('"cmd:echo >> runs; echo value-$(wc -l < runs)"', 'ttl = "2s"')
            + outside.rule(server, access="read"))
    repo.inside("curl -sS https://api.test", spec=spec)
    assert not (user / "runs").exists()
    repo.inside(f"{CURL} -Z 'https://api.test/[1-4]'; sleep 2.1; {CURL} https://api.test",
                spec=spec)
    assert sent(server)[1:] == ["Bearer value-1"] * 4 + ["Bearer value-2"]


def test_a_failing_source_is_reported_without_its_output(user, repo, outside):
    server = outside.serve(tls=True)
    result = repo.mayfly(
        "run", *user.spec(secret_from('"cmd:printenv V; printenv V >&2; exit 7"')
                          + outside.rule(server, access="read")),
        "--", "sh", "-c", f"{CURL} https://api.test", env={"V": VALUE})
    assert "TOKEN: its command exited with 7" in result.stdout and "exited with 7" in result.stderr
    assert VALUE not in result.stdout + result.stderr and server.requests == []


@pytest.mark.parametrize("takes_basic", [True, False])
def test_an_oauth_token_is_fetched_and_renewed_when_it_expires(repo, outside, takes_basic):
    issued = []

    def token(web):
        form = dict(urllib.parse.parse_qsl(web.body.decode()))
        if takes_basic:
            pair = base64.b64decode(web.headers["Authorization"][6:]).decode().split(":")
            form["client_id"], form["client_secret"] = map(urllib.parse.unquote, pair)
        if form != {"grant_type": "client_credentials", "audience": "https://api.test",
                    "scope": "a b", "client_id": "me", "client_secret": VALUE}:
            return web.reply_json({"error": "invalid_client"}, 401)
        issued.append(f"issued-{len(issued)}")
        web.reply_json({"access_token": issued[-1], "expires_in": 2})

    server, login = outside.serve(tls=True), outside.serve(tls=True, token=token)
    grant = (f'{{ token_url = "https://other.test/token", client_id = "me", scope = "a b",'
             f' client_secret = "env:CLIENT", audience = "https://api.test", to = "{login.to}",'
             f' ca = "{outside.authority.ca}" }}')
    repo.inside(f"{CURL} 'https://api.test/[1-2]'; sleep 2; {CURL} https://api.test",
                spec=secret_from(grant) + outside.rule(server, access="read"),
                env={"CLIENT": VALUE})
    assert sent(server) == ["Bearer issued-0", "Bearer issued-0", "Bearer issued-1"]


def test_a_secret_cannot_also_be_passed_in(user, repo):
    spec = user.spec('[environment]\npass_env = ["TOKEN"]')
    assert repo.refusal("run", *spec, *SECRET, "--", "true", env=ENV)["code"] == "secret.exposed"
