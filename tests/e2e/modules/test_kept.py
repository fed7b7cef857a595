"""An environment that outlives a command, or that two commands share."""

import pytest
from harness import eventually

POLICY = "default: allow\ndeny: [{read: [old, older]}]\n"


@pytest.fixture
def keep(rein):
    rein.policy(POLICY)
    yield lambda command="true": rein("exec", "-s", "k", "--keep", "1m", command)
    rein("sessions", "stop", "k", status=None)


@pytest.mark.parametrize(
    ("backend", "policy"),
    [
        ("bwrap", "deny: [{read: plans}]"),
        ("bwrap", "deny: [{write: plans}]"),
        ("bwrap", "audit: ../../../workspace/plans"),
        ("bwrap", "plugins: [files, shell]"),
        ("landlock", "require: kernel_path_rules"),
        ("none", "require: sandbox"),
    ],
)
def test_it_is_not_used_under_a_tighter_policy(rein, keep, backend, policy):
    rein.configure(sandbox={"backend": backend})
    rein.write("plans", "secret")
    keep()
    rein.policy(f"default: allow\n{policy}")
    assert "rein sessions stop" in rein.bash("touch ran", "-s", "k")["error"]
    assert "rein sessions stop" in rein("exec", "-s", "k", "touch ran", status=2).stderr
    assert not (rein.workspace / "ran").exists()


def test_once_stopped_it_starts_with_the_new_rules(rein, keep):
    rein.write("plans", "secret")
    keep()
    rein.policy("default: allow\ndeny:\n- read: plans")
    assert "policy.yaml:3" in rein.bash("cat plan*", "-s", "k")["error"]
    rein("sessions", "stop", "k")
    shown = rein.bash("cat plan*; echo end", "-s", "k")["stdout"]
    assert "secret" not in shown and "end" in shown


def test_other_changes_to_the_policy_leave_it_usable(rein, keep):
    keep("echo kept > /tmp/note")
    for policy in f"# moved\n{POLICY}ask: [{{run: rm *}}]", "deny: [{tool: ls}]":
        rein.policy(policy)
        assert rein("exec", "-s", "k", "cat /tmp/note").stdout == "kept\n"


def test_a_refused_command_leaves_its_files(rein, keep):
    rein.configure(sandbox={"backend": "landlock"})
    keep("echo kept > $TMPDIR/note")
    rein("exec", "-s", "k", "-C", rein.home, "true", status=2)
    rein("tools", "-s", "k")
    assert rein("exec", "-s", "k", "cat $TMPDIR/note").stdout == "kept\n"


def test_temporary_files_last_until_the_last_command_ends(rein):
    rein.configure(sandbox={"backend": "landlock"})
    script = "echo mine >$TMPDIR/note; touch up; until [ -e go ]; do sleep .05; done; cat $TMPDIR/*"
    with rein.start("exec", "-s", "k", script) as first:
        try:
            eventually((rein.workspace / "up").exists)
            rein("exec", "-s", "k", "true", status=None)
        finally:
            rein.write("go", "")
        assert first.communicate(timeout=60)[0] == "mine\n"
    assert not list(rein.state.glob("sessions/k/tmp"))
