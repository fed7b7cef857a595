import json

import jsonschema
import pytest
from harness import of_type
from scripted import call, cut_off, http_error, say, with_usage


@pytest.fixture(autouse=True)
def guided(rein, model):
    model.attach(rein, guided=True)


def step(name, /, **arguments):
    return say(json.dumps({"thought": "So.", "name": name, "arguments": arguments}))


def allows(request, name, /, **arguments):
    schema = request.body["response_format"]["json_schema"]["schema"]
    reply = {"thought": "", "name": name, "arguments": arguments}
    return jsonschema.Draft202012Validator(schema).is_valid(reply)


def crowd(rein):
    """Too many files to list at every depth, or to read them all."""
    for number in range(12):
        rein.write(f"z{number}", "")


def surveyed(rein, model, *arguments):
    model.script(step("finish", answer="ok"))
    calls = of_type(rein.events(*arguments), "tool_call")
    return [(each["name"], *each["arguments"].values()) for each in calls]


def test_a_task_starts_with_the_listing_and_the_files_that_it_names(rein, model):
    crowd(rein)
    for name in ("notes.txt", "src/a.c", "other.txt"):
        rein.write(name, f"inside {name}\n")
    task = "Copy a word from `./src/a.c` and/or absent.txt to notes.txt."
    edit = step("edit_file", path="notes.txt", old_text="inside", new_text="in")
    model.script(edit, step("finish", answer="Copied."))
    events = rein.events("-y", task)
    first, second = model.requests
    shown = "".join(message.text for message in first.messages)
    assert "inside notes.txt" in shown and "inside src/a.c" in shown and "other.txt\n" in shown
    assert "inside other" not in shown and task in first.last.text
    assert not first.tools and "old_text" in first.system
    assert allows(first, "ls") and not allows(first, "read_file") and not allows(first, "other")
    assert second.messages[: len(first.messages)] == first.messages
    assert json.loads(second.messages[-2].text) == json.loads(edit.text[0])
    assert [event["text"] for event in of_type(events, "text")] == ["Copied."]
    assert events[-1]["rounds"] == 2 and len(rein.audit()) == 5
    assert (rein.workspace / "notes.txt").read_text() == "in notes.txt\n"


def test_a_small_workspace_is_read_but_for_what_is_denied_ignored_or_no_text(rein, model):
    for name in ("a.c", "lib/b.c", "sales.csv", "logo.png", "out/c.c", "private.txt"):
        rein.write(name, "text\n")
    policy = rein.root / "policy.yaml"
    policy.write_text("default: allow\ndeny: [{read: [private.txt]}]\n")
    rein.write(".gitignore", "out/\n")
    assert surveyed(rein, model, "--policy", policy, "go") == [
        ("ls",),
        ("ls", "*"),
        ("read_file", "a.c", 40),
        ("read_file", "lib/b.c", 40),
        ("read_file", "sales.csv", 10),
    ]


@pytest.mark.parametrize(
    ("task", "calls"),
    [
        ("Is the readme right?", [("read_file", "README.md", 100)]),
        ("Mend Cart.py.", [("ls", "Cart.py"), ("read_file", "shop/Cart.py", 100)]),
        ("Are a.c and b.h there?", [("ls", "{a.c,b.h}")]),
        (
            'Is add_item or "No stock" in pay() or getCart?',
            [("grep", r"\b(add_item|No stock|pay|getCart)\b"), ("read_file", "shop/Cart.py", 40)],
        ),
        ("What is late_name?", [("grep", r"\b(late_name)\b")]),
        ('Mind "(a+)+$" and "', []),
    ],
)
def test_in_a_large_workspace_what_the_task_mentions_is_looked_for(rein, model, task, calls):
    crowd(rein)
    rein.write("README.md", "text\n")
    rein.write("shop/Cart.py", "add_item\n" + "\n" * 50 + "late_name\n")
    assert surveyed(rein, model, task) == [("ls",), *calls]


def test_the_tools_come_before_what_differs_between_tasks(rein, model):
    surveyed(rein, model, "go")
    system = model.requests[0].system
    assert system.index("- finish:") < system.index(str(rein.workspace))
    assert "bash_job" not in system and not allows(model.requests[0], "tasks", items=[])
    assert not allows(model.requests[0], "edit_file", path="a", old_text="", new_text="b")


def test_an_edit_of_an_unread_file_becomes_a_read(rein, model):
    crowd(rein)
    path = rein.write("a", "one two")
    edit = step("edit_file", path="./a", old_text="one", new_text="1")
    model.script(edit, edit, step("finish", answer="ok"))
    names = [each["name"] for each in of_type(rein.events("-y", "go"), "tool_call")]
    assert names == ["ls", "read_file", "edit_file"] and path.read_text() == "1 two"


def test_long_results_are_shown_in_part(rein, model):
    crowd(rein)
    rein.write("big.log", "".join(f"entry {n}\n" for n in range(1, 1001)))
    read = step("read_file", path="big.log", limit=900)
    model.script(step("bash", command="cat big.log"), read, step("finish", answer="ok"))
    rein("run", "-y", "go")
    output, page = (request.last.text for request in model.requests[1:])
    assert "\nentry 1\n" in output and "entry 1000\n" in output and "entry 500" not in output
    assert "these 1000 lines" in output
    assert "entry 30\n[the file goes on: use offset=31]" in page


def test_after_a_change_the_model_is_pointed_to_what_is_left(rein, model):
    rein.write("a", "old_name")
    rein.write("b", "old_name")
    check = step("bash", command="! grep old_name a b")
    edits = [step("edit_file", path=name, old_text="old_", new_text="") for name in "ab"]
    note = step("write_file", path="c", content="")
    model.script(check, *edits, check, note, step("finish", answer="Renamed and fixed."))
    rein("run", "-y", "Rename old_name")
    cues = [request.last.text.splitlines()[-1] for request in model.requests]
    assert cues[2].startswith("The search also found b.")
    assert cues[3].startswith("Run `! grep old_name a b` again")
    assert cues[5].startswith("If that has done it, finish")


def test_a_command_that_was_refused_is_not_suggested_again(rein, model):
    change = step("write_file", path="a", content="")
    model.script(step("bash", command="make"), change, step("finish", answer="ok"))
    policy = rein.root / "policy.yaml"
    policy.write_text("default: allow\ndeny: [{run: [make]}]\n")
    rein("run", "--policy", policy, "go")
    assert [record["verdict"] for record in rein.audit()] == ["allow", "deny", "allow"]
    assert "`make`" not in model.requests[2].last.text


@pytest.mark.parametrize(
    ("before", "claim", "objection"),
    [
        ([], "I fixed it.", "You have changed nothing"),
        ([step("write_file", path="a", content="")], "It is committed.", "No command has"),
    ],
)
def test_a_claim_of_work_that_was_not_done_is_questioned_once(
    rein, model, before, claim, objection
):
    model.script(*before, step("finish", answer=claim), step("finish", answer=claim))
    assert rein("run", "-y", "go").stdout == f"{claim}\n"
    assert model.requests[-1].last.text.startswith(objection)


@pytest.mark.parametrize(("task", "is_cued"), [("Please fix a", True), ("Who can fix a?", False)])
def test_only_a_task_that_asks_for_a_change_prompts_one(rein, model, task, is_cued):
    rein.write("a", "text")
    model.script(step("finish", answer="ok"))
    rein("run", task)
    assert ("should read" in model.requests[0].last.text) == is_cued


def test_what_is_shown_first_goes_through_the_policy(rein, model):
    rein.write(".env", "KEY=hunter2")
    model.script(step("bash", command="touch ran"), step("finish", answer="No."))
    rein("run", "Read .env", status=3)
    assert b"hunter2" not in model.requests[1].raw and not (rein.workspace / "ran").exists()
    assert [record["tool"] for record in rein.audit()] == ["ls", "read_file", "bash"]


def test_no_call_is_repeated_until_something_has_changed(rein, model):
    rein.write("a", "1")
    again = with_usage(step("read_file", path="a"), input=100, output=10)
    write = with_usage(step("write_file", path="a", content="2"), input=200, output=20)
    model.script(again, write, again, step("finish", answer="ok"))
    events = rein.events("-y", "Change a")
    names = [event["name"] for event in of_type(events, "tool_call")]
    assert names == ["ls", "read_file", "write_file", "read_file"]
    offered = [allows(request, "read_file", path="a") for request in model.requests]
    assert offered == [True, False, True, True]
    assert of_type(events, "assistant")[2]["usage"]["input"] == 300


@pytest.mark.parametrize(
    ("task", "steps"),
    [
        ("go", [step("ls", path="src"), step("ls")]),
        ("go", [step("read_file", path="src/a.c", offset=50), step("read_file", path="src/a.c")]),
        ("Read src/a.c", [step("read_file", path="src/a.c")]),
    ],
    ids=["folder", "offset", "past the survey"],
)
def test_a_call_that_leaves_out_an_argument_is_no_repeat(rein, model, task, steps):
    rein.write("src/a.c", "line\n" * 150)
    change = [step("write_file", path="b", content="")] if task == "go" else []
    model.script(*change, *steps, step("finish", answer="ok"))
    last = of_type(rein.events("-y", task), "assistant")[-2]["calls"][0]
    page = {"limit": 150} if last["name"] == "read_file" else {}
    assert json.loads(last["arguments"]) == json.loads(steps[-1].text[0])["arguments"] | page
    assert not any(b"Not run" in request.raw for request in model.requests)


@pytest.mark.parametrize("reply", [say("Plain words."), cut_off(say('{"thought": "'))], ids=str)
def test_replies_that_are_no_step_fail(rein, model, reply):
    model.always(reply)
    assert "no usable step" in rein("run", "go", status=4).stderr and model.count == 4


@pytest.mark.parametrize(
    "last", [with_usage(say("no step"), input=100, output=7), http_error(400, "No.")]
)
def test_the_tries_of_a_round_that_fails_are_counted(rein, model, last):
    model.script(*[with_usage(say("no step"), input=100, output=7)] * 3, last)
    end = json.loads(rein("run", "--json", "go", status=None).stdout.splitlines()[-1])
    tries = 4 if end["exit"] == 4 else 3
    assert end["exit"] and (end["usage"]["input"], end["usage"]["output"]) == (
        100 * tries,
        7 * tries,
    )


def test_the_tries_of_a_round_do_not_add_up_to_a_full_context(rein, model):
    model.attach(rein, guided=True, context_window=16_000)
    tries = [say("no step"), say("no step"), step("bash", command="true")]
    model.script(*[with_usage(it, input=6000, output=10) for it in tries])
    model.always(step("finish", answer="ok"))
    events = rein.events("go")
    assert of_type(events, "assistant")[1]["context"] == 6010
    assert not of_type(events, "compaction") and model.count == 4


@pytest.mark.parametrize(("path", "is_cued"), [("absent", True), (".env", False), ("z0/", False)])
def test_only_a_missing_file_is_said_to_be_missing(rein, model, path, is_cued):
    rein.write(".env", "A=1\n")
    rein.write("z0/a", "")
    model.script(step("read_file", path=path), step("finish", answer="No."))
    rein("run", "go")
    assert ("do not make it up" in model.requests[-1].last.text) == is_cued


def test_a_change_that_breaks_the_syntax_is_not_taken_for_the_end(rein, model):
    model.script(step("write_file", path="a.py", content="f("), step("finish", answer="No."))
    rein("run", "-y", "go")
    told = model.requests[-1].last.text
    assert "syntax first" in told and "finish now" not in told


def test_a_model_that_only_repeats_itself_counts_as_failing_its_task(rein, model):
    tasks = rein.write("t.yaml", "tasks: {a: {prompt: go, check: 'false'}}")
    model.always(step("ls"))
    done = rein("eval", tasks, "--out", rein.root / "out", "--runs=1", "--json")
    report = json.loads(done.stdout)
    assert (report["attempts"], report["solved"], report["uncounted"]) == (1, 0, 0)
    assert "it repeats its calls" in rein("run", "go", status=4).stderr


def test_with_a_schema_the_answer_is_the_only_way_to_end(rein, model):
    schema = {
        "type": "object",
        "properties": {"n": {"$ref": "#/$defs/n"}},
        "required": ["n"],
        "$defs": {"n": {"type": "integer", "minimum": 5}},
    }
    model.script(step("final_answer", n=1), step("final_answer", n=7))
    done = rein("run", "--schema", rein.write("s.json", json.dumps(schema)), "go")
    first = model.requests[0]
    assert json.loads(done.stdout) == {"n": 7}
    assert not allows(first, "finish", answer="7") and not allows(first, "final_answer", n="x")


def test_other_models_are_asked_as_ever_and_can_take_over(rein, model):
    model.script(step("finish", answer="one"), call("ls"), say("two"))
    rein("run", "-s", "s", "go")
    model.attach(rein, guided=False)
    assert rein("run", "-s", "s", "more").stdout == "two\n"
    plain = model.requests[1]
    assert "response_format" not in plain.body and plain.last.text == "more" and "ls" in plain.tools


def test_it_needs_the_chat_api(rein, model):
    rein.configure(providers={"scripted": {"api": "messages"}})
    assert "`api: chat`" in rein("run", "go", status=2).stderr
