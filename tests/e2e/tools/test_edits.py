"""Several edits in one call."""

import pytest
from harness import of_type
from scripted import call, say


def edits(*pairs):
    first, *more = ({"old_text": old, "new_text": new} for old, new in pairs)
    return {"path": "f", **first, "more": more}


def test_they_apply_in_order_and_keep_the_files_form(rein):
    path = rein.write("f", "\ufeffone\r\ntwo\r\nthree".encode("utf-16-le"))
    result = rein.call("edit_file", edits(("one\n", "1\n1½\n"), ("three", "3"), ("1½\ntwo", "2")))
    assert path.read_bytes() == "\ufeff1\r\n2\r\n3".encode("utf-16-le")
    assert result["diffPreview"].count("+++") == 1


def test_one_that_fails_leaves_the_file_as_it_was(rein, model):
    path = rein.write("f", "one\ntwo\n")
    cases = [
        (edits(("one", "1"), ("absent", "x")), "edit 2 of 2"),
        (edits(("one", "two"), ("two", "2")), "matches 2 places"),
        (edits(("one", "1"), ("", "x")), "empty old_text"),
        (edits(("two", "2"), ("one", "1\0rest")), "NUL"),
        (edits(*[("one", "one")] * 101), "over 100"),
    ]
    for arguments, _ in cases:
        model.script(call("edit_file", **arguments))
    model.script(say("ok"))
    results = of_type(rein.events("-y", "go"), "tool_result")
    for (_, words), result in zip(cases, results, strict=True):
        assert words in result["error"]
    assert path.read_text() == "one\ntwo\n"


def test_a_byte_of_another_encoding_counts_as_a_letter(rein):
    path = rein.write("f", b"sum r\xe9sum sum\xe9")
    rein.call("edit_file", edits(("sum", "add")) | {"all": True})
    assert path.read_bytes() == b"add r\xe9sum sum\xe9"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("a  \nb\t\nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\nc\n"),
        ("a\nb\n", "a \n", "A\n", "A\nb\n"),
        ("  if a:\n    b\n", "if a:\n  b", "if a:\n  b\n\nc", "  if a:\n    b\n\n  c\n"),
        ("if a:\n  b\nz", "  if a:\n    b\n", "  if c:\n    d\n", "if c:\n  d\nz"),
        ("x:\n\tcc a\n", "    cc a", "    cc a\n    cc b", "x:\n\tcc a\n\tcc b\n"),
        ("\ufeff a\r\n b\r\n", "a\nb\n", "a\nc\nb\n", "\ufeff a\r\n c\r\n b\r\n"),
        (" a\n b", "a\nb\n", "a\nc\n", " a\n c"),
        (" a\n b\n c\n", "a\nb\n", "", " c\n"),
    ],
    ids=[
        "blanks after",
        "blanks added",
        "deeper",
        "shallower",
        "tabs",
        "windows",
        "end",
        "removal",
    ],
)
def test_an_edit_with_only_its_blanks_wrong_keeps_the_files(rein, before, old, new, after):
    path = rein.write("f", before.encode())
    assert "with other blanks" in rein.call("edit_file", edits((old, new)))["stdout"]
    assert path.read_bytes().decode() == after


@pytest.mark.parametrize(
    ("before", "old", "new"),
    [
        (" a\n b\n  a\n  b\n", "a\nb", "c"),
        ("if a:\n  b\n  c\n", "if a:\n  b\nc", "if a:\n  b\nd"),
        (" a\n", "   a", "  a"),
        ("a\nb\n", "  a\n  b", "  a\nb"),
        ("\ta\n", "    a", "    a\n        b"),
        ("a b\n", "a  b", "c"),
        ("a\n\nb\n", " \n", "c"),
    ],
    ids=["twice", "uneven", "reindents", "past the margin", "depth in tabs", "within", "no words"],
)
def test_blanks_are_not_guessed_at(rein, before, old, new):
    path = rein.write("f", before)
    assert "no match" in rein.call("edit_file", edits((old, new)), status=1)["error"]
    assert path.read_text() == before


SOUND = {
    "a.json": '\ufeff{"a": ["(", 1],\r\n "HERE": 2}\r\n',
    "a.yml": "a: [1, '(']\nHERE: 2\n---\nb: &b {}\n",
    "a.py": "a = '(', \"\\\"[\", '''it's {'''  # )\nHERE(f(1))\n",
    "a.c": "char a = '(', *b = \"\\\"[\"; /* { */ // it's )\nint HERE(int c[]) {}\n",
    "a.cpp": 'auto a = R"x(")")x"; int b = 1\'000;\nint HERE() {}\n',
    "a.java": 'class A { String a = """ "( """;\nvoid HERE() {} }\n',
    "a.go": "var a = `\\(\\`\nfunc HERE() {}\n",
    "a.rs": "fn f<'a>(a: &'a str) { r#\"\"(\"#; '['; }\nfn HERE() {}\n",
    "a.ts": "const a = /[(/]\\(/, b = `${1} (`, c = (1) / (2 / 3)\nHERE('[')\n",
}


@pytest.mark.parametrize("name", SOUND)
def test_a_change_that_breaks_the_syntax_is_made_and_told_of(rein, name):
    def change(old, new):
        return rein.call("edit_file", edits((old, new)) | {"path": name})["stdout"]

    assert "syntax" not in rein.call("write_file", {"path": name, "content": SOUND[name]})["stdout"]
    breaking = '"HERE" 1' if name == "a.json" else "]HERE"
    assert "looks broken, in line 2: " in change('"HERE"' if name == "a.json" else "HERE", breaking)
    assert breaking in (rein.workspace / name).read_text()
    assert "syntax" not in change("HERE", "THERE"), "it was broken already"


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        (
            "a.py",
            "def f(lines):\n    return sum(x for x in lines",
            "line 2: this `(` is never closed",
        ),
        ("a.c", "int a[] = {\n1);", "line 2: this `)` does not fit the `{` of line 1"),
        ("a.json", '{"a": 1,\n}', "line 2: "),
        ("a.json", '{"a": [1', "line 1: "),
        ("a.json", "12", None),
        ("a.json", "", None),
        ("a.txt", "1) (", None),
        ("a.p", "(", None),
        ("a.py", "(" * 500_000, None),
        ("a.yaml", "[" * 500_000, None),
    ],
    ids=range(10),
)
def test_the_syntax_of_a_new_file(rein, model, name, content, told):
    model.script(call("write_file", path=name, content=content), say("ok"))
    rein("run", "-y", "go")
    text = model.requests[-1].last.text
    assert "Created" in text and (told in text if told else "syntax" not in text)
