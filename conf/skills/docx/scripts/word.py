#!/usr/bin/python3
"""Look into a Word document: its paragraphs and tables, in order."""

import argparse
import re
import sys
from collections.abc import Iterator
from typing import Any

try:
    import docx
    from docx.text.paragraph import Paragraph
except ImportError:
    sys.exit("python-docx is missing: the user must run `apt install python3-docx`")

OUTPUT_LIMIT = 20_000
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def text_of(element: Any) -> str:
    """The library's own `text` misses links and tracked insertions."""
    pieces = element.iter(*(WORD + tag for tag in ("t", "tab", "br", "p")))
    return "".join(
        (piece.text or "") if piece.tag == WORD + "t" else " " for piece in pieces
    ).strip()


def row_of(row: Any) -> str:
    return " | ".join(text_of(cell) + " |" * (cell.grid_span - 1) for cell in row.tc_lst)


def lines_of(path: str) -> Iterator[tuple[int, bool, str]]:
    """Each line with its block's number, and whether it belongs in the outline."""
    document = docx.Document(path)
    blocks = document.element.body.xpath(
        "(.//w:p | .//w:tbl)[not(ancestor::w:tbl or ancestor::w:p)]"
    )
    for number, block in enumerate(blocks, 1):
        if block.tag == WORD + "tbl":
            for index, row in enumerate(block.tr_lst, 1):
                yield number, index == 1, f"table row {index} of {len(block.tr_lst)}: {row_of(row)}"
        elif text := text_of(block):
            style = getattr(Paragraph(block, document).style, "name", None) or ""
            is_heading = style.startswith(("Heading", "Title"))
            yield number, is_heading, f"{style}: {text}" if is_heading else text


def report(args: argparse.Namespace) -> Iterator[str]:
    number = 0
    for number, in_outline, text in lines_of(args.file):
        wanted = (
            in_outline if args.action == "outline" else re.search(args.pattern, text, re.IGNORECASE)
        )
        if wanted and number >= args.start:
            yield f"[{number}] {text}"
    yield f"({number} blocks in all)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["outline", "search", "read"])
    parser.add_argument("file")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression, for search")
    parser.add_argument("--start", type=int, default=1, help="the first block")
    args = parser.parse_intermixed_args()
    room = OUTPUT_LIMIT
    try:
        for line in report(args):
            print(line[:room])
            if (room := room - len(line) - 1) <= 0:
                print("[there is more: use --start or `search`]")
                return
    except Exception as error:  # the library has several kinds
        sys.exit(
            f"Cannot read {args.file}: {error}. It may be encrypted, damaged or an old .doc: "
            "ask for a .docx."
        )


if __name__ == "__main__":
    main()
