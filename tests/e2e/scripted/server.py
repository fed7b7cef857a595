"""The HTTP side of the scripted model."""

import collections
import contextlib
import itertools
import json
import re
import select
import socket
import threading
import traceback
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingUnixStreamServer

from . import chat, converse, messages, responses
from .request import Refused, Request, check_conversation, check_tools, require, sign
from .steps import HttpError, Overflow, Raw, http_error

PROTOCOLS = {"chat": chat, "responses": responses, "messages": messages, "converse": converse}
APIS = list(PROTOCOLS)
KEY = "dummy-key-0123456789abcdef"


class ScriptedModel:
    """Tests may change `window`, `keep`, `key` and `pages` at any time."""

    def __init__(self, api="chat", window=None, tls=None, socket_path=None):
        self.api = api
        self.protocol = PROTOCOLS[api]
        self.window = window  # tokens beyond which a request gets the API's overflow error
        self.keep = None  # how many of the latest requests to remember, in long runs
        self.key = KEY  # None: any will do
        self.pages = {"/v1/models": {"data": [{"id": "test"}]}}  # what GET finds
        self.dialect = None
        self.requests = []  # those that were accepted
        self.count = self.connections = self.overflows = 0
        self.refused = []
        self.name = "scripted/test"
        self._steps = collections.deque()
        self._always = http_error(400, "the script has run out")
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self._server = (
            UnixServer(str(socket_path), Handler)
            if socket_path
            else Server(("127.0.0.1", 0), Handler)
        )
        self._server.model = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.base_url = self.origin + ("" if api == "converse" else "/v1")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, value, trace):
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.refused, f"the model's server refused: {self.refused}"

    def attach(self, rein, provider="scripted", **settings):
        """Make this rein's model. `settings` go into the provider's entry."""
        self.name = f"{provider}/test"
        self.dialect = settings.get("dialect", self.dialect)
        entry = {"api": self.api, "base_url": self.base_url, "api_key_env": "SCRIPTED_KEY"}
        rein.configure(model=self.name, providers={provider: entry | settings})
        rein.env["SCRIPTED_KEY"] = KEY

    def script(self, *steps):
        """Add steps, each to answer one request."""
        self._steps.extend(steps)

    def always(self, step):
        """Answer thus once the script has run out. A function runs on the request's thread."""
        self._always = step

    def wait_for(self, count, timeout=60):
        """Wait until so many requests have been accepted in all."""
        with self._changed:
            assert self._changed.wait_for(lambda: self.count >= count, timeout), self.count

    def stream(self, reply, request):
        """A reply's events as bytes: its content, and its ending."""
        calls = [
            replace(call, id=f"call_{next(self._ids)}") if call.id is None else call
            for call in reply.calls
        ]
        reply = replace(reply, calls=calls)
        written = [*reply.text, *reply.reasoning, *(call.text for call in calls)]
        usage = {"input": request.tokens, "output": sum(map(len, written)) // 4 + 1}
        usage |= {"cache_read": 0, "cache_write": 0} | reply.usage
        content = self.protocol.content(reply, sign(request.seal, "".join(reply.reasoning)))
        ending = self.protocol.ending(reply, usage)
        if reply.fault:
            ending = [self.protocol.fault(reply.fault)]
        return b"".join(content), b"".join(ending)

    def _read(self, path, headers, raw):
        require(re.fullmatch(self.protocol.PATH, path.partition("?")[0]), f"no route {path}")
        require(headers.get("content-type") == "application/json", "the body must be JSON")
        body = json.loads(raw.decode(), parse_constant=lambda name: require(False, name))
        request = Request(path, headers, raw, body)
        self.protocol.read(request)
        check_tools(request, self.api, self.dialect)
        check_conversation(request, self.protocol.CALL_ID)
        return request

    def answer(self, path, headers, raw):
        """The request and the step that answers it."""
        if self.key is not None and self.protocol.key_of(headers) != self.key:
            return None, http_error(401, f"Incorrect API key: {self.protocol.key_of(headers)}")
        try:
            request = self._read(path, headers, raw)
        except (Refused, LookupError, TypeError, ValueError) as why:
            self.refused.append(repr(why))
            return None, http_error(400, str(why))
        with self._changed:
            if self.window and request.tokens > self.window:
                self.overflows += 1
                return request, Overflow()
            self.requests.append(request)
            del self.requests[: -(self.keep or len(self.requests))]
            self.count += 1
            step = self._steps.popleft() if self._steps else self._always
            self._changed.notify_all()
        while callable(step):
            step = step(request)
        return request, step


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def process_request(self, request, client_address):
        self.model.connections += 1
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        """A script's function that raises fails the test."""
        self.model.refused.append(traceback.format_exc())


class UnixServer(ThreadingUnixStreamServer):
    daemon_threads = True
    server_port = 0  # it has none


def chunks(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces if piece)


LAST_CHUNK = b"0\r\n\r\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # rein may be killed at any instant
            super().handle()

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, status, value, headers=None):
        self.begin(status, {"Content-Type": "application/json"} | (headers or {}))
        self.wfile.write(chunks(json.dumps(value).encode()) + LAST_CHUNK)

    def do_GET(self):
        page = self.server.model.pages.get(self.path.split("?")[0])
        if callable(page):
            page = page(self)
        self.send_json(404 if page is None else 200, page)

    def do_POST(self):
        model = self.server.model
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if not raw or len(raw) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, step = model.answer(self.path, headers, raw)
        if isinstance(step, Overflow):
            window = model.window or request.tokens - 1
            step = http_error(400, model.protocol.overflow(request.tokens, window))
        if isinstance(step, HttpError):
            body = model.protocol.error(step.status, step.message)
            self.send_json(step.status, body, step.headers)
        elif isinstance(step, Raw):
            self.begin(step.status, {"Content-Type": model.protocol.CONTENT_TYPE} | step.headers)
            self.wfile.write(chunks(*step.pieces) + LAST_CHUNK)
        else:
            self.send_reply(step, *model.stream(step, request))

    def send_reply(self, reply, content, ending):
        self.begin(200, {"Content-Type": self.server.model.protocol.CONTENT_TYPE})
        if reply.bytes_sent is not None:
            self.wfile.write(chunks((content + ending)[: reply.bytes_sent]))
            raise ConnectionResetError
        if reply.release is None:
            self.wfile.write(chunks(content, ending) + LAST_CHUNK)
            return
        self.wfile.write(chunks(content))
        hangup = select.poll()
        hangup.register(self.connection, select.POLLIN)
        while not reply.release.wait(0.05):
            if hangup.poll(0):
                raise ConnectionResetError
            self.wfile.write(chunks(reply.keep_alive))
        self.wfile.write(chunks(ending) + LAST_CHUNK)
