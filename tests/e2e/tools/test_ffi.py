import zlib

import pytest
from harness import SOURCE


def function(rein, **description):
    rein.configure(
        plugins={
            "c": {"load": "ffi", "settings": {"library": "libc.so.6", "tools": {"f": description}}}
        },
        sets={"default": ["c"]},
    )


def test_the_example(rein):
    flags = ["-c", SOURCE / "sdk/examples/ffi/rein.yaml", "-p", "math"]
    assert rein("call", *flags, "hypot", '{"x": 3, "y": 4}').stdout == "5\n"
    assert int(rein.call("checksum", {"text": "déjà"}, *flags)["stdout"]) == zlib.crc32(
        "déjà".encode()
    )


def test_integers_keep_to_their_type(rein):
    function(rein, symbol="abs", parameters=[{"name": "n", "type": "int"}], result="int")
    assert rein.call("f", {"n": -7})["stdout"] == "7\n"
    assert "2147483647" in rein.call("f", {"n": 2**31}, status=2)["error"]


def test_a_path_is_judged_and_effects_are_assumed(rein):
    function(
        rein, symbol="unlink", parameters=[{"name": "path", "type": "write_path"}], result="int"
    )
    assert [rein.explain("f", path=path)["verdict"] for path in ("a", ".git/config")] == [
        "ask",
        "deny",
    ]
    assert rein.call("f", {"path": "absent"})["stdout"] == "-1\n"


def test_a_wrong_signature_is_a_contained_crash(rein):
    function(rein, symbol="strlen", parameters=[{"type": "long", "value": 1}], result="size_t")
    assert "afresh" in rein.call("f", status=1)["error"]


@pytest.mark.parametrize(
    ("description", "words"),
    [
        ({"symbol": "absent"}, "absent"),
        ({"library": "libabsent.so"}, "libabsent.so"),
        ({"symbol": "abs", "reslut": "int"}, "reslut"),
        ({"symbol": "abs", "result": "integer"}, "int32"),
        ({"symbol": "abs", "parameters": [{"type": "int", "length_of": "x"}]}, "length_of"),
    ],
)
def test_a_bad_description_is_placed(rein, description, words):
    function(rein, **description)
    errors = rein("tools", status=2).stderr
    assert words in errors and "plugins.c.settings.tools.f" in errors
