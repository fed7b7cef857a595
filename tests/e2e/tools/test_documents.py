"""The shipped skills' scripts, run in the sandbox on files given with --file."""

import datetime
import zipfile

import docx
import openpyxl
import pytest
import xlwt
from harness import BUILD, SHARED
from openpyxl.chart import BarChart, Reference
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

SCRIPTS = {".pdf": "pdf/scripts/pdf.py", ".docx": "docx/scripts/word.py"}


@pytest.fixture
def look(rein):
    def run(path, action, options="", ok=True):
        script = (
            BUILD / "share/rein/skills" / SCRIPTS.get(path.suffix, "spreadsheets/scripts/sheet.py")
        )
        result = rein.bash(
            f'{script} {action} "$REIN_INPUT/{path.name}" {options}',
            "-p",
            "documents",
            "--file",
            path,
            timeout=300,
        )
        text = result.get("stdout", "") + result.get("stderr", "")
        assert result["ok"] == ok and len(text) < 21_000 and "Traceback" not in text, result
        return text

    return run


def make_pdf(path, pages, **options):
    canvas = Canvas(str(path), **options)
    for rows in pages:
        for line, row in enumerate(rows):
            for column, text in enumerate(row):
                canvas.drawRightString(150 + 100 * column, 750 - 20 * line, text)
        canvas.showPage()
    canvas.save()
    return path


def test_a_table_keeps_blank_cells_and_spaced_numbers(tmp_path, look):
    path = make_pdf(
        tmp_path / "the report.pdf",
        [[["Region", "Q1", "Q2"], ["North East", "", "1 200"], ["South", "7", "35"]]],
    )
    assert "North East |  | 1 200\nSouth | 7 | 35" in look(path, "table")
    assert look(path, "render").strip().endswith("page-1.png")


def test_a_scan_is_named_and_read(tmp_path, look):
    page = Image.new("L", (1200, 400), "white")
    ImageDraw.Draw(page).text(
        (50, 100), "Invoice total 4821", font=ImageFont.truetype("DejaVuSans.ttf", 48)
    )
    page.save(path := tmp_path / "scan.pdf")
    assert "use `ocr`" in look(path, "info") and "total 4821" in look(path, "ocr")


def test_awkward_pdfs_get_bounded_useful_answers(tmp_path, look):
    locked = make_pdf(tmp_path / "locked.pdf", [[["inside"]]], encrypt="word")
    assert "encrypted" in look(locked, "info", ok=False) and "inside" in look(
        locked, "text", "--password word"
    )
    long = make_pdf(
        tmp_path / "long.pdf", [[[f"entry {page}", "filler"]] * 5 for page in range(1, 1001)]
    )
    assert "1000" in look(long, "info") and "there is more" in look(long, "text")
    assert look(long, "search", "'entry 987'").startswith("page 987:")
    assert "1 to 1000" in look(long, "text", "--pages 1001", ok=False)
    (cut := tmp_path / "cut.pdf").write_bytes(long.read_bytes()[:5000])
    assert "cut short" in look(cut, "info", ok=False)


def test_a_workbook(tmp_path, look):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Head count")
    for row in (
        ["Team", "Cost", "Since"],
        ["Ops", 10, datetime.date(2024, 2, 29)],
        ["Ops", 0.1],
        ["Lab", 5],
        ["All", "=SUM(B2:B4)"],
    ):
        sheet.append(row)
    sheet.merge_cells("C3:C4")
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=2, min_row=1, max_row=4), titles_from_data=True)
    sheet.add_chart(chart)
    book.save(path := tmp_path / "costs.xlsx")
    assert "C3:C4" in look(path, "info")
    assert look(path, "cells", "--sheet 'Head count' --range A2").endswith("\nA2='Ops'\n")
    assert all(
        words in look(path, "cells")
        for words in ["C2=2024-02-29\n", "B5=(no cached value) [=SUM(B2:B4)]"]
    )
    assert "'Ops': 10.1 (2 rows)" in look(path, "totals", "--by A --of B")
    assert "B2=10  B3=0.1  B4=5" in look(path, "charts")
    assert "Head count" in look(path, "cells", "--sheet Nope", ok=False)
    path.write_bytes(path.read_bytes()[:500])
    assert "damaged" in look(path, "info", ok=False)


@pytest.mark.timeout(600)
def test_half_a_million_rows(tmp_path, look):
    openpyxl.Workbook().save(empty := tmp_path / "empty.xlsx")
    rows = "".join(
        f'<row r="{n}"><c r="A{n}"><v>{n % 2}</v></c><c r="B{n}"><v>{n}</v></c></row>'
        for n in range(1, 500_001)
    )
    sheet = (
        f'<worksheet xmlns="{openpyxl.xml.constants.SHEET_MAIN_NS}"><dimension '
        f'ref="A1:B500000"/><sheetData>{rows}</sheetData></worksheet>'
    )
    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(path := tmp_path / "big.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, sheet if name.endswith("sheet1.xml") else old.read(name))
    assert "500000 rows" in look(path, "info") and "there is more" in look(path, "cells")
    assert "1: 62500000000 (250000 rows)" in look(path, "totals")


def test_xls_and_csv(tmp_path, look):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    sheet.write_merge(0, 0, 0, 2, "Title")
    sheet.write(1, 1, datetime.date(2001, 9, 3), xlwt.easyxf(num_format_str="YYYY-MM-DD"))
    book.save(path := tmp_path / "old.xls")
    assert all(words in look(path, "info") for words in ["A1:C1", "B2=2001-09-03"])
    (path := tmp_path / "a.csv").write_text('name;sum\r\n"a;é";3\r\n', encoding="utf-8-sig")
    assert "A1='name'  B1='sum'\nA2='a;é'  B2='3'" in look(path, "cells")
    path.write_text("café,1", encoding="cp1252")
    assert "--encoding" in look(path, "cells", ok=False) and "café" in look(
        path, "cells", "--encoding cp1252"
    )


def test_a_word_document(tmp_path, look):
    document = docx.Document()
    document.add_heading("Terms")
    document.add_paragraph("Due in 30 days.")
    for cell, text in zip(
        document.add_table(2, 2)._cells, ["Item", "Price", "Tea", "4"], strict=True
    ):
        cell.text = text
    document.add_paragraph("The end.")
    document.save(path := tmp_path / "terms.docx")
    assert (
        look(path, "outline")
        == "[1] Heading 1: Terms\n[3] table row 1 of 2: Item | Price\n(4 blocks in all)\n"
    )
    assert "Tea | 4\n[4] The end." in look(path, "read", "--start 3") and "[2] Due" in look(
        path, "search", "due"
    )


@pytest.mark.parametrize(
    ("name", "action", "known"),
    [
        (
            "nics-background-checks-2015-11.pdf",
            "table",
            ["| 71,137\n", "| 180 116\n", "| 2,236,457\n"],
        ),
        ("ag-energy-round-up-2017-02-24.pdf", "table", ["| 54.45 |", "| 52.00 |"]),
        ("linn.pdf", "ocr", ["110,000", "100 sequences", "32"]),
        ("us-crime-2.xlsx", "info", ["79 merged", "C7=323127513  D7=1283058"]),
        ("chart_column01.xlsx", "charts", ["Sheet1!$C$1:$C$5: C1=3  C2=6  C3=9  C4=12  C5=15"]),
    ],
)
def test_real_files(look, name, action, known):
    if not (path := SHARED / "documents" / name).exists():
        pytest.skip("the real documents are kept outside the project: set REIN_SHARED")
    text = look(path, action)
    assert [value for value in known if value not in text] == []
