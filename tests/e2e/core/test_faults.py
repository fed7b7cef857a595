"""Faults injected under dispatch and the log."""

import json
import resource
import shutil
import subprocess

import pytest
from harness import SANITIZED, of_type
from scripted import call, call_text, say

TOUCH = call("bash", command="echo x >> ran")


def test_wherever_the_disk_fills_no_call_runs_unlogged(rein, model):
    rein.policy("default: allow\naudit: /dev/null")
    model.script(say("x" * 100_000), TOUCH, say("ok"))  # a log larger than any other file
    rein("run", "-s", "start", "go")
    shutil.copytree(rein.state / "sessions/start", rein.state / "sessions/whole")
    rein("run", "-s", "whole", "go")
    model.always(lambda request: say("ok") if request.last.role == "tool" else TOUCH)
    start = (rein.state / "sessions/start/log.jsonl").stat().st_size
    end = (rein.state / "sessions/whole/log.jsonl").stat().st_size
    last_records = set()
    for room in range(start, end - 50, 30):
        (rein.workspace / "ran").unlink(missing_ok=True)
        shutil.copytree(rein.state / "sessions/start", rein.state / f"sessions/s{room}")

        def fill(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        done = rein("run", "-s", f"s{room}", "go", status=1, preexec_fn=fill)
        log = rein.log(f"s{room}")  # every line of it is whole
        assert "free some space" in done.stderr
        assert (rein.workspace / "ran").exists() == bool(of_type(log, "decision"))
        last_records.add(log[-1]["type"])
    assert last_records >= {"user", "assistant", "tool_call", "decision", "tool_result"}


@pytest.mark.skipif(SANITIZED, reason="a sanitizer must be the first library")
def test_a_log_that_cannot_be_synced_stops_a_change_but_not_a_read(rein, model):
    source = "#include <errno.h>\nint fdatasync(int fd) { errno = EIO; return -1; }"
    shim = rein.root / "shim.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=source, text=True)
    model.script(call("ls"), TOUCH)
    events = rein.events("-y", "go", env={"LD_PRELOAD": str(shim)}, status=1)
    assert of_type(events, "tool_result")[0]["ok"] and "cannot sync" in events[-1]["error"]
    assert not (rein.workspace / "ran").exists()


def test_a_log_that_cannot_be_opened_is_named(rein, model):
    log = rein.state / "sessions/s/log.jsonl"
    log.parent.mkdir(parents=True)
    log.symlink_to("log.jsonl")
    for command in ["run", "-s", "s", "go"], ["sessions", "show", "s"]:
        assert str(log) in rein(*command, status=1).stderr


def test_a_torn_tail_on_a_full_disk_is_kept(rein, model):
    model.script(say("ok"))
    rein("run", "-s", "s", "go")
    log = rein.state / "sessions/s/log.jsonl"
    log.write_bytes(torn := log.read_bytes() + b'{"type":"user","te')
    done = rein(
        *["run", "-s", "s", "on"],
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)),
    )
    assert "free some space" in done.stderr and log.read_bytes() == torn


def test_arguments_beyond_the_limit_are_refused(rein, model):
    huge = json.dumps({"path": "a", "content": "x" * (17 << 20)})
    model.attach(rein, context_window=100_000_000)
    model.script(call_text("write_file", huge), say("ok"))
    [result] = of_type(rein.events("-y", "go"), "tool_result")
    assert "over 16 MiB" in result["error"] and not (rein.workspace / "a").exists()


FORGER = r"""
#include <unistd.h>
REIN_PLUGIN("forger", "1");
REIN_TOOL(forge, "none", "Write to the host's stream.", REIN_STRING(hex, "The bytes."))
{
    unsigned char bytes[99];
    size_t count = 0;
    while (sscanf(hex + 2 * count, "%2hhx", &bytes[count]) == 1)
        count++;
    if (count)
        write(3, bytes, count);
    return rein_printf(call, "real");
}
"""
GARBAGE = {
    "an unknown type": "00000000 7f",
    "one of rein's own types": "00000000 24",
    "an end of the wrong size": "02000000 29 0000",
    "a length that never comes": "00001000 01",
    "half a header": "0100",
    "an early end": "01000000 29 00",
    "a tool that is no JSON": "01000000 28 7b",
}


@pytest.mark.parametrize("garbage", GARBAGE)
def test_a_host_that_answers_garbage_spoils_no_later_call(rein, model, garbage):
    rein.configure(limits={"tool_seconds": 3})
    plugins = f"default,{rein.build_plugin('forger', FORGER)}"
    model.script(
        call("forge", hex=GARBAGE[garbage].replace(" ", "")),
        call("bash", command="sleep 0.5"),
        call("forge", hex="") + call("forge", hex="ffffffffff"),
        say("ok"),
    )
    *_, clean, garbled = of_type(rein.events("-y", "-p", plugins, "go"), "tool_result")
    assert clean["stdout"] == "real" and "afresh" in garbled["error"]
