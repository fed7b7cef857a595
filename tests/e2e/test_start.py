import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, eventually, of_type
from outside import TOOLS, Island
from scripted import KEY, call, say


@pytest.fixture
def start(rein):
    """./start, with each local provider pointed at a port that refuses."""
    rein.program = SOURCE / "start"
    rein.env["REIN_BUILD"] = str(BUILD)
    rein.configure(
        providers={
            name: {"base_url": "http://127.0.0.1:0/v1"} for name in ("ollama", "llamacpp", "vllm")
        }
    )
    rein.wrapper = ["flock", BUILD / "start.lock"]
    return rein


def unchosen(rein, model, provider):
    model.attach(rein, provider)
    del rein.settings["model"]
    rein.configure()
    model.always(say("ok"))


def test_the_configured_model_comes_first(start, model):
    model.script(say("ok"))
    assert start("-p", "calc", "a prompt", env={"OPENAI_API_KEY": "dummy"}).stdout == "ok\n"
    assert list(model.requests[0].tools) == ["calculator"]


def test_it_takes_a_mode(start, model):
    model.script(call("bash", command="touch made"), say("ok"))
    start("--mode", "auto", "a prompt")
    assert (start.workspace / "made").exists()


def test_it_knows_each_flag_and_takes_no_value_for_a_prompt(rein):
    reader = re.search(r"(?ms)^read_arguments.*?^}", (SOURCE / "start").read_text())[0]
    script = reader + '\nread_arguments "$@"; echo "$command" "${flags[@]}"'
    own, common = rein("extract", "--help").stdout.split("Flags of every command:")
    for listed in own, common:
        flags = re.findall(r"(?m)^ +(?:(-\w), )?(--[a-z-]+)( \S)?", listed)
        assert flags
        for *names, has_value in flags:
            for name in filter(None, names):
                words = [name, "value"] if has_value else [name]
                read = subprocess.check_output(["bash", "-c", script, "-", *words], text=True)
                assert read.split() == ["chat", *(words if listed is common else [])], name


def test_it_extracts_too(start, model):
    model.script(call("final_answer", total=7))
    start.write("a.txt", "Total 7")
    start.write("s.json", '{"type": "object"}')
    done = start("extract", "a.txt", "--schema", "s.json", "--out", "out", "--prompt", "-x")
    assert done.stdout.startswith("1 done")


def test_then_a_key_in_the_environment(start, model):
    unchosen(start, model, "deepseek")
    assert "Using deepseek" in start("go", env={"DEEPSEEK_API_KEY": KEY}).stderr


def test_then_a_running_server(start, model):
    unchosen(start, model, "vllm")
    assert "Using vllm/test" in start("go").stderr


@pytest.mark.skipif(
    bool(shutil.which("llama-server", path="/usr/bin:/bin")), reason="this machine has a server"
)
def test_with_no_model_it_says_what_to_do(start):
    offline = {"PIP_INDEX_URL": "http://127.0.0.1:0", "PIP_RETRIES": "0"}
    done = start("go", status=1, env=offline | {"PIP_CONFIG_FILE": os.devnull})
    assert "ANTHROPIC_API_KEY" in done.stderr and "llama-server" in done.stderr and not done.stdout


def fetch(command, env):
    script = f"source packaging/setup.sh; source packaging/local_model/fetch.sh; {command}"
    return subprocess.run(
        ["bash", "-c", script], cwd=SOURCE, env=env, stdout=subprocess.PIPE, text=True
    )


class Hub(BaseHTTPRequestHandler):
    """Serves one file, and breaks off the first download half way."""

    def do_HEAD(self):
        first = int(self.headers.get("Range", "bytes=0-")[6:-1])
        size = len(self.server.content)
        self.send_response(206 if first else 200)
        self.send_header("ETag", f'"{self.server.content[0]}"')
        self.send_header("Content-Length", size - first)
        self.send_header("Content-Range", f"bytes {first}-{size - 1}/{size}")
        self.end_headers()
        return first

    def do_GET(self):
        self.server.starts.append(first := self.do_HEAD())
        self.wfile.write(self.server.content[first : None if self.server.starts[1:] else 500])


@pytest.mark.parametrize(("later", "resumed_at"), [(b"a" * 500 + b"b" * 500, 500), (b"c" * 900, 0)])
def test_a_broken_download_is_resumed_unless_the_file_has_changed(rein, later, resumed_at):
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.content, hub.starts = b"a" * 500 + b"b" * 500, []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = rein.env | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        assert fetch("fetch_model", env).returncode == 1
        hub.content = later
        file = Path(fetch("fetch_model", env).stdout.strip())
        hub.shutdown()
    assert file.read_bytes() == later and hub.starts == [0, resumed_at]
    assert list(file.parent.iterdir()) == [file]


@pytest.fixture
def embedded(start):
    """./start with its server and model fetched, in a network that leads nowhere."""
    cache = {"XDG_CACHE_HOME": str(TOOLS)}
    if fetch("alone fetch_server && alone fetch_model", os.environ | cache).returncode:
        pytest.skip("conda-forge or huggingface.co is out of reach")
    start.env |= cache
    with Island() as start.island:
        start.wrapper += start.island.enter
        yield start


@pytest.mark.heavy
@pytest.mark.timeout(3000)
def test_a_real_model_of_ones_own_needs_a_prompt_format(embedded):
    own = embedded.root / "own.gguf"
    own.symlink_to(next(TOOLS.glob("rein/models/[QS]*.gguf")))
    done = embedded(input="", status=1, env={"REIN_GGUF": str(own)})
    assert f"template in {embedded.root}/own.gotmpl" in done.stderr
    own.with_suffix(".gotmpl").write_bytes(b'\xef\xbb\xbf{{ .System }}\t"\\\r\n{{ .Prompt }}\r\n')
    embedded(input="", env={"REIN_GGUF": str(own)})


@pytest.mark.heavy
@pytest.mark.timeout(3000)
def test_a_real_model_does_the_readmes_task_out_of_others_reach(embedded):
    notes = embedded.write("notes.txt", "The meeting is on Teusday.\n")
    with embedded.start("-y", "--json", "Fix the typo in notes.txt") as process:
        assert json.loads(process.stdout.readline())["type"] == "session"
        assert embedded.island.run("pgrep", "ollama").returncode == 0
        assert len(embedded.island.run("cat", "/proc/net/tcp").stdout.splitlines()) == 1
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert notes.read_text() == "The meeting is on Tuesday.\n"
    eventually(lambda: embedded.island.run("pgrep", "-r", "R,S", "ollama|socat").returncode == 1)


@pytest.mark.heavy
@pytest.mark.timeout(3000)
@pytest.mark.parametrize("spoken", ["chat", "responses", "messages"])
def test_a_real_model_calls_a_plugins_tool_unguided(embedded, spoken):
    unguided = {"SmolLM3-3B-Q8_0": {"guided": False}, "Qwen3-4B-Q4_K_M": {"guided": False}}
    embedded.configure(providers={"local": {"api": spoken, "models": unguided}})
    task = "Use the calculator tool: what is 48271 * 16807?"
    done = embedded("--json", "-p", "calc", task, timeout=1500)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert of_type(events, "tool_result")[0]["stdout"] == "811290697\n"
    assert "811290697" in events[-1]["text"].replace(",", "")
