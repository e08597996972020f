"""`mayfly serve`, and a client that holds each of its replies to the OpenAPI document."""

import http.client
import json
import re
import urllib.parse

import jsonschema

from harness import TIMEOUT, PROJECT, read_line

DOCUMENT = json.loads((PROJECT / "src/server/openapi.json").read_text())
TOKEN = "made-up-token-of-the-team"
VIEWER_TOKEN = "made-up-token-of-a-viewer"


def operation_for(method, path):
    for pattern, methods in DOCUMENT["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path.partition("?")[0]):
            return methods.get(method.lower())
    return None


def check_against_document(operation, response, body):
    responses = operation["responses"]
    described = responses[str(response.status) if response.status < 400 else "default"]
    if "$ref" in described:
        described = DOCUMENT["components"]["responses"][described["$ref"].rpartition("/")[2]]
    schema = described["content"][response.headers.get_content_type()]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(body)


class ApiServer:
    def __init__(self, place, *flags, env=None, tls=None):
        self.place, self.flags, self.tls = place, flags, tls
        self.env = {"MAYFLY_TOKEN": TOKEN, "MAYFLY_READ_TOKEN": VIEWER_TOKEN, **(env or {})}
        self.port = 0
        self.used = set()
        self.start()

    def start(self):
        listen = () if "--listen" in self.flags else ("--listen", str(self.port))
        self.process = self.place.start(self.place.user.executable, "serve", "--json", *listen,
                                        *self.flags, env=self.env, bufsize=0)
        self.said = json.loads(read_line(self.process.stdout))
        assert "error" not in self.said, self.said
        self.origin = self.said["url"]
        self.port = urllib.parse.urlsplit(self.origin).port

    def kill(self):
        self.process.kill()
        self.process.wait()

    def send(self, method, path, body=None, token=TOKEN, **headers):
        host = urllib.parse.urlsplit(self.origin).hostname
        connection = (http.client.HTTPSConnection(host, self.port, context=self.tls) if self.tls
                      else http.client.HTTPConnection(host, self.port))
        connection.timeout = TIMEOUT
        self.place.user.cleanup.callback(connection.close)
        headers = {"Content_Type": "application/json", **headers}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                           {name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse()

    def ask(self, method, path, body=None, status=200, **options):
        """The reply's body. `self.response` has its head."""
        self.response = response = self.send(method, path, body, **options)
        body = response.read().decode()
        if response.headers.get_content_type() == "application/json":
            body = json.loads(body)
        assert status in (None, response.status), body
        if operation := operation_for(method, path):
            check_against_document(operation, response, body)
            if response.status < 400:
                self.used.add(operation["operationId"])
        return body

    def get(self, path, **options):
        return self.ask("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.ask("POST", path, body, **options)

    def refusal(self, status, method, path, body=None, **options):
        return self.ask(method, path, body, status, **options)["error"]["code"]

    def submit(self, script, status=201, wishes=None, **options):
        return self.post("/v1/tasks", {"agent": {"command": script}, **(wishes or {})},
                         status=status, **options)
