"""What the audit records, its chain, and `rein audit`."""

import fcntl
import hashlib
import json
import random
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add
from pathlib import Path

import pytest
from harness import SOURCE, eventually
from scripted import call, say
from served import Served, converse

FROZEN = SOURCE / "tests/frozen/audit-1/audit.jsonl"
# With no capabilities, so that a file's mode holds for root too.
UNPRIVILEGED = ["bwrap", "--unshare-user", "--uid", "1234", "--dev-bind", "/", "/"]


@pytest.fixture
def audit(rein):
    """The audit file of a policy that refuses `ls`, so that a call needs no sandbox."""
    path = rein.root / "log/audit.jsonl"
    path.parent.mkdir()
    rein.policy(f"audit: {path}\ndeny: [{{tool: ls, args: {{path: '?'}}}}]")
    return path


def decide(rein, names):
    for name in names:
        rein.call("ls", {"path": name}, status=3)


def decide_blindly(rein, audit, names):
    audit.touch()
    audit.chmod(0o200)
    rein.wrapper = UNPRIVILEGED
    decide(rein, names)
    rein.wrapper = []
    audit.chmod(0o600)


def listed(rein, *args, **options):
    lines = rein("audit", "--json", *args, **options).stdout.split("\n")
    return [json.loads(line) for line in lines if line]


def paths(rein, *args, **options):
    return "".join(record["arguments"]["path"] for record in listed(rein, *args, **options))


def verify(rein, *args, status=0, **options):
    return listed(rein, "--verify", *args, status=status, **options)[0]


def places(found):
    return [(Path(problem["file"]).name, problem["line"]) for problem in found["problems"]]


def test_it_names_the_build_the_machine_and_the_outcome(rein):
    source = 'REIN_PLUGIN("own", "7.8.9"); REIN_TOOL(t, "none", "T.") { return 0; }'
    plugin = rein.build_plugin("own", source)
    rein.call("t", {}, "-p", plugin, status=0)
    rein.bash("exit 3", status=1)
    rein.call("read_file", {"path": ".env"}, status=3)
    rein.call("read_file", {"path": "gone"}, status=1)
    first, *_ = decisions = rein.audit()
    assert [record["verdict"] for record in decisions] == ["allow", "ask", "deny", "allow"]
    assert (first["version"], first["machine"]) == (2, socket.gethostname())
    assert first["plugin_version"] == "7.8.9" and len(first["policy"]) == 64
    assert first["plugin_sha256"] == hashlib.sha256(plugin.read_bytes()).hexdigest()
    records = listed(rein)
    assert [record["outcome"] for record in records] == ["ok", "failed", "refused", "failed"]
    assert records[1]["exit_code"] == 3 and "gone" in records[3]["failure"]
    assert f"own 7.8.9 {first['plugin_sha256'][:12]}  allow  ok  {{}}" in rein("audit").stdout
    assert verify(rein)["records"] == 7

    line = (rein.state / "audit.jsonl").read_bytes().split(b"\n")[0]
    digest = hashlib.sha256(line[: line.rindex(b'"hash":"')]).hexdigest()
    assert digest == first["chain"]["hash"] == decisions[1]["chain"]["prev"]


@pytest.mark.parametrize(
    ("number", "outcome"), [(signal.SIGINT, "stopped"), (signal.SIGKILL, "unknown")]
)
def test_a_call_that_is_cut_short(rein, number, outcome):
    with rein.start("call", "--yes", "bash", '{"command": "touch up; sleep 600"}') as process:
        eventually((rein.workspace / "up").exists)
        process.send_signal(number)
    assert [record["outcome"] for record in listed(rein)] == [outcome]


def test_no_tool_changes_the_outcomes(rein):
    rein.policy(f"audit: {rein.workspace}/audit.jsonl")
    assert not rein.bash("echo forged >> audit.outcomes")["ok"]
    assert verify(rein)["records"] == 2


def test_an_outcome_with_no_place_beside_the_audit_is_kept_at_home(rein, audit):
    audit.with_suffix(".outcomes").symlink_to(rein.root / "elsewhere")
    rein.call("ls", {"path": "./"}, status=0)
    assert not (rein.root / "elsewhere").exists() and listed(rein)[0]["outcome"] == "unknown"
    assert listed(rein, audit, rein.state / "audit.outcomes")[0]["outcome"] == "ok"


def test_replay_knows_a_tool_by_all_its_names(rein):
    rein.configure(plugins={"time": {"prefix": "my_"}})
    rein.call("my_get_time", {}, "-p", "time", status=0)
    draft = rein.write("draft.yaml", "default: allow\ndeny: [{tool: get_time}]")
    assert "allow -> deny  my_get_time" in rein("policy", "replay", draft).stdout
    assert len(listed(rein, "--tool", "get_time")) == 1


def test_an_entrys_name_escapes_no_deny(rein):
    rein.configure(plugins={"clock": {"load": "time"}})
    rein.call("get_time", {}, "-p", "clock", status=0)
    draft = rein.write("draft.yaml", "default: allow\ndeny: [{plugin: time}]")
    assert "allow -> deny  get_time" in rein("policy", "replay", draft).stdout
    assert len(listed(rein, "--plugin", "time")) == 1
    rein.admin_policy(draft.read_text())
    rein.call("get_time", {}, "-p", "clock", status=3)
    rein.admin_policy("default: ask")
    rein.policy("allow: [{plugin: time}]")
    assert rein.explain("get_time", "-p", "clock")["verdict"] == "ask"


def test_a_call_that_a_later_file_stopped_did_not_run(rein):
    rein.admin_policy(f"locked: true\nallow: [{{only: read}}]\naudit: {rein.root}/all.jsonl")
    rein.policy("audit: /dev/full")
    rein.call("ls", status=3)
    assert [it["outcome"] for it in listed(rein)] == ["not run", "refused"]


def test_a_decision_that_was_written_again_counts_once(rein):
    rules = "locked: true\nallow: [{only: read}]\ndeny: [{tool: grep}]"
    rein.admin_policy(f"{rules}\naudit: {rein.root}/all.jsonl")
    rein.call("ls", {"path": "replaces"})
    rein.policy("audit: /dev/full")
    rein.call("ls", status=3)
    rein.call("grep", {"pattern": "x"}, status=3)
    groups = rein("audit", "--json", "--by", "tool").stdout
    totals = {it["tool"]: (it["decisions"], it["refused"]) for it in json.loads(groups)}
    assert totals == {"ls": (2, 1), "grep": (1, 1)}
    draft = rein.write("draft.yaml", "default: ask")
    assert " of 3 " in rein("policy", "replay", draft, rein.root / "all.jsonl").stdout


def test_records_of_the_first_format_are_read_whole(rein, audit):
    old = [json.loads(line) for line in FROZEN.read_text().splitlines()]
    audit.write_bytes(FROZEN.read_bytes())
    decide(rein, "ab")
    records = listed(rein, audit)
    assert all(was.items() <= now.items() for was, now in zip(old, records[:-2], strict=True))
    found = verify(rein)
    assert (found["records"], found["unchained"], found["torn"]) == (2, len(old), [])
    assert len(listed(rein, "--user", "1001")) == 1
    draft = rein.write("draft.yaml", "default: deny")
    replayed = rein("policy", "replay", draft, FROZEN)
    assert f"5 of {len(old)} recorded" in replayed.stdout and not replayed.stderr
    assert "make test" in rein("policy", "suggest", FROZEN).stdout

    with audit.open("ab") as file:  # an older rein shares the file
        file.write(FROZEN.read_bytes())
    decide(rein, "c")
    assert [(it["first"], it["last"]) for it in verify(rein)["chains"]] == [(1, 3)]


def test_many_processes_and_threads_make_one_chain(rein, model, audit):
    calls = reduce(add, [call("ls", path=name) for name in "stuvwxyz"])
    model.always(lambda request: calls if len(request.messages) == 1 else say("ok"))
    with Served(rein, "-p", "files") as served, ThreadPoolExecutor(9) as pool:
        work = [pool.submit(converse, served, served.session(), "no") for _ in range(4)]
        work += [pool.submit(decide, rein, "abcde") for _ in range(4)]
        for number in range(3):
            eventually(lambda: audit.exists() or all(job.done() for job in work))
            if audit.exists():
                audit.rename(f"{audit}-2026010{number}")
        for job in work:
            job.result()
    files = list(audit.parent.iterdir())
    assert [(it["first"], it["last"]) for it in verify(rein, *files)["chains"]] == [(1, 52)]
    assert [record["chain"]["number"] for record in listed(rein, *files)] == list(range(1, 53))


def test_a_writer_that_waited_follows_a_rotation(rein, audit):
    decide(rein, "a")
    with audit.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        process = rein.start("call", "ls", '{"path": "b"}')
        eventually(lambda: str(audit) in map(str, open_files(process.pid)))
        audit.rename(f"{audit}.1")
    process.communicate(timeout=60)
    assert paths(rein, audit) == "b" and len(verify(rein, audit, f"{audit}.1")["chains"]) == 1


def open_files(pid):
    try:
        return [path.resolve() for path in Path(f"/proc/{pid}/fd").iterdir()]
    except FileNotFoundError:  # one was closed meanwhile, so the caller looks again
        return []


def test_a_gap_between_rotated_files_shows(rein, audit):
    files = [Path(f"{audit}.{number}") for number in (3, 2, 1)]
    for file in files:
        decide(rein, "ab")
        audit.rename(file)
    assert verify(rein, *files[1:])["chains"][0]["first"] == 3
    assert verify(rein, "-", input="".join(file.read_text() for file in files))["records"] == 6
    assert places(verify(rein, files[2], files[0], status=1)) == [("audit.jsonl.1", 1)]
    files[0].write_text(files[0].read_text().splitlines(True)[0])
    assert "records 2 to 2" in rein("audit", "--verify", *files, status=1).stdout


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_torn_line_costs_only_its_own_record(rein, audit, is_readable):
    write = decide if is_readable else lambda rein, names: decide_blindly(rein, audit, names)
    write(rein, "ab")
    audit.write_bytes(audit.read_bytes()[:-200])
    assert len(verify(rein)["torn"]) == 1
    write(rein, "cd")
    found = verify(rein)
    assert [it["line"] for it in found["torn"]] == [2] and paths(rein) == "acd"
    assert (found["records"], found["unlinked"]) == (3, 0 if is_readable else 3)
    assert "audit.jsonl:2: " in rein("audit").stderr


def test_an_append_only_file(rein, audit):
    decide(rein, "a")
    if subprocess.run(["chattr", "+a", audit], capture_output=True).returncode:
        pytest.skip("chattr +a needs root, and a file system that has it")
    try:
        decide(rein, "b")
    finally:
        subprocess.run(["chattr", "-a", audit], check=True)
    assert verify(rein)["chains"][0]["last"] == 2


def tamper(chance, lines, foreign):
    """Gives the lines with one change in the middle, and the first line that it bears on."""
    lines, at = list(lines), chance.randrange(1, len(lines) - 2)
    kind = chance.choice(["byte", "byte", "seal", "cut", "drop", "swap", "copy", "insert"])
    if kind in ("byte", "seal"):
        line = bytearray(lines[at])
        place = chance.randrange(line.rindex(b',"chain"') if kind == "seal" else 0, len(line))
        line[place] = chance.choice([byte for byte in b'0a"{} \xff' if byte != line[place]])
        lines[at] = bytes(line)
    elif kind == "cut":
        lines[at] = lines[at][: chance.randrange(len(lines[at]))]
    elif kind == "drop":
        del lines[at]
    elif kind == "swap":
        other = chance.randrange(at + 1, len(lines) - 1)
        lines[at], lines[other] = lines[other], lines[at]
    else:
        lines.insert(at, chance.choice(lines if kind == "copy" else foreign))
    return lines, at + 1


@pytest.mark.parametrize("is_readable", [True, False])
def test_any_change_in_the_middle_shows(rein, audit, is_readable):
    decide(rein, "xyz")
    foreign = audit.read_bytes().splitlines() + FROZEN.read_bytes().splitlines()
    audit.unlink()
    decide(rein, "abcdefgh") if is_readable else decide_blindly(rein, audit, "abcdefgh")
    lines, chance = audit.read_bytes().splitlines(), random.Random(1)
    assert verify(rein)["records"] == 8
    for _ in range(150):
        changed, number = tamper(chance, lines, foreign)
        audit.write_bytes(b"\n".join(changed) + b"\n")
        assert places(verify(rein, audit, status=1))[0][1] in (number, number + 1)


def reseal(line):
    start = line[: line.rindex('"hash":"')]
    return f'{start}"hash":"{hashlib.sha256(start.encode()).hexdigest()}"}}}}\n'


def test_a_forged_hash_shows_and_a_head_shows_a_cut_tail(rein, audit):
    decide(rein, "abc")
    head, lines = verify(rein)["chains"][0]["head"], audit.read_text().splitlines(True)
    verify(rein, "--head", head)
    audit.write_text(lines[0] + reseal(lines[1].replace('"path":"b"', '"path":"z"')) + lines[2])
    assert f"FAIL  {audit}:3: " in rein("audit", "--verify", status=1).stdout
    audit.write_text("".join(lines[:2]))
    verify(rein)
    assert head in verify(rein, "--head", head, status=1)["problems"][0]["text"]


def test_a_file_that_was_saved_again_is_the_same(rein, audit):
    decide(rein, "abc")
    audit.write_bytes(b"\xef\xbb\xbf" + audit.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert verify(rein)["records"] == 3 and paths(rein) == "abc"


def test_what_syslog_kept_can_be_read_and_verified(rein):
    rein.policy("audit: {syslog: true}\ndeny: [{tool: write_file}]")
    rein.configure(sandbox={"backend": "landlock"})
    address, messages = str(rein.root / "log"), []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        log.bind(address)
        reader = threading.Thread(target=lambda: messages.extend(iter(lambda: log.recv(8192), b"")))
        reader.start()
        rein.wrapper = ["bwrap", "--bind", "/", "/", "--dev", "/dev"]
        rein.wrapper += ["--symlink", address, "/dev/log"]
        try:
            for state in "one", "two", "one", "one":
                env = {"XDG_STATE_HOME": str(rein.root / state)}
                rein.call("write_file", {"path": "f", "content": "€" * 4000}, env=env, status=3)
            rein.call("ls", status=0)
        finally:
            log.sendto(b"", address)
            reader.join()
    assert b" tool-outcome: " in messages[-1] and all(b" rein: " in it for it in messages[:-1])
    kept = rein.write("auth.log", b"\n".join([b'Jan  1 host sudo: {"a": 1}', *messages, b""]))
    records = listed(rein, "--syslog", kept)
    assert [record["outcome"] for record in records] == ["refused"] * 4 + ["ok"]
    assert records[0]["arguments"]["content"] == "€" * 4000
    assert len(verify(rein, "--syslog", kept)["chains"]) == 4
    del messages[len(messages) // 2 + 1]  # a part of the third
    kept.write_bytes(b"\n".join(messages))
    verify(rein, "--syslog", kept, status=1)


def record(time, name, **members):
    usual = {"user": "ci", "machine": "web1", "session": "s", "tool": "sql", "plugin": "db"}
    usual |= {"verdict": "allow", "allowed": True, "arguments": {"path": name}}
    return json.dumps({"time": f"2026-01-{time}:00:00.000Z"} | usual | members) + "\n"


@pytest.fixture
def fleet(rein):
    asked = {"verdict": "ask", "by": "approver", "person": "on-call"}
    denied = {"verdict": "deny", "allowed": False, "shadow": {"verdict": "deny"}}
    return [
        rein.write("1", record("01T09", "a", **asked) + record("03T09", "e", user="root")),
        rein.write("2", record("01T10", "b", machine="web2", shadow={"verdict": "deny"})),
        rein.write("3", record("02T09", "c", session="t", **denied)),
        rein.write("4", record("02T10", "d", tool="ls", plugin="files") + record("04T09", "f")),
    ]


def test_filters_across_files(rein, fleet):
    for flags, expected in {
        "": "abcdef",
        "--since 2026-01-02 --until 2026-01-03T09:00": "cd",
        "--since 2026-01-02T11:00:00.001+01:00": "ef",
        "--since 36500d12h --until 2026-01-02": "ab",
        "--user root": "e",
        "--machine *2": "b",
        "-s t": "c",
        "--tool ls": "d",
        "--plugin db --verdict ask --verdict deny": "ac",
        "--allowed no": "c",
        "--approver on-call": "a",
        "--approver approver": "a",
        "--shadow differs": "b",
        "--outcome refused": "c",
    }.items():
        assert paths(rein, *fleet[::-1], *flags.split()) == expected, flags


def test_sums(rein, fleet):
    (groups,) = listed(rein, *fleet, "--by", "day,machine", "--user", "ci")
    keys = "day", "machine", "decisions", "refused", "asked"
    assert [[group[key] for key in keys] for group in groups] == [
        ["2026-01-01", "web1", 1, 0, 1],
        ["2026-01-01", "web2", 1, 0, 0],
        ["2026-01-02", "web1", 2, 1, 0],
        ["2026-01-04", "web1", 1, 0, 0],
    ]
    table = rein("audit", *fleet, "--by", "approver").stdout.splitlines()
    assert table[1].split() == ["1", "0", "1", "0", "0", "on-call"]


def test_a_record_cannot_steer_the_terminal(rein):
    text = "a\x1b[2J\nb\t\u202e\x9b"
    file = rein.write("1", record("01T09", text, user=text, tool=text, verdict=text))
    for flags in [], ["--by", "user,verdict"], ["--json"]:
        lines = rein("audit", file, *flags).stdout.split("\n")
        assert len(lines) == 2 + ("--by" in flags) and "".join(lines).isprintable()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--since 2026-02-30", 2, "is no time"),
        ("--until 2026", 2, "is no time"),
        ("--verdict denied", 2, "allow, ask, deny"),
        ("--by colour", 2, "is no field"),
        ("--verify --user ci", 2, "takes no --user"),
        ("--verify --head abc", 2, "64 hex digits"),
        ("--verify", 2, "cannot read the audit file"),
        ("packed", 2, "zcat"),
        ("later", 1, "later:1: the record says that its format is 3"),
        ("other", 0, "other:2: this is no audit record"),
    ],
)
def test_bad_input(rein, words, status, message):
    rein.write("packed", b"\x1f\x8b\x08")
    rein.write("later", '{"version":3}\n')
    rein.write("other", "\n[1]\n")
    assert message in rein("audit", *words.split(), status=status).stderr


def test_a_replay_judges_each_record_for_its_own_user(rein):
    rein.bash("touch a")
    record = rein.audit()[0]
    lines = [json.dumps(record | {"user": user}) for user in ["daemon", "elsewhere", 4242, "root"]]
    audit = rein.write("audit.jsonl", "\n".join(lines * 2) + "\n")
    draft = rein.write(
        "draft.yaml",
        "allow: [{run: touch *, group: daemon}]\ndeny: [{run: touch *, user: [elsewhere, 4242]}]",
    )
    changes = json.loads(rein("policy", "replay", "--json", draft, audit).stdout)
    assert [(it["verdict"], it["count"]) for it in changes] == [("allow", 2), ("deny", 4)]
