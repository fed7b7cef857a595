"""Anthropic Messages."""

import json

from .request import Call, Message, halves, require, visible
from .responses import event

PATH = r"/v1/messages"
CALL_ID = r"[A-Za-z0-9_-]{1,64}"
CONTENT_TYPE = "text/event-stream"


def key_of(headers):
    return headers.get("x-api-key", "")


def blocks(content):
    require(content, "content must not be empty")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def read_result(request, block):
    result = Message("tool", id=block["tool_use_id"], failed=block.get("is_error", False))
    request.messages.append(result)
    for part in blocks(block["content"]):
        if part["type"] == "image":
            require(not result.failed, "all content must be type `text` if `is_error` is true")
            request.add_image(part["source"]["data"])
        else:
            result.text += visible(part["text"])


def read_user(request, content):
    others = False
    for block in content:
        if block["type"] == "tool_result":
            require(not others, "tool_result blocks must come first")
            read_result(request, block)
            continue
        others = True
        if block["type"] == "image":
            request.add_image(block["source"]["data"])
        else:
            request.messages.append(Message("user", visible(block["text"])))


def read_assistant(request, content):
    turn = Message("assistant")
    request.messages.append(turn)
    for block in content:
        if block["type"] == "thinking":
            require("cache_control" not in block, "thinking blocks take no cache_control")
            turn.reasoning, turn.signature = block["thinking"], block["signature"]
        elif block["type"] == "tool_use":
            turn.calls.append(Call(block["id"], block["name"], json.dumps(block["input"])))
        elif block["type"] != "redacted_thinking":
            turn.text += visible(block["text"])


def check_roles(messages):
    roles = [message["role"] for message in messages]
    expected = [("user", "assistant")[index % 2] for index in range(len(roles))]
    require(roles == expected, "roles must alternate, starting with the user")


def read(request):
    body = request.body
    require(request.headers.get("anthropic-version"), "anthropic-version is required")
    require(body["stream"] is True and body.get("tools") != [], "tools must not be empty")
    budget = body.get("thinking", {}).get("budget_tokens")
    require(body["max_tokens"] > (budget or 0), "max_tokens must be above budget_tokens")
    require(budget is None or budget >= 1024, "budget_tokens must be 1024 or more")
    require(request.raw.count(b'"cache_control":') <= 4, "at most 4 blocks with cache_control")
    request.model = body["model"]
    if "system" in body:
        request.system = "".join(visible(block["text"]) for block in blocks(body["system"]))
    for tool in body.get("tools", []):
        schema = tool["input_schema"]
        require(not {"anyOf", "oneOf", "allOf"} & set(schema), "no alternatives at the top level")
        request.add_tool(tool["name"], tool.get("description"), schema)
    check_roles(body["messages"])
    for message in body["messages"]:
        reader = read_user if message["role"] == "user" else read_assistant
        reader(request, blocks(message["content"]))


def content(reply, signature):
    yield event("message_start", message={"usage": {"input_tokens": 1, "output_tokens": 1}})
    yield event("ping")
    parts = []
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in reply.reasoning]
        deltas.append({"type": "signature_delta", "signature": signature})
        parts.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in reply.text]
        parts.append(({"type": "text", "text": ""}, deltas))
    for call in reply.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(call.text)]
        parts.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
    for index, (start, deltas) in enumerate(parts):
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)


def ending(reply, usage):
    stops = {"length": "max_tokens", "refusal": "refusal"}
    stop = reply.reason or stops.get(reply.stop, "tool_use" if reply.calls else "end_turn")
    counts = {
        "input_tokens": usage["input"],
        "output_tokens": usage["output"],
        "cache_read_input_tokens": usage["cache_read"],
        "cache_creation_input_tokens": usage["cache_write"],
    }
    yield event("message_delta", delta={"stop_reason": stop}, usage=counts)
    yield event("message_stop")


def fault(message):
    return event("error", error={"type": "overloaded_error", "message": message})


def error(status, message):
    kind = {400: "invalid_request_error", 429: "rate_limit_error"}.get(status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def overflow(tokens, window):
    return f"prompt is too long: {tokens} tokens > {window} maximum"
