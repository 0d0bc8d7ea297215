"""The console's side of a pop-out viewer. It loads no simulator, and never waits for the window."""

import contextlib
import subprocess
import sys
import threading
from multiprocessing import Pipe
from typing import NamedTuple

from engine.config.settings import Settings
from engine.scenes.geometry import Scene
from engine.scenes.reel import as_viewed
from engine.viewers.display import require_display

OPENED = "opened"  # sent once the window is up; any other text is a reason for failure


class Press(NamedTuple):
    key: str  # as Textual names it
    time: float  # time.monotonic(), which all of a machine's processes share


class Viewer:
    """A window on the task that `settings` name. It opens within a few seconds."""

    def __init__(self, settings: Settings) -> None:
        require_display()
        self.opened = False
        self._complaint: str | None = None
        self._pipe, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "engine.viewers.mirror", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        theirs.close()
        self._newest: Scene | None = None
        self._presses: list[Press] = []
        self._closed, self._changed = False, threading.Event()
        self._sender = threading.Thread(target=self._send, args=(settings,), daemon=True)
        self._sender.start()

    @property
    def open(self) -> bool:
        """Whether the viewer is running: true until its window is closed or its process dies."""
        return self._process.poll() is None

    @property
    def failure(self) -> str | None:
        """Why the viewer ended, unless it was closed."""
        if self._closed or self.open:
            return None
        self._receive()
        if not self.opened:
            return self._complaint or "The viewer could not open. Try `gairl doctor`."
        # Ignore the exit status: just closing PyBullet's window gives 1.
        return self._complaint or (
            "The viewer was killed." if self._process.returncode < 0 else None
        )

    def show(self, scene: Scene) -> None:
        """Send a scene to the window. A viewer that falls behind skips to the newest."""
        self._newest = as_viewed(scene)._replace(reel=None)
        self._changed.set()

    def keys(self) -> list[Press]:
        """The keys pressed in the window since the last call."""
        self._receive()
        presses, self._presses = self._presses, []
        return presses

    def close(self) -> None:
        # Killed, because MuJoCo's viewer can crash on its way out and has nothing to save.
        self._closed = True
        self._process.kill()
        self._process.wait()
        self._changed.set()
        self._sender.join()
        self._pipe.close()

    def _receive(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while self._pipe.poll():
                message = self._pipe.recv()
                if isinstance(message, Press):
                    self._presses.append(message)
                elif message == OPENED:
                    self.opened = True
                else:
                    self._complaint = message

    def _send(self, settings: Settings) -> None:
        with contextlib.suppress(OSError):
            self._pipe.send(settings)
            while self._changed.wait() and not self._closed:
                self._changed.clear()
                self._pipe.send(self._newest)
