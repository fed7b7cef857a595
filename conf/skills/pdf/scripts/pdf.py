#!/usr/bin/python3
"""Look into a PDF, a few pages at a time, with poppler and tesseract."""

import argparse
import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

OUTPUT_LIMIT = 20_000
RENDER_LIMIT = 5
WORD = re.compile(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>')


def run(*command: str) -> str:
    if not shutil.which(command[0]):
        package = "tesseract-ocr" if command[0] == "tesseract" else "poppler-utils"
        sys.exit(f"{command[0]} is missing: the user must run `apt install {package}`")
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode and "password" in done.stderr:
        sys.exit("The file is encrypted: ask the user for its password, and give --password.")
    if done.returncode:
        sys.exit(
            f"The file is missing, damaged or cut short: ask for a new copy.\n{done.stderr[:500]}"
        )
    return done.stdout


class Pdf:
    def __init__(self, path: str, password: str) -> None:
        self.source = ["-upw", password, "--", path]
        self.facts = run("pdfinfo", *self.source)
        self.count = int(re.findall(r"^Pages:\s*(\d+)", self.facts, re.MULTILINE)[-1])

    def text(self, pages: range, mode: str = "-layout") -> str:
        return run("pdftotext", mode, "-f", str(pages[0]), "-l", str(pages[-1]), *self.source, "-")

    def texts(self, pages: range) -> Iterator[tuple[int, str]]:
        for start in pages[::50]:
            batch = range(start, min(start + 50, pages.stop))
            yield from zip(batch, self.text(batch).split("\f"), strict=False)

    def render(self, page: int, side: int) -> str:
        stem = f"{tempfile.mkdtemp()}/page-{page}"
        options = f"-png -singlefile -scale-to {side} -f {page} -l {page}".split()
        run("pdftoppm", *options, *self.source, stem)
        return f"{stem}.png"


@dataclass
class Cell:
    left: float
    top: float
    right: float
    bottom: float
    text: str


def rows_of(words: list[Cell]) -> list[list[Cell]]:
    """Words at one height are a row, and words no more than a space apart are a cell."""
    lines: list[list[Cell]] = []
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        if not lines or (word.top + word.bottom) / 2 > lines[-1][0].bottom:
            lines.append([])
        lines[-1].append(word)
    rows = []
    for line in lines:
        row: list[Cell] = []
        for word in sorted(line, key=lambda word: word.left):
            if row and word.left - row[-1].right < 0.4 * (word.bottom - word.top):
                row[-1].right, row[-1].text = word.right, f"{row[-1].text} {word.text}"
            else:
                row.append(word)
        rows.append(row)
    return rows


def columns_of(rows: list[list[Cell]]) -> list[list[float]]:
    """The spans that cells cover. Fuller rows go first, so that a heading joins no two columns."""
    columns: list[list[float]] = []
    fullest = sorted(rows, key=len, reverse=True)
    for row in fullest:
        for cell in row if len(row) > 1 else []:
            slack = (cell.bottom - cell.top) / 4
            near = [
                span
                for span in columns
                if span[0] - slack < cell.right and cell.left < span[1] + slack
            ]
            if not near and not is_offset(cell, row, columns):
                columns.append([cell.left, cell.right])
            elif len(near) == 1 and len(row) > len(fullest[0]) / 2:
                near[0][:] = min(near[0][0], cell.left), max(near[0][1], cell.right)
    return sorted(columns)


def distance(cell: Cell, span: list[float]) -> float:
    """Below zero by as much as they overlap."""
    return max(span[0], cell.left) - min(span[1], cell.right)


def is_offset(cell: Cell, row: list[Cell], columns: list[list[float]]) -> bool:
    """Whether it stands just beside a column that its row leaves empty, as a short number may."""
    free = [span for span in columns if all(distance(other, span) > 0 for other in row)]
    return any(distance(cell, span) < cell.bottom - cell.top for span in free)


def table(pdf: Pdf, page: int) -> Iterator[str]:
    found = WORD.findall(pdf.text(range(page, page + 1), "-bbox"))
    rows = rows_of(
        [
            Cell(float(a), float(b), float(c), float(d), html.unescape(text))
            for a, b, c, d, text in found
        ]
    )
    columns = columns_of(rows)
    if not rows:
        yield "[no text here: try `ocr`]"
    for row in rows:
        if len(row) == 1:
            yield row[0].text
            continue
        cells = [""] * len(columns)
        for cell in row:
            distances = [distance(cell, span) for span in columns]
            index = distances.index(min(distances))
            cells[index] = f"{cells[index]} {cell.text}".strip()
        yield " | ".join(cells).rstrip(" |")


def info(pdf: Pdf, pages: range) -> Iterator[str]:
    yield from re.findall(r"^(?:Title|Pages|Encrypted|Page size):.*", pdf.facts, re.MULTILINE)
    for page, text in pdf.texts(pages[:30]):
        words = text.split()
        yield f"page {page}: " + (
            f"{len(words)} words: {' '.join(words)[:90]}"
            if words
            else "no text, so a scan or a picture: use `ocr`"
        )
    if len(pages) > 30:
        yield "[more pages follow: use `search`, or --pages]"


def search(pdf: Pdf, pages: range, pattern: str) -> Iterator[str]:
    for page, text in pdf.texts(pages):
        for line in text.splitlines():
            if re.search(pattern, line, re.IGNORECASE):
                yield f"page {page}: {re.sub(' {2,}', '  ', line.strip())[:400]}"


def read(pdf: Pdf, pages: range, how: str) -> Iterator[str]:
    for page in pages:
        yield f"--- page {page} of {pdf.count}"
        if how == "text":
            text = pdf.text(range(page, page + 1)).strip("\f\n")
            yield from re.sub(" {4,}", "   ", text).splitlines() or ["[no text here: try `ocr`]"]
        elif how == "table":
            yield from table(pdf, page)
        elif page - pages[0] == RENDER_LIMIT:
            yield "[the rest is left out: use --pages]"
            return
        elif how == "render":
            yield pdf.render(page, 1800)
        else:
            yield from run("tesseract", pdf.render(page, 3300), "-").splitlines()


def pages_of(text: str, count: int) -> range:
    span = re.fullmatch(r"(\d+)(?:-(\d+))?", text or f"1-{count}")
    pages = range(int(span[1]), min(int(span[2] or span[1]), count) + 1) if span else None
    if not pages or pages[0] < 1:
        sys.exit(f"Give --pages as N or N-M, from 1 to {count}.")
    return pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["info", "search", "text", "table", "ocr", "render"])
    parser.add_argument("file")
    parser.add_argument("pattern", nargs="?", default=".", help="a regular expression, for search")
    parser.add_argument("--pages", "--page", help="N or N-M")
    parser.add_argument("--password", default="")
    args = parser.parse_intermixed_args()
    os.environ["OMP_THREAD_LIMIT"] = "1"  # tesseract is slower with more
    pdf = Pdf(args.file, args.password)
    pages = pages_of(args.pages, pdf.count)
    if args.action == "info":
        lines = info(pdf, pages)
    elif args.action == "search":
        lines = search(pdf, pages, args.pattern)
    else:
        lines = read(pdf, pages, args.action)
    size = 0
    for line in lines:
        if (size := size + len(line) + 1) > OUTPUT_LIMIT:
            print("[there is more: use --pages or `search`]")
            return
        print(line)
    if not size:
        print("[nothing found; a scan has no text to search]")


if __name__ == "__main__":
    try:
        main()
    except re.error as error:
        sys.exit(f"The pattern is no regular expression: {error}. Put \\ before a literal.")
