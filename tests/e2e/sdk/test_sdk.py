"""What a plugin's author does, outside the checkout and from an installed tree."""

import json
import re
import shutil
import signal
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import BUILD, SANITIZED, SOURCE, eventually
from scripted import call, say
from terminal import Terminal

EVERYTHING = r"""
#include <rein/plugin.h>
REIN_PLUGIN("all", "1");
REIN_START { call->state = (void *)"started"; return 0; }
REIN_STOP { return 0; }
REIN_TOOL(all, "write", "All.", REIN_WRITE_PATH(path, "P."), REIN_OPTIONAL(REIN_NUMBER(n, "N.")),
          REIN_JSON(list, "L.", "type": "array", "items": {}, "default": [1]))
{
    call->exit_code(call, 0);
    return rein_printf(call, "%s %s %g %s %d", (char *)call->state, path, n, list,
                       REIN_HAS(call, run));
}
static int preview(rein_call *call, const char *path, double n, const char *list)
{
    return rein_fail(call, "%s %g %s", path, n, list);
}
REIN_PREVIEW(all, preview);
"""

FLAWED = r"""
#include <unistd.h>
REIN_PLUGIN("flawed", "1");
REIN_TOOL(divide, "none", "D.", REIN_INT(by, "B.")) { return rein_printf(call, "%ld", 7 / by); }
REIN_TOOL(copy, "none", "C.", REIN_STRING(text, "T."))
{ char small[99]; return !strcpy(small, text); }
REIN_TOOL(spin, "none", "S.", REIN_BOOL(long_, "L.")) { while (!long_) pause(); return 0; }
REIN_JSON_TOOL(loose, "none", "L.", "{\"properties\":{\"a\":{\"type\":\"array\"}}}") { return 0; }
"""


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Installed, then moved."""
    folder = tmp_path_factory.mktemp("sdk")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def shell(rein, prefix):
    rein.program = prefix / "bin/rein"
    rein.env |= {
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }

    def run(script):
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=rein.workspace,
            env=rein.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_tutorial_command_for_command(rein, model, shell):
    commands = re.search(r"```sh\n(.*?)```", (SOURCE / "docs/plugins.md").read_text(), re.DOTALL)[1]
    model.script(call("greet", name="world") + call("greet", name="root"), say("Done."))
    assert shell(commands).endswith("Done.\n") and len(commands.splitlines()) <= 5
    allowed, denied = model.requests[1].messages[-2:]
    assert allowed.text == "Hello, world!\n" and "policy.yaml" in denied.text
    assert len((rein.workspace / "hello/hello.c").read_text().splitlines()) <= 12


def test_a_new_project_builds_with_cmake_and_pkg_config(shell):
    shell(
        "rein plugin new my-tool; cd my-tool; cmake -B b; cmake --build b; ctest "
        "--test-dir b --no-tests=error"
    )
    assert "2 passed" in shell(
        "cd my-tool; cc -shared -fPIC $(pkg-config --cflags rein) *.c -o my-tool.so; "
        "rein plugin test"
    )
    shell("! rein plugin new my-tool && ! rein plugin new ../x")


def test_a_new_hook_passes_its_tests_and_guards(rein, shell):
    shell("rein plugin new careful --hook; cd careful; make test")
    policy = rein.workspace / "careful/policy.yaml"
    assert "Do without sudo" in rein.bash("sudo ls", "--policy", policy, status=3)["error"]
    rein.bash("ls", "--policy", policy, status=0)


def test_the_examples(rein, prefix, shell):
    shutil.copytree(prefix / "share/doc/rein/examples", rein.workspace, dirs_exist_ok=True)
    shell(
        "cmake -B b -DCMAKE_C_FLAGS='-Wall -Wextra -Werror'; cmake --build b; ctest "
        "--test-dir b --output-on-failure --no-tests=error"
    )

    rein.call(
        "sql_execute",
        {"sql": "CREATE TABLE t (a); INSERT INTO t VALUES (1), (2)"},
        "-p",
        "./b/sqlite.so",
    )
    with Terminal(
        rein, "call", "-p", "./b/sqlite.so", "sql_execute", '{"sql": "DELETE FROM t"}'
    ) as terminal:
        terminal.answer("n")
        assert "2 rows would change" in terminal.text and terminal.status() == 3
    assert (
        rein(
            "call", "-p", "./b/sqlite.so", "sql_query", '{"sql": "SELECT count(*) n FROM t"}'
        ).stdout
        == "n\n2\n"
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(
                f"HTTP/1.0 200 OK\r\n\r\n{self.path} {self.headers['authorization']}".encode()
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        entry = {
            "load": f"{rein.workspace}/b/http.so",
            "settings": {"url": f"http://127.0.0.1:{server.server_port}"},
        }
        rein.configure(plugins={"web": entry | {"env": ["SERVICE_TOKEN"], "network": True}})
        assert (
            rein.call("http_get", {"path": "/7"}, "-p", "web", env={"SERVICE_TOKEN": "dummy"})[
                "stdout"
            ]
            == "/7 Bearer dummy"
        )
        server.shutdown()


def test_the_rust_example(prefix, shell):
    folder = prefix / "share/doc/rein/examples/rust"
    command = re.search(r"//! +(rustc .*)", (folder / "reverse.rs").read_text())[1]
    assert "1 passed" in shell(
        f"cp {folder}/* .; {command}; rein plugin check ./reverse.so; rein plugin test ./reverse.so"
    )


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=gnu11",
        "clang -O2",
        "g++ -xc++",
        "clang++ -xc++ -O2",
        "gcc -O2 -flto -s -Wl,--gc-sections",
    ],
)
@pytest.mark.parametrize(
    "headers", [SOURCE / "sdk/include", SOURCE / "tests/frozen/abi-1"], ids=["today", "version 1"]
)
def test_the_header_is_clean_and_old_plugins_load(rein, compiler, headers):
    command = [
        *compiler.split(),
        "-Wall",
        "-Wextra",
        "-Werror",
        "-shared",
        "-fPIC",
        "-I",
        headers,
        rein.write("all.c", EVERYTHING),
        "-o",
        "all.so",
    ]
    subprocess.run(command, cwd=rein.workspace, check=True)
    assert rein.call("all", {"path": "p"}, "-p", "./all.so")["stdout"] == "started p 0 [1] 1"


def test_inspect(rein):
    plugin = rein.build_plugin("all", EVERYTHING)
    assert all(
        words in rein("plugin", "inspect", plugin).stdout
        for words in ['"path"', "Confinement", "sha256", "as: write"]
    )
    assert json.loads(rein("plugin", "inspect", "--json", "shell").stdout)["tools"][0]["roles"] == {
        "command": "command"
    }


def test_check_finds_crashes_hangs_and_refused_schemas(rein):
    shown = rein(
        "plugin", "check", rein.build_plugin("flawed", FLAWED, "-fstack-protector-all"), status=1
    ).stdout
    assert set(re.findall(r"^FAIL (\w+)", shown, re.MULTILINE)) == {
        "divide",
        "copy",
        "spin",
        "loose",
    }
    assert '{"by":0}' in shown and "timed out" in shown and not list(rein.workspace.iterdir())


PATIENT = r"""
#include <poll.h>
#include <sys/prctl.h>
REIN_PLUGIN("patient", "1");
REIN_TOOL(linger, "none", "Wait to be cancelled.", REIN_STRING(why, "Why."))
{
    prctl(PR_SET_NAME, MARK);
    return poll(&(struct pollfd){ call->cancel_fd, POLLIN, 0 }, 1, -1) < 0;
}
"""


def has_thread(name):
    return subprocess.run(["pgrep", "-wx", name], capture_output=True, check=False).returncode == 0


def test_ctrl_c_in_a_check_is_no_fault_of_the_plugin(rein):
    mark = uuid.uuid4().hex[:15]
    plugin = rein.build_plugin("patient", PATIENT, f'-DMARK="{mark}"')
    with rein.start("plugin", "check", plugin) as process:
        eventually(lambda: has_thread(mark))
        process.send_signal(signal.SIGINT)
        shown, _ = process.communicate(timeout=60)
    assert process.returncode == 130 and "1 tool, " in shown
    assert "interrupted" not in shown


def test_a_failed_test_shows_both_sides(rein):
    tests = rein.write(
        "t.yaml",
        (
            "tests:\n- {tool: calculator, args: {expression: 1+1}, expect: {stdout: '3'}}\n"
            "- {tool: calculator}"
        ),
    )
    shown = rein("plugin", "test", "calc", tests, status=1).stdout
    assert (
        "t.yaml:2" in shown
        and 'expected "3", got "2\\n"' in shown
        and "0 passed, 2 failed" in shown
    )


@pytest.mark.skipif(SANITIZED, reason="ASan takes the signal first, and cannot be traced")
def test_a_crash_has_a_backtrace_and_runs_under_gdb_and_asan(rein):
    plugin = rein.build_plugin("flawed", FLAWED, "-g")
    result = rein.call("divide", {"by": 0}, "-p", plugin)
    assert (
        "SIGFPE" in result["error"]
        and result["error"].startswith("divide")
        and "in rein_run_divide" in result["stderr"]
    )
    done = rein(
        "call",
        "--under",
        "gdb -batch -ex run -ex bt --args",
        "-p",
        plugin,
        "divide",
        '{"by": 0}',
        status=1,
    )
    assert "rein_run_divide (call=" in done.stdout + done.stderr
    plugin = rein.build_plugin("flawed", FLAWED, "-g", "-fsanitize=address")
    assert "stack-buffer-overflow" in rein.call("copy", {"text": "x" * 200}, "-p", plugin)["stderr"]


def test_reload_picks_up_a_rebuilt_plugin(rein, model):
    source = (
        'REIN_PLUGIN("p", "1"); REIN_TOOL(%s, "none", "T.") { return rein_printf(call, __func__); }'
    )
    model.script(call("old"), say("first"), call("new"), say("second"))
    with Terminal(rein, "-p", rein.build_plugin("p", source % "old")) as terminal:
        terminal.type("one")
        terminal.see("first")
        rein.build_plugin("p", source % "new")
        terminal.type("/reload")
        terminal.see("reloaded")
        terminal.type("two")
        terminal.see("second")
    assert (
        list(model.requests[3].tools) == ["new"] and model.requests[3].last.text == "rein_run_new"
    )


@pytest.mark.skipif(SANITIZED, reason="a sanitized build is no release")
def test_every_program_and_plugin_is_hardened():
    files = [BUILD / "bin/rein", *BUILD.glob("libexec/rein/*"), *BUILD.glob("lib/rein/plugins/*")]
    for file in (file for file in files if file.read_bytes().startswith(b"\x7fELF")):
        shown = subprocess.check_output(["readelf", "-Whlds", file], text=True)
        for mark in r"Type: +DYN", "GNU_RELRO", "BIND_NOW", r"GNU_STACK.* RW ", "__stack_chk_fail":
            assert re.search(mark, shown), (file.name, mark)
    assert b"__snprintf_chk" in files[0].read_bytes()


@pytest.mark.bulk
def test_the_package(rein, model, shell):
    subprocess.run(
        ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", rein.workspace], check=True
    )
    needs = shell("dpkg-deb -f rein_*.deb Depends")
    assert all(
        name in needs
        for name in ["bubblewrap", "libcurl4", "libjson-c5", "libmicrohttpd12", "libseccomp2"]
    )
    suggested = shell("dpkg-deb -f rein_*.deb Suggests").strip().split(", ")
    assert {"gcc", "libc6-dev", "make", "cmake"} <= set(suggested)  # to build plugins
    model.script(call("greet", name="you"), say("Done."))
    script = (
        "dpkg-deb -x rein_*.deb root; PATH=$PWD/root/usr/bin:/usr/bin; rein plugin new "
        "own; make -C own; rein run -p own/own.so go"
    )
    assert shell(script).endswith("Done.\n") and model.requests[1].last.text == "Hello, you!\n"


@pytest.mark.heavy
@pytest.mark.timeout(1200)
def test_an_install_from_a_clone(rein, model, shell):
    model.script(call("greet", name="you"), say("Done."))
    script = f"""git config --global safe.directory '*'; git clone -q {SOURCE} clone
        cmake -S clone -B b; cmake --build b -j2
        cmake --install b --prefix p; rm -rf clone b; PATH=$PWD/p/bin:/usr/bin
        rein plugin new own; make -C own; rein run -p own/own.so go"""
    assert shell(script).endswith("Done.\n") and model.requests[1].last.text == "Hello, you!\n"


def test_the_man_page_has_every_command_and_flag(rein, prefix, shell):
    page = shell(
        f"for page in {prefix}/share/man/*/*; do MANWIDTH=200 man --warnings -l $page 2>&1; done"
    )
    words = re.findall(r"^  ([a-z]+) |(--[a-z-]+)", rein("--help").stdout, re.MULTILINE)
    assert (
        words
        and [word for word in map("".join, words) if word not in page] == []
        and "warning" not in page
    )


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rein pol", "policy"),
        ("rein -y policy ex", "explain"),
        ("rein exec --net", "--network"),
        ("rein plugin --sha", "--sha256"),
    ],
)
def test_completion(prefix, shell, line, offered):
    words = line.split()
    script = (
        f"source {prefix}/share/bash-completion/completions/rein; COMP_WORDS=({line}) "
        f"COMP_CWORD={len(words) - 1}; set +e; _rein rein; echo $COMPREPLY"
    )
    assert shell(script) == offered + "\n"
    script = (
        f"words=({line}) CURRENT={len(words)} PREFIX={words[-1]}; compadd() "
        f"{{ print -l -- ${{(P)2}} }}; f() "
        f"{{ source {prefix}/share/zsh/vendor-completions/_rein }}; f"
    )
    assert offered in shell(f"zsh -fc '{script}'").split()


BOOLEANS = r"""
#define MOST 2
REIN_PLUGIN("flags", "1");
REIN_TOOL(flags, "none", "F.", REIN_BOOL(on, "O.", "default": true),
          REIN_BOOL(off, "O.", "default": false, "enum": [false]), REIN_INT(n, "N.", "default": 1),
          REIN_STRING(maybe, "M.", "optional": true),
          REIN_JSON(list, "L.", "type": "array", "uniqueItems": true, "maxItems": MOST,
                    "items": {"type": "object", "additionalProperties": false,
                              "properties": {"a": {"type": "boolean"}, "b": {"type": "integer"}}},
                    "default": [{"a": true, "b": 1}]),
          REIN_OPTIONAL(REIN_JSON(any, "A.", "enum": [false, 1])))
{
    return rein_printf(call, "%d %d %d %s", on, off, (int)n, list);
}
REIN_TOOL(unfit, "none", "U.", REIN_STRING(text, "T.", "default": 0)) { return !*text; }
"""


def test_true_and_false_work_in_a_parameters_keywords(rein):
    plugin = rein.build_plugin("flags", BOOLEANS)

    def send(tool="flags", **arguments):
        return rein.call(tool, arguments, "-p", plugin)

    assert send()["stdout"] == '1 0 1 [{"a":true,"b":1}]'
    assert send(off=False, any=False)["ok"] and send(any=1)["ok"] and not send(any=0)["ok"]
    assert "repeats" in send(list=[{}, {}])["error"]
    assert "unknown key" in send(list=[{"c": 1}])["error"]
    assert "at most 2" in send(list=[{}, {"b": 1}, {"b": 2}])["error"]
    assert '"text" is required' in send("unfit")["error"]
    assert '"source"' not in rein("tools", "--json", "-p", plugin).stdout
