"""Anchors, aliases and merge keys."""

import json

import pytest

SHOW = """REIN_PLUGIN("show", "1");
REIN_TOOL(show, "none", "Show.") { return rein_printf(call, "%s", call->setting(call, NULL)); }"""


@pytest.fixture
def settings(rein):
    """What a plugin gets for settings written in one line of YAML."""
    plugin = rein.build_plugin("show", SHOW)

    def read(text, more="", encoding="utf-8"):
        config = f"plugins:\n  show:\n    load: {plugin}\n    settings: {text}\n{more}"
        (rein.config_folder / "rein.yaml").write_text(config, encoding=encoding)
        return json.loads(rein.call("show", {}, "-p", "show")["stdout"])

    return read


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{a: &n [1, {x: y}], b: *n}", [1, {"x": "y"}]),
        ("{a: &n key, b: {*n : 1}}", {"key": 1}),
        ("{a: [&n 1, &m [*n], &n 2], b: [*m, *n]}", [[1], 2]),
        ("{a: &n {x: 1, y: 1, z: 1}, b: {x: 2, <<: *n, y: null}}", {"x": 2, "y": None, "z": 1}),
        ("{a: [&n {x: 1}, &m {x: 2, y: 2}], b: {<<: [*n, *m]}}", {"x": 1, "y": 2}),
        ("{a: &n {<<: {x: 1}, y: 2}, b: {<<: *n}}", {"x": 1, "y": 2}),
        ("{b: {'<<': 1}}", {"<<": 1}),
    ],
)
def test_an_alias_stands_for_its_anchors_value(settings, text, value):
    assert settings(text)["b"] == value


def test_an_alias_gets_the_type_that_its_own_place_wants(settings):
    assert settings("{n: &n 1.10}", "instructions: *n\n") == {"n": 1.1}


def test_a_merged_rule_is_enforced(rein):
    rein.policy(
        "default: allow\nask:\n  - &push {run: git push}\ndeny:\n  - {<<: *push, why: No}\n"
    )
    assert rein.explain("bash", command="git push")["verdict"] == "deny"
    assert rein.explain("bash", command="git log")["verdict"] == "allow"


def test_a_byte_order_mark_names_the_encoding(settings):
    assert settings("{b: café}", encoding="utf-16") == {"b": "café"}


def doubling(first, times):
    levels = (f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))
    return f"- &a0 {first}\n{''.join(levels)}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model: *a\n", [":1:8:", "no &a above", "quotes"]),
        ("model: &a\n", [":1:8:", "names no value"]),
        ("sets: &a {b: *a}\n", [":1:14:", "inside the value"]),
        ("limits: {<<: 3}\n", [":1:14:", "takes a mapping"]),
        ("limits: {<<: {}, <<: {}}\n", [":1:18:", "a second <<"]),
        ("limits: {<<: {rounds: 1}, rounds: 2, rounds: 3}\n", [":1:38:", "duplicate"]),
        ("limits: {<<: [{}, {rounds: many}]}\n", [":1:28:", "limits.rounds"]),
        pytest.param(doubling("x", 28), [":16:", "100000 values"], id="values"),
        pytest.param(doubling("x" * 100_000, 6), [":6:", "4 MiB"], id="text"),
        pytest.param(
            f"- &a {'[' * 20}{']' * 20}\n- {'[' * 20}*a{']' * 20}", ["32 levels"], id="deep"
        ),
    ],
)
def test_a_fault_is_named_with_its_place(rein, text, words):
    (rein.config_folder / "rein.yaml").write_text(text)
    errors = rein("tools", status=2).stderr
    assert all(word in errors for word in words), errors
