"""Formats, faulty schemas, values in quotes and defaults."""

import json

import pytest
from scripted import call, say

ECHO = """REIN_PLUGIN("echo", "1");
REIN_JSON_TOOL(echo, "none", "Echo.", %s) { return rein_printf(call, "%%s", call->arguments); }"""
INTEGER = {"type": "integer"}


@pytest.fixture
def echo(rein):
    """Makes a caller of a tool with that schema. It gives what the tool got, or None."""

    def make(schema):
        plugin = rein.build_plugin("echo", ECHO % json.dumps(json.dumps(schema)))

        def send(**arguments):
            result = rein.call("echo", arguments, "-p", plugin)
            assert result["ok"] or "bad arguments" in result["error"]
            return result["stdout"] if result["ok"] else None

        return send

    return make


def compact(**members):
    return json.dumps(members, separators=(",", ":"))


FORMATS = {
    "date": (
        ["2024-02-29", "2000-02-29"],
        ["1900-02-29", "2023-04-31", "2024-1-1", "2024-01-01\n"],
    ),
    "time": (
        ["23:59:60Z", "00:59:60+01:00", "08:30:00.5z"],
        ["12:00:60Z", "08:30:00", "24:00:00Z"],
    ),
    "date-time": (["2024-01-31t08:30:00-05:00"], ["2024-02-30T08:30:00Z", "2024-01-31 08:30:00Z"]),
    "duration": (["P1W", "P1Y2M3DT4H5M6S", "PT0.5S"], ["P", "PT", "P1DT", "P1H", "3 days"]),
    "email": (["a.b+c@d.example", '"a b"@[192.0.2.1]'], ["a..b@c.example", "a@-b", "A <a@b.c>"]),
    "hostname": (["a-1.example"], ["a_b", "a" * 64, ""]),
    "ipv4": (["192.0.2.1"], ["192.0.2.256", "192.0.2", "01.2.3.4", "::1"]),
    "ipv6": (["::", "::ffff:192.0.2.1"], ["1::2::3", "192.0.2.1", "fe80::1%eth0"]),
    "uri": (
        ["http://u@[::1]:8/a?b#c", "file:///a", "data:," + "%20a" * 9999],
        ["a.b/c", "a://b c"],
    ),
    "uri-reference": (["", "../a", "//a/b"], ["a b", "%zz", "1:a"]),
    "uuid": (["123E4567-e89b-12d3-a456-426614174000"], ["123e4567e89b12d3a456426614174000"]),
    "colour": (["anything"], []),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_checked(echo, name):
    good, bad = FORMATS[name]
    send = echo({"properties": {"v": {"format": name}}})
    assert [text for text in [*good, *bad, 7] if send(v=text)] == [*good, 7]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"contains": INTEGER, "minContains": 2}, [1, "a", 2], [1, "a"]),
        ({"contains": INTEGER, "minContains": 0, "maxContains": 1}, [], [1, 2]),
        ({"pattern": "^[^\0x]*$"}, "a", "x"),
    ],
)
def test_rarer_keywords_are_checked(echo, schema, good, bad):
    send = echo({"properties": {"v": schema}})
    assert send(v=good) and not send(v=bad)


def shape(kind, size):
    return {"properties": {"kind": {"const": kind}, "size": {"type": size}}}


SHAPES = {"oneOf": [shape("box", "integer"), shape("shirt", "string")]}


@pytest.mark.parametrize(
    ("schema", "sent", "taken"),
    [
        ({"items": {"type": "number"}}, ["-2.5", "3", 4], [-2.5, 3, 4]),
        ({"items": {"type": "boolean"}}, ["false", "True"], [False, True]),
        ({"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]}, "7", 7),
        ({"enum": [1, "2"]}, "1", 1),
        ({"prefixItems": [{"type": ["string", "integer"]}, {}, INTEGER]}, ["1"] * 3, ["1", "1", 1]),
        ({"patternProperties": {"^n": INTEGER}}, {"n": "1", "s": "1"}, {"n": 1, "s": "1"}),
        (
            {"items": SHAPES},
            [{"kind": "box", "size": "8"}, {"kind": "shirt", "size": "8"}],
            [{"kind": "box", "size": 8}, {"kind": "shirt", "size": "8"}],
        ),
    ],
)
def test_quotes_are_dropped_where_there_is_no_doubt(echo, schema, sent, taken):
    send = echo({"properties": {"v": schema}, "$defs": {"n": INTEGER}})
    assert send(v=sent) == compact(v=taken)


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (INTEGER, ["", "1.5", "010", "1,000", "true", "1\0", "9" * 20, str(2**63)]),
        ({"type": "number"}, ["1e999", "NaN"]),
        ({"type": "boolean"}, ["1", "yes"]),
        ({"minLength": 3}, ["12"]),
        ({"anyOf": [{"prefixItems": [INTEGER]}, {"prefixItems": [{}, INTEGER]}]}, [["1", "2"]]),
    ],
)
def test_a_doubtful_value_is_refused(echo, schema, values):
    send = echo({"properties": {"v": schema}})
    assert not any(send(v=value) for value in values)


def test_the_policy_and_the_audit_see_the_value_without_its_quotes(rein, echo):
    rein.policy("default: allow\ndeny:\n  - {tool: echo, args: {force: true}}\n")
    send = echo({"properties": {"force": {"type": "boolean"}}})
    assert send(force="false") == compact(force=False)
    rein.call("echo", {"force": "true"}, "-p", rein.root / "echo.so", status=3)
    assert [record["arguments"]["force"] for record in rein.audit()] == [False, True]


def test_only_a_default_that_fits_is_filled_in(echo):
    defaults = {"a": 1, "b": "none", "c": 0}
    properties = {key: {"$ref": "#/$defs/n", "default": value} for key, value in defaults.items()}
    assert echo({"properties": properties, "$defs": {"n": INTEGER | {"minimum": 1}}})() == '{"a":1}'
    either = {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    assert echo(either | {"properties": {"a": {"default": 1}}})(b=2) == '{"b":2}'


def test_an_answer_loses_its_quotes_and_must_have_its_format(rein, model):
    schema = {"type": "array", "prefixItems": [{"format": "date"}, INTEGER], "items": {}}
    path = rein.write("s.json", json.dumps(schema).encode("utf-16"))
    model.script(*(call("final_answer", answer=[day, "3"]) for day in ["1 May", "2024-05-01"]))
    assert rein("run", "--schema", path, "go").stdout == '["2024-05-01",3]\n'
    assert 'answer[0]: expected a date such as "2024-12-31"' in model.requests[1].last.text


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "strnig"}, ["#/type:", 'did you mean "string"']),
        ({"items": {"maxLength": -1}}, ["#/items/maxLength:", "at least 0"]),
        ({"properties": {"a": "string"}}, ["#/properties/a:", "expected a schema"]),
        ({"properties": {"a": {"required": True}}}, ["#/properties/a/required:", "a list"]),
        ({"anyOf": [{}, {"pattern": "("}]}, ["#/anyOf/1/pattern:", "regular expression"]),
        ({"enum": []}, ["#/enum:", "at least 1"]),
        ({"not": {"$ref": "other.json"}}, ["#/not/$ref:", "leads nowhere"]),
        ({"allOf": [{"$ref": "#"}]}, ["#/allOf/0/$ref:", "circle"]),
        ({"$ref": "#/parts/a", "parts": {"a": {"type": "int"}}}, ["#/parts/a/type:"]),
    ],
)
def test_a_faulty_schema_is_refused_before_any_request(rein, model, schema, words):
    path = rein.write("s.json", json.dumps(schema))
    for command in ["run", "go"], ["chat"]:
        errors = rein(*command, "--schema", path, status=2).stderr
        assert all(word in errors for word in ["s.json", *words]), errors
    assert not model.count


def test_keywords_in_names_and_data_are_no_faults(rein, model):
    properties = {"type": {"default": {"$ref": "x", "minimum": "0"}}, "$ref": {"x-note": 1}}
    path = rein.write("s.json", json.dumps({"type": "object", "properties": properties}))
    model.script(say("Hm."), call("final_answer", type=1))
    assert rein("run", "--schema", path, "go").stdout == '{"type":1}\n'
