"""What servers that copy Chat Completions really send and refuse."""

import json

import pytest
from harness import of_type
from scripted import call, raw, say, sse

DONE = b"data: [DONE]\n\n"


def delta(finish=None, **members):
    return sse({"choices": [{"delta": members, "finish_reason": finish}]})


def piece(arguments=None, name=None, **members):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}} | members])


SIGNED = {"google": {"thought_signature": "c2ln"}}
A, B = '{"path":"a"}', '{"path":"b"}'


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(A, "ls", id="1", index=0), piece(B, "ls", id="2", index=0)],
        [
            piece(A[:4], "ls", id="1"),
            piece(A[4:]),
            piece(B[:4], "ls", id="2"),
            piece(B[4:], id="2"),
        ],
        [
            piece("", "ls", id="1", index=0),
            piece("", "ls", id="2", index=1),
            piece(B, "", id="", index=1),
            piece(A, index=0),
        ],
        [piece({"path": "a"}, "ls", id="1", index=0), piece({"path": "b"}, "ls", id="1", index=1)],
        [piece(A, "ls"), piece(B, "ls")],
    ],
    ids=["one index", "no index", "interleaved", "objects", "no ids"],
)
def test_calls_are_assembled(rein, model, pieces):
    model.script(raw(*pieces, delta("stop"), DONE), say("ok"))
    assert [event["arguments"] for event in of_type(rein.events("go"), "tool_call")] == [
        {"path": "a"},
        {"path": "b"},
    ]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_stream_split_anywhere(rein, model, ending):
    body = (
        b": PROCESSING\n\n" + 'data:{"choices":[{"delta":\ndata: {"content":"é😀"}}]}\n\n'.encode()
    )
    body += b"event: odd\nid: 1\ndata: {}\n\n" + delta("stop")
    body += sse(
        {
            "choices": [],
            "usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4},
        }
    ).strip()
    model.script(raw(*(bytes([byte]) for byte in body.replace(b"\n", ending))))
    end = rein.events("go")[-1]
    assert end["text"] == "é😀" and end["usage"] == {
        "input": 5,
        "output": 2,
        "cache_read": 4,
        "cache_write": 0,
    }


def test_half_a_surrogate_pair_is_replaced(rein, model):
    model.script(
        raw(b'data: {"choices":[{"delta":{"content":"a\\ud83d\xff"},"finish_reason":"stop"}]}\n\n')
    )
    assert rein("run", "go").stdout == "a\ufffd\ufffd\n"


def test_gemini(rein, model):
    model.attach(rein, dialect="gemini")
    model.script(
        raw(piece("{}", "ls", id="1"), piece(extra_content=SIGNED), delta("stop")),
        call("ls"),
        say("ok"),
    )
    rein("run", "go")
    body = model.requests[2].body
    assert set(body) == {"model", "messages", "tools", "stream", "stream_options"}
    assert b"additionalProperties" not in model.requests[2].raw
    signed, unsigned = (
        body["messages"][index]["tool_calls"][0]["extra_content"] for index in (2, 4)
    )
    assert (
        signed == SIGNED
        and unsigned["google"]["thought_signature"] == "skip_thought_signature_validator"
    )


def test_deepseek_gets_reasoning_on_every_reply(rein, model):
    model.attach(rein, dialect="deepseek")
    model.script(
        raw(delta(reasoning_content="hm"), piece("{}", "ls", id="1"), delta("stop")),
        call("ls"),
        say("ok"),
    )
    rein("run", "go")
    assert [model.requests[2].body["messages"][index]["reasoning_content"] for index in (2, 4)] == [
        "hm",
        "",
    ]


def test_openrouter_gets_its_details_back(rein, model):
    model.attach(rein, dialect="openrouter")
    text, sealed = (
        {"type": "reasoning.text", "index": 0},
        {"type": "reasoning.encrypted", "data": "x"},
    )
    details = [text | {"text": "a"}, text | {"text": "b", "signature": "s"}, sealed, sealed]
    deltas = [delta(reasoning="r", reasoning_details=[detail]) for detail in details]
    model.script(raw(*deltas, piece("{}", "ls", id="1"), delta("tool_calls")), say("ok"))
    rein("run", "-m", "scripted/anthropic/claude", "go")
    system, _, replayed, result = model.requests[1].body["messages"]
    assert replayed["reasoning_details"] == [
        text | {"text": "ab", "signature": "s"},
        sealed,
        sealed,
    ]
    assert (
        replayed["reasoning"] == "rrrr"
        and "cache_control" in system["content"][0]
        and "cache_control" in result["content"][0]
    )


@pytest.mark.parametrize(
    ("dialect", "switch"),
    [
        ("ollama", {"reasoning_effort": "none"}),
        ("llamacpp", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("deepseek", {"thinking": {"type": "disabled"}}),
        ("openrouter", {"reasoning": {"enabled": False}}),
    ],
)
def test_reasoning_can_be_switched_off(rein, model, dialect, switch):
    model.attach(rein, dialect=dialect)
    model.script(say("ok"))
    rein("run", "--reasoning", "off", "go")
    assert switch.items() <= model.requests[0].body.items()


def test_schemas_are_mended_for_the_server_and_still_checked(rein, model):
    properties = {
        "o": {"type": "object"},
        "a": {"type": "array"},
        "pattern": {"type": "string", "maxLength": 5000, "pattern": "^a"},
    }
    schema = json.dumps(json.dumps({"type": "object", "properties": properties}))
    plugin = rein.build_plugin(
        "p", f'REIN_PLUGIN("p", "1"); REIN_JSON_TOOL(t, "none", "T.", {schema}) {{ return 0; }}'
    )
    model.attach(rein, dialect="llamacpp")
    model.script(call("t", pattern="b"), say("ok"))
    rein("run", "-p", plugin, "go")
    assert model.requests[0].tools["t"]["schema"]["properties"] == {
        "o": {"type": "object", "properties": {}},
        "a": {"type": "array", "items": {}},
        "pattern": {"type": "string"},
    }
    assert "^a" in model.requests[1].last.text


def error(status, body):
    return raw(json.dumps(body).encode(), status=status)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (error(400, [{"error": {"code": 400, "message": "Unknown name"}}]), "Unknown name"),
        (
            error(
                400, {"error": {"message": "Provider error", "metadata": {"raw": "upstream says"}}}
            ),
            "upstream says",
        ),
        (
            error(400, {"error": {"message": "To use function tools, use /v1/responses"}}),
            "api to `responses`",
        ),
        (
            error(429, {"error": {"code": "insufficient_quota", "message": "No credit"}}),
            "No credit",
        ),
        (
            error(500, {"error": {"message": "no user query found in messages"}}),
            "OLLAMA_CONTEXT_LENGTH",
        ),
        (
            error(200, {"error": {"type": "invalid_request_error", "message": "Bad tool"}}),
            "Bad tool",
        ),
        (
            error(429, [{"error": {"message": "Slow", "details": [{"retryDelay": "900s"}]}}]),
            "900 seconds",
        ),
        (raw(b"<html>Gone</html>", status=404), "base_url"),
    ],
)
def test_lasting_errors_are_told_and_not_retried(rein, model, step, words):
    model.script(step)
    done = rein("run", "go", status=None)
    assert done.returncode in (1, 4) and words in done.stderr and model.count == 1


def test_the_wait_that_gemini_asks_for_is_kept(rein, model):
    model.script(
        error(429, [{"error": {"message": "Slow", "details": [{"retryDelay": "0.25s"}]}}]),
        say("ok"),
    )
    assert of_type(rein.events("go"), "retry")[0]["seconds"] == 0.25


def test_a_cap_that_does_not_fit_is_left_out(rein, model):
    model.attach(rein, max_output_tokens=4000)
    complaint = (
        "This model's maximum context length is 8192 tokens. However, you requested "
        "4000 output tokens"
    )
    model.script(error(400, {"message": complaint}), say("ok"))
    assert of_type(rein.events("go"), "assistant")[0]["text"] == "ok"
    assert [request.body.get("max_tokens") for request in model.requests] == [4000, None]


def test_models_are_listed(rein, model):
    assert rein("models").stdout == "scripted/test\n"
