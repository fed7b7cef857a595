"""Exit status 0 means that the work was done."""

import itertools
import json
import signal

import pytest
from harness import eventually, of_type
from scripted import APIS, call, cut_off, overflow, refusal, say, think

every_api = pytest.mark.parametrize("api", APIS)
CALL = '{"name": "bash", "arguments": {"command": "touch ran \\s"}}'


@every_api
@pytest.mark.parametrize("nothing", [say(), say(" \n"), think("hm")], ids=str)
def test_an_empty_reply_is_asked_for_again_then_fails(rein, model, nothing):
    model.script(call("ls"), nothing, say("Here."))
    assert rein("run", "go").stdout == "Here.\n" and "empty" in model.requests[-1].last.text
    model.always(nothing)
    assert "3 empty replies" in rein("run", "go", status=1).stderr


def test_reasoning_that_takes_the_whole_output_limit_fails(rein, model):
    model.always(cut_off(think("hm")))
    assert "max_output_tokens" in rein("run", "go", status=1).stderr and model.count == 3


@pytest.mark.parametrize(
    "written",
    [
        CALL,
        CALL.replace('"', "'"),
        f"[{CALL}]",
        f"`{CALL}`",
        f"```json\n{CALL}\n```",
        f" <tool_call>\n{CALL}",
        f"The file must be made:\n```json\n{CALL}\n```",
        f"```json\n{CALL}\n```\nThis will make the file.",
        f"First the file. {CALL} Then the rest.",
        '{"arguments": {"command": "touch ran"}, "name": "bash"}',
        "Looking.\n<function=bash>\n<parameter=command>touch ran</parameter>\n</function>",
        '<invoke name="bash"><parameter name="command">touch ran</parameter></invoke>',
        '[TOOL_CALLS]bash[ARGS]{"command": "touch ran"}',
        'bash(command="touch ran")',
    ],
)
def test_a_call_written_as_text_is_never_run_and_never_the_answer(rein, model, written):
    model.script(say(written), call("bash", command="touch real"), say("Made."))
    assert rein("run", "-y", "go").stdout == "Made.\n"
    assert "no tool ran" in model.requests[1].last.text
    model.always(say(written))
    assert "as text" in rein("run", "-y", "go", status=1).stderr
    assert [path.name for path in rein.workspace.iterdir()] == ["real"]


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        ('{"name": "Oslo", "arguments": 3}', 1),
        ('{"name": "grep", "version": "3.8"}', 1),
        ('{"name": "lsof", "arguments": []}', 1),
        (f"A model sends `{CALL}` to run a command.", 1),
        (f"For example:\n```json\n{CALL}\n```", 1),
        (f"The log has this line:\n```json\n{CALL}\n```\nIts escape is wrong.", 2),
    ],
)
def test_an_answer_may_quote_a_call(rein, model, answer, requests):
    model.always(say(answer))
    assert rein("run", "-y", "go").stdout == answer + "\n" and model.count == requests


def test_a_continuation_that_starts_over_is_not_doubled_or_endless(rein, model):
    model.script(cut_off(say("Once upon a")), say("Once upon a time."))
    assert rein("run", "go").stdout == "Once upon a time.\n"
    model.always(cut_off(say("Once upon a")))
    assert "starts it again" in rein("run", "go", status=4).stderr and model.count == 4


@pytest.mark.parametrize(("step", "times"), [(call("read_file", path="no"), 5), (call("ls"), 10)])
def test_a_call_that_gives_the_same_is_named_then_stopped(rein, model, step, times):
    model.always(step)
    assert f"repeated one call {times} times" in rein("run", "go", status=4).stderr
    told = ["Do not repeat" in request.last.text for request in model.requests[1:]]
    assert told == [False, False] + [True] * (times - 3)


def test_so_are_calls_that_take_turns(rein, model):
    steps = itertools.cycle([call("ls"), call("grep", pattern="a")])
    model.always(lambda _: next(steps))
    assert "limits.repeats" in rein("run", "go", status=4).stderr and model.count == 20


def test_a_call_may_repeat_while_there_is_news(rein, model):
    tries = [call("write_file", path="f", content=str(n)) + call("ls") for n in range(8)]
    model.script(*tries, *[call("bash", command="echo . >> f; wc -c f")] * 8, say("ok"))
    rein("run", "-y", "go")
    assert not any("Do not repeat" in message.text for message in model.requests[-1].messages)


@pytest.mark.parametrize(
    "change", [call("write_file", path="f", content="bad"), call("bash", command="echo bad > f")]
)
def test_a_stopped_turns_changes_are_verified_by_the_next(rein, model, change):
    rein.configure(verify="grep good f", limits={"verify_retries": 0})
    model.script(change)
    model.always(say("Done."))
    rein("run", "-y", "--max-rounds", "1", "go", status=4)
    for _ in range(2):
        assert "verification" in rein("run", "--continue", "go on", status=1).stderr
    rein.write("f", "good")
    assert of_type(rein.events("--continue", "go on"), "verify")
    assert not of_type(rein.events("--continue", "thanks"), "verify")


def test_so_are_a_killed_turns(rein, model):
    rein.configure(verify="grep good f", limits={"verify_retries": 0})
    model.script(call("bash", command="echo bad > f; sleep 600"), say("Done."))
    with rein.start("run", "-y", "-s", "s", "go") as process:
        eventually((rein.workspace / "f").exists)
        process.send_signal(signal.SIGKILL)
    assert "verification" in rein("run", "-s", "s", "go on", status=1).stderr


def test_a_stopped_turn_that_changed_nothing_leaves_nothing_to_verify(rein, model):
    rein.configure(verify="false")
    model.script(call("bash", command="ls"), say("Done."))
    rein("run", "--max-rounds", "1", "go", status=4)
    rein("run", "--continue", "go on")


@pytest.mark.parametrize("summary", [say(""), cut_off(think("hm")), refusal("No.")], ids=str)
def test_the_history_outlasts_a_summary_that_is_none(rein, model, summary):
    rein.write("a", "the secret is 7")
    model.script(call("read_file", path="a"), overflow(), summary, say("7"))
    assert "kept as it was" in rein("run", "-s", "s", "go", status=1).stderr
    rein("run", "-s", "s", "again")
    assert "the secret is 7" in json.dumps(model.requests[-1].body)
