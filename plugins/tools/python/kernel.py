"""Runs execute_code's cells in one namespace.

Descriptor 3 carries frames: two native 32-bit numbers, a kind and a length, then that many bytes.
The plugin sends CODE. The answer is any number of IMAGE frames, then FINISHED or RAISED. Text goes
by stdout and stderr, so that the output of child processes and C libraries is captured too.
"""

# ruff: noqa: E402
from __future__ import annotations

import sys

# The workspace joins the path only after these imports, or its own ast.py would be taken.
WORKSPACE = [sys.path.pop(0)] if sys.path[0] == "" else []

import ast
import io
import linecache
import os
import signal
import struct
import traceback
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # importing typing would slow the start by a third
if TYPE_CHECKING:
    from typing import Any

CODE, IMAGE, FINISHED, RAISED = range(4)
HEADER = struct.Struct("=II")
IMAGE_SIDE, IMAGE_BYTES, IMAGES_PER_CALL = 2000, 3_750_000, 8
PACKAGES = {"PIL": "pil", "yaml": "yaml", "bs4": "bs4", "docx": "docx"} | {
    name: name for name in ("openpyxl", "xlrd", "numpy", "pandas", "scipy", "matplotlib", "lxml")
}


class Pictures:
    """Gathers the images of one cell."""

    def __init__(self) -> None:
        self.files: list[bytes] = []

    def add(self, image: Any) -> None:
        """Add a copy of a Pillow image, within what models accept."""
        if len(self.files) == IMAGES_PER_CALL:
            print(f"[an image is left out: a call shows {IMAGES_PER_CALL}]", file=sys.stderr)
            return
        from PIL import Image

        image = image.convert("RGBA")
        image.thumbnail((IMAGE_SIDE, IMAGE_SIDE))
        flat = Image.new("RGB", image.size, "white")
        flat.paste(image, mask=image)
        for kind in ("PNG", "JPEG"):
            flat.save(file := io.BytesIO(), kind)
            if file.tell() <= IMAGE_BYTES:
                break
        self.files.append(file.getvalue())

    def add_figures(self) -> None:
        """Add and close pyplot's open figures."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        if not pyplot:
            return
        from PIL import Image  # matplotlib needs it too

        try:
            for figure in map(pyplot.figure, pyplot.get_fignums()):
                dpi = min(figure.dpi, IMAGE_SIDE / max(figure.get_size_inches()))
                figure.savefig(file := io.BytesIO(), format="png", dpi=dpi, bbox_inches="tight")
                self.add(Image.open(file))
        finally:
            pyplot.close("all")

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """As an import hook: have pyplot.show() end a figure, as it does in a notebook."""
        spec: Any = name == "matplotlib.pyplot" and PathFinder.find_spec(name, path)
        if not spec:
            return None
        load = spec.loader.exec_module

        def load_and_patch(pyplot: Any) -> None:
            load(pyplot)
            pyplot.show = lambda *_, **__: self.add_figures()

        spec.loader.exec_module = load_and_patch
        return spec  # type: ignore[no-any-return]


def evaluate(source: str, name: str, namespace: dict[str, object]) -> object:
    """Run a cell, and give the value of its last statement if that is an expression."""
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    tree = compile(source, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), namespace)
    if not isinstance(last, ast.Expr):
        return None
    return eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), namespace)


def show(value: object, pictures: Pictures) -> None:
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(value, pillow.Image):
        pictures.add(value)
    elif value is not None:
        print(repr(value))


def report(error: BaseException) -> None:
    """Print a traceback without this script's own frames."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    if isinstance(error, ModuleNotFoundError) and error.name in PACKAGES:
        lines.append(f"The user can install the package python3-{PACKAGES[error.name]}.\n")
    with open(2, "w", errors="backslashreplace", closefd=False) as errors:
        errors.writelines(lines)


def run(source: str, name: str, namespace: dict[str, object], pictures: Pictures) -> int:
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            show(evaluate(source, name, namespace), pictures)
            pictures.add_figures()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a late one must not end the kernel
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return FINISHED
        report(error)
        return RAISED
    return FINISHED


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    control = os.dup(3)  # not inherited, and out of the way of code that uses descriptor 3
    os.close(3)
    os.environ.setdefault("MPLBACKEND", "agg")
    kernel = os.getpid()
    pictures = Pictures()
    sys.meta_path.insert(0, pictures)
    sys.path[:0] = WORKSPACE
    # Cells are __main__, so that pickle and multiprocessing find what they define.
    sys.modules["rein_kernel"] = sys.modules["__main__"]
    cells = sys.modules["__main__"] = types.ModuleType("__main__")

    with open(control, "rb") as requests, open(control, "wb", closefd=False) as replies:
        count = 0
        while header := requests.read(HEADER.size):
            source = requests.read(HEADER.unpack(header)[1]).decode().removeprefix("\ufeff")
            count += 1
            outcome = run(source, f"<cell {count}>", vars(cells), pictures)
            if os.getpid() != kernel:  # the cell forked
                os._exit(outcome != FINISHED)
            for file in pictures.files:
                replies.write(HEADER.pack(IMAGE, len(file)) + file)
            pictures.files.clear()
            replies.write(HEADER.pack(outcome, 0))
            replies.flush()


serve()
