"""Which of a client's responses to an elicitation let a call run."""

import json
import subprocess

import pytest


@pytest.mark.parametrize(
    ("response", "runs"),
    [
        ({"result": {"action": "accept"}}, True),
        ({"result": {"action": "accept\0 nothing"}}, False),
        ({"result": {"action": "accepted"}}, False),
        ({"result": {"action": "cancel"}}, False),
        ({"result": {}}, False),
        ({"result": {"action": "accept"}, "error": {"code": -1, "message": "no"}}, False),
    ],
)
def test_only_accept_approves(rein, response, runs):
    with rein.start("mcp", stdin=subprocess.PIPE) as process:

        def exchange(**message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        exchange(id="a", method="initialize", params={"capabilities": {"elicitation": {}}})
        call = {"name": "bash", "arguments": {"command": "touch made"}}
        question = exchange(id="b", method="tools/call", params=call)
        assert exchange(id=question["id"], **response)["result"]["isError"] != runs
    assert (rein.workspace / "made").exists() == runs
