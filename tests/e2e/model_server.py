"""A scripted model behind the Anthropic Messages, OpenAI Responses and Gemini APIs.

The script is a list of turns. In each the model calls the agent's shell tool once, with the turn's
command, and then says "Turn N is done." The server keeps no conversation: it finds its place from
the tool results in the request, so an agent that lost its conversation starts the script again.
"""

import itertools
import json
import re

SHELL_TOOLS = ("Bash", "bash", "exec_command", "run_shell_command", "exec")
TOOL_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output")
TOKENS_IN, TOKENS_OUT = 120, 30

serial = itertools.count(1)


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def tool_results_in(request):
    return sum(part.get("type") in TOOL_RESULTS or "functionResponse" in part
               for part in objects_in(request))


class Step:
    """What the model does next: call `tool` with `command`, or else say `text`."""

    def __init__(self, request, turns):
        history = request.get("messages") or request.get("input") or request.get("contents")
        offered = [request.get("tools"), *(part.get("tools") for part in objects_in(history))]
        self.tool = self.namespace = self.command = None
        for name in SHELL_TOOLS:
            for entry in objects_in(offered):
                if not self.tool and entry.get("name") == name:
                    self.tool = name
        for entry in objects_in(offered):
            if entry.get("type") == "namespace":
                if any(tool["name"] == self.tool for tool in entry["tools"]):
                    self.namespace = entry["name"]

        results = tool_results_in(history)
        self.text = f"Turn {results} is done."
        is_between_turns = results == 0 or self.text in json.dumps(history)
        if self.tool and is_between_turns and results < len(turns):
            self.command = turns[results]
        self.id = next(serial)


def anthropic_events(request, step):
    if step.command:
        block = {"type": "tool_use", "id": f"toolu_{step.id}", "name": step.tool, "input": {}}
        arguments = json.dumps({"command": step.command, "description": "Follow the script"})
        delta = {"type": "input_json_delta", "partial_json": arguments}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    yield "message_start", {"message": {
        "id": f"msg_{step.id}", "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "usage": {"input_tokens": TOKENS_IN, "output_tokens": 1}}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if step.command else "end_turn"},
                            "usage": {"output_tokens": TOKENS_OUT}}
    yield "message_stop", {}


def openai_item(step):
    item = {"id": f"item_{step.id}", "status": "completed"}
    if not step.command:
        return item | {"type": "message", "role": "assistant",
                       "content": [{"type": "output_text", "text": step.text, "annotations": []}]}
    item |= {"call_id": f"call_{step.id}", "name": step.tool}
    if step.namespace:
        item["namespace"] = step.namespace
    arguments = json.dumps({"command": step.command, "description": "Follow the script"}
                           if step.tool == "bash" else {"cmd": step.command})
    if step.tool == "exec":  # Codex has some models call its tools from JavaScript.
        return item | {"type": "custom_tool_call",
                       "input": f"const out = await tools.exec_command({arguments}); text(out);"}
    return item | {"type": "function_call", "arguments": arguments}


def openai_events(request, step):
    response = {"id": f"resp_{step.id}", "created_at": 1, "model": request["model"]}
    item = openai_item(step)
    yield "response.created", {"response": response}
    yield "response.output_item.added", {
        "output_index": 0, "item": item if step.command else item | {"content": []}}
    if not step.command:
        yield "response.output_text.delta", {
            "item_id": item["id"], "output_index": 0, "content_index": 0, "delta": step.text}
    yield "response.output_item.done", {"output_index": 0, "item": item}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT,
             "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield "response.completed", {
        "response": response | {"status": "completed", "output": [item], "usage": usage}}


def gemini_reply(request, step):
    part = {"text": step.text}
    if step.command:
        part = {"functionCall": {"name": step.tool, "args": {"command": step.command}}}
    elif request.get("generationConfig", {}).get("responseMimeType") == "application/json":
        # The agent asks how hard the task is, to choose a model.
        part = {"text": json.dumps({"complexity_score": 1, "complexity_reasoning": "It is easy."})}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT,
                              "totalTokenCount": TOKENS_IN + TOKENS_OUT}}


def key_of(request):
    headers = request.headers
    return (headers["x-api-key"] or headers["x-goog-api-key"]
            or headers.get("Authorization", "").removeprefix("Bearer "))


def review_answer(request_text, word, reasons):
    """What a reviewer says to answer the prompt in `request_text`."""
    code = re.search(r"answer code is (\w+)", request_text)
    return f"{code[1]} {word}\n{reasons}" if code else "There is nothing to review."


def scripted_model(key, *turns, answer_with=None):
    """A route for servers.Web that follows `turns`, for whoever has `key`. A reviewer's model ends
    with the word and the reasons in `answer_with`."""
    def answer(web):
        path = web.path.partition("?")[0]
        if key_of(web) != key:
            error = {"type": "authentication_error", "code": 400, "message": "The key is wrong."}
            return web.reply_json({"type": "error", "error": error}, 400)
        request = json.loads(web.body)
        step = Step(request, turns)
        if answer_with:
            step.text = review_answer(web.body.decode(), *answer_with)
        if path.endswith(":generateContent"):
            return web.reply_json(gemini_reply(request, step))
        if path.endswith(":streamGenerateContent"):
            stream = f"data: {json.dumps(gemini_reply(request, step))}\n\n"
        elif path.endswith(("/v1/messages", "/v1/responses")):
            events = anthropic_events if path.endswith("/messages") else openai_events
            stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n"
                             for kind, event in events(request, step))
        else:
            return web.reply_json({}, 404)
        web.reply(stream, Content_Type="text/event-stream")

    return answer
