import json
import re
import signal

import pytest
from harness import eventually, is_running, of_type, unique_sleep
from scripted import call, say


def test_a_result_has_both_streams_and_the_exit_code(rein):
    result = rein.bash("cat; echo out; echo err >&2; exit 7", input="not for the tool", status=1)
    assert result == {"ok": False, "stdout": "out\n", "stderr": "err\n", "exitCode": 7}


def test_it_returns_though_a_child_holds_the_pipe(rein):
    sleep = unique_sleep()
    result = rein.bash(f"{sleep} & echo done")
    assert result["stdout"] == "done\n" and "still runs" in result["stderr"]
    eventually(lambda: not is_running(sleep))


@pytest.mark.parametrize("backend", ["bwrap", "landlock", "none"])
def test_a_timeout_ends_all_that_the_call_started(rein, model, backend):
    sleep = unique_sleep()
    rein.configure(sandbox={"backend": backend})
    rein.write("job", f"setsid {sleep} & trap '' TERM; echo started; {sleep}")
    alive = []
    model.script(
        call("bash", command=". ./job", timeout=2),
        lambda _: alive.append(is_running(sleep)) or say("ok"),
    )
    rein("run", "-y", "go")
    assert alive == [False]
    assert "timed out" in model.requests[1].last.text and "started" in model.requests[1].last.text


def test_ctrl_c_ends_the_call(rein):
    sleep = unique_sleep()
    rein.write("job", f"setsid {sleep} & {sleep}")
    with rein.start("call", "-y", "bash", '{"command": ". ./job"}') as process:
        eventually(lambda: is_running(sleep))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    eventually(lambda: not is_running(sleep))


def test_output_streams_while_the_command_runs(rein, model):
    model.script(call("bash", command="echo early; until [ -e go ]; do sleep .05; done"), say("ok"))
    with rein.start("run", "--json", "-y", "go") as process:
        progress = next(
            event for event in map(json.loads, process.stdout) if event["type"] == "progress"
        )
        rein.write("go", "")
        process.communicate()
    assert progress["text"] == "early\n"


def test_long_output_keeps_its_ends_and_a_file_has_the_rest(rein, model):
    def read_the_rest(request):
        return call(
            "read_file", path=re.search(r"/\S+\.txt", request.last.text)[0], offset=250_000, limit=1
        )

    model.script(call("bash", command="seq 500000"), read_the_rest, say("ok"))
    first, second = of_type(rein.events("-y", "go"), "tool_result")
    assert first["stdout"].startswith("1\n2\n") and first["stdout"].endswith("\n500000\n")
    assert len(first["stdout"]) < 50_000 and second["stdout"].startswith("250000\n")


def test_the_file_of_a_long_output_is_capped(rein):
    rein.configure(limits={"spill_mb": 1})
    result = rein.bash("yes € | head -c 30000000", "-s", "s")
    assert "\ufffd" not in result["stdout"] and "the first 1048576" in result["stdout"]
    assert [path.stat().st_size for path in (rein.state / "sessions/s/output").iterdir()] == [
        1 << 20
    ]


def test_any_bytes_become_text(rein):
    assert rein.bash(r"printf 'a\0b\xff\xc0\x80'")["stdout"].startswith("a\ufffdb\ufffd")
