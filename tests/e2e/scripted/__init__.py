"""A strict model server on loopback that says what a test tells it to, in any of the four APIs.

    model.script(call("read_file", path="a"), say("done"))     # one step for each request
    rein("run", "Read a.")
    assert "the text of a" in model.requests[1].last.text

Join the parts of one reply with `+`: `think("hm") + say("Both.") + call("ls") + call("get_time")`.
A step may be a function from the request to a step, and `model.always(step)` answers whatever the
script does not. The server refuses what the real ones refuse, and any refusal left in
`model.refused` fails the test when the server closes.
"""

from .request import Call, Message, Request
from .server import APIS, KEY, ScriptedModel
from .steps import (
    call,
    call_text,
    cut_off,
    dropped,
    ended,
    held,
    http_error,
    kept_alive,
    overflow,
    raw,
    refusal,
    say,
    sse,
    stall,
    stream_error,
    think,
    with_usage,
)

__all__ = [
    "APIS",
    "KEY",
    "Call",
    "Message",
    "Request",
    "ScriptedModel",
    "call",
    "call_text",
    "cut_off",
    "dropped",
    "ended",
    "held",
    "http_error",
    "kept_alive",
    "overflow",
    "raw",
    "refusal",
    "say",
    "sse",
    "stall",
    "stream_error",
    "think",
    "with_usage",
]
