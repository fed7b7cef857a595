import json

import pytest
from terminal import Terminal


def tool_names(rein, *flags):
    return [tool["name"] for tool in json.loads(rein("tools", "--json", *flags).stdout)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("limits:\n  ronds: 3\n", [":2:3:", '"rounds"']),
        ("model: a\nmodel: b\n", [":2:1:", "model"]),
        ("limits: {rounds: many}\n", [":1:18:", "integer"]),
        ("limits:\n\trounds: 3\n", [":2:"]),
        ("sets: {default: [fils]}\n", [":1:", "files"]),
        ("- a\n", [":1:1:"]),
        (b"# mine\nmodel: caf\xe9 x\n", [":2:", "UTF-8"]),
        ("model: a: b\n", [":1:9:", "quotes"]),
        ('model: "a\nlimits: {}\n', [":1:8:", "close the quotes"]),
        ("model: !a b\n", [":1:8:", "tags"]),
        ('model: "a\\0"\n', [":1:8:", "NUL"]),
        ("[a]: b\n", [":1:1:", "plain text"]),
        pytest.param("plugins: {a: {settings: {b: " + "[" * 100, [":1:", "32"], id="deep"),
        pytest.param("#" * (2 << 20), ["rein.yaml"], id="huge"),
    ],
)
def test_a_fault_is_placed(rein, text, words):
    errors = rein("tools", "-c", rein.write("rein.yaml", text), status=2).stderr
    assert all(word in errors for word in words), errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(rein, encoding):
    path = rein.write("c.yaml", "# mine\r\nsets:\r\n  default: [time]".encode(encoding))
    assert tool_names(rein, "-c", path) == ["get_time"]
    path.write_bytes("# nothing\r\n".encode(encoding))
    assert "bash" in tool_names(rein, "-c", path)


def test_later_layers_win_key_by_key(rein):
    rein.configure(sets={"default": ["time"], "sums": ["calc"]})
    path = rein.write("c.yaml", "sets: {default: [sums, shell]}")
    assert tool_names(rein) == ["get_time"]
    assert tool_names(rein, "-c", path) == ["calculator", "bash", "bash_job"]
    assert tool_names(rein, "-c", path, "-p", "time") == ["get_time"]


def test_a_workspace_counts_only_while_it_is_as_it_was_trusted(rein):
    source = 'REIN_PLUGIN("own", "1"); REIN_TOOL(own, "none", "Own.") { return %d; }'
    plugin = rein.build_plugin("own", source % 0)
    config = rein.write(
        ".rein/rein.yaml", "plugins: {own: {load: ../../own.so}}\nsets: {default: [own]}\n"
    )
    assert "rein trust" in rein("tools").stderr and "own" not in tool_names(rein)
    shown = rein("trust").stdout
    assert "sets: {default: [own]}" in shown and str(plugin) in shown
    assert tool_names(rein) == ["own"]
    for change in (
        lambda: rein.build_plugin("own", source % 1),
        lambda: config.write_text(config.read_text() + "#"),
        lambda: rein.write(".rein/policy.yaml", ""),
        lambda: rein("trust", "--revoke"),
    ):
        rein("trust")
        change()
        assert "own" not in tool_names(rein)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["rnu"], '"run"'),
        (["--modle", "x"], "--model"),
        (["run", "hi"], "no model"),
        (["run", "-m", "olama/x", "hi"], "ollama"),
        (["run", "-m", "openai", "hi"], "OPENAI_API_KEY"),
        (["run", "--max-rounds", "0", "hi"], "--max-rounds"),
        (["run"], "no task"),
        (["call", "nope"], "read_file"),
        (["call", "-s", "../x", "ls"], "cannot be an id"),
        (["policy"], "usage"),
    ],
)
def test_bad_usage(rein, args, words):
    assert words in rein(*args, status=2).stderr


def test_doctor_checks_each_part_and_names_what_fails(rein, model):
    def findings(*flags, status):
        found = json.loads(rein("doctor", "--json", *flags, status=status).stdout)
        return {(finding["subject"], finding["status"]) for finding in found}

    assert findings(status=0) >= {(part, "ok") for part in ("config", "policy", "plugin", "model")}
    rein.policy("denny: []")
    assert findings(status=1) >= {("setup", "FAIL"), ("model", "ok")}
    assert findings("-c", "absent.yaml", status=1) == {("config", "FAIL")}


@pytest.mark.parametrize("backend", ["bwrap", "landlock"])
def test_doctor_does_not_call_the_users_home_writable(rein, model, backend):
    rein.configure(sandbox={"backend": backend})
    (files,) = (line for line in rein("doctor").stdout.splitlines() if "read-only" in line)
    assert files.lower().endswith("home of its own")


def test_trust_shows_the_files_and_asks(rein):
    rein.write(".rein/rein.yaml", "sets: {default: [time]}\r\n")
    for answer, status, first_tool in ("n", 3, "edit_file"), ("y", 0, "get_time"):
        with Terminal(rein, "trust") as terminal:
            terminal.see("[y/N]")
            assert "│ sets: {default: [time]}\n" in terminal.text
            terminal.send(answer + "\r")
            assert terminal.status() == status
        assert tool_names(rein)[0] == first_tool
