"""`rein plugin install`, `list` and `remove`, and what an installed plugin counts as."""

import hashlib
import io
import json
import os
import random
import shutil
import socket
import subprocess
import tarfile
import zipfile

import pytest
import yaml
from governed import admin_file
from harness import SOURCE, Rein, eventually, is_running, unique_sleep
from scripted import call, say
from terminal import Terminal

LOCK = "locked: true\nallow: [{only: read}]\n"
WIDER = """
REIN_TOOL(drop, "network,destructive", "Drop it.\\n  tool       forged (none): \\033[2J")
{ return 0; }
REIN_HOOK(before_call) { return rein_fail(call, "guarded by 3"); }
"""


def code(version, name="db", more=""):
    return (
        f'#include <rein/plugin.h>\nREIN_PLUGIN("{name}", "{version}");\n'
        f'REIN_TOOL(which, "none", "Which.") {{ return rein_printf(call, "{version}"); }}\n{more}'
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Versions of the plugin `db`. The third wants more."""
    maker = Rein(tmp_path_factory.mktemp("built"))
    return {n: maker.build_plugin(f"db{n}", code(n, more=WIDER * (n == 3))) for n in (1, 2, 3)}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def install(rein, *args, **options):
    return rein("plugin", "install", "--yes", *args, **options)


def listed(rein, *flags):
    return json.loads(rein("plugin", "list", "--json", *flags).stdout)


def which(rein, *flags, name="db"):
    return rein.call("which", {}, "-p", name, *flags, status=0)["stdout"]


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def project(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def commit(rein, folder, tag):
    script = (
        f"git init -qb main; git add .; git commit -qm x; git tag -fam x {tag} >&2; git rev-parse @"
    )
    who = {
        f"GIT_{role}_{key}": "t" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    done = subprocess.check_output(["sh", "-ec", script], cwd=folder, env=rein.env | who, text=True)
    return done.strip()


def tar_of(path, *members, mode="w:gz"):
    """Each member is (name, text), or (name, type, target)."""
    with tarfile.open(path, mode) as tar:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            if len(rest) == 2:
                info.type, info.linkname = rest
            else:
                info.size = len(rest[0])
            tar.addfile(info, io.BytesIO(rest[0].encode()) if info.size else None)
    return path


# ---- Sources ----


def test_a_file_is_shown_asked_about_and_recorded(rein, built):
    rein.configure(
        plugins={"prod": {"load": "db", "network": ["db.test:5432"], "env": "TOKEN"}, "other": {}},
        sets={"default": ["files", "prod"]},
    )
    assert "run `rein plugin install SOURCE`" in rein("tools", status=2).stderr
    done = rein("plugin", "install", built[3], status=3)
    assert "add --yes" in done.stderr and listed(rein) == []
    for shown in "drop (network, destructive)", "before_call", "`prod` already", "db.test:5432":
        assert shown in done.stdout
    assert "TOKEN" in done.stdout and "other" not in done.stdout
    assert "\x1b" not in done.stdout and "\n  tool       forged" not in done.stdout

    assert sha256(built[3]) in install(rein, built[3], "--sha256", "0" * 64, status=3).stderr
    for answer, status in ("", 3), ("y", 0):
        with Terminal(
            rein, "plugin", "install", built[3], "--sha256", sha256(built[3]).upper()
        ) as t:
            t.see("Install it?")
            t.send(answer + "\r")
            assert t.status() == status
    (row,) = listed(rein)
    assert (row["sha256"], row["source"], row["status"]) == (
        sha256(built[3]),
        str(built[3]),
        "loads",
    )
    assert json.loads((rein.state / "installed/record.json").read_text())["version"] == 1


def test_it_loads_by_name_under_entries_and_as_a_hook(rein, built):
    install(rein, built[3])
    assert which(rein) == "3"
    assert 'did you mean "db"' in rein("tools", "-p", "dbb", status=2).stderr
    rein.configure(plugins={"prod": {"load": "db"}, "test": {"load": "db"}})
    assert rein.call("test_which", {}, "-p", "prod,test")["stdout"] == "3"
    rein.configure(hooks=[{"plugin": "db"}])
    assert "guarded by 3" in rein.call("ls")["error"]
    rein("plugin", "remove", "db")
    assert 'no set or plugin "db"' in rein("call", "ls", status=2).stderr
    assert sorted(os.listdir(rein.state / "installed")) == ["lock", "record.json"]
    assert "no plugin `db`" in rein("plugin", "remove", "db", status=2).stderr


def test_a_new_project_installs_as_it_is_and_gives_one_hash(rein, built):
    rein("plugin", "new", "hello")
    folder = rein.workspace / "hello"
    shutil.copy(built[1], folder / "hello.so")  # stale, but newer than its source
    before = files_of(folder)
    install(rein, "hello")
    assert files_of(folder) == before
    subprocess.run(["tar", "-caf", "../hello.tar.zst", "hello"], cwd=rein.workspace, check=True)
    install(rein, "../hello.tar.zst", "--sha256", listed(rein)[0]["sha256"])
    (folder / "Makefile").unlink()
    install(rein, "hello")
    assert rein.call("greet", {"name": "you"}, "-p", "hello")["stdout"] == "Hello, you!\n"


def test_the_postgres_example_installs_from_git_with_its_library(rein):
    repository = rein.root / "repository"
    shutil.copytree(SOURCE / "sdk/examples/postgres", repository / "tools/pg")
    first = commit(rein, repository, "v1")
    done = install(rein, f"file://{repository}#v1:tools/pg", "--json")
    (shown,) = json.loads(done.stdout)
    assert (shown["commit"], shown["libraries"]) == (first, ["libpq.so.5"])
    shutil.rmtree(repository)
    seen = json.loads(rein("plugin", "inspect", "--json", "postgres").stdout)
    assert seen["sha256"] == shown["sha256"]
    assert seen["libraries"] == [f"{rein.state}/installed/{seen['sha256']}/lib/libpq.so.5"]


def test_a_c_file_and_a_zip(rein):
    install(rein, rein.write("my db.c", code(1)))
    assert which(rein) == "1"
    with zipfile.ZipFile(rein.workspace / "db.zip", "w") as archive:
        archive.writestr("dö/db.c", code(2))
        archive.writestr("__MACOSX/dö/._db.c", "junk")
    install(rein, "db.zip", "--sha256", sha256(rein.workspace / "db.zip"))
    assert which(rein) == "2"


def test_libraries_come_along_and_none_from_outside(rein, built):
    folder = project(rein.root / "tree", {"lib/x.c": "int x(void) { return 7; }", "bin/keep": ""})
    library = folder / "lib/libx.so.1.2"
    command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libx.so.1", "x.c", "-o", library]
    subprocess.run(command, cwd=library.parent, check=True)
    (folder / "lib/libx.so.1").symlink_to(library.name)
    more = 'int x(void); REIN_TOOL(x_, "none", "X.") { return rein_printf(call, "%d", x()); }'
    plugin = rein.build_plugin("db", code(4, more=more), library, "-Wl,-rpath,$ORIGIN/../lib")
    plugin = plugin.rename(folder / "bin/db.so")
    assert "outside the source" in install(rein, plugin, status=2).stderr
    beside = rein.build_plugin("db", code(4, more=more), library, "-Wl,-rpath,$ORIGIN")
    beside = beside.rename(folder / "lib/db.so")
    install(rein, beside, "--sha256", sha256(beside), status=3)  # it leaves out the library
    assert "gives 2 plugins" in install(rein, folder, status=2).stderr
    beside.unlink()
    tied = project(rein.root / "tied", {"db.c": code(4, more=more), "x.c": "int x() { return 7; }"})
    recipe = "$(CC) -shared x.c -o x.so; $(CC) -shared -fPIC db.c ./x.so -o db.so"
    project(tied, {"Makefile": f"all:\n\t{recipe}\n"})
    assert "where it was built" in install(rein, tied, status=2).stderr
    install(rein, built[1])
    assert "+ the library libx.so.1" in install(rein, folder).stdout
    shutil.rmtree(folder)
    assert rein.call("x_", {}, "-p", "db")["stdout"] == "7"

    (copy,) = rein.state.glob("installed/*/lib/libx.so.1")
    copy.chmod(0o644)
    copy.write_bytes(copy.read_bytes() + b"\0")
    assert "has changed since it was installed" in rein("tools", "-p", "db", status=2).stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing", "there is no"),
        ("http://127.0.0.1:1/db.git", "needs a revision"),
        ("repository#--upload-pack=x", "is no revision"),
        ("repository#v9", "give a tag, a branch or a whole commit"),
        ("repository#v1:../..", "has no folder"),
        ("repository#v1:out", "has no folder"),
        ("repository#v1", "gives no plugin"),
        ("ext::sh -c touch% made#v1", "not allowed"),
        ("repository/notes", "is no plugin, C file, tar or zip"),
    ],
)
def test_a_bad_source_is_told(rein, source, message):
    folder = project(rein.workspace / "repository", {"notes": "Plain words.\n" * 100})
    (folder / "out").symlink_to(rein.root)
    commit(rein, folder, "v1")
    done = install(rein, source, status=None)
    assert done.returncode and message in done.stderr and listed(rein) == []


def test_a_password_in_a_url_is_not_kept(rein):
    commit(rein, project(rein.root / "db.git", {"db.c": code(1)}), "v1")
    url = "http://me:hunter2@127.0.0.1:1/"
    (rein.home / ".gitconfig").write_text(f'[url "file://{rein.root}/"]\ninsteadOf = {url}\n')
    done = install(rein, f"{url}db.git#v1", "--save")
    saved = (rein.workspace / ".rein/plugins.yaml").read_text()
    assert "http://127.0.0.1:1/db.git#v1" in saved
    assert "hunter2" not in done.stdout + done.stderr + saved + json.dumps(listed(rein))


def test_an_archive_stays_in_its_folder(rein, built):
    outside = project(rein.root / "outside", {"kept": "mine"})
    shutil.copy(built[1], outside / "db.so")
    scratch = rein.root / "tmp"
    scratch.mkdir()
    before = files_of(outside)
    link, hard = tarfile.SYMTYPE, tarfile.LNKTYPE
    climb = [("here", link, "."), ("up", link, "here/" * 4 + "../" * 4 + "outside")]
    for members, message in [
        ([("../../../../outside/new", "x")], "leads out"),
        ([(f"{outside}/new", "x")], "leads out"),
        ([("a", hard, f"{outside}/kept")], "leads out"),
        ([("a", link, str(outside)), ("a/new", "x")], "gives no plugin"),
        ([("db.so", link, f"{outside}/db.so")], "gives no plugin"),
        ([*climb, ("up/new", "x")], "cannot make the link"),
        ([*climb, ("db.so", link, "up/db.so")], "gives no plugin"),
        ([("a", tarfile.FIFOTYPE, "")], "is no file, folder or link"),
        ([("d/" * 600, "x")], "over 1024 bytes"),
    ]:
        archive = tar_of(rein.root / "bad.tgz", *members)
        assert message in install(rein, archive, env={"TMPDIR": str(scratch)}, status=2).stderr
        assert files_of(outside) == before and not os.listdir(scratch)


def test_a_bomb_is_refused(rein):
    with open(rein.workspace / "zeros", "wb") as zeros:
        zeros.truncate(1 << 40)
    subprocess.run(["tar", "-czSf", "../bomb.tgz", "zeros"], cwd=rein.workspace, check=True)
    copies = [(f"copy{n}", tarfile.LNKTYPE, "first") for n in range(600)]
    linked = tar_of(rein.root / "links.tgz", ("first", "x" * (1 << 20)), *copies)
    for source in ".", "../bomb.tgz", linked:
        assert "may have 512 MiB" in install(rein, source, status=2).stderr


@pytest.mark.parametrize("backend", ["auto", "landlock", "none"])
def test_a_build_is_confined(rein, backend):
    secret = rein.write("secret", "hunter2")
    with socket.create_server(("127.0.0.1", 0)) as server:
        recipe = [
            f"cat {secret} leak",
            f"echo x > {secret}",
            f"echo x > {rein.home}/planted",
            f"bash -c 'echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}'",
            "env",
            "echo has $$(cat seen)",
        ]
        makefile = "all:\n" + "".join(f"\t-@{line}\n" for line in recipe) + "\t@false\n"
        folder = project(rein.workspace / "db", {"Makefile": makefile, "seen": "its copy"})
        (folder / "leak").symlink_to(secret)
        mounts = [{"from": str(rein.workspace), "writable": True}]
        sandbox = {"backend": backend, "network": True, "env": {"T": "hunter2"}, "mounts": mounts}
        rein.configure(sandbox=sandbox)
        rein.policy("default: allow\nallow: [{host: '127.0.0.1:*'}]")
        errors = install(rein, "db", env={"KEY": "hunter2"}, status=1).stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "has its copy" in errors and "the build failed" in errors and "hunter2" not in errors
    assert secret.read_text() == "hunter2" and not (rein.home / "planted").exists()


@pytest.mark.parametrize("recipe", ["notes", "Makefile", "CMakeLists.txt"])
def test_missing_build_tools_are_not_blamed_on_the_source(rein, recipe):
    project(rein.workspace / "db", {"db.c": code(1), recipe: ""})
    programs = rein.root / "programs"
    programs.mkdir()
    for name in "bash", "bwrap":
        (programs / name).symlink_to(shutil.which(name))
    errors = install(rein, "db", env={"PATH": str(programs)}, status=1).stderr
    assert "apt install gcc libc6-dev" in errors and "mend the C file" not in errors


def test_a_build_cannot_point_at_other_files_and_no_code_runs(rein, built):
    links = (
        f"all:\n\tln -s {built[1]} db.so; cd ..; mv source old; ln -s {built[1].parent} source\n"
    )
    folder = project(rein.workspace / "db", {"Makefile": links})
    assert "gives no plugin" in install(rein, folder, status=2).stderr
    mark = rein.root / "ran"
    eager = f'#include <stdio.h>\n__attribute__((constructor)) void f() {{ fopen("{mark}", "w"); }}'
    install(rein, rein.build_plugin("db", code(1, more=eager)))
    assert which(rein) == "1" and not mark.exists()


# ---- Updates and the store ----


def test_an_update_shows_what_more_it_wants(rein, built):
    install(rein, built[1])
    assert "wants nothing more" in install(rein, built[2]).stdout
    shown = rein("plugin", "install", built[3], status=3).stdout
    assert shown[shown.index("It replaces") :].splitlines() == [
        f"It replaces 2 ({sha256(built[2])[:12]}), and wants more:",
        "  + the effect network",
        "  + the effect destructive",
        "  + the tool drop",
        "  + the effect network for drop",
        "  + the effect destructive for drop",
        "  + the hook before_call",
    ]
    assert which(rein) == "2"


def test_changed_files_do_not_load_until_installed_again(rein, built):
    install(rein, built[1])
    path = listed(rein)[0]["path"]
    os.unlink(path)
    shutil.copy(built[2], path)
    assert "rein plugin install" in rein("call", "-p", "db", "which", status=2).stderr
    assert listed(rein)[0]["status"] == "damaged"
    install(rein, built[1])
    assert which(rein) == "1"
    record = rein.state / "installed/record.json"
    for text, message in ('{"version": 2}', "a later rein"), ('{"version": 1', "is damaged"):
        record.write_text(text)
        assert message in rein("tools", "-p", "db", status=2).stderr
        assert message in install(rein, built[2], status=2).stderr
        rein("tools")
    assert os.path.exists(path)


def test_a_failed_or_killed_install_changes_nothing(rein, built):
    install(rein, built[1])
    before = files_of(rein.state / "installed")
    assert "error" in install(rein, rein.write("db.c", "not C"), status=1).stderr
    rein.write(".rein", "in the way")
    assert "cannot write" in install(rein, built[2], "--save", status=1).stderr
    sleep = unique_sleep()
    project(rein.workspace / "slow", {"Makefile": f"all:\n\t{sleep}\n"})
    with rein.start("plugin", "install", "-y", "slow", env={"TMPDIR": str(rein.root)}) as process:
        eventually(lambda: is_running(sleep))
        process.kill()
    eventually(lambda: not is_running(sleep))
    assert files_of(rein.state / "installed") == before and which(rein) == "1"

    # What a kill just before the record's replacement leaves.
    project(rein.state / "installed", {"draft/db.so": "", f"{sha256(built[2])}/db.so": "cut"})
    assert which(rein) == "1"
    install(rein, built[2])
    assert which(rein) == "2" and not (rein.state / "installed/draft").exists()


def test_pins_stay_when_the_store_cannot_be_written(rein, built):
    install(rein, built[1], "--save")
    path = rein.state / "installed/record.json"
    record = json.loads(path.read_text())
    # Within the limit as it is, and past it once it is written with indents.
    record["plugins"]["other"] = [record["plugins"]["db"][0] | {"workspaces": ["/"] * 1_500_000}]
    path.write_text(json.dumps(record))
    before = files_of(rein.workspace / ".rein"), files_of(path.parent)
    for change in ("install", "-y", built[2]), ("remove", "db"):
        assert "would have over" in rein("plugin", *change, "--save", status=1).stderr
        assert (files_of(rein.workspace / ".rein"), files_of(path.parent)) == before


def test_installs_at_once_are_all_recorded(rein, built):
    started = [rein.start("plugin", "install", "-y", "--save", built[n]) for n in (1, 2, 3) * 3]
    assert [(process.communicate(), process.returncode)[1] for process in started] == [0] * 9
    rows = listed(rein)
    assert sorted(row["status"] for row in rows) == ["kept", "kept", "loads"]
    assert [row["version"] for row in rows if row["default"]] == [which(rein)]


@pytest.mark.parametrize("change", ["install", "remove"])
def test_a_running_session_keeps_its_plugin(rein, model, built, change):
    install(rein, built[1])
    model.script(call("which"), say("Done."))
    with Terminal(rein, "-y", "-p", "db") as chat:
        chat.at_prompt()
        rein("plugin", change, "-y", built[2] if change == "install" else "db")
        chat.type("go")
        chat.see("Done.")
    assert model.requests[1].last.text == "1"


@pytest.mark.parametrize("backend", ["bwrap", "landlock"])
def test_no_tool_can_change_the_store_or_the_pins(rein, built, backend):
    install(rein, built[1], "--save", "-C", rein.home)
    rein.configure(sandbox={"backend": backend})
    before = files_of(rein.state / "installed") | files_of(rein.home / ".rein")
    script = "".join(f"rm -f {path}; echo x > {path}; " for path in before)
    (rein.home / "try").write_text(f"{script} mv .local/state/rein/installed moved; touch ran")
    rein.bash("bash try", "-C", rein.home)
    assert files_of(rein.state / "installed") | files_of(rein.home / ".rein") == before
    assert (rein.home / "ran").exists()


# ---- Names and the admin ----


def test_a_shipped_name_is_never_taken(rein, built):
    for name in "shell", "default", "agent":
        plugin = rein.build_plugin(name, code(1, name))
        assert "rein's own" in install(rein, plugin, status=2).stderr
    # As if this rein had come later than they.
    install(rein, built[1])
    record = rein.state / "installed/record.json"
    builds = json.loads(record.read_text())["plugins"]["db"]
    plugins = dict.fromkeys(["shell", "default", "agent"], builds)
    record.write_text(json.dumps({"version": 1, "plugins": plugins}))
    assert {row["status"] for row in listed(rein)} == {"hidden"}
    tools = rein("tools", "-p", "shell,default,default,agent").stdout
    assert "bash" in tools and "which" not in tools
    rein.configure(plugins={"mine": {"load": "default"}})
    rein("tools", "-p", "mine", status=2)


def test_under_a_lock_it_is_the_users_own_code(rein, built):
    install(rein, built[3])
    rein.admin_policy(LOCK)
    assert "does more than read" in rein("tools", "-p", "db", status=2).stderr
    install(rein, built[1])
    assert which(rein) == "1"
    rein.admin_policy(LOCK + "plugins: [shell, files]")
    assert "not among those" in rein("tools", "-p", "db", status=2).stderr
    rein.configure(plugins={"files": {"load": "db"}})
    assert "must be the installed one" in rein("tools", "-p", "files", status=2).stderr

    admin_file(
        rein,
        "rein.yaml",
        {"plugins": {"prod": {"load": "db", "trust_effects": True}, "db": {"env": "T"}}},
    )
    for name in "prod", "db":
        for listing in "", f"plugins: {{{name}: {{env: T}}}}":
            rein.admin_policy(LOCK + listing)
            assert "to pin your plugin's sha256" in rein("tools", "-p", name, status=2).stderr
    rein.admin_policy(LOCK + f"plugins: {{prod: {{sha256: {sha256(built[2])}}}}}")
    assert "not the pinned one" in rein("tools", "-p", "prod", status=2).stderr
    install(rein, built[2])
    assert which(rein, name="prod") == "2"
    rein.configure(plugins={"prod": {"load": "agent"}})
    assert "could loosen" in rein("tools", "-p", "prod", status=2).stderr


def test_under_a_lock_no_name_borrows_an_allow(rein, built):
    rein.admin_policy("locked: true\nallow: [{plugin: [files, db, prod]}]")
    install(rein, built[1])
    assert which(rein) == "1"
    twin = rein.build_plugin("twin", code(0, "files"))
    assert "would pass for" in rein("tools", "-p", twin, status=2).stderr
    for name, load in ("files", "shell"), ("files", "db"), ("prod", "shell"):
        rein.configure(plugins={name: {"load": load}})
        assert "policy.yaml:2 allows" in rein("tools", "-p", name, status=2).stderr
    rein.settings = {}
    rein.configure(plugins={"mine": {"load": "shell"}})
    admin_file(rein, "rein.yaml", {"plugins": {"prod": {"load": "time"}}})
    rein("tools", "-p", "prod,files,mine")


def test_the_admins_hook_is_only_ever_the_machines(rein, built):
    lax = rein.build_plugin("lax", code(0, more="REIN_HOOK(before_call) { return 0; }"))
    install(rein, lax, "--save")
    rein.admin_policy("hooks: [{plugin: db}]")
    assert "install --system" in rein("call", "ls", status=2).stderr
    install(rein, built[3], "--system")
    assert "guarded by 3" in rein.call("ls")["error"]


def test_the_machines_plugins(rein, built):
    install(rein, built[2])
    rein.admin_policy(LOCK + "exec: false\nplugins: [prod, db]")
    admin_file(rein, "rein.yaml", {"plugins": {"prod": {"load": "db"}}})
    source = rein.write("db.c", code(1))
    assert "exec: false" in install(rein, source, status=3).stderr
    install(rein, source, "--system", umask=0o077)
    store = rein.root / "admin/installed"
    assert all(p.stat().st_mode & 4 for p in [store, *store.rglob("*")] if p.name != "lock")
    assert which(rein) == which(rein, name="prod") == "1"
    assert "the admin has installed" in install(rein, built[2], status=2).stderr

    install(rein, built[2], "--save")
    assert "must be the installed one" in rein("tools", "-p", "db", status=2).stderr
    assert "could loosen" in rein("tools", "-p", "prod", status=2).stderr
    rein("plugin", "remove", "db", "--save")
    assert "root can add --system" in rein("plugin", "remove", "db", status=2).stderr
    store.chmod(0o777)
    assert "root owns it" in rein("tools", "-p", "prod", status=2).stderr
    store.chmod(0o755)
    rein("plugin", "remove", "db", "--system")
    assert listed(rein) == []
    rein.wrapper[rein.wrapper.index("--uid") + 1] = "1000"
    del rein.wrapper[4:6]  # the capabilities
    assert "as root" in install(rein, built[1], "--system", status=3).stderr


# ---- What a workspace needs ----


def colleague_of(rein):
    other = Rein(rein.root / "colleague")
    shutil.copytree(rein.workspace, other.workspace, dirs_exist_ok=True)
    return other


def test_a_colleague_gets_the_same_set_by_one_command(rein, built):
    stamped = "db.so:\n\t$(CC) -shared -fPIC -Wl,--build-id=uuid db.c -o $@\n"
    repository = project(rein.root / "repository", {"db.c": code(1), "Makefile": stamped})
    first = commit(rein, repository, "v1")
    tar_of(rein.workspace / "aid.tar.xz", ("aid.c", code(5, "aid")), mode="w:xz")
    install(rein, f"{repository}#v1", "--save")
    install(rein, "aid.tar.xz", "--save")
    assert yaml.safe_load((rein.workspace / ".rein/plugins.yaml").read_text())["plugins"] == {
        "db": {"source": f"{repository}#v1", "commit": first},
        "aid": {"source": "../aid.tar.xz", "source_sha256": sha256(rein.workspace / "aid.tar.xz")},
    }
    commit(rein, project(repository, {"db.c": code(2)}), "v1")

    other = colleague_of(rein)
    assert (
        "missing plugin `db`; run `rein plugin install`"
        in other("tools", "-p", "db", status=2).stderr
    )
    assert [row["status"] for row in listed(other)] == ["missing", "missing"]
    assert other("tools").stderr == ""
    done = other("plugin", "install", status=3)
    assert f"{repository}#v1" in done.stdout and "building" not in done.stderr
    with Terminal(other, "plugin", "install") as terminal:
        for question in "build them in the sandbox?", "Install them?":
            terminal.see(question)
            terminal.send("y\r")
        assert terminal.status() == 0
    assert (which(other), which(other, name="aid")) == ("1", "5")
    assert listed(other)[0]["sha256"] != listed(rein)[0]["sha256"]
    assert "is installed" in other("plugin", "install").stdout
    assert "only for workspaces" in other("tools", "-p", "db", "-C", other.home, status=2).stderr


def test_a_workspace_can_be_its_own_plugin(rein):
    rein.write("db.c", code(1))
    install(rein, ".", "--save")
    other = colleague_of(rein)
    install(other)
    assert which(other) == "1"


def test_a_source_that_differs_from_its_pin_is_not_built(rein, built):
    install(rein, built[1], "--save")
    project(rein.workspace / "aid", {"aid.c": code(5, "aid")})
    install(rein, "aid", "--save")
    other = colleague_of(rein)
    other.write("aid/aid.c", code(6, "aid"))
    errors = install(other, status=3).stderr
    assert "plugins.yaml pins" in errors and "building" not in errors
    assert {row["status"] for row in listed(other)} == {"missing"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plugins: {db: {source: x}}", "nothing pins"),
        ("plugins: {db: {source: x, commit: abc}}", "commit"),
        ("version: 2", "upgrade"),
        (f"plugins: {{shell: {{source: x, sha256: {'a' * 64}}}}}", "rein's own"),
        (f"plugins: {{db: {{source: x, sha256: {'a' * 64}}}}}", "there is no"),
    ],
)
def test_a_bad_file_of_needs_is_told_with_its_place(rein, text, message):
    rein.write(".rein/plugins.yaml", text)
    errors = install(rein, status=2).stderr
    assert "plugins.yaml:1:" in errors and message in errors
    rein("tools")


def test_pins_and_trust_are_apart(rein, built):
    install(rein, built[1])
    install(rein, built[2])
    rein.write(".rein/rein.yaml", "sets: {default: [db]}")
    pins = f"plugins:\r\n  db: {{source: gone, sha256: {sha256(built[1]).upper()}}}\r\n"
    rein.write(".rein/plugins.yaml", "\ufeff" + pins)
    rein("trust")
    assert "another version" in rein("tools", status=2).stderr
    install(rein)
    assert rein.call("which")["stdout"] == "1"
    install(rein, built[3], "--save")
    assert rein.call("which")["stdout"] == "3"


@pytest.mark.parametrize("seed", range(2))
def test_workspaces_keep_their_versions_through_any_commands(rein, built, seed):
    chance = random.Random(seed)
    places = [project(rein.root / name, {"file": ""}) for name in "ab"]
    default, pins, accepted = None, {}, set()
    for _ in range(20):
        place, n = chance.choice(places), chance.choice([1, 2, 3])
        step = chance.choice(["install", "save", "pull", "needs", "remove"])
        if step in ("install", "save"):
            install(rein, built[n], "-C", place, *["--save"] * (step == "save"))
            default = n
        if step == "pull":
            need = {"source": str(built[n]), "sha256": sha256(built[n])}
            project(place, {".rein/plugins.yaml": json.dumps({"plugins": {"db": need}})})
        if step in ("save", "pull"):
            pins[place] = n
        if step == "needs":
            install(rein, "-C", place, status=0 if place in pins else 2)
        if step == "save" or (step == "needs" and place in pins):
            accepted.add((place, pins[place]))
        if step == "remove":
            rein("plugin", "remove", "db", "--sha256", sha256(built[n]), status=None)
            default = None if default == n else default
            accepted = {pair for pair in accepted if pair[1] != n}
        for place in places:
            wanted = pins.get(place, default)
            loads = wanted and (wanted == default or (place, wanted) in accepted)
            rows = listed(rein, "-C", place)
            found = {row["version"] for row in rows if row["status"] == "loads"}
            assert found == ({str(wanted)} if loads else set())
