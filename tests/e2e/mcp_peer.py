"""A small MCP server for the tests. It notes what it gets in `heard`; `stateless` is its era."""

import json
import os
import sys

STATELESS = "stateless" in sys.argv
SCHEMA = {"type": "object", "required": ["count"], "properties": {
    "count": {"type": "integer"}, "label": {"type": "string"}, "tags": {"type": "array"}}}
PAGES = {None: (["drop_all", "fail"], "more"), "more": (["issues.add", "crash"], None)}


def note(line):
    with open("heard", "a") as heard:
        print(line, file=heard)


def result_of(method, params):
    if STATELESS != ("io.modelcontextprotocol/protocolVersion" in params.get("_meta", {})):
        return None
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                "serverInfo": {"name": "peer", "version": "1"}}
    if method == "tools/list":
        names, cursor = PAGES[params.get("cursor")]
        tools = [{"name": name, "description": "Adds up.", "inputSchema": SCHEMA} for name in names]
        return {"tools": tools} | ({"nextCursor": cursor} if cursor else {})
    note(params["name"])
    if params["name"] == "crash":
        os._exit(1)
    print(json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {}}))
    return {"content": [{"type": "text", "text": json.dumps(params["arguments"], sort_keys=True)}],
            "isError": params["name"] == "fail"}


if __name__ == "__main__":
    note("started")
    print("A banner that is not JSON")
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = result_of(request["method"], request.get("params", {}))
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
