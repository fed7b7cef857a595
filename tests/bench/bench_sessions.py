"""Many live sandboxed sessions in one `rein serve`, each doing tool rounds."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Rein, eventually, family
from instant import Instant, chat_reply
from served import Served

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
TOOLS = [
    ("read_file", {"path": "mine"}),
    ("bash", {"command": "cat mine"}),
    ("grep", {"pattern": "own"}),
]
all_live, measured = threading.Barrier(COUNT + 1), threading.Event()


def answer(path, body):
    messages = json.loads(body)["messages"]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if not all(result.strip().endswith(messages[1]["content"]) for result in results):
        print("wrong result:", results, file=sys.stderr)
        os._exit(1)
    if len(results) == len(TOOLS):  # every session is now in the middle of a turn
        all_live.wait()
        measured.wait()
    return chat_reply(
        len(results), TOOLS[len(results) % len(TOOLS)] if len(results) < 2 * len(TOOLS) else None
    )


def kilobytes(path, key):
    with contextlib.suppress(OSError, IndexError):
        return int(Path(path).read_text().split(f"{key}:")[1].split()[0])
    return 0


def holdings(pid):
    counts = [len(os.listdir(f"/proc/{pid}/{kind}")) for kind in ("task", "fd")]
    return {
        "threads": counts[0],
        "descriptors": counts[1],
        "heap MB": kilobytes(f"/proc/{pid}/status", "RssAnon") // 1024,
    }


def visit(served, number):
    session = served.session()
    served("PUT", f"{session}/files/mine", f"own {number}.")
    assert served("POST", f"{session}/messages", {"text": f"own {number}."})["status"] == "done"
    served("DELETE", session)


def ping(served, waits, stop):
    """With curl, since this process's own threads wait for each other."""
    while not stop.wait(0.2):
        command = ["curl", "-qsf", "-o", "/dev/null", "-w", "%{time_total}", f"{served.url}/ping"]
        waits.append(float(subprocess.check_output(command, env={})))


def available():
    """What the machine has left, not counting this process."""
    return kilobytes("/proc/meminfo", "MemAvailable") + kilobytes("/proc/self/status", "RssAnon")


with tempfile.TemporaryDirectory() as folder:
    rein = Rein(Path(folder))
    rein.configure(
        model="bench/m",
        providers={"bench": {"base_url": Instant(answer).url}},
        serve={"max_sessions": COUNT},
    )
    with Served(rein) as served, ThreadPoolExecutor(COUNT + 1) as pool:
        pid, waits, stop = served.process.pid, [], threading.Event()
        before, free, start = (
            holdings(pid),
            available(),
            time.perf_counter(),
        )
        pinging = pool.submit(ping, served, waits, stop)
        visits = [pool.submit(visit, served, number) for number in range(COUNT)]
        all_live.wait(600)
        members = family(pid)
        shares = sum(kilobytes(f"/proc/{member}/smaps_rollup", "Pss") for member in members)
        used = free - available()
        print(
            f"{COUNT} live: {len(members)} processes, {shares // 1024} MB PSS; the machine "
            f"has {used // 1024} MB less available"
        )
        measured.set()
        for done in visits:
            done.result()
        stop.set()
        pinging.result()
        print(
            f"{time.perf_counter() - start:.0f} s in all; {len(waits)} pings, the slowest "
            f"{max(waits):.2f} s"
        )
        eventually(lambda: holdings(pid)["threads"] == before["threads"])
        print(f"before: {before}\nafter:  {holdings(pid)}")
