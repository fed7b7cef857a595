"""Runs the built programs with a clean environment and a scratch home."""

import json
import os
import subprocess
from pathlib import Path

import yaml

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("REIN_BUILD", SOURCE / "build")).resolve()
SANITIZED = "REIN_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()


def merge(base, extra):
    for key, value in extra.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merge(base[key], value)
        else:
            base[key] = value


class Rein:
    """One user's rein: `rein("call", "ls")` runs it in the workspace, with no terminal."""

    def __init__(self, root):
        self.root = root
        self.program = BUILD / "bin/rein"
        self.home = root / "home"
        self.workspace = root / "workspace"
        self.config_folder = self.home / ".config/rein"
        self.state = self.home / ".local/state/rein"
        self.config_folder.mkdir(parents=True)
        self.workspace.mkdir()
        self.settings = {}
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

    def configure(self, **settings):
        """Merge settings into the user's rein.yaml."""
        merge(self.settings, settings)
        (self.config_folder / "rein.yaml").write_text(yaml.safe_dump(self.settings))

    def policy(self, text):
        (self.config_folder / "policy.yaml").write_text(text)

    def write(self, name, content):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *args, env=None, **options):
        """Start rein in a session of its own, so that it has no controlling terminal."""
        defaults = {
            "cwd": self.workspace,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "start_new_session": True,
        }
        command = [self.program, *map(str, args)]
        return subprocess.Popen(command, env=self.env | (env or {}), **defaults | options)

    def __call__(self, *args, status=0, input=None, timeout=120, **options):
        """Run to the end, and check the exit status unless it is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*args, **options) as process:
            try:
                out, errors = process.communicate(input, timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
        assert "Sanitizer" not in str(errors) and "runtime error:" not in str(errors), errors
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{errors}"
        return subprocess.CompletedProcess(args, process.returncode, out, errors)

    def call(self, tool, arguments=None, *flags, status=None, **options):
        """The result object of one approved call."""
        arguments = json.dumps(arguments or {})
        done = self("call", "--json", "--yes", *flags, tool, arguments, status=status, **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def events(self, *args, **options):
        """The events of `rein run --json`."""
        done = self("run", "--json", *args, **options)
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    def log(self, session):
        with open(self.state / "sessions" / session / "log.jsonl") as lines:
            return [json.loads(line) for line in lines]

    def build_plugin(self, name, source, *flags):
        """Compile C source, which follows the header's include, into NAME.so."""
        code, library = self.root / f"{name}.c", self.root / f"{name}.so"
        code.write_text(f"#define _GNU_SOURCE\n#include <rein/plugin.h>\n{source}")
        command = ["cc", "-shared", "-fPIC", "-I", BUILD / "include", code, "-o", library, *flags]
        subprocess.run(command, check=True, env=self.env)
        return library


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]
