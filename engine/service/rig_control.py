"""What an engine does for the commands that stop or steer its rig, and when its trainer goes."""

import logging
import threading
from collections.abc import Collection
from typing import Any

from engine.collection.rig import Rig
from engine.errors import InputError
from engine.ipc import showing
from engine.ipc.protocol import Command

log = logging.getLogger(__name__)

SLOWEST = 0.1  # steps a second


class RigControl:
    """If `attended`, the run was started for a console, and its rig moves only while one is on."""

    def __init__(self, rig: Rig, attended: bool) -> None:
        self._rig, self._attended, self._lock = rig, attended, threading.Lock()
        self._consoles: set[str] = set()
        self._steering: str | None = None  # the client that has the controls
        self._watched: bool | None = None

    def handle(self, client: str, command: Command[Any]) -> None:
        with self._lock:
            match command:
                case showing.Pause(paused):
                    self._pause(paused, "by a trainer")
                case showing.Steer(steering, speed):
                    if self._steering not in (None, client):
                        raise InputError("Another trainer is correcting the rig.")
                    self._rig.steer(steering, 1 / max(SLOWEST, speed))
                    self._steering = None if steering is None else client

    def greet(self, client: str) -> None:
        with self._lock:
            self._consoles.add(client)

    def keep_only(self, clients: Collection[str]) -> None:
        """Nothing that a departed trainer held stays held."""
        with self._lock:
            self._consoles &= set(clients)
            abandoned = self._steering is not None and self._steering not in clients
            if self._attended and (abandoned or not self._consoles):
                self._pause(True, "since its trainer has left")
            if abandoned:
                self._steering = None
                self._rig.steer(None)
            if self._watched != (watched := bool(self._consoles)):
                self._watched = watched
                self._rig.watch(watched)

    def _pause(self, paused: bool, why: str) -> None:
        if not paused:
            self._rig.engage()
        elif self._rig.activity == "paused":
            return
        self._rig.pause(paused)
        if paused:
            log.warning("The rig is paused %s. Space in the console lets it go on.", why)
