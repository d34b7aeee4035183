"""A real terminal with a shell in it: tmux, on a socket of the test's own."""

import re
import shlex
import subprocess
from contextlib import contextmanager

from harness import wait_until

# Clears the screen, sets the title, rings, returns the cursor and reverses the text.
HOSTILE = r"\033[2J\033]0;owned\007\r\b\233\342\200\256"


class Terminal:
    """`drover` in its shell talks to the daemon."""

    def __init__(self, daemon):
        self.drover = daemon.drover
        self.env = {**self.drover.env, **{name: str(value) for name, value in daemon.env.items()}}
        self.env["PATH"] = f"{self.drover.program.parent}:{self.env['PATH']}"

    def tmux(self, *arguments):
        return subprocess.run(
            ["tmux", "-u", "-f", "/dev/null", "-S", self.drover.folder / "tmux.sock",
             *map(str, arguments)],
            env=self.env, cwd=self.drover.folder, check=True, stdout=subprocess.PIPE,
            encoding="utf-8").stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.press("-l", line)
        self.press("Enter")

    def fact(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for(self, pattern):
        """Returns the screen once it matches."""
        def matching():
            screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, screen, re.MULTILINE) and screen
        return wait_until(matching, f"{pattern!r} on the screen")

    def settings(self):
        """All that a full-screen program changes, and has to put back."""
        stty = subprocess.check_output(["stty", "-g", "-F", self.fact("pane_tty")])
        return stty, *map(self.fact, ("alternate_on", "cursor_flag", "wrap_flag", "pane_title"))


@contextmanager
def terminal(daemon, columns=80, rows=24):
    """The shell is dash, which leaves the terminal's settings as a program left them."""
    opened = Terminal(daemon)
    opened.tmux("new-session", "-d", "-x", columns, "-y", rows,
                shlex.join(["env", "PS1=$ ", "dash", "-i"]))
    try:
        opened.wait_for(r"^\$")
        yield opened
    finally:
        print(opened.tmux("capture-pane", "-p"))
        opened.tmux("kill-server")
