"""OpenAI Responses, with nothing stored."""

from . import chat
from .request import Call, Message, halves, require, visible
from .steps import sse

PATH = r"/v1/responses"
CALL_ID = r".{1,64}"
CONTENT_TYPE = "text/event-stream"
key_of = chat.key_of
error = chat.error


def read_content(request, content, text_type):
    if isinstance(content, str):
        request.last.text += visible(content)
        return
    require(content, "content must not be empty")
    for part in content:
        if part["type"] == "input_image":
            request.add_image(part["image_url"])
        else:
            require(part["type"] == text_type, f"{part['type']} where {text_type} belongs")
            request.last.text += visible(part["text"])


def read_output(request, item, kind):
    if not request.messages or request.last.role != "assistant":
        request.messages.append(Message("assistant"))
    turn = request.last
    if kind == "reasoning":
        require(item.get("encrypted_content"), f"Item with id '{item.get('id')}' not found.")
        turn.reasoning = "".join(part["text"] for part in item["summary"])
        turn.signature = item["encrypted_content"]
        return
    orphan = item.get("id", "").endswith("_reasoned") and turn.signature is None
    require(not orphan, f"Item '{item.get('id')}' was provided without its 'reasoning' item")
    if kind == "function_call":
        turn.calls.append(Call(item["call_id"], item["name"], item["arguments"]))
    else:
        read_content(request, item["content"], "output_text")


def read(request):
    body = request.body
    require(body["stream"] is True and body["store"] is False, "this server stores nothing")
    require(body.get("tools") != [], "tools must not be empty")
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be 16 or more")
    require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
    request.model, request.system = body["model"], body.get("instructions", "")
    for tool in body.get("tools", []):
        require(tool.get("strict") is False, "strict mode needs every property to be required")
        request.add_tool(tool["name"], tool.get("description"), tool["parameters"])
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "function_call_output":
            request.messages.append(Message("tool", id=item["call_id"]))
            read_content(request, item["output"], "input_text")
        elif kind == "message" and item["role"] == "user":
            request.messages.append(Message("user"))
            read_content(request, item["content"], "input_text")
        else:
            read_output(request, item, kind)


def event(kind, **members):
    return sse({"type": kind, **members}, kind)


def output_item(index, item, delta_kind, pieces):
    yield event("response.output_item.added", output_index=index, item={"type": item["type"]})
    for piece in pieces:
        yield event(f"response.{delta_kind}.delta", output_index=index, delta=piece)
    yield event("response.output_item.done", output_index=index, item=item)


def content(reply, signature):
    yield event("response.created", response={"status": "in_progress"})
    items = []
    suffix = signature[:8] + ("_reasoned" if reply.reasoning else "")
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": "".join(reply.reasoning)}]
        item = {"type": "reasoning", "id": f"rs_{suffix}", "summary": summary}
        item["encrypted_content"] = signature
        items.append((item, "reasoning_summary_text", reply.reasoning))
    if reply.text:
        parts = [{"type": "output_text", "text": "".join(reply.text), "annotations": []}]
        item = {"type": "message", "id": f"msg_{suffix}", "role": "assistant", "content": parts}
        items.append((item | {"status": "completed", "phase": "final"}, "output_text", reply.text))
    for call in reply.calls:
        item = {"type": "function_call", "id": f"fc_{len(items)}_{suffix}", "status": "completed"}
        item |= {"call_id": call.id, "name": call.name, "arguments": call.text}
        items.append((item, "function_call_arguments", halves(call.text)))
    for index, item in enumerate(items):
        yield from output_item(index, *item)


def ending(reply, usage):
    cached = {"cached_tokens": usage["cache_read"], "cache_write_tokens": usage["cache_write"]}
    counts = {
        "input_tokens": usage["input"] + sum(cached.values()),
        "output_tokens": usage["output"],
        "input_tokens_details": cached,
    }
    if reply.stop == "end" and not reply.reason:
        yield event("response.completed", response={"usage": counts})
    else:
        stops = {"length": "max_output_tokens", "refusal": "content_filter"}
        why = {"reason": reply.reason or stops[reply.stop]}
        yield event("response.incomplete", response={"usage": counts, "incomplete_details": why})


def fault(message):
    failure = {"code": "server_error", "message": message}
    return event("response.failed", response={"error": failure})


def overflow(tokens, window):
    return "Your input exceeds the context window of this model."
