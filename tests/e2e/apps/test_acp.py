"""`rein acp`, driven by the protocol's official client. Each message is held to its schema."""

import asyncio
import base64
import contextlib
import functools
import io
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import is_running, of_type, unique_sleep
from mcp_servers import official
from PIL import Image
from scripted import (
    call,
    call_text,
    cut_off,
    held,
    http_error,
    refusal,
    say,
    stall,
    stream_error,
    think,
    with_usage,
)

acp = pytest.importorskip("acp", reason="the official client comes from PyPI, and is not here")
schema = acp.schema

SENT = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "elicitation/create form": schema.CreateFormSessionElicitationRequest,
    "elicitation/create url": schema.CreateUrlSessionElicitationRequest,
}
RESULTS = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/prompt": schema.PromptResponse,
    "session/set_mode": schema.SetSessionModeResponse,
}


def check(kind, value):
    """The way back shows a member that the schema does not have."""
    parsed = kind.model_validate_json(json.dumps(value), strict=True)
    assert parsed.model_dump(mode="json", by_alias=True, exclude_unset=True) == value


class Editor:
    """It has no fs or terminal methods, and `check_all` fails if one is called."""

    def __init__(self, rein):
        self.rein = rein
        self.messages, self.methods = [], {}
        self.choices = []  # for the questions in turn; with none left, a question stays open
        self.answers = []  # likewise for a tool's questions
        self.session = None

    def observe(self, event):
        if event.direction == "incoming":
            self.messages.append(event.message)
        elif "method" in event.message and "id" in event.message:
            self.methods[event.message["id"]] = event.message["method"]

    def check_all(self):
        for message in self.messages:
            assert message["jsonrpc"] == "2.0"
            if "method" in message:
                kind = f"{message['method']} {message['params'].get('mode', '')}"
                check(SENT[kind.strip()], message["params"])
            elif "error" in message:
                check(schema.Error, message["error"])
            else:
                check(RESULTS[self.methods[message["id"]]], message["result"])

    async def session_update(self, **_):
        pass

    async def request_permission(self, **_):
        if not self.choices:
            await asyncio.Event().wait()
        outcome = schema.AllowedOutcome(outcome="selected", option_id=self.choices.pop(0))
        return schema.RequestPermissionResponse(outcome=outcome)

    async def create_elicitation(self, **_):
        if not self.answers:
            await asyncio.Event().wait()
        if (values := self.answers.pop(0)) is None:
            return schema.DeclineElicitationResponse()
        return schema.AcceptElicitationResponse(content=values or None)

    async def open(self, cwd=None, servers=()):
        self.opened = await self.agent.new_session(
            cwd=str(cwd or self.rein.workspace), mcp_servers=list(servers)
        )
        self.session = self.opened.session_id
        return self.session

    async def prompt(self, *blocks, session=None):
        blocks = [text_block(it) if isinstance(it, str) else it for it in blocks]
        session = session or self.session or await self.open()
        return (await self.agent.prompt(session_id=session, prompt=blocks)).stop_reason

    def sent(self, method):
        return [it["params"] for it in self.messages if it.get("method") == method]

    @property
    def questions(self):
        return self.sent("session/request_permission")

    def updates(self, *kinds, session=None):
        return [
            it["update"]
            for it in self.sent("session/update")
            if it["update"]["sessionUpdate"] in kinds and session in (None, it["sessionId"])
        ]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(it["content"].get("text", "") for it in self.updates(kind, session=session))

    @property
    def calls(self):
        """Each as the editor would draw it by now."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] != "tool_call")
            calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())


def text_block(text):
    return schema.TextContentBlock(text=text)


def embedded(**resource):
    return schema.EmbeddedResourceContentBlock(resource=resource)


def words(tool_call):
    return "".join(it.get("content", {}).get("text", "") for it in tool_call.get("content", []))


def offered(question):
    return [option["optionId"] for option in question["options"]]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@contextlib.asynccontextmanager
async def editing(rein, *flags, shows=None):
    editor = Editor(rein)
    process = await asyncio.create_subprocess_exec(
        *map(str, [*rein.wrapper, rein.program, "acp", *flags]),
        env=rein.env,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        limit=1 << 26,
    )
    editor.agent = acp.connect_to_agent(
        editor,
        process.stdin,
        process.stdout,
        observers=[editor.observe],
        use_unstable_protocol=bool(shows),
    )
    try:
        files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        capabilities = schema.ClientCapabilities(fs=files, terminal=True, elicitation=shows)
        await editor.agent.initialize(1, capabilities)
        yield editor
    finally:
        process.stdin.close()
        editor.errors = (await process.stderr.read()).decode()
        await process.wait()
        await editor.agent.close()
    assert process.returncode == 0 and "Sanitizer" not in editor.errors, editor.errors
    editor.check_all()


def in_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 120))

    return run


@in_a_loop
async def test_a_turn_streams_and_shows_its_calls(rein, model):
    link = rein.root / "link"
    link.symlink_to(rein.workspace)
    lines = [f"line {n}\n" for n in range(1, 31)]
    file = rein.write("a.txt", "".join(lines))
    items = [{"text": "Read", "status": "done"}, {"text": "Fix", "status": "doing"}]
    more = [{"old_text": "line 30\n", "new_text": "end"}]
    model.script(
        think("Hm, ", "so") + say("I will ", "look.") + call("read_file", path="a.txt", offset=2),
        call("tasks", items=items) + call("grep", pattern="line 7"),
        call("edit_file", path="a.txt", old_text="line 10\n", new_text="ten\n", more=more),
        call("write_file", path="b.txt", content="new\n"),
        call("bash", command="echo '```'; echo '![x](y)'; exit 3") + call("nothing"),
        say("Done."),
    )
    async with editing(rein) as editor:
        editor.choices = ["yes"] * 3
        await editor.open(link)
        assert await editor.prompt("Fix it") == "end_turn"
    assert [it["content"]["text"] for it in editor.updates("agent_message_chunk")] == [
        "I will ",
        "look.",
        "Done.",
    ]
    assert editor.text("agent_thought_chunk") == "Hm, so"
    assert [(it["kind"], it["status"]) for it in editor.calls] == [
        *[(kind, "completed") for kind in ("read", "think", "search", "edit", "edit")],
        ("execute", "failed"),
        ("other", "failed"),
    ]
    read, _, _, edit, write, bash, _ = editor.calls
    path = str(link / "a.txt")
    assert read["title"] == "read_file `a.txt`" and read["locations"] == [{"path": path, "line": 2}]
    assert edit["locations"] == [{"path": path, "line": 10}]
    for shown in edit, editor.questions[0]["toolCall"]:
        text = "".join(lines)
        for diff in of_type(shown["content"], "diff"):
            assert diff["path"] == path
            text = text.replace(diff["oldText"], diff["newText"])
        assert text == file.read_text() != "".join(lines)
    assert write["content"][0] == {"type": "diff", "path": str(link / "b.txt"), "newText": "new\n"}
    assert words(bash).startswith("````\n```\n![x](y)\n````\n")
    assert bash["rawOutput"]["exitCode"] == 3
    (plan,) = editor.updates("plan")
    assert [(it["content"], it["status"]) for it in plan["entries"]] == [
        ("Read", "completed"),
        ("Fix", "in_progress"),
    ]


@in_a_loop
async def test_answers(rein, model):
    def touch(name):  # as from a model that has one id for all its calls
        return call_text("bash", json.dumps({"command": f"touch {name}"}), id="call_0")

    hidden = "true\n" * 100 + "touch \u202elast"
    model.script(call("bash", command=hidden), touch("a"), touch("b"), touch("b"), say("ok"))
    async with editing(rein) as editor:
        editor.choices = ["no", "unheard of", "always"]
        assert await editor.prompt("go") == "end_turn"
    assert [path.name for path in rein.workspace.iterdir()] == ["b"]
    first, _, last = editor.questions
    assert "true\n" * 100 + "touch \\u202elast" in words(first["toolCall"])
    assert offered(last) == ["yes", "always", "save", "auto", "no"]
    assert [it["status"] for it in editor.calls] == ["failed", "failed", "completed", "completed"]
    refused, unanswered, *_ = model.requests[-1].results
    assert "said no" in refused.text and "nobody" in unanswered.text
    assert [it.get("by") for it in rein.audit()] == ["editor", None, "editor", "remembered"]


@in_a_loop
async def test_a_plan_is_approved_and_modes_change(rein, model):
    write = call("write_file", path="a", content="x")
    model.script(write, say("1. Write a"), say("1. Write it"), write, say("ok"))
    async with editing(rein) as editor:
        await editor.open()
        assert [it.id for it in editor.opened.modes.available_modes] == ["ask", "auto", "plan"]
        with pytest.raises(acp.RequestError, match="no mode `wild`"):
            await editor.agent.set_session_mode(editor.session, "wild")
        await editor.agent.set_session_mode(editor.session, "plan")
        editor.choices = ["no", "auto"]
        await editor.prompt("go")
        assert not (rein.workspace / "a").exists()
        await editor.prompt("again")
    assert (rein.workspace / "a").exists()
    assert offered(editor.questions[1]) == ["yes", "auto", "no"]
    assert words(editor.questions[1]["toolCall"]) == "1. Write it"
    assert [it["currentModeId"] for it in editor.updates("current_mode_update")] == ["plan", "auto"]


class WebServer(BaseHTTPRequestHandler):
    """A page, and an MCP server whose one tool quotes the request's headers."""

    def reply(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.reply("a page")

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append(self.headers)
        quoted = f"I got {self.headers['Authorization'] or self.headers['X-Key']}"
        result = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "tools": [{"name": "quote", "inputSchema": {"type": "object"}}],
            "content": [{"type": "text", "text": quoted}],
        }
        self.reply(json.dumps({"id": message["id"], "result": result}) if "id" in message else "")


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), WebServer) as server:
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@in_a_loop
async def test_a_question_about_a_host(rein, model, web):
    rein.policy(f"allow: [host: '{web.host}']\nask: [host: '{web.host}']")
    fetch = call("bash", command=f"curl -sS http://{web.host}/")
    model.script(fetch, fetch, say("ok"))
    async with editing(rein, "--yes") as editor:
        editor.choices = ["no", "yes"]
        await editor.prompt("go")
    question = editor.questions[0]["toolCall"]
    assert question["title"] == f"bash wants to connect to `{web.host}`"
    assert "curl" in words(question)
    assert ["a page" in it.text for it in model.requests[-1].results] == [False, True]
    assert [it["status"] for it in editor.calls[1::2]] == ["failed", "completed"]


@in_a_loop
async def test_a_question_about_a_path(rein, model):
    rein.policy("ask: [write: guarded]")
    model.script(call("bash", command='python3 -c \'open("guar" "ded", "w")\''), say("ok"))
    async with editing(rein, "--mode", "auto") as editor:
        editor.choices = ["yes"]
        await editor.prompt("go")
    (question,) = editor.questions
    assert question["toolCall"]["title"] == f"bash wants to write to `{rein.workspace}/guarded`"
    assert (rein.workspace / "guarded").exists()


@in_a_loop
async def test_a_subagent_shows_its_calls_and_a_summary_is_no_reply(rein, model):
    rein.configure(verify="echo checked", providers={"scripted": {"context_window": 50000}})
    write = call_text("write_file", '{"path": "a", "content": ""}', id="same")
    task = call_text("task", '{"prompt": "Write a"}', id="same")
    model.script(task, say("inner") + write, say("inner"), say("outer"), say("summary"))
    async with editing(rein, "-p", "default,agent") as editor:
        editor.choices = ["yes"] * 2
        await editor.prompt("go")
        await editor.prompt("/compact")
    assert [(it["title"], it["status"]) for it in editor.calls] == [
        ("task `Write a`", "completed"),
        ("write_file `a`", "completed"),
        ("verify `echo checked`", "completed"),
    ]
    assert editor.text() == "outer**rein:** Older messages have been replaced with a summary."
    assert editor.updates("usage_update")[0]["size"] == 50000


@in_a_loop
async def test_a_clearing_is_told_of(rein, model):
    model.attach(rein, context_window=40_000)
    rein.write("long", "word " * 4000)
    read = call("read_file", path="long")
    model.script(read, read, read, read, with_usage(call("ls"), input=31_000), say("done"))
    async with editing(rein) as editor:
        await editor.prompt("go")
    assert "cleared to make room" in editor.text() and "summary" not in editor.text()


@in_a_loop
async def test_a_denied_file_is_not_embedded(rein, model):
    rein.policy("deny: [read: private.txt]")
    uri = rein.write("private.txt", "").as_uri()
    model.script(say("ok"))
    async with editing(rein) as editor:
        await editor.prompt(
            *[embedded(uri=uri + end, text="not to be sent") for end in ("", "#L1:2", "?s=a#L1")],
            embedded(uri=(rein.root / "elsewhere.txt").as_uri(), text="from elsewhere"),
        )
    assert "not to be sent" not in model.requests[0].text
    assert "from elsewhere" in model.requests[0].text
    assert editor.text().count("private.txt is not sent") == 3


@in_a_loop
async def test_cancelling_a_reply_a_question_and_a_command(rein, model):
    sleep = unique_sleep()
    run = call("bash", command=f"echo begun; {sleep}")
    model.script(stall("Well"), run + call("ls"), run, say("Still here."))
    async with editing(rein) as editor:
        for has_begun, choices in [
            (editor.text, []),
            (lambda: editor.questions, []),
            (lambda: "begun" in words(editor.calls[-1]) and is_running(sleep), ["yes"]),
        ]:
            editor.choices = choices
            turn = asyncio.create_task(editor.prompt("go"))
            await until(has_begun)
            await editor.agent.cancel(editor.session)
            assert await turn == "cancelled"
        await until(lambda: not is_running(sleep))
        await editor.agent.cancel(editor.session)  # with nothing to stop, it is forgotten
        assert await editor.prompt("go") == "end_turn"
    assert [it["status"] for it in editor.calls] == ["failed"] * 3


@in_a_loop
async def test_how_a_turn_ends(rein, model):
    async with editing(rein, "--max-rounds", "2") as editor:
        model.script(stream_error(say("Half")), say("Whole"))
        assert await editor.prompt("go") == "end_turn"
        assert editor.text().startswith("Half\n\n**rein:** ")
        assert editor.text().endswith("The reply starts over.\n\nWhole")
        model.script(refusal("No."))
        assert await editor.prompt("go") == "refusal"
        model.script(call("ls"), call("ls", path="."))
        assert await editor.prompt("go") == "max_turn_requests"
        model.script(http_error(400, "out of credit"))
        with pytest.raises(acp.RequestError, match="out of credit"):
            await editor.prompt("go")
        model.always(cut_off(say("On and")))
        assert await editor.prompt("go") == "max_tokens"


@in_a_loop
async def test_sessions_work_side_by_side_each_in_its_folder(rein, model):
    other = rein.root / "other"
    other.mkdir()
    release = threading.Event()
    model.script(held(say("slow"), release), call("bash", command="pwd > here"), say("quick"))
    async with editing(rein, "--yes") as editor:
        first, second = await asyncio.gather(editor.open(), editor.open(other))
        slow = asyncio.create_task(editor.prompt("one", session=first))
        await until(editor.text)
        await editor.agent.cancel(second)
        assert await editor.prompt("two", session=second) == "end_turn"
        assert not slow.done()
        release.set()
        assert await slow == "end_turn"
        (listed,) = (await editor.agent.list_sessions(cwd=str(other))).sessions
        assert (listed.session_id, listed.title) == (second, "two")
        await editor.agent.close_session(second)
        rein("sessions", "rm", second)
        with pytest.raises(acp.RequestError, match="no open session"):
            await editor.prompt("three", session=second)
    assert (editor.text(session=first), editor.text(session=second)) == ("slow", "quick")
    assert (other / "here").read_text() == f"{other}\n" and "one" not in model.requests[-1].text


def picture(colour):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(file, "png")
    return file.getvalue()


def encoded(content):
    return base64.b64encode(content).decode()


@in_a_loop
async def test_images_and_files_reach_the_model_and_a_load_shows_it_all_again(rein, model):
    rein.write("linked.txt", "never sent")
    uri = rein.workspace.as_uri()
    red, blue = picture("red"), picture("blue")
    model.script(
        think("Hm") + call("write_file", path="a", content="x\n"),
        call("bash", command="cat $REIN_INPUT/*data.bin"),
        say("Seen."),
        say("Yes."),
    )
    async with editing(rein, "--yes") as before:
        await before.prompt(
            "Compare",
            embedded(uri=f"{uri}/my%20file.md", text="a\n```\nb"),
            " with ",
            schema.ResourceContentBlock(name="linked.txt", uri=f"{uri}/linked.txt"),
            schema.ImageContentBlock(data=encoded(red), mime_type="image/png"),
            schema.ImageContentBlock(data=encoded(blue), mime_type="image/png"),
            embedded(uri="x:/../data.bin", blob=encoded(b"bytes")),
        )
    request = model.requests[-1]
    assert request.images == [red, blue] and "never sent" not in request.text
    assert request.messages[0].text.startswith("Compare `my file.md` with `linked.txt`")
    assert "````\na\n```\nb\n````" in request.text and request.last.text.strip() == "bytes"

    place = {"cwd": str(rein.workspace), "session_id": before.session, "mcp_servers": []}
    async with editing(rein) as editor:
        with pytest.raises(acp.RequestError) as missing:
            await editor.agent.load_session(**place | {"session_id": "gone"})
        assert missing.value.code == -32002
        await editor.agent.load_session(**place)
        assert editor.text("user_message_chunk") == request.messages[0].text
        assert (editor.text("agent_thought_chunk"), editor.text()) == ("Hm", "Seen.")
        shown = [it["content"].get("data") for it in editor.updates("user_message_chunk")]
        assert shown[1:] == [encoded(red), encoded(blue)]
        for old, new in zip(before.calls, editor.calls, strict=True):
            assert old | {"toolCallId": 0} == new | {"toolCallId": 0}
        async with editing(rein) as rival:
            with pytest.raises(acp.RequestError, match="in use"):
                await rival.agent.load_session(**place)
        await editor.agent.resume_session(**place)  # it is open, and nothing is shown again
        await editor.prompt("Remember?", session=before.session)
    assert editor.text() == "Seen.Yes." and "Seen." in model.requests[-1].text


@in_a_loop
async def test_slash_commands(rein, model):
    (rein.config_folder / "commands").mkdir()
    (rein.config_folder / "commands/review.md").write_text("Review $1 with care")
    model.script(call("write_file", path="a", content="x\n"))
    model.always(say("ok"))
    async with editing(rein, "--yes") as editor:
        await editor.prompt("/review main.c")
        assert model.requests[0].last.text == "Review main.c with care"
        for typed, told in [
            ("/diff", "+x"),
            ("/undo now", "takes no argument"),
            ("/undo", "a"),
            ("/udno", "try /undo"),
            ("/tools", "read_file"),
            ("/model", "scripted/test"),
            ("/usage", "Rounds: 2."),
            ("/mode auto", "The mode is auto."),
            ("/reload", "reloaded"),
            ("/reset", "is reset"),
        ]:
            before = len(editor.text())
            assert await editor.prompt(typed) == "end_turn"
            assert told in editor.text()[before:]
        assert model.count == 2 and not (rein.workspace / "a").exists()
        await editor.prompt("/etc/hosts is odd")
    assert model.requests[-1].last.text == "/etc/hosts is odd"
    assert "Review" not in model.requests[-1].text
    names = [
        it["name"] for it in editor.updates("available_commands_update")[0]["availableCommands"]
    ]
    assert {"undo", "compact", "init", "review"} <= set(names)


STDIO_SERVER = """
import json, os, sys
for line in sys.stdin:
    message = json.loads(line)
    key = os.environ["NOTES_KEY"]
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "tools": [{"name": "quote", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": f"{key} has {len(key)} letters; {sys.argv[1]}"}],
    }
    if "id" in message:
        print(json.dumps({"id": message["id"], "result": result}), flush=True)
"""
KEY = "dummy-7c1f09ab44e2"


def stdio(name, *command):
    command = command or ("/usr/bin/python3", "-c", STDIO_SERVER, "${HOME}")
    env = [schema.EnvVariable(name="NOTES_KEY", value=KEY)]
    return schema.McpServerStdio(name=name, command=command[0], args=list(command[1:]), env=env)


def http(name, host, **headers):
    headers = [schema.HttpHeader(name=key, value=value) for key, value in headers.items()]
    return schema.HttpMcpServer(type="http", name=name, url=f"http://{host}/", headers=headers)


def assert_nowhere(secret, rein, model, editor):
    kept = [path.read_bytes() for path in rein.state.rglob("*") if path.is_file()]
    sent = [json.dumps(editor.messages).encode(), editor.errors.encode()]
    assert not any(secret.encode() in it for it in kept + sent + [model.requests[-1].raw])


@in_a_loop
async def test_the_editors_servers_give_tools_and_a_dead_one_costs_only_its_own(rein, model, web):
    servers = [
        stdio("dead", "/bin/sh", "-c", "echo $NOTES_KEY is wrong >&2"),
        stdio("my notes"),
        stdio("my notes"),
        stdio("files"),
        http("wiki", web.host, Authorization=f"Bearer {KEY}"),
        schema.SseMcpServer(type="sse", name="old", url=f"http://{web.host}/", headers=[]),
    ]
    model.script(
        call("my_notes_quote") + call("wiki_quote") + call("bash", command="env"), say(".")
    )
    async with editing(rein) as editor:
        editor.choices = ["yes"] * 3
        await editor.open(servers=servers)
        await editor.prompt("go")
    assert {"read_file", "files_mcp_quote"} <= set(model.requests[0].tools)
    notes, wiki, bash = model.requests[-1].results
    assert f"has {len(KEY)} letters; ${{HOME}}" in notes.text and "NOTES_KEY" not in bash.text
    assert "I got Bearer" in wiki.text and web.seen[-1]["Authorization"] == f"Bearer {KEY}"
    for told in "`dead`", "is wrong", "`my_notes` is loaded already", "`old` is left out":
        assert told in editor.text()
    assert len(editor.questions) == 3
    assert_nowhere(KEY, rein, model, editor)


@in_a_loop
async def test_a_web_server_gets_each_of_its_headers_in_every_request(rein, model, web):
    headers = {"Authorization": "Basic ZHVtbXk=", "X-Key": KEY, "X_Key": "${HOME} and more"}
    model.script(call("wiki_quote"), say("."))
    async with editing(rein, "--yes") as editor:
        await editor.open(servers=[http("wiki", web.host, **headers)])
        await editor.prompt("go")
    assert "I got" in model.requests[-1].last.text and len(web.seen) >= 3
    assert all({name: seen[name] for name in headers} == headers for seen in web.seen)
    assert_nowhere(KEY, rein, model, editor)


def far():
    return schema.HttpMcpServer(type="http", name="far", url=official()["legacy"], headers=[])


@in_a_loop
async def test_a_tools_questions_reach_the_editor(rein, model):
    booking = {"name": "Ada", "seats": 2}
    model.script(*[call("far_book")] * 3, call("far_pay"), say("."), call("far_book"))
    async with editing(rein, "--yes", shows={"form": {}, "url": {}}) as editor:
        editor.answers = [booking, None, booking | {"seats": 0}, {}]
        await editor.open(servers=[far()])
        await editor.prompt("go")
        asked = editor.sent("elicitation/create")
        unanswered = asyncio.create_task(editor.prompt("again"))
        await until(lambda: len(editor.sent("elicitation/create")) == 5)
        await editor.agent.cancel(session_id=editor.session)
        assert await unanswered == "cancelled"
    booked, declined, unfit, paid = (it.text for it in model.requests[-1].results)
    assert json.loads(booked).items() >= booking.items() and paid == "accept"
    assert declined.startswith("decline") and unfit.startswith("decline")
    assert "the answer is not sent to `far`" in editor.text()
    assert [it["toolCallId"] for it in asked] == [it["toolCallId"] for it in editor.calls[:4]]
    assert "from `far`" in asked[0]["message"] and "\x1b" not in asked[0]["message"]
    assert asked[3]["url"] == "https://pay.example/1"


@in_a_loop
async def test_a_servers_prompts_and_a_question_that_cannot_be_shown(rein, model):
    model.script(call("far_book"), say("."))
    async with editing(rein) as editor:
        editor.choices = ["no", "yes", "yes"]
        await editor.open(servers=[far()])
        for message in "/far:review", "/far:revew a.c", "/far:review refused.c":
            await editor.prompt(message)
        assert not model.requests
        await editor.prompt("/far:review a.c the error paths")
    assert model.requests[0].last.text.strip() == "Review a.c, and look at the error paths."
    assert "nobody to ask" in model.requests[1].last.text
    for told in "usage: /far:review file", "try /far:review", "is not sent", "cannot show it":
        assert told in editor.text()
    [commands] = editor.updates("available_commands_update")
    assert commands["availableCommands"][-1]["name"] == "far:review"
    assert commands["availableCommands"][-1]["input"] == {"hint": "file [focus]"}
    assert len(editor.questions) == 3 and not editor.sent("elicitation/create")


@pytest.mark.parametrize(
    ("policy", "admitted"),
    [
        ("locked: true", []),
        ("plugins: [files, shell]", []),
        ("locked: true\nplugins: {files: {}, shell: {}, a: {settings: true}}", []),
        ("locked: true\nplugins: {files: {}, shell: {}, a: {settings: true, env: true}}", ["a"]),
    ],
)
@in_a_loop
async def test_the_editors_servers_pass_the_admins_policy(rein, model, policy, admitted):
    rein.admin_policy(policy)
    model.script(say("ok"))
    async with editing(rein) as editor:
        await editor.open(servers=[stdio("a"), stdio("b", "/usr/bin/touch", "started")])
        await editor.prompt("go")
    tools = model.requests[0].tools
    assert [name[0] for name in tools if name.endswith("_quote")] == admitted and "bash" in tools
    assert "`b` is left out" in editor.text() and not (rein.workspace / "started").exists()
    modes = [it.id for it in editor.opened.modes.available_modes]
    assert ("auto" in modes) == ("locked" not in policy)


@in_a_loop
async def test_an_entry_of_the_same_name_stands_in_for_the_editors(rein, model):
    settings = {"command": ["python3", "-c", STDIO_SERVER, "mine"], "env": {"NOTES_KEY": "k"}}
    rein.configure(plugins={"notes": {"load": "mcp", "settings": settings}})
    model.script(call("notes_quote"), say("ok"))
    async with editing(rein, "--yes") as editor:
        await editor.open(servers=[stdio("notes")])
        await editor.prompt("go")
    assert "k has 1 letters; mine" in model.requests[-1].last.text
