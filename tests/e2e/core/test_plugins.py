import json
import subprocess

import pytest
from harness import of_type
from scripted import call, say

HELLO = r"""
REIN_PLUGIN("hello", "1.0");
REIN_TOOL(greet, "none", "Greet \"someone\",\nby name.", REIN_STRING(name, "Who \\ what."),
          REIN_INT(times, "How often.", "default": 1, "minimum": 1))
{
    while (times--)
        rein_printf(call, "Hello, %s!\n", name);
    return 0;
}
"""

UNRULY = r"""
#include <signal.h>
#include <unistd.h>
REIN_PLUGIN("unruly", "1");
REIN_TOOL(act, "none", "Misbehave.", REIN_STRING(how, "How."))
{
    static int calls;
    if (!strcmp(how, "crash")) raise(SIGABRT);
    if (!strcmp(how, "exit")) exit(0);
    if (!strcmp(how, "print")) { puts("stray"); fflush(stdout); }
    if (!strcmp(how, "garble")) write(3, "\xff\xff\xff\xff\xff\xff\xff\xff\xff", 9);
    while (!strcmp(how, "hang")) pause();
    return rein_printf(call, "call %d", ++calls);
}
"""


@pytest.fixture
def hello(rein):
    return rein.build_plugin("hello", HELLO)


def test_one_macro_gives_the_schema_and_the_function(rein, hello):
    [tool] = json.loads(rein("tools", "--json", "-p", hello).stdout)
    assert (tool["name"], tool["plugin"], tool["effects"]) == ("greet", "hello", [])
    assert tool["description"] == 'Greet "someone",\nby name.'
    assert tool["input_schema"]["required"] == ["name"]
    assert tool["input_schema"]["properties"]["name"] == {
        "type": "string",
        "description": "Who \\ what.",
    }
    assert (
        rein("call", "-p", hello, "greet", '{"name": "é", "times": 2}').stdout == "Hello, é!\n" * 2
    )


def test_32_parameters_of_mixed_types(rein):
    kinds = [
        ("INT", "%ld", 2**40),
        ("NUMBER", "%g", 0.5),
        ("STRING", "%s", "x"),
        ("BOOL", "%d", True),
    ] * 8
    parameters = ", ".join(f'REIN_{kind}(p{n}, "")' for n, (kind, _, _) in enumerate(kinds))
    body = "".join(f'rein_printf(call, "{form} ", p{n});' for n, (_, form, _) in enumerate(kinds))
    source = (
        f'REIN_PLUGIN("wide", "1"); REIN_TOOL(wide, "none", "W.", {parameters}) '
        f"{{ {body} return 0; }}"
    )
    arguments = {f"p{n}": value for n, (_, _, value) in enumerate(kinds)}
    result = rein.call("wide", arguments, "-p", rein.build_plugin("wide", source))
    assert result["stdout"] == f"{2**40} 0.5 x 1 " * 8


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("{}", ["name"]),
        ('{"name": 3}', ["name", "string"]),
        ('{"name": "a", "times": 0}', ["times", "1"]),
        ('{"name": "a", "times": 1e30}', ["times"]),
        ('{"name": "a", "tmes": 2}', ["tmes"]),
        ('{"name": "a\\u0000b"}', ["name", "NUL"]),
        ("[1]", ["object"]),
        ('{"name": "a"} {}', ["object"]),
    ],
)
def test_bad_arguments_never_reach_the_policy(rein, hello, arguments, words):
    errors = rein("call", "-p", hello, "greet", arguments, status=2).stderr
    assert all(word in errors for word in words), errors
    assert not (rein.state / "audit.jsonl").exists()


@pytest.mark.parametrize(
    ("how", "words"),
    [("crash", "SIGABRT"), ("exit", "exited"), ("hang", "timed out"), ("garble", "afresh")],
)
def test_a_fault_costs_one_call(rein, model, how, words):
    rein.configure(limits={"tool_seconds": 3})
    model.script(*(call("act", how=each) for each in ["well", "well", how, "well"]), say("ok"))
    results = of_type(rein.events("-p", rein.build_plugin("unruly", UNRULY), "go"), "tool_result")
    assert [result.get("stdout") for result in results] == ["call 1", "call 2", None, "call 1"]
    assert words in results[2]["error"]


def test_stray_printing_does_not_break_the_protocol(rein):
    result = rein.call("act", {"how": "print"}, "-p", rein.build_plugin("unruly", UNRULY))
    assert result["ok"] and "call 1" in result["stdout"]


def test_listing_tools_runs_no_plugin_code(rein):
    marker = rein.workspace / "ran"
    source = (
        HELLO
        + f'__attribute__((constructor)) static void early(void) {{ fopen("{marker}", "w"); }}'
    )
    plugin = rein.build_plugin("eager", source)
    rein("tools", "-p", plugin)
    assert rein.call("greet", {"name": "a"}, "-p", plugin)["ok"]
    assert not marker.exists()


def test_the_bytes_that_were_checked_are_the_bytes_that_run(rein, model, hello):
    def swap(_):
        rein.build_plugin("hello", HELLO.replace("Hello", "Swapped"))
        return call("greet", name="a")

    model.script(swap, say("ok"))
    rein("run", "-p", hello, "go")
    assert model.requests[1].last.text == "Hello, a!\n"


def test_files_that_are_no_plugins_are_named(rein, hello):
    text, short, newer = (
        rein.write("text.so", "hi"),
        rein.write("short.so", hello.read_bytes()[:600]),
        rein.root / "newer.so",
    )
    newer.write_bytes(hello.read_bytes().replace(b"\x01\0\0\0rein\0", b"\x09\0\0\0rein\0"))
    for path in text, short, rein.build_plugin("plain", "int x;"), rein.root / "absent.so":
        assert path.name in rein("tools", "-p", path, status=2).stderr
    errors = rein("tools", "-p", newer, status=2).stderr
    assert "newer.so" in errors and "ABI" in errors
    twin = rein.build_plugin("twin", HELLO.replace('"hello"', '"twin"'))
    errors = rein("tools", "-p", f"{hello},{twin}", status=2).stderr
    assert all(word in errors for word in ["hello.so", "twin.so", "greet"])


def test_a_missing_symbol_or_library_is_named(rein):
    source = (
        'int absent(void); REIN_PLUGIN("p", "1"); REIN_TOOL(t, "none", "T.") { return absent(); }'
    )
    error = rein.call("t", {}, "-p", rein.build_plugin("p", source), status=1)["error"]
    assert "absent" in error and "p.so" in error
    library = rein.root / "libgone.so"
    subprocess.run(
        ["cc", "-shared", "-xc", "-", "-o", library],
        input=b"int absent(void) { return 0; }",
        check=True,
    )
    plugin = rein.build_plugin("p", source, f"-L{rein.root}", "-lgone")
    library.unlink()
    assert "libgone.so" in rein.call("t", {}, "-p", plugin, status=1)["error"]


def test_settings_hooks_and_any_schema(rein):
    source = r"""
    REIN_PLUGIN("rich", "1");
    REIN_START { call->state = strdup(call->setting(call, "word")); return 0; }
    REIN_JSON_TOOL(echo, "none", "Echo.", "{\"type\":\"object\",\"x-own\":1}")
    { return rein_printf(call, "%s %s", (char *)call->state, call->arguments); }
    """
    entry = {"load": str(rein.build_plugin("rich", source)), "settings": {"word": "hi"}}
    rein.configure(plugins={"mine": entry}, sets={"both": ["mine", "time"]})
    tools = json.loads(rein("tools", "--json", "-p", "both").stdout)
    assert [tool["plugin"] for tool in tools] == ["mine", "time"] and tools[0]["input_schema"][
        "x-own"
    ] == 1
    assert rein.call("echo", {"a": [1]}, "-p", "both")["stdout"] == 'hi {"a":[1]}'
