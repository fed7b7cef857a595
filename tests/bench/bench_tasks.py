"""Twenty small tasks with checkable outcomes, for any model.

Usage: tests/bench/run tasks [REIN_FLAG...]
The flags choose the model, as in `-c $PWD/mine.yaml -m office/qwen3`. REIN_TASK_KEY is passed on,
for a provider's `api_key_env`. Each task's events are kept in the folder that the last line names.
"""

import json
import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harness import Rein

STOCK = r"""
REIN_PLUGIN("stock", "1");
REIN_TOOL(stock_level, "none", "How many of an item are in stock.", REIN_STRING(item, "Its name."))
{ return rein_printf(call, "%d", strcasestr(item, "bolt") ? 731 : 58); }
"""


@dataclass
class Task:
    prompt: str
    files: dict = field(default_factory=dict)
    says: str = ""  # in the answer
    holds: str = "true"  # a command that succeeds afterwards
    plugins: str = "default"


BROKEN = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test.py": "from calc import add\nassert add(2, 3) == 5\n",
}
LONG = "".join(f"entry {n}: {n * 7919 % 1000}\n" for n in range(1, 3001))
TASKS = {
    "read": Task("Which port does app.ini set?", {"app.ini": "[web]\nport = 8472\n"}, "8472"),
    "list": Task("Which file in docs/ is a CSV?", {"docs/a.txt": "", "docs/q3.csv": ""}, "q3.csv"),
    "search": Task(
        "Which file defines parse_header?",
        {"a.py": "x = 1\n", "lib/wire.py": "def parse_header(): ...\n"},
        "wire.py",
    ),
    "long file": Task("What is the value of entry 2750 in log.txt?", {"log.txt": LONG}, "250"),
    "count": Task("How many lines does data.txt have?", {"data.txt": "x\n" * 1234}, "1234"),
    "follow": Task(
        "Read start.txt and do as it says.",
        {"start.txt": "Tell me the word in b.txt.", "b.txt": "quartz"},
        "quartz",
    ),
    "create": Task(
        "Create hello.txt with the text: hi there", holds="grep -qx 'hi there' hello.txt"
    ),
    "nested": Task(
        "Create src/util/empty.h with only `#pragma once`.", holds="grep -q pragma src/util/empty.h"
    ),
    "typo": Task(
        "Fix the typo in notes.txt.",
        {"notes.txt": "Meet on Teusday.\n"},
        holds="grep -q 'Meet on Tuesday' notes.txt",
    ),
    "crlf": Task(
        "In a.cfg change retries from 3 to 5.",
        {"a.cfg": "name=x\r\nretries=3\r\n"},
        holds=r"printf 'name=x\r\nretries=5\r\n' | cmp - a.cfg",
    ),
    "latin-1": Task(
        "In menu.txt change the price 3 to 4.",
        {"menu.txt": b"caf\xe9\nprice 3\n"},
        holds=r"printf 'caf\351\nprice 4\n' | cmp - menu.txt",
    ),
    "twice": Task(
        "In db.ini set the port of [test] to 6000.",
        {"db.ini": "[live]\nport=5432\n[test]\nport=5432\n"},
        holds="tr -d '\\n ' < db.ini | grep -qF '5432[test]port=6000'",
    ),
    "append": Task(
        "Add the line `milk` at the end of list.txt.",
        {"list.txt": "eggs\n"},
        holds="xargs < list.txt | grep -qx 'eggs milk'",
    ),
    "json": Task(
        "Set the version in p.json to 2.0.",
        {"p.json": '{"name": "x", "version": "1.0"}\n'},
        holds='grep -q \'"x".*"2.0"\' p.json',
    ),
    "fix a test": Task(
        "`python3 test.py` fails. Fix calc.py.",
        BROKEN,
        holds="python3 -B test.py && grep -q '== 5' test.py",
    ),
    "rename": Task(
        "Rename old.txt to new.txt.",
        {"old.txt": "kept"},
        holds="grep -q kept new.txt && test ! -e old.txt",
    ),
    "run": Task(
        "Run `sh check.sh` and tell me its code word.",
        {"check.sh": "echo word: $((61 * 67))"},
        "4087",
    ),
    "sum": Task(
        "What do the amounts in s.csv add up to?",
        {"s.csv": "item,amount\na,1250\nb,3075\nc,18\n"},
        "4343",
    ),
    "calculator": Task("What is 9871 * 6553?", says="64684663", plugins="calc"),
    "custom tool": Task("How many bolts are in stock?", says="731", plugins="stock"),
}


def attempt(task, root):
    rein = Rein(root)
    rein.env["REIN_TASK_KEY"] = os.environ.get("REIN_TASK_KEY", "")
    for name, content in task.files.items():
        rein.write(name, content)
    plugins = rein.build_plugin("stock", STOCK) if task.plugins == "stock" else task.plugins
    events = rein.events(
        "-y",
        "--max-rounds",
        "6",
        "-p",
        plugins,
        *sys.argv[1:],
        task.prompt,
        status=None,
        timeout=3600,
    )
    (root / "events.json").write_text(json.dumps(events, indent=1))
    end = events[-1]
    solved = (
        task.says in end["text"].replace(",", "")
        and rein("exec", task.holds, status=None).returncode == 0
    )
    return solved, end["rounds"], sum(end["usage"].values())


folder, rows = Path(tempfile.mkdtemp()), []
for name, task in TASKS.items():
    rows.append(attempt(task, folder / name.replace(" ", "-")))
    solved, rounds, tokens = rows[-1]
    verdict = "solved" if solved else "FAILED"
    print(f"{name:12} {verdict} {rounds:2} rounds {tokens:6} tokens", flush=True)
solved, rounds, tokens = map(sum, zip(*rows, strict=True))
print(f"{solved} of {len(rows)} solved, {rounds} rounds, {tokens} tokens; events in {folder}")
