"""Each service gets what it takes, and rein gives way where one refuses something optional."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from harness import of_type
from PIL import Image
from scripted import APIS, KEY, ScriptedModel, call, http_error, raw, say, stream_error, think

every_api = pytest.mark.parametrize("api", APIS)


def refuse(message, status=400, **members):
    return raw(json.dumps({"error": {"message": message, **members}}), status=status)


# ---- Optional members


@pytest.mark.parametrize(
    ("api", "member", "complaint"),
    [
        ("responses", b'"summary":"auto"', "You must be verified to generate reasoning summaries"),
        ("messages", b"eager_input", "tools.0.eager_input_streaming: Extra inputs not permitted"),
    ],
)
def test_a_refused_member_is_sent_only_once(rein, model, member, complaint):
    model.script(refuse(complaint), call("ls"), say("ok"))
    rein("run", "-m", "scripted/gpt-6", "go")
    assert [member in request.raw for request in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("api", "dialect", "key", "tries"),
    [
        ("responses", "openai", "reasoning", [{"effort": "none"}, {"effort": "low"}]),
        ("chat", "gemini", "reasoning_effort", ["none", "low"]),
        ("chat", "openrouter", "reasoning", [{"enabled": False}, {"effort": "low"}]),
    ],
)
def test_reasoning_that_cannot_be_off_is_low_or_unnamed(rein, model, dialect, key, tries):
    model.attach(rein, dialect=dialect)
    model.always(refuse("This value is not supported.", param="reasoning.effort"))
    rein("run", "--reasoning", "off", "go", status=1)
    assert [request.body.get(key) for request in model.requests] == [*tries, None]
    model.script(refuse("Reasoning is mandatory and cannot be disabled."), say("ok"))
    assert rein("run", "--reasoning", "off", "go").stdout == "ok\n"


# ---- Schemas


def ask_for(rein, model, schema, *steps):
    """The answer, and the schema as the server got it."""
    model.script(*steps)
    path = rein.write("schema.json", json.dumps({"type": "object"} | schema))
    done = rein("run", "--schema", path, "-m", "scripted/claude", "go")
    return json.loads(done.stdout), model.requests[0].tools["final_answer"]["schema"]


@every_api
def test_claude_gets_aliases_and_the_answer_has_the_real_names(rein, model):
    row = {"type": "object", "properties": {"Größe": {"type": "number"}}, "required": ["Größe"]}
    properties = {
        "a b": {"type": "array", "items": row},
        "a/b": {"$ref": "#/properties/a%20b/items"},
        "a_b": {"type": "string"},
        "x" * 65: {"type": "string"},
    }

    def answer(size):
        def step(request):
            sent = request.tools["final_answer"]["schema"]
            rows, one, plain, long = sent["properties"]
            [key] = sent["properties"][one]["required"]
            assert sent["required"] == [rows] and '"a b"' in sent["properties"][rows]["description"]
            members = {rows: [{key: size}], one: {key: 2}, plain: "p", long: "l"}
            for earlier in request.messages[1:2]:
                assert list(earlier.calls[0].arguments) == list(members)
            return call("final_answer", **members)

        return step

    schema = {"properties": properties, "required": ["a b"]}
    result, _ = ask_for(rein, model, schema, answer("big"), answer(1))
    assert result == {"a b": [{"Größe": 1}], "a/b": {"Größe": 2}, "a_b": "p", "x" * 65: "l"}


@pytest.mark.parametrize("api", ["messages"])
def test_older_drafts_are_brought_up_to_date(rein, model):
    properties = {
        "pair": {"type": "array", "items": [{"type": "number"}], "additionalItems": False},
        "first": {"$ref": "#/properties/pair/items/0"},
        "size": {"minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False},
    }
    schema = {"$schema": "http://json-schema.org/draft-04/schema#", "properties": properties}
    _, sent = ask_for(rein, model, schema, call("final_answer"))
    assert sent["properties"] == {
        "pair": {"type": "array", "prefixItems": [{"type": "number"}], "items": False},
        "first": {"type": "number"},
        "size": {"exclusiveMinimum": 0, "maximum": 9},
    }


@pytest.mark.parametrize("dialect", ["gemini", "ollama"])
def test_a_const_is_told_another_way(rein, model, dialect):
    model.attach(rein, dialect=dialect)
    schema = {"properties": {"kind": {"const": "bill"}, "n": {"type": "integer", "const": 2}}}
    _, sent = ask_for(rein, model, schema, call("final_answer"))
    assert sent["properties"] == {
        "kind": {"type": "string", "enum": ["bill"]},
        "n": {"type": "integer", "description": "Must be 2."},
    }


def test_ollama_gets_references_written_out_within_limits(rein, model):
    model.attach(rein, dialect="ollama")

    def holding(**names):
        links = {key: {"$ref": f"#/$defs/{name}"} for key, name in names.items()}
        return {"type": "object", "properties": links}

    definitions = {f"d{n}": holding(a=f"d{n + 1}", b=f"d{n + 1}") for n in range(40)}
    definitions |= {"d40": {"type": "string"}, "node": holding(next="node", name="d40")}
    schema = holding(wide="d0") | {"$defs": definitions}
    node = {"allOf": [{"$ref": "#/$defs/node"}], "description": "D."}
    schema["properties"] = {"node": node} | schema["properties"]
    _, sent = ask_for(rein, model, schema, call("final_answer"))
    assert sent["properties"]["node"] == {
        "description": "D.",
        "type": "object",
        "properties": {"next": {"type": "object", "properties": {}}, "name": {"type": "string"}},
    }
    assert len(model.requests[0].raw) < 2**19


# ---- Images


def view(rein, shade):
    Image.new("L", (8, 8), shade).save(rein.workspace / f"{shade}.png")
    return think("hm") + call("view_image", path=f"{shade}.png")


def images_by_result(request):
    """An API may move an image, so this goes by the note that replaces one."""
    shown = ["left out" not in result.text for result in request.results]
    assert sum(shown) == len(request.images)
    return shown


@every_api
@pytest.mark.parametrize(
    ("complaint", "shown"),
    [
        ("too many images: 4 > 3", [False, False, True, True, True]),
        ("Could not process image", [True, True, True, False, True]),
    ],
)
def test_a_refusal_costs_only_the_images_at_fault(rein, model, complaint, shown):
    views = [view(rein, shade) for shade in range(5)]
    model.script(*views[:4], http_error(400, complaint), views[4], say("ok"))
    rein("run", "-p", "image", "go")
    assert images_by_result(model.requests[-1]) == shown


def test_a_model_that_takes_no_images_goes_on_without(rein, model):
    blind = refuse("No endpoints found that support image input", 404)
    model.script(view(rein, 0) + view(rein, 1) + view(rein, 2))
    model.always(lambda request: blind if request.images else say("ok"))
    for prompt in "look", "again":
        assert rein("run", "-p", "image", "-s", "s", prompt).stdout == "ok\n"


# ---- Waits


def announced_wait(rein, number=0):
    """The seconds of that retry, which is not waited for."""
    with rein.start("run", "--json", "go") as process:
        waits = (event for event in map(json.loads, process.stdout) if event["type"] == "retry")
        seconds = [next(waits)["seconds"] for _ in range(number + 1)][-1]
        process.kill()
    return seconds


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 3.25s.", 3.25),
        ("Try again in 1m30s", 90),
        ("try again in 250ms. Visit", 0.25),
        ("Please retry after 6 seconds.", 6),
    ],
)
def test_a_wait_that_only_the_message_names(rein, model, words, seconds):
    model.script(stream_error(say("a"), words), refuse(words, 429))
    assert [announced_wait(rein), announced_wait(rein)] == [seconds, seconds]


@pytest.mark.parametrize("api", ["converse"])
def test_the_waits_for_a_throttle_outlast_a_minute(rein, model):
    throttle = http_error(429, "Too many tokens, please wait before trying again.", {})
    total = 0
    for number in range(5):
        model.script(*[http_error(429)] * number, throttle)
        total += announced_wait(rein, number)
    assert total > 60


def test_thinking_that_only_the_total_has_is_counted(rein, model):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    choice = {"delta": {"content": "ok"}, "finish_reason": "stop"}
    model.script(raw(json.dumps({"choices": [choice], "usage": usage})))
    assert of_type(rein.events("go"), "assistant")[0]["usage"]["output"] == 105


# ---- Addresses


@pytest.mark.parametrize("api", ["converse"])
def test_bedrocks_default_model_follows_the_region(rein, model):
    rein.configure(providers={"bedrock": {"base_url": model.base_url}})
    model.always(say("ok"))
    prefixes = {
        "us-west-2": "us",
        "eu-north-1": "eu",
        "ap-northeast-1": "jp",
        "sa-east-1": "global",
    }
    for region, prefix in prefixes.items():
        env = {"AWS_BEARER_TOKEN_BEDROCK": KEY, "AWS_REGION": region}
        rein("run", "-m", "bedrock", "go", env=env)
        assert model.requests[-1].model.startswith(f"{prefix}.anthropic.")
    rein("run", "-m", "bedrock/us.named", "go", env=env)
    assert model.requests[-1].model == "us.named"


@pytest.mark.parametrize("api", ["messages"])
def test_every_page_of_models_is_listed(rein, model):
    def page(handler):
        query = parse_qs(urlsplit(handler.path).query)
        number = int(query.get("after_id", ["m 0"])[0][2:]) + 1
        name = f"m {number}"
        return {"data": [{"id": name}], "has_more": number < int(*query["v"]), "last_id": name}

    model.attach(rein, base_url=model.base_url + "?v=3")
    model.pages["/v1/models"] = page
    assert rein("models").stdout == "scripted/m 1\nscripted/m 2\nscripted/m 3\n"
    model.pages["/v1/models"] = {"data": [{"id": "a"}], "has_more": True}
    assert "never ends" in rein("models", status=1).stderr


@every_api
def test_a_query_in_the_address_stays_last(rein, model):
    model.attach(rein, base_url=model.base_url + "/?api-version=1/")
    model.script(say("ok"))
    rein("run", "go")
    assert model.requests[0].path.endswith("?api-version=1/")


@pytest.mark.parametrize(
    ("api", "provider", "path"),
    [
        ("responses", "openai", "/v1/"),
        ("messages", "anthropic", ""),
        ("messages", "anthropic", "/v1"),
    ],
)
def test_the_usual_variables_give_the_address_unless_the_config_does(rein, model, provider, path):
    variable = f"{provider.upper()}_BASE_URL"
    # Should the variable be ignored, the proxy keeps the request on this machine.
    rein.env |= {f"{provider.upper()}_API_KEY": KEY, "https_proxy": model.origin}
    model.always(say("ok"))
    rein("run", "-m", provider, "go", env={variable: model.origin + path})
    assert variable in rein("run", "-m", provider, "go", env={variable: "x"}, status=2).stderr
    rein.configure(providers={provider: {"base_url": model.base_url}})
    rein("run", "-m", provider, "go", env={variable: "x"})
    assert model.count == 2


def test_a_unix_socket_is_used_in_place_of_host_and_proxy(rein, model, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "model"  # a socket's path must be short
    with ScriptedModel(socket_path=path) as local:
        local.attach(rein, socket=str(path), base_url=model.base_url)
        local.script(say("ok"))
        assert rein("run", "go", env={"http_proxy": model.origin}).stdout == "ok\n"
    assert model.connections == 0
