import json
import os
import shutil
import subprocess

import pytest
from harness import BUILD, SOURCE, of_type
from outside import TOOLS, Island, from_conda
from scripted import KEY, say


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


def test_then_a_key_in_the_environment(start, model):
    unchosen(start, model, "deepseek")
    assert "Using deepseek" in start("go", env={"DEEPSEEK_API_KEY": KEY}).stderr


def test_then_a_running_server(start, model):
    unchosen(start, model, "vllm")
    assert "Using vllm/test" in start("go").stderr


@pytest.mark.skipif(
    bool(
        shutil.which("llama-server", path="/usr/bin:/bin")
        or shutil.which("conda", path="/usr/bin:/bin")
    ),
    reason="this machine can get a server",
)
def test_with_no_model_it_says_what_to_do(start):
    done = start("go", status=1)
    assert "ANTHROPIC_API_KEY" in done.stderr and "llama-server" in done.stderr and not done.stdout


@pytest.fixture(scope="module")
def real_model():
    """The folder of llama-server and the model's file, fetched as ./start fetches them."""
    programs = from_conda("llama.cpp", "llama.cpp=*=cpu*")
    script = (
        f"source {SOURCE}/packaging/setup.sh; source "
        f"{SOURCE}/packaging/local_model/serve.sh; find_model"
    )
    env = os.environ | {"XDG_CACHE_HOME": str(TOOLS), "PATH": f"{programs}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["flock", TOOLS / "model.lock", "bash", "-c", script],
        env=env,
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        pytest.skip("no model could be fetched from huggingface.co")
    return programs, done.stdout.strip()


@pytest.mark.heavy
@pytest.mark.timeout(3000)
@pytest.mark.parametrize("spoken", ["chat", "responses", "messages"])
def test_a_real_model_calls_a_plugins_tool(start, real_model, spoken):
    programs, file = real_model
    start.env |= {"PATH": f"/usr/bin:/bin:{programs}", "REIN_GGUF": file}
    start.configure(temperature=0, providers={"local": {"api": spoken, "max_output_tokens": 300}})
    with Island() as island:
        start.wrapper += island.enter
        done = start(
            "--json", "-p", "calc", "Use the calculator tool: what is 48271 * 16807?", timeout=1500
        )
        assert island.run("pgrep", "llama-server").returncode == 1
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert of_type(events, "tool_result")[0]["stdout"] == "811290697\n"
    assert "811290697" in events[-1]["text"].replace(",", "")
