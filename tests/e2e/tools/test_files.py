import os
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

NO_MATCH = "[no line matches; try a simpler pattern, ls for names of files, or read_file]\n"
IGNORED = "[skipped, as git ignores them; give one as the path to search it: "


def edit(rein, old, new, path="f", **options):
    return rein.call("edit_file", {"path": path, "old_text": old, "new_text": new}, **options)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"caf\xe9 = 1\n\xff\n", "= 1", "= 2", b"caf\xe9 = 2\n\xff\n"),
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\nb\r\nc\n", "b", "b\nx", b"a\nb\r\nx\r\nc\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", b"a\r\nB\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
    ],
)
def test_an_edit_changes_only_what_it_matched(rein, before, old, new, after):
    path = rein.write("f", before)
    assert edit(rein, old, new)["ok"]
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "old", "new", "choice", "after"),
    [
        ("sum(sum) sums a_sum ésum", "sum", "add", {"all": True}, "add(add) sums a_sum ésum"),
        ("“a” a—a aя a\u0301 a𝐛", "a", "b", {"all": True}, "“b” b—b aя a\u0301 a𝐛"),
        ("a b", "a", "c", {"all": True, "line": 1}, "c b"),
        ("\ufeffa a", "a", "aa", {"all": True}, "\ufeffaa aa"),
        ("a.b.c", ".", "::", {"all": True}, "a::b::c"),
        ("a\r\na\na", "a", "a\nb", {"all": True}, "a\r\nb\r\na\nb\na\nb"),
        ("a b a b", "a", "c", {"all": True, "more": [{"old_text": "b", "new_text": ""}]}, "c  c "),
        ("n = 1\nn = 1\nn = 1\n", "1", "2", {"line": 2}, "n = 1\nn = 2\nn = 1\n"),
        ("a\r\nb\r\na\r\nb", "a\nb", "c", {"line": 3}, "a\r\nb\r\nc"),
        ("a\nb\n", "b", "c", {"line": 9}, "a\nc\n"),
    ],
)
def test_an_edit_of_every_place_or_of_one_line(rein, before, old, new, choice, after):
    path = rein.write("f", before.encode())
    rein.call("edit_file", {"path": "f", "old_text": old, "new_text": new} | choice)
    assert path.read_bytes().decode() == after


@pytest.mark.parametrize(
    ("old", "new", "choice", "cause"),
    [
        ("su", "", {"all": True}, "only part of longer words"),
        ("none", "", {"all": True}, "no match"),
        ("sum", "x" * 70_000, {"all": True}, "past 64 MiB"),
        ("sum", "", {"line": 1}, "matches 2000 places"),
        ("sum", "", {"line": 5000}, "matches 2000 places"),
        ("sum", "", {"all": True, "line": 2}, "only one of the two"),
    ],
    ids=["within words", "absent", "too large", "twice in the line", "no such line", "both"],
)
def test_such_an_edit_that_cannot_be_made_changes_nothing(rein, old, new, choice, cause):
    path = rein.write("f", "sum sum\n" * 1000)
    arguments = {"path": "f", "old_text": old, "new_text": new} | choice
    assert cause in rein.call("edit_file", arguments, status=1)["error"]
    assert path.read_text() == "sum sum\n" * 1000


@pytest.mark.parametrize("tool", ["edit_file", "write_file"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_change_keeps_links_and_mode(rein, tool, link):
    path = rein.write("target", "old\n")
    path.chmod(0o751)
    link(path, rein.workspace / "f")
    change = (
        {"content": "new\n"} if tool == "write_file" else {"old_text": "old", "new_text": "new"}
    )
    assert rein.call(tool, {"path": "f"} | change)["diffPreview"].endswith("-old\n+new\n")
    assert path.read_text() == "new\n" and path.samefile(rein.workspace / "f")
    assert path.stat().st_mode & 0o777 == 0o751
    assert sorted(os.listdir(rein.workspace)) == ["f", "target"]


def test_a_change_keeps_extended_attributes(rein):
    path = rein.write("f", "old\n")
    try:
        os.setxattr(path, "user.note", b"kept")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    assert edit(rein, "old", "new")["ok"]
    assert os.getxattr(path, "user.note") == b"kept"


@pytest.mark.parametrize("linked", [False, True])
def test_a_failed_write_leaves_the_old_content(rein, linked):
    old = "x" * 600_000 + "needle"
    path = rein.write("f", old)
    if linked:
        os.link(path, rein.workspace / "g")
    rein.configure(limits={"file_mb": 1})
    arguments = '{"path": "f", "old_text": "needle", "new_text": "%s"}' % ("y" * 600_000)
    assert (
        "cannot write f" in rein("call", "-y", "edit_file", "-", input=arguments, status=1).stderr
    )
    assert path.read_text() == old
    assert len(os.listdir(rein.workspace)) == 1 + linked


def test_no_match_and_many_matches_show_the_nearest_lines(rein):
    path = rein.write("f", "alpha\n    total = price * 2\nomega\nalpha\n")
    assert "2:     total = price * 2" in edit(rein, "total = price*2", "x", status=1)["error"]
    assert edit(rein, "alpha", "x", status=1)["error"].endswith("\n1: alpha\n4: alpha")
    assert "2 places" in edit(rein, "a\n", "x", path=rein.write("g", "a\r\na\r\n").name)["error"]
    assert path.read_text().count("alpha") == 2


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("a:\n  n\n\nb:\n  m\n  n\n", "2:   n   [under a:]\n6:   n   [under b:]"),
        ("n\r\n[b]\r\nm\r\nn\r\n", "1: n\n4: n   [under [b]]"),
    ],
)
def test_like_places_are_told_apart_by_their_headings(rein, text, places):
    rein.write("f", text.encode())
    assert edit(rein, "n", "x", status=1)["error"].endswith(f"The places:\n{places}")


@pytest.mark.parametrize("new", ["a\nb", "a\r\nb"])
def test_an_edit_that_changes_nothing_is_refused(rein, new):
    rein.write("f", "a\nb\n")
    assert "same as your old_text" in edit(rein, "a\nb", new, status=1)["error"]
    result = rein.call("write_file", {"path": "f", "content": "a\nb\n"})
    assert result["stdout"] == "f already holds exactly this, so nothing changed.\n"


def test_an_error_names_the_models_next_call(rein):
    rein.write("f", "a\na\n")
    rein.write("empty", "")
    for tool, arguments, cure in [
        ("edit_file", {"path": "f", "old_text": "b", "new_text": "c"}, "edit_file"),
        ("edit_file", {"path": "f", "old_text": "a", "new_text": "c"}, "edit_file"),
        ("edit_file", {"path": "empty", "old_text": "a", "new_text": "c"}, "write_file"),
        ("read_file", {"path": "g"}, "read_file"),
        ("read_file", {"path": "no/g"}, "ls"),
        ("read_file", {"path": "f", "offset": 9}, "read_file"),
        ("ls", {"path": "no"}, "ls"),
        ("grep", {"pattern": "("}, "grep"),
    ]:
        assert f"Your next step is to call {cure}" in rein.call(tool, arguments, status=1)["error"]


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d"]), max_size=40).map("".join)


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True)
@given(LINES, LINES)
def test_git_applies_every_diff(rein, before, after):
    path = rein.write("f", before)
    diff = rein.call("write_file", {"path": "f", "content": after}).get("diffPreview")
    assert (diff is None) == (before == after)
    if diff:
        path.write_text(before)
        subprocess.run(
            ["git", "apply"], input=diff, text=True, cwd=rein.workspace, env=rein.env, check=True
        )
    assert path.read_text() == after


def test_a_new_file_gets_its_folders(rein):
    result = rein.call("write_file", {"path": "a/b/c.txt", "content": "hi"})
    assert result["diffPreview"].startswith("--- /dev/null\n+++ b/a/b/c.txt\n@@ -0,0 +1,1 @@\n+hi")
    assert (rein.workspace / "a/b/c.txt").read_text() == "hi"


def test_reading_pages_by_line(rein):
    rein.write("f", "".join(f"line {n}\n" for n in range(1, 100_001)))
    page = rein.call("read_file", {"path": "f", "offset": 99_998, "limit": 2})["stdout"]
    assert page == "line 99998\nline 99999\n[the file goes on: use offset=100000]\n"
    assert "has 100000 lines" in rein.call("read_file", {"path": "f", "offset": 100_001})["error"]


def test_a_huge_line_is_read_in_pieces_and_bounded_memory(rein):
    rein.configure(limits={"memory_mb": 256})
    with open(rein.write("f", "xé" + "é" * 40_000), "r+b") as file:
        file.truncate(8 << 30)
    first = rein.call("read_file", {"path": "f"})["stdout"]
    assert "\ufffd" not in first and first.endswith("offset=1, skip=29999]\n")
    assert rein.call("read_file", {"path": "f", "skip": 29999})["stdout"].startswith("éé")


def test_what_is_no_text_is_named(rein):
    rein.write("bin", b"\x7fELF\0\0")
    rein.write("latin", b"caf\xe9 \xed\xa0\xbd\n")
    rein.write("pdf", "%PDF-1.3\n")
    rein.write("xlsx", b"PK\3\4\0\0")
    os.mkfifo(rein.workspace / "pipe")
    for path, words in {
        "bin": "binary",
        "xlsx": "Office",
        "pdf": "pdftotext",
        "pipe": "not a regular",
        ".": "folder",
        "no": "folder has: bin, latin",
    }.items():
        assert words in rein.call("read_file", {"path": path}, status=1)["error"]
    assert rein.call("read_file", {"path": "latin"})["stdout"].startswith("caf\ufffd \ufffd")


def test_ls(rein):
    rein.write("d/sub/x", "")
    rein.write("d/a", "")
    (rein.workspace / "d/link").symlink_to("a")
    assert rein.call("ls", {"path": "d"})["stdout"] == "a\nlink -> a\nsub/\n"


def test_grep_leaves_out_what_git_ignores(rein):
    names = [
        "a.c",
        "a.log",
        "keep.log",
        "build/x",
        "src/build/y",
        "src/gen/z",
        "src/a/b/c.tmp",
        "doc/x.md",
        "x.md",
        "private",
    ]
    subprocess.run(["git", "init", "-q"], cwd=rein.workspace, env=rein.env, check=True)
    for name in names:
        rein.write(name, "one\r\nneedle\r\n")
    rein.write(
        ".gitignore",
        "\ufeff*.log\r\n!keep.log\r\n# note\r\n/build/\r\nsrc/**/*.tmp\r\ndoc/*.md  \r\n",
    )
    rein.write("src/.gitignore", "gen/")
    rein.write(".git/info/exclude", "private\n")
    listed = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard"], cwd=rein.workspace, env=rein.env, text=True
    )
    rein.write("binary", b"needle\n\0")
    found = rein.call("grep", {"pattern": r"^ne+dle$"})["stdout"].splitlines()
    assert found == [f"{name}:2:needle" for name in listed.split() if name in names] + [
        f"{IGNORED}a.log, build/, doc/x.md, private, src/a/b/c.tmp and 1 more]",
        "[skipped as binary: binary]",
    ]
    assert (
        rein.call("grep", {"pattern": "needle", "path": "src"})["stdout"]
        == f"src/build/y:2:needle\n{IGNORED}src/a/b/c.tmp, src/gen/]\n"
    )


def test_grep_is_bounded_and_counts_lines_across_blocks(rein):
    rein.write("big", "filler line\n" * 300_000 + "x" * 5000 + "needle\n")
    found = rein.call("grep", {"pattern": "needle"})["stdout"]
    assert found.startswith("big:300001:…xxx") and len(found) < 400
    assert "narrow the pattern" in rein.call("grep", {"pattern": "filler"})["stdout"]
    assert rein.call("grep", {"pattern": r"line\sfiller"})["stdout"] == NO_MATCH
    assert "bad pattern" in rein.call("grep", {"pattern": "a("}, status=1)["error"]


def grep(rein, pattern, **arguments):
    return rein.call("grep", {"pattern": pattern} | arguments, status=0)["stdout"]


@pytest.mark.parametrize("pattern", ["NEEDLE", "NE+DLE$", "(?<=a)N"])
def test_grep_misses_nothing_at_the_edge_of_a_block(rein, pattern):
    for name, length in enumerate([(1 << 20) - 9, (1 << 20) - 3, 1 << 20, (4 << 20) - 1]):
        rein.write(str(name), "\n" * (name == 0) * 5 + "a" * length + "NEEDLE\r\n")
    found = [line.split(":…")[0] for line in grep(rein, pattern).splitlines()]
    assert found == ["0:6", "1:1", "2:1", "3:1"]
    assert grep(rein, "^(NEEDLE|E?DLE|EEDLE)") == NO_MATCH


def test_grep_anchors_at_a_lone_carriage_return(rein):
    rein.write("f", "one\rtwo\r")
    assert grep(rein, "^two$").startswith("f:1:")


def test_grep_does_not_scan_on_past_each_line(rein):
    rein.write("f", "INFO request served\n" * 1_000_000 + '"\nINFO "\n')
    assert grep(rein, 'INFO[^"]*"') == 'f:1000002:INFO "\n'


@pytest.mark.parametrize(
    ("content", "pattern"),
    [("ab " * 1_000_000 + "\n!", r"a[^!]*\d"), (("a" * 60 + "!\n") * 50_000, "^(a|aa)+$")],
    ids=["quadratic", "exponential"],
)
def test_grep_gives_up_on_a_runaway_pattern_and_says_where(rein, content, pattern):
    rein.write("costly", content)
    rein.write("plain", "aa1\naa\n")
    found, gap = grep(rein, pattern).splitlines()
    assert found.startswith("plain:") and "too slow" in gap and gap.endswith(": costly]")


def test_grep_takes_ordinary_patterns_through_a_long_line(rein):
    rein.write("f", "var a=1;" * 50_000 + "needle;")
    for pattern in r".{0,80}needle", r"(\w|[ =;])*needle", r"(?i)\bNEEDLE\b":
        assert grep(rein, pattern).startswith("f:1:")


def test_grep_names_what_it_skipped(rein):
    rein.write("a.pdf", "%PDF-1.3\n")
    rein.write("closed", "needle").chmod(0)
    with open(rein.write("long", "needle\n" + "x" * 9000), "r+b") as file:
        file.truncate(65 << 20)
    (rein.workspace / "link").symlink_to("long")
    assert grep(rein, "needle").splitlines() == [
        "long:1:needle",
        "[skipped, as reading them is not allowed: closed]",
        "[skipped as binary: a.pdf]",
        "[skipped as links or special files: link]",
        "[skipped from a line of over 64 MiB on: long]",
    ]
    assert grep(rein, "needle", path="a.pdf") == NO_MATCH + "[skipped as binary: a.pdf]\n"


def test_a_wrong_guess_is_answered_with_what_is_there(rein):
    rein.write("a", "one\ntwo\n")
    error = rein.call("edit_file", {"path": "a", "old_text": "xyz", "new_text": ""})["error"]
    assert error.endswith("The file starts:\n1: one\n2: two")
    assert "Its folder has: a." in rein.call("read_file", {"path": "b"})["error"]
    assert "read_file" in rein.call("ls", {"path": "a"})["stdout"]
    assert "replaced" in rein.call("write_file", {"path": "a", "content": "x"})["stdout"]
    assert "replaced" not in rein.call("write_file", {"path": "b", "content": "x"})["stdout"]
