"""A byte order mark names the encoding, or the call does; otherwise text is UTF-8."""

import pytest
from scripted import say

TEXT = "Crème\r\nbrûlée\r\n"
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
NAMED = [("cp1252", "windows-1252"), ("utf-16-le", "UTF-16LE"), ("mac-roman", "macintosh")]
FORMS = [("\ufeff", codec, {}) for codec in MARKED]
FORMS += [("", codec, {"encoding": name}) for codec, name in NAMED]
FORMS += [("\ufeff", "utf-16-le", {"encoding": "windows-1252"})]


@pytest.mark.parametrize(("mark", "codec", "named"), FORMS)
def test_every_tool_keeps_to_the_files_encoding(rein, mark, codec, named):
    def use(tool, **arguments):
        return rein.call(tool, {"path": "f"} | arguments | named, status=0)

    path = rein.write("f", (mark + TEXT).encode(codec))
    assert use("read_file")["stdout"] == TEXT
    assert use("grep", pattern="^Crème$")["stdout"] == "f:1:Crème\n"
    assert "+glacée" in use("edit_file", old_text="brûlée", new_text="glacée")["diffPreview"]
    assert path.read_bytes() == (mark + "Crème\r\nglacée\r\n").encode(codec)
    use("write_file", content="à\nb\n")
    assert path.read_bytes() == (mark + "à\r\nb\r\n").encode(codec)


def test_text_that_is_not_utf8_is_named(rein):
    rein.write("f", TEXT.encode("cp1252"))
    assert "not UTF-8" in rein.call("read_file", {"path": "f"})["stdout"]
    for pattern in "Crème", "Cr":
        assert "not UTF-8" in rein.call("grep", {"pattern": pattern})["stdout"]
    for encoding, words in {"klingon": "no encoding", "ASCII": "not in that encoding"}.items():
        assert words in rein.call("read_file", {"path": "f", "encoding": encoding})["error"]


@pytest.mark.parametrize(
    ("codec", "new", "encoding", "words"),
    [
        ("cp1252", "é", None, "not UTF-8"),
        ("cp1252", "→", "windows-1252", "lacks a character"),
        ("cp1252", "→", "windows-1252//TRANSLIT", "encoding"),
        ("utf-8", "é", "windows-1252", "it is UTF-8"),
    ],
)
def test_a_change_never_mixes_or_drops(rein, codec, new, encoding, words):
    path = rein.write("f", TEXT.encode(codec))
    named = {"path": "f"} | ({"encoding": encoding} if encoding else {})
    assert words in rein.call("edit_file", named | {"old_text": "Cr", "new_text": new})["error"]
    assert words in rein.call("write_file", named | {"content": new})["error"]
    assert path.read_bytes() == TEXT.encode(codec)


def test_an_edit_that_would_respell_other_bytes_is_refused(rein):
    path = rein.write("f", b"a \x87\x90")  # cp932 writes this character as 81 e0
    arguments = {"path": "f", "old_text": "a", "new_text": "b", "encoding": "cp932"}
    assert "other bytes" in rein.call("edit_file", arguments)["error"]
    assert path.read_bytes() == b"a \x87\x90"


def test_a_whole_file_is_written_in_the_encoding_named(rein):
    for encoding in "cp1252", "utf-8":
        rein.call("write_file", {"path": "f", "content": "é", "encoding": encoding}, status=0)
        assert (rein.workspace / "f").read_bytes() == "é".encode(encoding)


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        ("\ufeffa\r\n", "\ufeffb\r\nc\n", "\ufeffb\r\nc\r\n"),
        ("a\nb\n", "a\r\nc\r\n", "a\nc\n"),
        ("a\r\nb\nc\r\n", "x\na\nb\nc\n", "x\r\na\r\nb\nc\r\n"),
        ("a\r\n", "a\nb", "a\r\nb"),
        ("a", "a\r\nb\r\n", "a\r\nb\r\n"),
    ],
)
def test_a_rewrite_keeps_the_mark_and_line_endings(rein, before, content, after):
    path = rein.write("f", before)
    rein.call("write_file", {"path": "f", "content": content}, status=0)
    assert path.read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("codec", "sent", "warning"),
    [
        ("utf-16", "Crème\nbrûlée\n", None),
        ("cp1252", "Cr\ufffdme\nbr\ufffdl\ufffde\n", "AGENTS.md:1: this is not UTF-8"),
        ("utf-16-le", None, "left out"),
    ],
)
def test_the_workspaces_notes_are_read_or_reported(rein, model, codec, sent, warning):
    rein.write("AGENTS.md", TEXT.encode(codec))
    model.script(say("ok"))
    errors = rein("run", "go").stderr
    assert warning in errors if warning else "AGENTS.md" not in errors
    assert model.requests[0].system.partition("AGENTS.md:\n")[2] == (sent or "")
