"""The engine's server: one queue of incoming commands, and one of events for each client."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.managers import BaseManager
from pathlib import Path
from queue import Queue, SimpleQueue
from typing import Any

from engine.errors import InputError, RunError
from engine.ipc.protocol import CHANNELS, Command, Ended, Reply, Status
from engine.runs.address import Address

log = logging.getLogger(__name__)

FAREWELL_SECONDS = 2.0  # at exit, for commands to finish and clients to be told

Request = tuple[str, int, Command[Any]]  # client, ticket, command


class Events:
    """One client's queue. It holds a reply for each command sent, and only the newest status."""

    def __init__(self, status: Status | None) -> None:
        self._changed = threading.Condition()
        self._status = status
        self._others: list[Reply | Ended] = []
        self._reader: threading.Thread | None = None

    @property
    def abandoned(self) -> bool:
        """Whether the client has gone, which ends the thread that serves its connection."""
        return self._reader is not None and not self._reader.is_alive()

    def put(self, event: Status | Reply | Ended) -> None:
        with self._changed:
            if isinstance(event, Status):
                self._status = event
            else:
                self._others.append(event)
            self._changed.notify()

    def get(self, timeout: float) -> list[Status | Reply | Ended]:
        self._reader = threading.current_thread()
        with self._changed:
            self._changed.wait_for(lambda: self._status or self._others, timeout)
            events = [self._status, *self._others]
            self._status, self._others = None, []
        return [event for event in events if event]


class Server:
    """Answers each command by calling `handle(client, command)`, in a thread for each channel."""

    def __init__(self, run_folder: Path, handle: Callable[[str, Command[Any]], object]) -> None:
        self._handle = handle
        self._commands: Queue[Request | None] = Queue()
        self._clients: dict[str, Events] = {}
        self._status: Status | None = None
        self._lock = threading.Lock()
        self._channels: dict[str, SimpleQueue[Request | None]] = {
            n: SimpleQueue() for n in CHANNELS
        }

        class Queues(BaseManager):
            pass

        Queues.register("commands", lambda: self._commands, exposed=["put"])
        Queues.register("events", self._admit, exposed=["get"])
        self._server: Any  # `multiprocessing` documents little of it.
        self._address = Address.new(run_folder)
        try:
            self._server = Queues(str(self._address.socket_path), self._address.key).get_server()
        except OSError as error:
            raise RunError(f"Could not listen on {self._address.socket_path}: {error}.") from error
        self._closing = threading.Event()
        self._server.stop_event = self._closing
        self._accepter = _start(self._accept)
        self._workers = {
            name: _start(self._work, channel) for name, channel in self._channels.items()
        }
        _start(self._sort)
        self._address.publish()

    def clients(self) -> set[str]:
        with self._lock:
            self._clients = {name: q for name, q in self._clients.items() if not q.abandoned}
            return set(self._clients)

    def announce(self, status: Status) -> None:
        with self._lock:
            if status != self._status:
                self._status = status
                for events in self._clients.values():
                    events.put(status)

    def close(self, ended: Ended) -> bool:
        """Store the keys that have arrived, tell every client why the engine ends, and disconnect.

        Returns whether every other command has finished too.
        """
        self._address.key_path.unlink(missing_ok=True)
        self._commands.put(None)
        self._workers["keys"].join()
        deadline = time.monotonic() + FAREWELL_SECONDS
        for worker in self._workers.values():
            worker.join(max(0.0, deadline - time.monotonic()))
        with self._lock:
            for events in self._clients.values():
                events.put(ended)
        deadline = time.monotonic() + FAREWELL_SECONDS
        while self.clients() and time.monotonic() < deadline:
            time.sleep(0.01)
        self._closing.set()
        if self._address.answers():  # Connecting wakes the thread that waits in `accept`.
            self._accepter.join()
        with suppress(FileNotFoundError):  # Something tidied /tmp.
            self._server.listener.close()
        return not any(worker.is_alive() for worker in self._workers.values())

    def _admit(self, client: str) -> Events:
        with self._lock:
            return self._clients.setdefault(client, Events(self._status))

    def _accept(self) -> None:
        # In place of `serve_forever`, which resets sys.stdout and spins once its socket closes.
        while not self._closing.is_set():
            _start(self._server.handle_request, self._server.listener.accept())

    def _sort(self) -> None:
        while request := self._commands.get():
            self._channels[request[2].channel].put(request)
        for channel in self._channels.values():
            channel.put(None)

    def _work(self, channel: SimpleQueue[Request | None]) -> None:
        while request := channel.get():
            client, ticket, command = request
            try:
                reply = Reply(ticket, self._handle(client, command))
            except (InputError, RunError) as error:
                reply = Reply(ticket, error=error)
            except (Exception, SystemExit) as error:
                name = type(command).__name__
                log.exception("%s failed", name)
                reply = Reply(ticket, error=RunError(f"{name} failed in the engine: {error!r}"))
            if events := self._clients.get(client):
                events.put(reply)


def _start(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread
