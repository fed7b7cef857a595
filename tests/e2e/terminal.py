"""rein on a real pty, seen through a terminal emulator."""

import time

import pexpect
import pyte


class Terminal:
    def __init__(self, rein, *args, env=None):
        self.screen = pyte.Screen(100, 300)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        command = [str(word) for word in (*rein.wrapper, rein.program, *args)]
        environment = rein.env | {"TERM": "xterm"} | (env or {})
        self.child = pexpect.spawn(
            command[0], command[1:], cwd=rein.workspace, env=environment, dimensions=(300, 100)
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.child.close(force=True)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def pump(self):
        try:
            data = self.child.read_nonblocking(65536, 0.05)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self.stream.feed(data)
        return True

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            alive = self.pump()
            assert (alive or condition()) and time.monotonic() < deadline, self.text

    def see(self, text, times=1):
        self.until(lambda: self.text.count(text) >= times)

    def at_prompt(self, prompt=">"):
        self.until(lambda: self.text.split("\n")[-1] == prompt)

    def send(self, keys):
        self.child.send(keys)

    def type(self, line, prompt=">"):
        self.at_prompt(prompt)
        self.send(line)
        self.until(lambda: self.text.endswith(line))
        self.send("\r")

    def answer(self, line, times=1):
        self.see("\nAllow", times)
        self.send(line + "\r")

    def status(self):
        self.until(lambda: not self.pump())
        self.child.close()
        return self.child.exitstatus
