"""One verdict under 1,000 rules: a third each of allow, ask and deny, of every kind."""

import json
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, Rein


def rule(n):
    kinds = [
        {"run": f"program{n} sub --flag *"},
        {"run": f"git verb{n} *"},
        {"read": f"**/private{n}/*.key"},
        {"write": f"src/module{n}/**"},
        {"tool": f"team{n}_*", "args": {"name": "prod*"}},
    ]
    return kinds[n % len(kinds)]


with tempfile.TemporaryDirectory() as folder:
    rein = Rein(Path(folder))
    policy = {
        verdict: [rule(n) for n in range(first, 998, 3)]
        for first, verdict in enumerate(["allow", "ask", "deny"])
    }
    policy["allow"] += [{"run": ["git log *", "head *"]}, {"write": "src/**"}]
    path = rein.write("policy.yaml", json.dumps(policy))
    for role, text in (
        ("write", "src/parser/lexer.c"),
        ("command", "git log --oneline"),
        ("command", "git log --oneline | head -20 > src/out"),
    ):
        command = [BUILD / "tests/bench/bench_policy", path, role, text]
        times = sorted(
            float(subprocess.check_output(command, cwd=rein.workspace, env=rein.env))
            for _ in range(5)
        )
        print(f"{times[2]:6.1f} µs  {role}: {text}")
