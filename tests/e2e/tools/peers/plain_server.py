"""An MCP server whose one tool gives the result that it is sent. Its argument says how it ends."""

import json
import signal
import sys
import time
from pathlib import Path

SCHEMA = {
    "type": "object",
    "properties": {
        "order": {"enum": ["up", "down"], "default": ""},
        "paths": {"type": "array", "items": {"type": "string", "role": "read"}},
        "user": {"properties": {"role": {"type": "string", "role": "x"}}, "const": {"role": "x"}},
    },
}
OPENING = {"protocolVersion": "2025-11-25", "tools": [{"name": "give", "inputSchema": SCHEMA}]}


def save(*_):
    time.sleep(0.5)
    print("saving " * 50_000, flush=True)  # more than a pipe holds
    Path("saved").touch()
    sys.exit()


signal.signal(signal.SIGTERM, save if sys.argv[1] == "on-sigterm" else signal.SIG_IGN)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = message["params"].get("arguments", OPENING)
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
if sys.argv[1] == "slowly":
    save()
if sys.argv[1] != "at-once":
    time.sleep(600)
