"""OpenAI Chat Completions."""

from .request import Call, Message, halves, require, visible
from .steps import sse

PATH = r"/v1/chat/completions"
CALL_ID = r".{1,40}"
CONTENT_TYPE = "text/event-stream"


def key_of(headers):
    return headers.get("authorization", "").removeprefix("Bearer ")


def read_content(request, content):
    if isinstance(content, str):
        request.last.text = visible(content)
        return
    require(content, "content must not be empty")
    for part in content:
        if part["type"] == "image_url":
            require(request.last.role == "user", "only a user message may hold images")
            request.add_image(part["image_url"]["url"])
        else:
            request.last.text += visible(part["text"])


def read(request):
    body = request.body
    require(body["stream"] is True and body.get("tools") != [], "tools must not be empty")
    request.model = body["model"]
    for tool in body.get("tools", []):
        function = tool["function"]
        request.add_tool(function["name"], function.get("description"), function["parameters"])
    for item in body["messages"]:
        require(item["role"] in ("system", "user", "assistant", "tool"), "unknown role")
        message = Message(item["role"], id=item.get("tool_call_id"))
        request.messages.append(message)
        message.reasoning = item.get("reasoning_content", item.get("reasoning"))
        require(item.get("tool_calls") != [], "tool_calls must not be empty")
        for call in item.get("tool_calls", []):
            function = call["function"]
            message.calls.append(Call(call["id"], function["name"], function["arguments"]))
        if item.get("content") or not message.calls:
            read_content(request, item["content"])
        if message.role == "system":
            require(len(request.messages) == 1, "the system message must come first")
            request.system = request.messages.pop().text


def chunk(finish_reason=None, **delta):
    return sse({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def content(reply, signature):
    yield chunk(role="assistant", content="")
    yield from (chunk(reasoning_content=piece) for piece in reply.reasoning)
    yield from (chunk(content=piece) for piece in reply.text)
    for index, call in enumerate(reply.calls):
        start = {"index": index, "id": call.id, "type": "function"}
        yield chunk(tool_calls=[start | {"function": {"name": call.name, "arguments": ""}}])
        for piece in halves(call.text):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])


def ending(reply, usage):
    stops = {"length": "length", "refusal": "content_filter"}
    yield chunk(reply.reason or stops.get(reply.stop, "tool_calls" if reply.calls else "stop"))
    cached = {"cached_tokens": usage["cache_read"], "cache_write_tokens": usage["cache_write"]}
    counts = {
        "prompt_tokens": usage["input"] + sum(cached.values()),
        "completion_tokens": usage["output"],
        "prompt_tokens_details": cached,
    }
    yield sse({"choices": [], "usage": counts})
    yield sse("[DONE]")


def fault(message):
    return sse({"error": {"message": message, "type": "server_error", "code": 503}})


def error(status, message):
    return {"error": {"message": message, "type": "error", "code": None}}


def overflow(tokens, window):
    return (
        f"This model's maximum context length is {window} tokens. "
        f"However, your messages resulted in {tokens} tokens."
    )
