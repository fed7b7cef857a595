"""What ten times the input costs, and what path rules add to a start."""

import json
import tempfile
import time
from pathlib import Path

from harness import Rein
from instant import Instant, chat_reply


def seconds(action):
    def once():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return sorted(once() for _ in range(3))[1]


def stream(rein, count):
    events = [json.dumps({"choices": [{"delta": {"content": "word "}}]})] * count + chat_reply(
        0, None
    )
    rein.configure(providers={"bench": {"base_url": Instant(lambda *_: events).url}})
    assert rein("run", "go").stdout.count("word") == count
    return seconds(lambda: rein("run", "go"))


def resume(rein, megabytes):
    turn = [
        {"type": "reset"},
        {"type": "user", "text": "x" * 500},
        {"type": "assistant", "text": "y" * 420},
    ]
    rein.write(
        rein.state / f"sessions/s{megabytes}/log.jsonl",
        "".join(json.dumps(event) + "\n" for event in turn) * 1000 * megabytes,
    )
    rein.configure(providers={"bench": {"base_url": Instant(lambda *_: chat_reply(0, None)).url}})
    return seconds(lambda: rein("run", "-s", f"s{megabytes}", "go"))


with tempfile.TemporaryDirectory() as folder:
    rein = Rein(Path(folder))
    rein.configure(model="bench/m")
    for action, size, unit in (stream, 10_000, "deltas"), (resume, 10, "MB of log"):
        small, large = action(rein, size), action(rein, 10 * size)
        print(f"{size} {unit}: {small:.3f} s; ten times that: {large:.3f} s ({large / small:.1f}×)")
    empty = seconds(lambda: rein("call", "ls"))
    for n in range(100_000):
        rein.write(f"d{n % 2000}/file{n}.c", "int x;\n")
    rein.program, program = "find", rein.program
    walk = seconds(lambda: rein(".", "-name", ".env"))
    rein.program = program
    full, grep = (
        seconds(lambda: rein("call", "ls")),
        seconds(lambda: rein("call", "grep", '{"pattern": "absent"}')),
    )
    print(
        f"first call: {empty:.3f} s; with 100,000 files: {full:.3f} s (find: {walk:.3f} "
        f"s; grep of all: {grep:.3f} s)"
    )
