"""What `mayfly serve` tells Prometheus and a collector of traces."""

import json
import os

import pytest

from harness import eventually
from api_server import VIEWER_TOKEN, ApiServer

MODEL = 'm"1'
SCRIPT = (f"curl -s -d '{json.dumps({'model': MODEL, 'messages': []})}' http://api.test/v1/messages"
          "; curl -s http://elsewhere.test || touch new")
PRIVATE = "private-words"


@pytest.fixture
def run_a_task(repo, outside):
    usage = {"input_tokens": 100, "output_tokens": 50}
    model = outside.serve(v1=lambda web: web.reply_json({"type": "message", "usage": usage}))
    return lambda: repo.deliver(SCRIPT, PRIVATE, "--check", f"echo {PRIVATE}",
                                spec=outside.rule(model, model="anthropic"))


def collected_by(collector):
    return [span for request in collector.requests
            for resource in json.loads(request.body)["resourceSpans"]
            for span in resource["scopeSpans"][0]["spans"]]


def attributes_of(span):
    return {one["key"]: next(iter(one["value"].values())) for one in span["attributes"]}


def root_of(collector):
    return eventually(lambda: [one for one in collected_by(collector)
                               if "parentSpanId" not in one])[0]


def test_metrics_count_what_happened_and_pass_promtool(user, repo, run_a_task):
    server = ApiServer(repo)
    run_a_task()
    run_a_task()
    repo.hold()
    text = server.get("/metrics", token=VIEWER_TOKEN)
    for sample in ('tasks{state="accepted"} 2', 'tasks{state="running"} 1',
                   r'model_tokens_total{model="m\"1",type="input"} 200',
                   'runs_total{state="accepted",reason=""} 2', "run_duration_seconds_count 2"):
        assert f"mayfly_{sample}\n" in text
    check = os.environ["E2E_PROMTOOL"], "check", "metrics"
    user.call(*check, input=text)
    assert user.call(*check, input=text + "undescribed 1\n", status=None).returncode != 0


@pytest.mark.parametrize("with_content", [False, True])
def test_traces_follow_the_conventions_and_hold_content_only_if_asked(repo, outside, run_a_task,
                                                                      with_content):
    collector = outside.serve()
    ApiServer(repo, env={
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{collector.to}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json", "OTEL_EXPORTER_OTLP_HEADERS": "X-Key=a%20b",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": str(with_content)})
    task = run_a_task()
    root = root_of(collector)
    assert attributes_of(root)["gen_ai.conversation.id"] == task["id"]
    [chat] = [one for one in collected_by(collector) if one["name"] == f"chat {MODEL}"]
    assert (chat["traceId"], chat["parentSpanId"]) == (root["traceId"], root["spanId"])
    assert attributes_of(chat).items() >= {
        "gen_ai.operation.name": "chat", "gen_ai.provider.name": "anthropic",
        "gen_ai.usage.input_tokens": "100", "gen_ai.usage.output_tokens": "50"}.items()
    [request] = collector.requests
    assert (request.path, request.headers["X-Key"]) == ("/v1/traces", "a b")
    assert (PRIVATE.encode() in request.body) == with_content


def test_traces_wait_for_a_server_and_a_collector_that_are_away(user, repo, outside, run_a_task):
    collector = outside.serve(v1=lambda web: web.reply("", 503 if len(web.server.requests) < 2
                                                       else 200))
    server = ApiServer(repo, env={"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{collector.to}"})
    server.kill()
    task = run_a_task()
    server.start()
    eventually(lambda: len(collector.requests) == 2)
    refused, taken = collector.requests
    assert refused.body == taken.body and taken.headers["Content-Type"] == "application/x-protobuf"
    # By their numbers in OTLP's definition: a span's name is 5 and its attributes are 9.
    decoded = " ".join(user.call("protoc", "--decode_raw", input=taken.body).stdout.split())
    assert '5: "invoke_agent" 6: 1 7: 0x' in decoded
    assert '9 { 1: "gen_ai.usage.input_tokens" 2 { 3: 100 } }' in decoded
    assert task["id"].encode() in taken.body
