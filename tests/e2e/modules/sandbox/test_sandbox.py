import json
import shutil
import subprocess
import time

import pytest
from harness import (
    SANITIZED,
    Rein,
    eventually,
    family,
    is_alive,
    is_running,
    of_type,
    unique_sleep,
)
from sandboxes import (
    MICROVM,
    every_backend,
    git,
    local_backends,
    make_repository,
    mounting_backends,
)
from scripted import call, say
from terminal import Terminal

PROBE = r"""
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>
REIN_PLUGIN("%(name)s", "1");
REIN_TOOL(%(name)s, "%(effects)s", "Say what works.", REIN_INT(port, "P.", "default": 1))
{
    struct sockaddr_in to = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    if (open("f", O_RDONLY) >= 0) rein_printf(call, "read ");
    if (open("f", O_WRONLY) >= 0 || open("new", O_CREAT, 0600) >= 0 || chmod("f", 0644) == 0)
        rein_printf(call, "write ");
    if (system("true") == 0) rein_printf(call, "exec ");
    if (connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to) == 0)
        rein_printf(call, "network ");
    return rein_printf(call, "%%s.", getenv("TOKEN") ?: "");
}
"""


@every_backend
def test_only_the_workspace_is_within_reach(rein):
    secret = rein.write("../home/secret", "hunter2")
    with open(secret) as held:
        probe = (
            f"cat {secret} <&{held.fileno()}; cat {secret} {rein.config_folder}/* "
            f"{rein.state}/audit.jsonl /proc/*/environ; env"
        )
        result = rein.bash(probe, env={"SECRET": "hunter2"}, pass_fds=[held.fileno()])
    assert "PATH=" in result["stdout"]
    assert not [
        words for words in ["hunter2", "backend:", '"verdict"'] if words in result["stdout"]
    ]
    attempts = (
        f"for f in /x /usr/x /dev/x {rein.root}/x {secret} ok; do echo no 2>/dev/null >>"
        "$f && echo $f; done"
    )
    assert not {"/x", "/usr/x", "/dev/x"} & set(rein.bash(attempts)["stdout"].split())
    assert (
        secret.read_text() == "hunter2"
        and not (rein.root / "x").exists()
        and (rein.workspace / "ok").exists()
    )
    assert rein.bash("grep CapEff /proc/self/status")["stdout"].split() == ["CapEff:", "0" * 16]


@local_backends
def test_the_network_is_closed_until_granted(rein, port):
    connect = f"echo > /dev/tcp/127.0.0.1/{port}"
    assert "sandbox.network" in rein.bash(connect, status=1)["stderr"]
    rein("exec", connect, status=1)
    rein("exec", "--network", connect)
    rein.configure(sandbox={"network": True})
    assert rein.bash(connect)["ok"]


@every_backend
def test_ordinary_work(rein):
    make_repository(rein)
    rein.write("../home/tools/bin/mine", "#!/bin/sh\necho toolchain").chmod(0o755)
    rein.env["PATH"] += f":{rein.home}/tools/bin"
    rein.write("a.c", "int main(void) { return 0; }")
    work = (
        "make -s a && ./a && mine && whoami && awk 'BEGIN {}' && mktemp && python3 -c "
        "'import asyncio; asyncio.run(asyncio.sleep(0))'"
    )
    assert (
        "toolchain"
        in rein.bash(work + " && git add -A && git commit -qm second", status=0)["stdout"]
    )
    assert git(rein, "log", "-1", "--name-only", "--format=%an") == "Test User\n\na\na.c\n"


@local_backends
def test_a_worktree_can_commit(rein):
    make_repository(rein)
    git(rein, "worktree", "add", "-q", "../tree")
    rein.bash("git commit -q --allow-empty -m second", "-C", rein.root / "tree", status=0)
    assert git(rein, "log", "-1", "--format=%s", "tree") == "second\n"


@every_backend
@pytest.mark.parametrize(
    ("effects", "works"),
    [
        ("none", "."),
        ("read", "read ."),
        ("read,write", "read write ."),
        ("exec", "read write exec ."),
        ("network", "."),
    ],
)
def test_a_plugin_is_held_to_its_effects(rein, port, effects, works):
    rein.write("f", "")
    plugin = rein.build_plugin("probe", PROBE % {"name": "probe", "effects": effects})
    assert (
        rein.call("probe", {"port": port}, "-p", plugin, env={"TOKEN": "hunter2"})["stdout"]
        == works
    )


@local_backends
def test_one_plugins_grants_reach_no_other(rein, model, port):
    entries = {
        name: {"load": str(rein.build_plugin(name, PROBE % {"name": name, "effects": "network"}))}
        for name in ("granted", "other")
    }
    entries["granted"] |= {"network": True, "env": ["TOKEN"]}
    rein.configure(plugins=entries)
    snoop = f"env; cat /proc/*/environ /proc/*/cmdline; echo > /dev/tcp/127.0.0.1/{port}"
    model.script(
        call("granted", port=port) + call("other", port=port) + call("bash", command=snoop),
        say("ok"),
    )
    granted, other, shell = of_type(
        rein.events("-y", "-p", "granted,other,shell", "go", env={"TOKEN": "hunter2"}),
        "tool_result",
    )
    assert (granted["stdout"], other["stdout"]) == ("network [secret withheld: $TOKEN].", ".")
    assert not shell["ok"] and "TOKEN" not in shell["stdout"]


@every_backend
def test_limits_end_the_call_and_not_the_session(rein, model):
    rein.configure(limits={"memory_mb": 200, "processes": 60, "file_mb": 1})
    hogs = [
        "head -c 2M /dev/zero > big",
        "python3 -c 'import time; held = bytearray(300 << 20); time.sleep(60)'",
        (
            "python3 -c 'import os, time\nfor _ in range(300):\n if not os.fork(): "
            "os.close(1); time.sleep(9); os._exit(0)\ntime.sleep(5)'"
        ),
    ]
    model.script(*(call("bash", command=hog) for hog in hogs), call("ls"), say("ok"))
    results = of_type(rein.events("-y", "go"), "tool_result")
    assert [result["ok"] for result in results] == [False] * len(hogs) + [True]
    assert "limits.file_mb" in results[0]["stderr"] and "limits.memory_mb" in results[1]["stderr"]


def test_a_plugin_may_be_larger_than_the_files_that_it_may_write(rein):
    source = """
        #include <sys/resource.h>
        REIN_PLUGIN("large", "1");
        const char ballast[2 << 20] = { 1 };
        static struct rlimit limit;
        __attribute__((constructor)) static void look(void) { getrlimit(RLIMIT_FSIZE, &limit); }
        REIN_TOOL(most, "none", "Its limit.") { return rein_printf(call, "%ju", limit.rlim_max); }
    """
    plugin = rein.build_plugin("large", source)
    rein.configure(limits={"file_mb": 1})
    assert plugin.stat().st_size > 2 << 20
    assert rein.call("most", {}, "-p", plugin)["stdout"] == str(1 << 20)
    assert rein("exec", "bash -c 'ulimit -Hf'").stdout == "1024\n"


@every_backend
@pytest.mark.uncontained
def test_nothing_outlives_a_killed_rein(rein):
    with rein.start("exec", "setsid sleep 600 & touch started; sleep 600") as process:
        try:
            eventually((rein.workspace / "started").exists, 100)
            started = family(process.pid)[1:]
        finally:
            process.kill()
    assert len(started) > 2
    eventually(lambda: not any(map(is_alive, started)))


@every_backend
def test_exec_env_and_storage(rein):
    rein.configure(sandbox={"env": {"LEVEL": "debug"}})
    done = rein(
        "exec",
        "-s",
        "s",
        "cat > $REIN_SESSION_DIR/note; echo $LEVEL; echo err >&2; exit 9",
        input="kept",
        status=9,
    )
    assert done.stdout == "debug\n" and done.stderr.endswith("err\n")
    assert rein.bash("cat $REIN_SESSION_DIR/note", "-s", "s")["stdout"] == "kept"
    assert not rein.bash("cat $REIN_SESSION_DIR/note", "-s", "other")["ok"]
    assert rein("exec", "--", "printf", "%s|", "a b", "it's").stdout == "a b|it's|"


@mounting_backends
def test_mounts_are_read_only_unless_said(rein):
    rein.write("../data/a", "text")
    mounts = [
        {"from": str(rein.root / "data"), "to": "/mnt/data"},
        {"from": str(rein.root / "data"), "to": "/mnt/rw", "writable": True},
    ]
    rein.configure(sandbox={"mounts": mounts})
    assert rein.call("read_file", {"path": "/mnt/data/a"})["stdout"] == "text"
    assert "writable" in rein.bash("touch /mnt/data/b", status=1)["stderr"]
    assert (
        "writable"
        in rein.call("write_file", {"path": "/mnt/data/b", "content": ""}, status=3)["error"]
    )
    assert (
        rein.call("write_file", {"path": "/mnt/rw/b", "content": ""})["ok"]
        and (rein.root / "data/b").exists()
    )
    rein.configure(sandbox={"backend": "landlock"})
    assert "mounts" in rein("exec", "true", status=2).stderr


def test_a_kept_environment_has_its_server_until_stopped(rein, model):
    sleep = unique_sleep()
    rein.write("page", "served")
    rein.write(
        "job",
        f"{sleep} >/dev/null 2>&1 & python3 -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1 &",
    )
    rein("exec", "-s", "s", "--keep", "1m", ". ./job")
    try:
        model.script(
            call("bash", command="curl -s --retry 9 --retry-connrefused 127.0.0.1:8123/page"),
            say("ok"),
        )
        rein("run", "-y", "-s", "s", "go")
        assert model.requests[1].last.text == "served" and is_running(sleep)
    finally:
        rein("sessions", "stop", "s")
    eventually(lambda: not is_running(sleep))
    assert "8h" in rein("exec", "-s", "s", "--keep", "9h", "true", status=2).stderr


@pytest.mark.parametrize("backend", [MICROVM])
def test_a_microvm_has_its_own_kernel_and_names_what_it_cannot_do(rein, model):
    rein.configure(limits={"tool_seconds": 20})
    model.script(
        call("bash", command="uname -r; seq 300000"),
        call("bash", command="sleep 600", timeout=1),
        call("ls"),
        say("ok"),
    )
    long, stopped, after = of_type(rein.events("-y", "go"), "tool_result")
    assert "cloud" in long["stdout"][:40] and long["stdout"].endswith("\n300000\n")
    assert "timed out" in stopped["error"] and after["ok"]
    assert "network" in rein("exec", "--network", "true", status=2).stderr
    assert "--keep" in rein("exec", "-s", "s", "--keep", "1m", "true", status=2).stderr
    rein.configure(sandbox={"microvm": {"guest": "absent"}})
    assert "rein guest" in rein("exec", "true", status=2).stderr


@pytest.mark.parametrize("backend", [MICROVM])
def test_no_file_is_from_the_future_in_a_microvm(rein):
    probe = """
import os, time
for n in range(300):
    open(f"f{n}", "w").close()
    assert os.stat(f"f{n}").st_mtime <= time.time()
print(time.time())
"""
    rein.write("probe.py", probe)
    result = rein.bash("python3 probe.py")
    assert result["ok"], result
    assert float(result["stdout"]) < time.time() + 60


def without_user_namespaces(rein):
    rein.wrapper = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    rein.configure(sandbox={"backend": "auto"})


def test_auto_falls_back_to_landlock_and_says_so_once(rein, model):
    without_user_namespaces(rein)
    model.script(
        call("write_file", path="a", content="x") + call("bash", command="cat a"), say("ok")
    )
    events = rein.events("-y", "go")
    assert ["Landlock" in notice["text"] for notice in of_type(events, "notice")] == [True]
    assert model.requests[1].last.text == "x"
    assert "error" not in rein.bash("false", status=1)
    findings = {
        finding["subject"]: finding["text"]
        for finding in json.loads(rein("doctor", "--json").stdout)
    }
    assert "landlock" in findings["backend"] and "gate holds" in findings["path rules"]


def test_with_neither_back_end_no_tool_runs_until_the_user_says(rein):
    without_user_namespaces(rein)
    rein.forbid("landlock_create_ruleset")
    result = rein.bash("touch ran")
    assert not result["ok"] and "none" in result["error"] and not (rein.workspace / "ran").exists()
    assert "FAIL sandbox" in rein("doctor", status=1).stdout
    rein.configure(sandbox={"backend": "none"})
    assert rein.bash("touch ran")["ok"]


@pytest.mark.skipif(SANITIZED, reason="a plugin built with ASan cannot be loaded in an image")
@pytest.mark.parametrize("form", ["folder", "tar", "oci"])
def test_an_image_with_no_libc_has_a_layer_for_each_session(rein, form):
    root, tar, layout = rein.root / "root", rein.root / "root.tar", rein.root / "oci"
    (root / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    for name in "sh", "cat":
        (root / "bin" / name).symlink_to("busybox")
    subprocess.run(["tar", "-C", root, "-cf", tar, "."], check=True)
    for step in [
        f"init --layout {layout}",
        f"new --image {layout}:v",
        f"raw add-layer --image {layout}:v {tar}",
        f"config --image {layout}:v --config.env FROM=image --config.entrypoint /bin/false",
    ][: 4 * (form == "oci")]:
        subprocess.run(["umoci", *step.split()], check=True)
    rein.configure(
        sandbox={"image": {"folder": str(root), "tar": str(tar), "oci": f"oci:{layout}:v"}[form]}
    )
    rein("exec", "-s", "s", "--network", "echo ${FROM:-none} > /installed")
    assert rein("exec", "-s", "s", "cat /installed").stdout == (
        "image\n" if form == "oci" else "none\n"
    )
    rein("exec", "-s", "other", "cat /installed", status=1)
    assert rein.call("write_file", {"path": "a", "content": "x"}, "-s", "s")["ok"]
    assert (
        "bash" in rein.bash("true", "-s", "s", status=1)["error"]
        and not (root / "installed").exists()
    )


def test_an_interactive_shell(tmp_path):
    with Terminal(Rein(tmp_path), "exec") as terminal:
        terminal.send("test -t 0 && echo on a $((6 * 7)) pty\r")
        terminal.see("on a 42 pty")
        terminal.send("exit 5\r")
        assert terminal.status() == 5


@local_backends
def test_a_sanitized_plugin_is_held_to_its_effects(rein):
    rein.write("f", "")
    plugin = rein.build_plugin("p", PROBE % {"name": "p", "effects": "read"}, "-fsanitize=address")
    assert rein.call("p", {}, "-p", plugin)["stdout"] == "read ."
