"""The manual: its guides work as written, its reference is current, and its links hold."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys

from harness import BUILD, SOURCE
from outside import free_ports
from scripted import call, say

BLOCK = re.compile(
    r"(?:Save\sthis\sas `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE
)
DIVIDER = "-- the next block --"


def follow(rein, name):
    """Save its files and run its `sh` blocks in one shell. A `text` block has what the block before
    it prints."""
    port = str(free_ports(1)[0])
    page = (SOURCE / "docs/guides" / name).read_text().replace("8700", port)
    script, expected = "", []
    for path, kind, body in BLOCK.findall(page):
        if path:
            script += f"printf %s {shlex.quote(body)} > {path}\n"
        elif kind == "sh":
            script += f"{body}echo {DIVIDER}\n"
            expected.append([])
        else:
            expected[-1] = body.splitlines()
    rein.env["PATH"] = f"{BUILD}/bin:{rein.env['PATH']}"
    rein.program = "bash"
    with rein.start("-ec", script, stderr=subprocess.STDOUT) as shell:
        try:
            printed = shell.communicate(timeout=150)[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0 and "Sanitizer" not in printed, printed
    for lines, output in zip(expected, printed.split(DIVIDER)[:-1], strict=True):
        assert all(line in output for line in lines), output


def test_the_readmes_first_task(rein, model):
    model.script(call("bash", command="sed -i s/Teus/Tues/ notes.txt"), say("Fixed."))
    commands = re.search(r"(?sm)^    .*?\./start .*?$", (SOURCE / "README.md").read_text())[0]
    rein.program = "bash"
    rein("-ec", commands.replace("./start", f"{BUILD}/bin/rein run --yes"))
    assert "Tuesday" in (rein.workspace / "notes.txt").read_text()


def test_coding(rein, model):
    model.script(call("bash", command="sed -i 's/\\* rate/* (1 + rate)/' cart.py"), say("Fixed."))
    follow(rein, "coding.md")


def test_extracting(rein, model):
    march = call("final_answer", vendor="Lantern Supplies", date="2025-03-03", total=1234.5)
    april = call("final_answer", vendor="Harbour Paper", date="2025-04-09", total=80)
    model.always(lambda request: march if "Lantern" in request.last.text else april)
    follow(rein, "extracting.md")
    assert model.count == 2


def test_writing_a_plugin(rein, model):
    model.script(call("count_lines", path="tests.yaml"), say("Five."))
    follow(rein, "plugin.md")
    assert model.requests[1].last.text == "5"


def test_setting_policy(rein):
    follow(rein, "policy.md")


def test_serving(rein, model):
    model.script(call("bash", command="sed -i s/Teus/Tues/ notes.txt"), say("Fixed."))
    follow(rein, "serving.md")


def test_the_sample_events_have_the_members_that_real_ones_have(rein, model):
    rein.write("notes.txt", "Meet on Tuesday.\n")
    model.script(call("read_file", path="notes.txt"), say("On Tuesday."))
    sample = BLOCK.search((SOURCE / "docs/events.md").read_text())[3].splitlines()
    for shown, real in zip(map(json.loads, sample), rein.events("When?"), strict=True):
        assert shown["type"] == real["type"] and set(shown) <= set(real)


def test_the_reference_is_current(rein):
    maker = SOURCE / "packaging/reference.py"
    subprocess.run([sys.executable, maker, rein.program, rein.workspace], check=True, env=rein.env)
    for page in sorted((SOURCE / "docs/reference").iterdir()):
        assert page.read_text() == (rein.workspace / page.name).read_text(), f"run {maker}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(pages):
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    return broken


def test_every_link_leads_somewhere():
    assert not broken_links([*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md")])


def test_every_link_leads_somewhere_once_installed(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    manual = tmp_path / "share/doc/rein"
    assert not broken_links(manual.rglob("*.md"))
    assert "](guides/coding.md)" in (manual / "README.md").read_text()
    assert "](../../rein/rein.yaml)" in (manual / "using.md").read_text()
