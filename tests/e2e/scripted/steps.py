"""What a script is made of. Each step answers one request."""

import json
import threading
from dataclasses import dataclass, field, replace

from .request import Call


@dataclass(frozen=True)
class Reply:
    text: tuple = ()  # one delta for each piece
    reasoning: tuple = ()
    calls: tuple = ()
    stop: str = "end"
    reason: str | None = None  # sent in place of the API's word for `stop`
    keep_alive: bytes = b""  # sent while the ending waits
    usage: dict = field(default_factory=dict)
    fault: str | None = None  # an error event takes the place of the ending
    release: threading.Event | None = None  # the ending waits for this
    bytes_sent: int | None = None  # the connection closes after so many

    def __add__(self, other):
        return replace(
            other,
            text=self.text + other.text,
            reasoning=self.reasoning + other.reasoning,
            calls=self.calls + other.calls,
        )


@dataclass(frozen=True)
class Raw:
    pieces: tuple
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str
    headers: dict


class Overflow:
    pass


def say(*pieces):
    """Text, one delta for each piece."""
    return Reply(text=pieces)


def think(*pieces):
    """Reasoning, signed where the API signs it."""
    return Reply(reasoning=pieces)


def call(name, /, **arguments):
    return call_text(name, json.dumps(arguments))


def call_text(name, arguments, id=None):
    """A call whose arguments are exactly this text."""
    return Reply(calls=(Call(id, name, arguments),))


def cut_off(reply):
    """The reply ends at the output limit."""
    return replace(reply, stop="length")


def ended(reply, reason):
    """The reply ends with this reason, in the server's own words."""
    return replace(reply, reason=reason)


def kept_alive(reply, keep_alive):
    """Send the reply's content, then these bytes again and again."""
    return replace(reply, release=threading.Event(), keep_alive=keep_alive)


def refusal(*pieces):
    return Reply(text=pieces, stop="refusal")


def with_usage(reply, **counts):
    """Report these of input (without cached tokens), output, cache_read and cache_write."""
    return replace(reply, usage=counts)


def held(reply, release):
    """Send the reply's content, and its ending only once the threading.Event is set."""
    return replace(reply, release=release)


def stall(*pieces):
    """Send this text, if any, then stay silent until the client or the server goes."""
    return held(say(*pieces), threading.Event())


def dropped(reply, after):
    """Close the connection after so many bytes of the reply's stream."""
    return replace(reply, bytes_sent=after)


def stream_error(reply, message="Overloaded"):
    """HTTP 200 and the reply's content, then the API's event for a passing overload."""
    return replace(reply, fault=message)


def http_error(status, message="scripted failure", headers=None):
    """An error in the API's shape. Unless headers are given, a retry need not wait."""
    return HttpError(status, message, {"retry-after-ms": "1"} if headers is None else headers)


def overflow():
    """The API's error for a request beyond the context window."""
    return Overflow()


def raw(*pieces, status=200, headers=None):
    """Exactly these bytes as the body, each piece an HTTP chunk."""
    pieces = tuple(piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    return Raw(pieces, status, headers or {})


def sse(data, event=None):
    """One server-sent event, as bytes."""
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
