"""Stdin, stdout and stderr that are closed, blocked or oddly encoded."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import eventually
from scripted import call, say


@pytest.fixture
def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"x" * 4096)
    os.set_blocking(writer, True)
    yield writer
    os.close(reader)
    os.close(writer)


def is_writing(process):
    threads = Path(f"/proc/{process.pid}/task").glob("*/wchan")
    with contextlib.suppress(OSError):
        return any("pipe_write" in thread.read_text() for thread in threads)


@contextlib.contextmanager
def started(rein, *args, **options):
    with rein.start(*args, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    "command",
    [
        ["run", "go"],
        ["run", "--json", "go"],
        ["chat"],
        ["tools"],
        ["call", "ls"],
        ["batch", "tasks.jsonl", "--out", "out"],
    ],
    ids=" ".join,
)
def test_a_signal_ends_rein_while_nobody_reads(rein, model, full_pipe, command, number):
    model.always(say("Done."))
    rein.write("tasks.jsonl", '{"prompt": "go"}\n')
    with started(rein, *command, stdout=full_pipe, stderr=full_pipe) as process:
        eventually(lambda: is_writing(process))
        process.send_signal(number)
        # A batch blocks only on its report to stderr, after its one task is done and stored.
        assert process.wait(30) == (0 if "batch" in command else 130)


def test_sigterm_ends_an_mcp_server_whose_client_does_not_read(rein, full_pipe):
    with started(rein, "mcp", stdin=subprocess.PIPE, stdout=full_pipe) as process:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        eventually(lambda: is_writing(process))
        process.terminate()
        assert process.wait(30) == 130


def test_sigterm_ends_a_wait_for_arguments(rein):
    with started(rein, "call", "ls", "-", stdin=subprocess.PIPE) as process:
        assert "waiting" in process.stderr.readline()
        process.terminate()
        assert process.wait(30) == 130


def closing(rein, redirection):
    rein.wrapper = ["sh", "-c", f'exec "$@" {redirection}', "sh"]


@pytest.mark.parametrize(
    "command",
    [["run", "go"], ["chat"], ["mcp"], ["call", "ls", "-"], ["exec", "cat"]],
    ids=" ".join,
)
def test_a_closed_stdin_is_empty(rein, model, command):
    model.always(say("Done."))
    closing(rein, "<&-")
    rein(*command, timeout=30)


@pytest.mark.parametrize(("redirection", "status"), [(">&-", 1), ("2>&-", 0), ("<&- >&- 2>&-", 1)])
def test_output_for_a_closed_stream_goes_to_no_other_file(rein, model, redirection, status):
    model.script(call("ls"), say("Done."))
    closing(rein, redirection)
    rein("run", "-s", "s", "go", status=status, timeout=30)
    assert rein.log("s")[-1]["text"] == "Done."  # and every line is JSON


def test_piped_text_is_read_by_its_byte_order_mark(rein, model):
    model.always(say("Done."))
    rein.write("café", "found")
    rein("run", input="café".encode("utf-16"), encoding=None)
    assert model.requests[0].last.text == "café"
    arguments = json.dumps({"path": "café"}).encode("utf-16")
    assert b"found" in rein("call", "read_file", "-", input=arguments, encoding=None).stdout
    assert b"not UTF-8" in rein("run", input=b"caf\xe9 au lait", encoding=None).stderr
    assert model.requests[1].last.text == "caf\ufffd au lait"


def test_a_nul_on_stdin_drops_no_text(rein, model):
    model.script(say("Done."))
    rein("chat", input="before\0after\n")
    assert model.requests[0].last.text == "before\ufffdafter"
    assert "stdin:1" in rein("call", "ls", "-", input="{}\0more", status=2).stderr
