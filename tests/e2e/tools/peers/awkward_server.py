"""An MCP server that pages, pings, hangs and dies. Its argument is its era, or `silent`."""

import json
import sys

ERA = sys.argv[1]
PAGES = {None: ("hang", ""), "": ("die", "last"), "last": ("cancelled.list", None)}
cancelled = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def answer(method, params):
    if ERA == "modern" and "io.modelcontextprotocol/protocolVersion" not in params["_meta"]:
        return {"error": {"code": -32602, "message": "no version"}}
    if method == "initialize":
        send(id="p", method="ping")
        assert json.loads(input()) == {"jsonrpc": "2.0", "id": "p", "result": {}}
        return {"result": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}}}
    if method == "server/discover":
        return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
    if method == "tools/list":
        name, cursor = PAGES[params.get("cursor")]
        return {
            "result": {
                "tools": [{"name": name, "inputSchema": {"type": "object"}}],
                "nextCursor": cursor,
            }
        }
    if params["name"] == "die":
        sys.exit("out of luck")
    if params["name"] == "cancelled.list":
        return {"result": {"content": [], "structuredContent": {"count": len(cancelled)}}}


print("A banner that is no message.", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if message["method"] == "notifications/cancelled":
        cancelled.append(message["params"]["requestId"])
    elif (
        "id" in message
        and ERA != "silent"
        and (reply := answer(message["method"], message["params"]))
    ):
        send(id=message["id"], **reply)
