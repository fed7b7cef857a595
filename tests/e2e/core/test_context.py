import itertools
import re
from pathlib import Path

import pytest
from harness import SANITIZED, of_type
from scripted import APIS, call, overflow, say, think, with_usage

every_api = pytest.mark.parametrize("api", APIS)
GOAL = "Count the “sheep” in\n  every field, exactly."


def summarizing(step):
    """A request with no tools asks for a summary."""
    return lambda request: step(request) if request.tools else say("Much was done.")


@pytest.mark.bulk
@pytest.mark.parametrize(
    ("api", "step", "marks"),
    [*[(api, 1, (200, 1000)) for api in APIS], ("responses", 0, (800, 1600))],
)
def test_many_rounds_in_a_small_window(rein, model, step, marks):
    """Stale results are cleared, so more rounds pass before the first summary."""
    early, last = marks
    model.window, model.keep = 32_000, 2
    model.attach(rein, context_window=32_000)
    rein.configure(limits={"repeats": 0})
    rein.write("field", "sheep " * 300)
    rounds, memory = itertools.count(1), {}

    def work(request):
        number = next(rounds)
        if number in marks:
            memory[number] = int(
                re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
            )
        if number == 1:
            return call("write_file", path="tally.txt", content="0") + call(
                "bash", command="touch by-shell"
            )
        return (
            say("Counted.")
            if number == last
            else think(f"Round {number}.")
            + call("read_file", path="field", limit=1 + step * number)
        )

    model.always(summarizing(work))
    with (
        open(rein.root / "errors", "w") as errors,
        rein.start("run", "-y", "-s", "s", "--max-rounds", last, GOAL, stderr=errors) as process,
    ):
        assert process.communicate()[0] == "Counted.\n"
    opening = model.requests[-1].messages[0].text
    assert all(words in opening for words in [GOAL, "tally.txt", "by-shell", "Much was done."])
    assert model.overflows == 0 and len(of_type(rein.log("s"), "assistant")) == last
    assert SANITIZED or memory[last] < memory[early] + 1024, memory


@every_api
def test_an_overflow_is_compacted_and_a_resume_sees_the_same(rein, model):
    rein.write("a", "x " * 4000)
    model.script(
        *[think("t") + call("read_file", path="a")] * 6,
        overflow(),
        say("Summary."),
        say("done"),
        say("ok"),
    )
    assert of_type(rein.events("-s", "s", GOAL), "compaction")[0]["summary"] == "Summary."
    rein("run", "-s", "s", "more")
    compacted, resumed = model.requests[-2:]
    assert (
        len(compacted.messages) < 6
        and resumed.messages[: len(compacted.messages)] == compacted.messages
    )


def filling(rein, model, *replies):
    """After those replies the window is nearly full. Gives the results that the model then sees."""
    model.attach(rein, context_window=40_000)
    model.script(*replies, with_usage(call("ls"), input=31_000))
    model.always(summarizing(lambda _: say("done")))
    events = rein.events("-y", "-s", "s", GOAL)
    return events, [each.text for each in model.requests[-1].messages]


@every_api
def test_results_that_later_ones_replace_are_cleared_in_place_of_a_summary(rein, model):
    rein.write("d/AGENTS.md", "Count twice.")
    rein.write("d/a", "old " * 5000)
    rein.write("b", "once " * 200)
    read, fails = think("t") + call("read_file", path="d/a"), call("bash", command="cat d/a; false")
    change = call("write_file", path="d/a", content="new " * 500)
    once = call("read_file", path="b")
    events, seen = filling(rein, model, read, read, fails, once, change, read, fails)
    ids = [each["id"] for each in of_type(events, "tool_result")]
    assert sorted(of_type(events, "clearing")[0]["ids"]) == sorted(ids[1:3])
    assert not of_type(events, "compaction")
    shown = "".join(seen)
    assert shown.count("Cleared to make room") == 2 and shown.count("once ") == 200
    assert "Count twice." in shown and shown.count("new " * 499) == 2
    rein("run", "-s", "s", "more")
    cleared, resumed = model.requests[-2:]
    assert resumed.messages[: len(cleared.messages)] == cleared.messages


@pytest.mark.parametrize(
    "repeated",
    [call("read_file", path="small"), call("bash", command="echo $RANDOM$$; cat large")],
    ids=["too little to gain", "the only record of an action"],
)
def test_otherwise_there_is_a_summary(rein, model, repeated):
    rein.write("small", "word " * 200)
    rein.write("large", "word " * 4000)
    events, _ = filling(rein, model, *[repeated] * 4)
    assert of_type(events, "compaction") and not of_type(events, "clearing")


def test_compaction_without_progress_stops(rein, model):
    model.script(call("ls"))
    model.always(summarizing(lambda _: overflow()))
    assert "progress" in rein("run", "go", status=4).stderr and model.count < 10


def test_a_prompt_that_never_fitted_does_not_spoil_the_session(rein, model):
    model.window = 4000
    model.always(say("ok"))
    assert "too large" in rein("run", "-s", "s", "word " * 20_000, status=4).stderr
    rein("run", "-s", "s", "Something small.")
    assert "Something small." in model.requests[-1].last.text


def test_compact_on_request(rein, model):
    model.script(say("long " * 500), say("Short."), say("ok"))
    rein(input="first task\n/compact\nsecond\n")
    opening = model.requests[-1].messages[0].text
    assert (
        "first task" in opening
        and "Short." in opening
        and b"long long" not in model.requests[-1].raw
    )


def test_the_window_is_learnt_and_truncation_is_told_once(rein, model):
    model.attach(rein, dialect="ollama")
    model.pages["/api/ps"] = {"models": [{"name": "test:latest", "context_length": 65536}]}
    rein.write("a", "word " * 3000)
    model.script(*[with_usage(call("read_file", path="a"), input=4096)] * 4, say("ok"))
    events = rein.events("go")
    assert of_type(events, "assistant")[0]["window"] == 65536
    assert ["truncating" in notice["text"] for notice in of_type(events, "notice")] == [True]
