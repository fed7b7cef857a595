import threading

import pytest
from harness import eventually, is_running, unique_sleep
from scripted import call, held, say, stall, think
from terminal import Terminal

EDIT = call("edit_file", path="f", old_text="old", new_text="new")


@pytest.mark.parametrize(
    ("answer", "after"), [("y", "new\n"), ("", "old\n"), ("n use sed", "old\n")]
)
def test_the_prompt_shows_the_diff_and_takes_a_line(rein, model, answer, after):
    path = rein.write("f", "old\n")
    rein.policy("ask:\n  - write: f\n    why: Mind this file.")
    model.script(EDIT, say("finished"))
    with Terminal(rein, "run", "go") as terminal:
        terminal.see("\nAllow")
        for words in "-old", "+new", "policy.yaml:2", "Mind this file.":
            assert words in terminal.text.replace("\n", "")  # a long path wraps anywhere
        assert path.read_text() == "old\n"
        terminal.answer(answer)
        assert terminal.status() == 0
    assert path.read_text() == after
    assert ("use sed" in model.requests[1].last.text) == ("sed" in answer)


def test_keys_typed_earlier_never_answer(rein, model):
    rein.write("f", "old\n")
    release = threading.Event()
    model.script(held(say("thinking") + EDIT, release), say("finished"))
    with Terminal(rein, "run", "go") as terminal:
        terminal.see("thinking")
        terminal.send("y\ry")
        release.set()
        terminal.answer("")
        terminal.status()
    assert "not approved" in model.requests[1].last.text


def test_the_whole_call_is_shown_and_nothing_steers_the_terminal(rein, model):
    command = "touch " + "x" * 3000 + " \x1b]0;owned\x07 \u202e last-word"
    rein.write("f", "\x1b]0;owned\x07")
    model.script(
        say("\x1b]0;owned\x07") + call("bash", command="cat f") + call("bash", command=command),
        say("ok"),
    )
    with Terminal(rein, "run", "go") as terminal:
        terminal.answer("n")
        terminal.status()
    assert b"\x1b]" not in terminal.raw and "\u202e".encode() not in terminal.raw
    assert b"x" * 3000 in terminal.raw and b"last-word" in terminal.raw


def test_always_remembers_the_part_that_asked_for_the_session(rein, model):
    rein.policy("allow: [{run: ls *}]\nask: [{run: touch precious}]")
    steps = ["ls && touch a", "touch b", "touch precious"]
    model.script(*(call("bash", command=command) for command in steps), say("ok"))
    with Terminal(rein, "run", "-s", "s", "go") as terminal:
        terminal.answer("a")
        assert "{run: touch *}" in terminal.text
        terminal.answer("n", times=2)
        terminal.status()
    assert [record.get("by") for record in rein.audit()] == ["terminal", "remembered", "terminal"]
    for session, status in ("s", 0), ("other", 3):
        model.script(call("bash", command="touch c"), say("ok"))
        rein("run", "-s", session, "again", status=status)


def test_ctrl_c_at_the_prompt_runs_nothing(rein):
    with Terminal(rein, "call", "bash", '{"command": "touch ran"}') as terminal:
        terminal.see("\nAllow")
        terminal.send("\x03")
        assert terminal.status() == 130
    assert not (rein.workspace / "ran").exists()


def test_a_chat(rein, model):
    model.script(think("pondering") + say("**Bold** `code`"), say("second"), say("third"))
    with Terminal(rein) as terminal:
        for line, words in [
            ("héllo", "Bold code"),
            ("/tools", "read_file"),
            ("/help", "/reset"),
            ("/usage", "context"),
            ("/model scripted/other", "\nscripted/other"),
            ("/etc/hosts is what?", "second"),
            ("/rest", "try /reset"),
            ("/reset", "is reset"),
            ("again", "third"),
        ]:
            terminal.type(line)
            terminal.see(words)
        terminal.at_prompt()
        terminal.send("\x04")
        assert terminal.status() == 0
    assert "pondering" in terminal.text and model.connections == 2
    assert [(request.model, len(request.messages)) for request in model.requests] == [
        ("test", 1),
        ("other", 3),
        ("other", 1),
    ]
    assert model.requests[0].last.text == "héllo"
    with Terminal(rein) as terminal:
        terminal.at_prompt()
        terminal.send("\x1b[A")
        terminal.see("> again")


@pytest.mark.parametrize("paste", ["\x1b[200~one\r\ttwo\r\rthree\x1b[201~", "one\r\ttwo\r\rthree"])
def test_a_paste_is_one_message(rein, model, paste):
    model.script(say("got it"))
    with Terminal(rein) as terminal:
        terminal.at_prompt()
        terminal.send(paste)
        terminal.see("three")
        terminal.send("\r")
        terminal.see("got it")
    assert [request.last.text for request in model.requests] == ["one\n\ttwo\n\nthree"]


def test_ctrl_c_stops_the_turn_and_keeps_the_chat(rein, model):
    sleep = unique_sleep()
    rein.write("job", sleep)
    model.script(stall("partial"), call("bash", command=". ./job") + call("ls"), say("alive"))
    with Terminal(rein, "-y") as terminal:
        terminal.type("one")
        terminal.see("partial")
        terminal.send("\x03")
        terminal.type("two")
        eventually(lambda: is_running(sleep))
        terminal.send("\x03")
        terminal.type("three")
        terminal.see("alive")
    assert not is_running(sleep) and "not run" in model.requests[2].messages[-2].text


def test_the_operators_commands_in_a_chat(rein, model):
    with Terminal(rein) as terminal:
        terminal.type("!echo kept > /tmp/note")
        terminal.at_prompt()
        terminal.send("\x05")
        terminal.type("tr a-z A-Z < /tmp/note", prompt="exec$")
        terminal.see("KEPT")
        terminal.at_prompt("exec$")
        terminal.send("\x05")
        terminal.at_prompt()
    assert not model.requests


def test_no_color(rein, model):
    model.script(say("# Title\n**bold**"))
    with Terminal(rein, "run", "go", env={"NO_COLOR": "1"}) as terminal:
        terminal.status()
    cells = [cell for line in terminal.screen.buffer.values() for cell in line.values()]
    assert "Title" in terminal.text and {cell.fg for cell in cells} == {"default"}


def test_a_chat_reads_lines_from_a_pipe(rein, model):
    model.script(say("first"), say("second"))
    out = rein(input="one\r\ntwo").stdout
    assert "second" in out and "\x1b" not in out
    assert [request.last.text for request in model.requests] == ["one", "two"]
