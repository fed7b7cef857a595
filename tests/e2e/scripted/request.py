"""A request as every API means it, and the rules that all the real servers enforce."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field

IMAGE_TOKENS = 1000


class Refused(Exception):
    """What a real server would answer with 400."""


def require(condition, why):
    if not condition:
        raise Refused(why)


def visible(text):
    require(isinstance(text, str) and text.strip(), "text content blocks must not be blank")
    return text


def image_bytes(encoded):
    """From base64 or a data URL."""
    encoded = re.sub(r"^data:image/(png|jpeg|gif|webp);base64,", "", encoded)
    require(len(encoded) <= 5 * 2**20, "image exceeds 5 MB maximum")
    return base64.b64decode(encoded, validate=True)


@dataclass(frozen=True)
class Call:
    id: str | None
    name: str
    text: str  # the arguments as JSON text

    @property
    def arguments(self):
        return json.loads(self.text)


@dataclass
class Message:
    role: str  # user, assistant or tool
    text: str = ""
    calls: list = field(default_factory=list)
    id: str | None = None  # of the call that a tool message answers
    images: list = field(default_factory=list)  # the files' bytes
    reasoning: str | None = None
    signature: str | None = None
    failed: bool = False  # where the API marks a failed result


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    raw: bytes
    body: dict = field(repr=False)
    system: str = ""
    tools: dict = field(default_factory=dict)  # name to {description, schema}
    messages: list = field(default_factory=list)
    model: str = ""
    seal: str = ""  # a digest of the whole conversation, which signs the reply's reasoning

    @property
    def last(self):
        return self.messages[-1]

    @property
    def results(self):
        return [message for message in self.messages if message.role == "tool"]

    @property
    def images(self):
        return [image for message in self.messages for image in message.images]

    @property
    def text(self):
        """The text of all messages."""
        return "\n".join(message.text for message in self.messages)

    @property
    def tokens(self):
        images = self.images
        encoded = sum(len(image) * 4 // 3 for image in images)
        return (len(self.raw) - encoded) // 4 + IMAGE_TOKENS * len(images)

    def add_tool(self, name, description, schema):
        check_name(name)
        require(name not in self.tools, f"tool names must be unique: {name}")
        require(schema.get("type") == "object", f"{name}: the schema's root must be an object")
        check_schema(name, schema)
        self.tools[name] = {"description": description, "schema": schema}

    def add_image(self, encoded):
        """An image in a user's turn belongs to the text or result before it."""
        if not self.messages or self.last.role == "assistant":
            self.messages.append(Message("user"))
        self.last.images.append(image_bytes(encoded))


def check_name(name):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"invalid tool name {name!r}")


def check_schema(name, schema):
    if not isinstance(schema, dict):
        return
    kind = schema.get("type")
    require(kind != "object" or "properties" in schema, f"{name}: object schema missing properties")
    require(kind != "array" or "items" in schema, f"{name}: array schema missing items")
    for child in [*schema.get("properties", {}).values(), schema.get("items")]:
        check_schema(name, child)


def schemas_in(schema):
    """A schema and all that are nested in it."""
    if isinstance(schema, list):
        for item in schema:
            yield from schemas_in(item)
    elif isinstance(schema, dict):
        yield schema
        for key in "properties", "$defs", "definitions":
            yield from schemas_in(list(schema.get(key, {}).values()))
        for key in "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf":
            yield from schemas_in(schema.get(key))


def check_for_claude(root):
    for schema in schemas_in(root):
        for key in schema.get("properties", {}):
            require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key), f"Property key {key!r} is invalid")
        is_older = (
            "2020-12" not in schema.get("$schema", "2020-12")
            or isinstance(schema.get("items"), list)
            or any(
                isinstance(schema.get(key), bool)
                for key in ("exclusiveMinimum", "exclusiveMaximum", "required")
            )
        )
        require(not is_older, "JSON schema is invalid. It must match JSON Schema draft 2020-12")


# What Gemini refuses, and what Ollama drops unread.
UNKNOWN_KEYWORDS = {
    "gemini": {"$schema", "additionalProperties", "const", "propertyNames"},
    "ollama": {"$ref", "oneOf", "const"},
}


def check_tools(request, api, dialect):
    for tool in request.tools.values():
        if api == "messages" or "claude" in request.model:
            check_for_claude(tool["schema"])
        for schema in schemas_in(tool["schema"]):
            unknown = UNKNOWN_KEYWORDS.get(dialect, set()) & set(schema)
            require(not unknown, f"Unknown name {unknown}")


def sign(seal, reasoning):
    return hashlib.sha256((seal + reasoning).encode()).hexdigest()


def check_calls(message, seen, id_pattern):
    for call in message.calls:
        check_name(call.name)
        require(re.fullmatch(id_pattern, call.id), f"invalid call id {call.id!r}")
        require(call.id not in seen, f"call ids must be unique: {call.id}")
        require(isinstance(call.arguments, dict), f"the arguments of {call.id} are no object")
        seen.add(call.id)


def check_conversation(request, id_pattern):
    """Refuse what every API refuses, and seal the request."""
    require(request.messages, "at least one message is required")
    require(request.last.role != "assistant", "the conversation must end with a user's turn")
    digest = hashlib.sha256(repr((request.model, request.system, request.tools)).encode())
    seen, waiting = set(), []
    for message in request.messages:
        if message.role == "tool":
            require(message.id in waiting, f"the result for {message.id} follows no such call")
            waiting.remove(message.id)
        else:
            require(not waiting, f"calls without a result straight after them: {waiting}")
        if message.role == "assistant":
            require(message.text.strip() or message.calls, "an assistant turn is empty")
            check_calls(message, seen, id_pattern)
            waiting = [call.id for call in message.calls]
        if message.signature is not None:
            fits = message.signature == sign(digest.hexdigest(), message.reasoning)
            require(fits, "Invalid `signature` in `thinking` block")
        digest.update(repr(message).encode())
    require(not waiting, f"calls without a result straight after them: {waiting}")
    request.seal = digest.hexdigest()


def halves(text):
    """Arguments arrive in pieces."""
    return [text[: len(text) // 2], text[len(text) // 2 :]]
