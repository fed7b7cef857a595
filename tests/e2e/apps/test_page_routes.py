"""The routes that the page uses, without a browser."""

import os
import re
import subprocess
import threading

import pytest
from harness import eventually, of_type
from scripted import call, held, say
from served import TOKEN, Served, events_of
from terminal import Terminal


def bearer(secret, **headers):
    return {"Authorization": f"Bearer {secret}"} | headers


@pytest.mark.parametrize(("ending", "hears_enter"), [("", True), ("& wait", False)])
def test_enter_is_offered_only_in_the_foreground(rein, model, ending, hears_enter):
    rein.wrapper = ["bash", "-mc", f'"$@" {ending}', "-"]
    with Terminal(rein, "serve", "--listen", "127.0.0.1:0", env={"REIN_TOKEN": TOKEN}) as terminal:
        terminal.see("#code=")
        subprocess.run(["pkill", "--session", str(terminal.child.pid)], check=True)
        assert ("Enter gives" in terminal.text) == hears_enter


def test_a_link_goes_only_to_a_terminal_and_signs_one_browser_in(rein, model):
    with Served(rein) as logged:
        logged("GET", "/ping")
        logged.process.terminate()
        assert "code=" not in logged.process.stderr.read()

    with Served(rein, on_terminal=True) as served:
        stale = served.next_link().partition("#code=")[2]
        link = served.next_link(press_enter=True)
        code = re.fullmatch(re.escape(served.url) + "/#code=([0-9a-f]{20})", link)[1]
        served("POST", "/v1/sign-in", status=401, **bearer(stale))
        served("GET", "/v1/sessions", status=401, **bearer(code))
        served("POST", "/v1/sign-in", status=401, **bearer(code, Sec_Fetch_Site="cross-site"))
        credential = served("POST", "/v1/sign-in", **bearer(code, Origin=served.url))["credential"]
        served("POST", "/v1/sign-in", status=401, **bearer(code))
        served("POST", "/v1/sign-in", status=401, **bearer(credential))
        assert TOKEN not in credential

        served("POST", "/v1/sessions", **bearer(credential, Origin=served.url))
        for elsewhere in (
            {"Host": f"rebound.example:{served.port}"},
            {"Origin": "http://other.example"},
            {"Sec_Fetch_Site": "same-site"},
        ):
            served("POST", "/v1/sessions", status=401, **bearer(credential, **elsewhere))
            served("GET", "/v1/sessions", **elsewhere)  # the token works behind any proxy

        assert served("GET", "/v1/sign-in", **bearer(credential))["mode"] == "ask"
        served("DELETE", "/v1/sign-in", **bearer(credential))
        served("GET", "/v1/sign-in", status=401, **bearer(credential))

        many = [served("POST", "/v1/sign-in")["credential"] for _ in range(65)]
        served("GET", "/v1/sign-in", status=401, **bearer(many[0]))
        served("GET", "/v1/sign-in", **bearer(many[1]))

        with served.open("GET", "/", Authorization="") as page:
            assert page.status == 200 and "unsafe" not in page.headers["content-security-policy"]
            assert "default-src 'none'" in page.headers["content-security-policy"]
        for path in "../page/index.html", "%2e%2e/openapi.yaml", "":
            served("GET", f"/page/{path}", status=404, Authorization="")


def test_listing_steering_modes_and_undo(rein, model):
    release = threading.Event()
    model.script(
        held(call("write_file", path="a.txt", content="one\n"), release),
        say("Written."),
        call("bash", command="touch b"),
        say("No."),
    )
    with Served(rein) as served:

        def listed(query=""):
            return served("GET", f"/v1/sessions{query}")["sessions"]

        empty, session = served.session(), served.session()
        served("POST", f"{session}/steer", {"text": "early"}, status=409)
        assert "nothing" in served("POST", f"{session}/undo", status=409)["error"]["message"]
        turn = events_of(served.open("POST", f"{session}/messages", {"text": "Write it\nnow"}))
        eventually(lambda: model.requests)
        assert [(it.get("title"), it["state"]) for it in listed()] == [
            ("Write it", "working"),
            (None, "idle"),
        ]
        served("POST", f"{session}/steer", {"text": "Be brief"})
        served("POST", f"{session}/mode", {"mode": "auto"})
        served("POST", f"{session}/undo", status=409)
        release.set()
        assert not of_type(list(turn), "approval")
        assert "Be brief" in model.requests[1].last.text

        assert "+one" in served("GET", f"{session}/diff")["text"]
        assert served("POST", f"{session}/undo")["files"] == [
            {"path": "a.txt", "change": "removed"}
        ]
        assert served("GET", f"{session}/folders/") == {"entries": [], "count": 0}
        served("POST", f"{session}/redo")
        assert served("GET", f"{session}/files/a.txt") == b"one\n"

        with served.open("POST", f"{session}/messages", {"text": "more", "mode": "ask"}):
            eventually(lambda: listed()[0]["state"] == "waiting")
        served("POST", f"{session}/interrupt")
        assert [it["id"] for it in listed("?offset=1&limit=1")] == [empty.rpartition("/")[2]]
        served("GET", "/v1/sessions?limit=1001", status=400)


def test_file_routes_obey_the_denies_through_links_too(rein, model):
    rein.policy("deny:\n  - read: [private]\n  - write: [locked, '*.lock']\n")
    rein.configure(serve={"workspaces": str(rein.root / "all")})
    with Served(rein) as served:
        session = served.session()
        root = rein.root / "all" / session.rpartition("/")[2]
        for name in ".env", "private/key", "locked/kept", "open/run.sh", ".git/config":
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text("old")
        for name, target in {"e": ".env", "p": "private", "l": "locked", "top": "."}.items():
            (root / name).symlink_to(target)
        os.link(root / "private/key", root / "hard")
        before = set(root.rglob("*"))

        for path in ".env", "e", "private/key", "private/absent", "p/key", "hard", "open/../.env":
            refusal = served("GET", f"{session}/files/{path}", status=403)["error"]["message"]
            assert "the policy denies reading" in refusal
        for path in "private", "p":
            served("GET", f"{session}/folders/{path}", status=403)
        served("GET", f"{session}/folders/..", status=403)
        for path in "locked/kept", "l/kept", "l/new/file", "top/a.lock", ".git/hooks/x", ".rein/x":
            served("PUT", f"{session}/files/{path}", b"new", status=403)
        assert set(root.rglob("*")) == before
        assert served("GET", f"{session}/files/l/kept") == b"old"

        entries = {it["name"]: it for it in served("GET", f"{session}/folders/")["entries"]}
        assert {name for name in entries if "denied" in entries[name]} == {".env", "private"}
        assert (entries["l"]["type"], entries["hard"]["size"]) == ("folder", 3)

        script = f"{session}/files/open/run.sh"
        (root / "open/run.sh").chmod(0o750)
        served("PUT", script, b"new", status=412, If_None_Match="*")
        assert served("GET", script) == b"old"
        served("PUT", script, b"new")
        assert (root / "open/run.sh").stat().st_mode & 0o777 == 0o750
        with served.open("GET", script) as download:
            assert download.headers["content-disposition"] == "attachment"
            assert "sandbox" in download.headers["content-security-policy"]
