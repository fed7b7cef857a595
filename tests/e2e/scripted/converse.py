"""Amazon Bedrock ConverseStream."""

import json
import struct
import zlib
from urllib.parse import unquote

from . import chat
from .messages import check_roles
from .request import Call, Message, halves, require, visible

PATH = r"/model/[^/:]+/converse-stream"
CALL_ID = r"[A-Za-z0-9_.:-]{1,64}"
CONTENT_TYPE = "application/vnd.amazon.eventstream"
key_of = chat.key_of


def read_result(request, block):
    result = Message("tool", id=block["toolUseId"], failed=block.get("status") == "error")
    request.messages.append(result)
    for part in block["content"]:
        if "image" in part:
            require("claude" in request.model, "this model takes no image in a toolResult")
            request.add_image(part["image"]["source"]["bytes"])
        else:
            result.text += visible(part["text"])


def read_user(request, content):
    others = False
    for block in content:
        if "toolResult" in block:
            require(not others, "toolResult blocks must come first")
            read_result(request, block["toolResult"])
            continue
        others = True
        if "image" in block:
            request.add_image(block["image"]["source"]["bytes"])
        elif "cachePoint" not in block:
            request.messages.append(Message("user", visible(block["text"])))


def read_assistant(request, content):
    turn = Message("assistant")
    request.messages.append(turn)
    for block in content:
        if thought := block.get("reasoningContent", {}).get("reasoningText"):
            turn.reasoning, turn.signature = thought["text"], thought.get("signature")
        elif use := block.get("toolUse"):
            require("" not in use["input"], "toolUse.input has an empty key")
            turn.calls.append(Call(use["toolUseId"], use["name"], json.dumps(use["input"])))
        elif not {"reasoningContent", "cachePoint"} & set(block):
            turn.text += visible(block["text"])


def read(request):
    body = request.body
    require(not {"model", "stream"} & set(body), "extraneous key is not permitted")
    require(request.raw.count(b'"cachePoint":') <= 4, "at most 4 cache points")
    request.model = unquote(request.path.split("/")[2])
    system = [block for block in body.get("system", []) if "cachePoint" not in block]
    request.system = "".join(visible(block["text"]) for block in system)
    if "toolConfig" in body:
        require(body["toolConfig"]["tools"], "tools must not be empty")
        for spec in filter(None, (tool.get("toolSpec") for tool in body["toolConfig"]["tools"])):
            description = visible(spec["description"])
            request.add_tool(spec["name"], description, spec["inputSchema"]["json"])
    check_roles(body["messages"])
    for message in body["messages"]:
        require(message["content"], "content must not be empty")
        reader = read_user if message["role"] == "user" else read_assistant
        reader(request, message["content"])
    require(request.tools or not request.results, "toolConfig must be defined with tool blocks")


def frame(payload, kind="event", name=""):
    headers = b""
    for key, value in {f":{kind}-type": name, ":message-type": kind}.items():
        headers += bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value))
        headers += value.encode()
    payload = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    whole = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return whole + struct.pack(">I", zlib.crc32(whole))


def event(name, **members):
    return frame(members | {"p": "abcd"}, name=name)


def content(reply, signature):
    yield event("messageStart", role="assistant")
    parts = []
    if reply.reasoning:
        thoughts = [*({"text": piece} for piece in reply.reasoning), {"signature": signature}]
        parts.append((None, [{"reasoningContent": thought} for thought in thoughts]))
    if reply.text:
        parts.append((None, [{"text": piece} for piece in reply.text]))
    for call in reply.calls:
        start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
        parts.append((start, [{"toolUse": {"input": half}} for half in halves(call.text)]))
    for index, (start, deltas) in enumerate(parts):
        if start:
            yield event("contentBlockStart", contentBlockIndex=index, start=start)
        for delta in deltas:
            yield event("contentBlockDelta", contentBlockIndex=index, delta=delta)
        yield event("contentBlockStop", contentBlockIndex=index)


def ending(reply, usage):
    stops = {"length": "max_tokens", "refusal": "content_filtered"}
    stop = reply.reason or stops.get(reply.stop, "tool_use" if reply.calls else "end_turn")
    yield event("messageStop", stopReason=stop)
    counts = {
        "inputTokens": usage["input"],
        "outputTokens": usage["output"],
        "cacheReadInputTokens": usage["cache_read"],
        "cacheWriteInputTokens": usage["cache_write"],
    }
    yield event("metadata", usage=counts)


def fault(message):
    return frame({"message": message}, "exception", "serviceUnavailableException")


def error(status, message):
    return {"message": message}


def overflow(tokens, window):
    return "Input is too long for requested model."
