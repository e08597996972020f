"""Real clients and protocols work through the gateway, with no proxy variables."""

import asyncio
import base64
import concurrent.futures
import contextlib
import hashlib
import json
import shlex
import threading
import types

import grpc
import pytest
import websockets

from harness import TIMEOUT, read_line, write
from servers import denials, git_over_http

VALUE = "made-up-value-0123456789"
WITH_SECRET = {"env": {"TOKEN": VALUE}}
SECRET = "--secret", "TOKEN@api.test"

JAVA = """
import java.net.URI;
import java.net.http.*;
class Get {
  public static void main(String[] arguments) throws Exception {
    var request = HttpRequest.newBuilder(URI.create("https://api.test/"))
        .header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
    System.out.print(
        HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
  }
}"""

CLIENTS = {
    "curl": 'curl -sS -H "Authorization: Bearer $TOKEN" https://api.test/',
    "python": "python3 -c " + shlex.quote("""
import os, ssl, urllib.request as r
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
request = r.Request("https://api.test/", headers={"Authorization": "Bearer " + os.environ["TOKEN"]})
print(r.urlopen(request, context=context).read().decode(), end="")"""),
    "node": "node --no-warnings -e " + shlex.quote("""
fetch("https://api.test/", {headers: {authorization: "Bearer " + process.env.TOKEN}})
  .then(reply => reply.text()).then(text => process.stdout.write(text))"""),
    "java": f"echo {shlex.quote(JAVA)} > /tmp/Get.java; java /tmp/Get.java",
    "bundle": 'env -i curl -sS -H "Authorization: Bearer $TOKEN" https://api.test/',
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_trusts_the_task_authority(repo, outside, client):
    server = outside.serve(tls=True)
    output = repo.inside(f"! env | grep -i _proxy; {CLIENTS[client]}", *SECRET,
                         spec=outside.rule(server, access="read"), **WITH_SECRET)
    assert output == "ok\n" and server.requests[0].headers["Authorization"] == f"Bearer {VALUE}"


def test_git_clones_with_a_token_and_pushes_only_where_it_may_write(user, repo, outside):
    remote = user.new_repo({"hello": "from the remote\n"}, name="remote")
    server = outside.serve(tls=True, git=git_over_http(user.home, VALUE))
    script = ('git clone -q "https://me:$TOKEN@api.test/git/remote" /tmp/clone; cd /tmp/clone;'
              "cat hello; git commit -q --allow-empty -m New; git push -q origin HEAD:pushed")
    task = repo.run(script, *SECRET, spec=outside.rule(server, access="read"), **WITH_SECRET)
    assert "from the remote" in user.log(task) and denials(task) == {("api.test", "access")}
    assert remote.git("branch", "--list", "pushed") == "" and task["effects"] == []
    task = repo.run(script, *SECRET, spec=outside.rule(server, trusted=True), **WITH_SECRET)
    assert remote.git("log", "-1", "--format=%s", "pushed") == "New"
    assert task["effects"][0]["what"] == "POST api.test/git/remote/git-receive-pack"


def test_npm_installs_a_scoped_package_with_a_token(user, repo, outside):
    manifest = {"name": "@scope/name", "version": "1.0.0"}
    write(user / "package/package.json", json.dumps(manifest))
    write(user / "package/index.js", "console.log('installed')")
    user.sh("tar czf name.tgz package")
    tarball = (user / "name.tgz").read_bytes()
    dist = {"tarball": "https://api.test/files/name.tgz",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode()}
    server = outside.serve(tls=True, files=lambda web: web.reply(tarball))
    server.routes["@scope%2fname"] = lambda web: web.reply_json({
        **manifest, "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": {**manifest, "dist": dist}}})
    repo.commit({"package.json": json.dumps({"dependencies": {"@scope/name": "1.0.0"}}),
                 ".npmrc": "registry=https://api.test/\n//api.test/:_authToken=${TOKEN}\n"
                           "update-notifier=false\naudit=false\n"})
    output = repo.inside(
        "npm install --package-lock-only >&2; npm ci >&2; node -r @scope/name -e 0",
        *SECRET, spec=outside.rule(server, access="read"), **WITH_SECRET)
    assert output == "installed\n" and "GET /@scope%2fname" in server.seen()
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {VALUE}"}


@pytest.mark.parametrize("options, rule", [
    ("--http1.1", {}), ("--http1.1", {"access": "read"}), ("--http2", {"access": "read"})])
def test_events_arrive_at_once_and_an_abort_is_an_error(user, repo, outside, options, rule):
    seen = threading.Semaphore(0)

    def stream(web):
        web.start(Content_Type="text/event-stream", Transfer_Encoding="chunked")
        for number in range(3):
            web.chunk(b"data: %d\n" % number)
            # Over HTTP/2, curl drops an event that it reads together with the reset.
            if number < 2 or options == "--http2":
                assert seen.acquire(timeout=TIMEOUT)
        web.break_off()

    flags = SECRET if rule else ()
    script = (f'curl -sN {options} -H "X-Api-Key: $TOKEN" https://api.test/stream || echo failed')
    spec = outside.rule(outside.serve(tls=True, stream=stream), **rule)
    process = repo.start(user.executable, "run", *repo.run_arguments(script, flags, spec),
                         bufsize=0, **WITH_SECRET)
    for number in range(3):
        assert read_line(process.stdout) == b"data: %d\n" % number
        seen.release()
    assert read_line(process.stdout) == b"failed\n"


@pytest.mark.parametrize("options", ["--http1.1", "--http1.1 -H Transfer-Encoding:chunked",
                                     "--http2", "--http1.0"])
def test_large_bodies_pass_both_ways_unchanged(repo, outside, options):
    server = outside.serve(tls=True, echo=lambda web: web.reply(web.body))
    repo.inside(f'cd /tmp; head -c 20M /dev/urandom > sent; curl -sS {options} -T sent -o back'
                ' -H "X-Api-Key: $TOKEN" https://api.test/echo; cmp sent back',
                *SECRET, spec=outside.rule(server, trusted=True), **WITH_SECRET)


GRPC_CLIENT = """
import grpc, os, queue, sys
options = [("grpc.default_compression_algorithm", 0)]
channel = (grpc.secure_channel("api.test:443", grpc.ssl_channel_credentials(), options)
           if sys.argv[1] == "True" else grpc.insecure_channel("api.test:443", options))
token = [("authorization", os.environ["TOKEN"])]
requests = queue.Queue()
replies = channel.stream_stream("/test/Talk")(iter(requests.get, None), metadata=token)
for message in b"made", b"x" * 2000000:
    requests.put(message)
    assert next(replies) == message
calls = [channel.unary_unary("/test/Say").future(b"%d" % n, metadata=token) for n in range(150)]
assert [call.result() for call in calls] == [b"%d" % n for n in range(150)]
requests.put(None)
try:
    next(replies)
except grpc.RpcError as error:
    print(error.code().name, error.details())
"""


@pytest.mark.parametrize("tls", [True, False])
def test_grpc_streams_both_ways_with_trailers(user, repo, outside, tls):
    def talk(requests, context):
        yield from requests
        token = dict(context.invocation_metadata())["authorization"]
        context.abort(grpc.StatusCode.NOT_FOUND, f"{token == VALUE} {token}")

    pool = user.cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(4))
    server = grpc.server(pool, [grpc.method_handlers_generic_handler("test", {
        "Talk": grpc.stream_stream_rpc_method_handler(talk),
        "Say": grpc.unary_unary_rpc_method_handler(lambda request, _: request)})])
    keys = [(outside.authority.key.read_bytes(), outside.authority.certificate.read_bytes())]
    port = (server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials(keys)) if tls
            else server.add_insecure_port("127.0.0.1:0"))
    server.start()
    user.cleanup.callback(server.stop, 0)
    spec = outside.rule(types.SimpleNamespace(to=f"127.0.0.1:{port}"), trusted=True)
    output = repo.inside(f"python3 -c {shlex.quote(GRPC_CLIENT)} {tls}", *SECRET, spec=spec,
                         **WITH_SECRET)
    assert output == f"NOT_FOUND True {'*' * len(VALUE)}\n"


WEBSOCKET_CLIENT = """
import asyncio, os, websockets
async def main():
    token = {"Authorization": os.environ["TOKEN"]}
    async with websockets.connect("wss://api.test/", extra_headers=token) as socket:
        print(await socket.recv())
        for message in "made", "x" * 300000:
            await socket.send(message)
            assert await socket.recv() == message
asyncio.run(main())
"""


@contextlib.contextmanager
def websocket_server(context):
    async def talk(socket):
        token = socket.request_headers["Authorization"]
        await socket.send([f"{token == VALUE} ", token[:9], token[9:]])
        async for message in socket:
            await socket.send(message)

    async def start():
        return await websockets.serve(talk, "127.0.0.1", 0, ssl=context)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_until_complete, args=(server.wait_closed(),))
    thread.start()
    try:
        yield types.SimpleNamespace(to=f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
    finally:
        loop.call_soon_threadsafe(server.close)
        thread.join()
        loop.close()


def test_a_websocket_gets_the_token_at_the_upgrade_and_counts_as_a_write(repo, outside):
    script = f"python3 -c {shlex.quote(WEBSOCKET_CLIENT)}"
    with websocket_server(outside.authority.context()) as server:
        output = repo.inside(script, *SECRET, spec=outside.rule(server, trusted=True),
                             **WITH_SECRET)
        assert output == f"True {'*' * len(VALUE)}\n"
        task = repo.run(script, *SECRET, spec=outside.rule(server, access="read"), **WITH_SECRET)
        assert denials(task) == {("api.test", "access")}
