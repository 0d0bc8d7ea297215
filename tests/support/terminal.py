"""A terminal for the real `gairl` command: a pty, a screen, and a link of any speed between."""

import os
import pty
import queue
import selectors
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress

import psutil
import pyte

PROBE, ANSWER = b"\x1b[6n", b"\x1b[1;1R"
PACKET = 1400  # bytes
PATIENCE = 120  # seconds


def wait_for(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting.\n{describe()}"
        time.sleep(0.02)
    return found


class Terminal:
    """As with SSH, output is taken from the pty at once, and then queues for the link."""

    def __init__(self, *arguments, size=(80, 24), round_trip=0.0, rate=float("inf"), env=()):
        self.size, self.round_trip, self.rate = size, round_trip, rate
        self.received = []  # (time, bytes), as they reach the screen
        self._screen = pyte.Screen(*size)
        self._stream, self._fed = pyte.ByteStream(self._screen), 0
        self._down, self._up = queue.SimpleQueue(), queue.SimpleQueue()
        self._pty, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        terminal = {"TERM": "xterm-256color", "TEXTUAL_DISABLE_KITTY_KEY": "1"}
        command = "import os; os.login_tty(0); from gairl_tui.cli import main; main()"
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", command, *map(str, arguments)],
            stdin=theirs,
            stdout=theirs,
            env=inherited | terminal | dict(env),
        )
        os.close(theirs)
        self._open = True
        self._threads = [
            threading.Thread(target=work, daemon=True)
            for work in (self._read, self._carry_down, self._carry_up)
        ]
        for thread in self._threads:
            thread.start()

    def press(self, keys):
        self._up.put((time.monotonic() + self.round_trip / 2, keys.encode()))

    def text(self):
        arrived = self.received[self._fed :]
        self._fed += len(arrived)
        self._stream.feed(b"".join(data for _, data in arrived))
        return "\n".join(self._screen.display)

    def wait_for(self, *words):
        """Until any of the words is on screen. Returns the screen."""

        def shown():
            over, text = not self._threads[1].is_alive(), self.text()
            found = any(word in text for word in words)
            assert found or not over, f"The command ended.\n{text}"
            return found and text

        return wait_for(shown, self.text)

    def resize(self, columns, rows):
        self.text()
        self._screen.resize(rows, columns)
        termios.tcsetwinsize(self._pty, (rows, columns))

    def hang_up(self):
        if self._open:
            self._open = False
            self._up.put(None)
            for thread in self._threads[::2]:
                thread.join()
            os.close(self._pty)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self.process.kill()
        self.process.wait()

    def _read(self):
        with suppress(OSError), selectors.DefaultSelector() as selector:
            selector.register(self._pty, selectors.EVENT_READ)
            while self._open:
                if selector.select(0.1):
                    self._down.put((time.monotonic(), os.read(self._pty, 1 << 16)))
        self._down.put(None)

    def _carry_down(self):
        free, tail = 0.0, b""
        for sent, data in iter(self._down.get, None):
            step = len(data) if self.rate == float("inf") else PACKET
            for start in range(0, len(data), step or 1):
                packet = data[start : start + step]
                free = max(free, sent) + len(packet) / self.rate
                _sleep_until(free + self.round_trip / 2)
                self.received.append((time.monotonic(), packet))
                if probes := (tail + packet).count(PROBE):
                    self.press(probes * ANSWER.decode())
                tail = (tail + packet)[1 - len(PROBE) :]

    def _carry_up(self):
        with suppress(OSError):
            for due, data in iter(self._up.get, None):
                _sleep_until(due)
                os.write(self._pty, data)


def _sleep_until(due):
    if (wait := due - time.monotonic()) > 0:
        time.sleep(wait)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
