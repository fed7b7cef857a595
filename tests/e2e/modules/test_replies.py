"""A reply counts as finished only if it is, and its text is all of the answer and nothing else."""

import json

import pytest
from harness import of_type
from scripted import APIS, call, call_text, ended, kept_alive, raw, say, sse, think
from scripted.chat import chunk
from scripted.converse import event as frame
from scripted.responses import event

every_api = pytest.mark.parametrize("api", APIS)
WORK = say("Half") + call("bash", command="touch ran") + call("bash", command="touch ran")


def fails_at_once(rein, model, step):
    """The events of a run that fails with one request and no call."""
    before = model.count
    model.script(step)
    events = rein.events("-y", "go", status=1)
    assert model.count == before + 1 and not (rein.workspace / "ran").exists()
    assert not any("calls" in reply for reply in of_type(events, "assistant"))
    return events


@every_api
def test_a_filtered_reply_is_a_refusal_with_no_calls(rein, model):
    for reason in "refusal", "content_filter: PROHIBITED_CONTENT", "guardrail_intervened", "SAFETY":
        [reply] = of_type(fails_at_once(rein, model, ended(WORK, reason)), "assistant")
        assert (reply["stop"], reply["text"]) == ("refusal", "Half")


@every_api
def test_a_session_goes_on_after_a_refusal(rein, model):
    model.script(ended(think("hm") + WORK, "refusal"), say("ok"))
    rein("run", "-y", "-s", "s", "one", status=1)
    assert rein("run", "-s", "s", "two").stdout == "ok\n" and not model.requests[1].results


@every_api
def test_an_unknown_ending_is_a_failure_that_names_it(rein, model):
    assert "`stopped_by_us`" in str(fails_at_once(rein, model, ended(WORK, "stopped_by_us"))[-1])


@pytest.mark.parametrize(
    ("api", "reason"),
    [
        ("chat", "function_call_filter: MALFORMED_FUNCTION_CALL"),
        ("chat", "insufficient_system_resource"),
        ("chat", "abort"),
        ("messages", "schema_enforcement_failed"),
        ("converse", "malformed_tool_use"),
    ],
)
def test_a_broken_reply_is_asked_for_again(rein, model, reason):
    model.script(ended(WORK, reason), say("whole"))
    assert rein("run", "-y", "go").stdout == "whole\n" and not (rein.workspace / "ran").exists()


def item(**members):
    return event("response.output_item.done", item=members)


def failed(code):
    return event("response.failed", response={"error": {"code": code, "message": "Stopped."}})


COMPLETED = event("response.completed", response={})
OVERLOADED = sse({"error": {"type": "overloaded_error", "message": "Overloaded"}})
HALF = event("response.output_text.delta", delta="Half")
NATIVE = {"delta": {"content": "Half"}, "finish_reason": "stop", "native_finish_reason": "SAFETY"}


@pytest.mark.parametrize(
    ("api", "pieces"),
    [
        ("chat", [chunk(refusal="No."), chunk("stop")]),
        ("chat", [chunk("content_filter", content="Half"), chunk("stop")]),
        ("chat", [chunk("content_filter"), OVERLOADED]),
        ("chat", [chunk(7, content="Half")]),
        ("chat", [sse({"choices": [NATIVE]})]),
        ("messages", [event("message_delta", delta={"stop_reason": "refusal"})]),
        ("responses", [event("response.refusal.delta", delta="No."), COMPLETED]),
        ("responses", [item(type="message", content=[{"type": "refusal"}]), COMPLETED]),
        ("responses", [HALF, event("response.incomplete", response={})]),
        ("responses", [HALF, event("response.completed", response={"status": "cancelled"})]),
        ("responses", [failed("cyber_policy")]),
        ("responses", [failed("image_content_policy_violation")]),
        ("responses", [failed("a_new_kind_of_block")]),
    ],
)
def test_other_forms_of_a_stop(rein, model, pieces):
    fails_at_once(rein, model, raw(*pieces))


def test_a_safety_stop_is_final_whatever_its_status(rein, model):
    body = json.dumps({"error": {"code": "bio_policy", "message": "Stopped."}})
    step = raw(body, status=503, headers={"x-should-retry": "true"})
    assert "not sent again" in str(fails_at_once(rein, model, step)[-1])


@every_api
@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("\n<think>a </b> <</think>\n\n  Four <think>", "a </b> <", "  Four <think>"),
        ("<think>a</think><think>b</think> Four", "ab", "Four"),
        ("Write <think>a</think>.", "", "Write <think>a</think>."),
        (" <thin", "", " <thin"),
    ],
)
def test_think_tags_hold_reasoning_however_they_are_split(rein, model, text, reasoning, answer):
    for pieces in [text], text:
        model.script(say(*pieces))
        events = rein.events("go")
        [reply] = of_type(events, "assistant")
        assert (reply.get("reasoning", ""), reply["text"]) == (reasoning, answer)
        for kind, whole in ("reasoning", reasoning), ("text", answer):
            assert "".join(delta["text"] for delta in of_type(events, kind)) == whole


def test_a_closing_tag_ends_reasoning_that_the_template_opened(rein, model):
    quoted = "Like this:\n```\n</think>\n```"
    model.script(say("Two and two.\n</think>\n\nFour."), say(quoted))
    assert [rein("run", "go").stdout for _ in range(2)] == ["Four.\n", quoted + "\n"]


@every_api
def test_a_nul_drops_nothing(rein, model):
    sly = call_text("bash", '{"command":"touch ran"}\0, or not')
    model.script(
        sly + call_text("bash", '{"command":"touch ran\0"}'), think("a\0b") + say("c\0d\0")
    )
    reply = of_type(rein.events("-y", "go"), "assistant")[-1]
    assert (reply["reasoning"], reply["text"]) == ("a\ufffdb", "c\ufffdd\ufffd")
    assert not list(rein.workspace.glob("ran*")) and "NUL" in model.requests[1].last.text


@pytest.mark.parametrize(
    ("api", "keep_alive"),
    [
        ("chat", b": PROCESSING\n\n"),
        ("chat", b" "),
        ("chat", chunk(content="")),
        ("responses", event("keepalive")),
        ("messages", event("ping")),
        ("converse", frame("ping")),
    ],
)
def test_keep_alives_are_silence(rein, model, keep_alive):
    model.attach(rein, retries=0, timeout_seconds=0.5)
    model.script(kept_alive(say("a"), keep_alive))
    assert "silent" in rein("run", "go", status=1).stderr
